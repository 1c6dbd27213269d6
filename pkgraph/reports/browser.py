"""The style file and the favorites that Neo4j Browser imports when they are dropped on its window."""

import json
import re
import zipfile
from pathlib import Path

from pkgraph import cypher
from pkgraph.reports.graph_style import DEFAULT_EDGE_STYLE, EDGE_STYLES, NODE_STYLES, EdgeStyle

STYLE_FILE_NAME = "pkgraph.grass"
FAVORITES_FILE_NAME = "pkgraph-favorites.zip"
PRODUCT_DIAMETER = "90px"  # fits a title of about 40 characters

_PARAMETER_PATTERN = re.compile(r"\$(\w+)")
_DEFAULT_NODE_RULE = {
    "diameter": "60px",
    "color": "#A5ABB6",
    "border-color": "#848484",
    "border-width": "1px",
    "text-color-internal": "#1A1A1A",
    "font-size": "11px",
}


def write_files(output_directory: Path) -> list[Path]:
    """Write the style file and the archive of favorites.

    Args:
        output_directory: The directory for both files. It is created if it is missing.

    Returns:
        The paths of the two files.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    style_path, favorites_path = output_directory / STYLE_FILE_NAME, output_directory / FAVORITES_FILE_NAME
    style_path.write_text(render_style(), encoding="utf-8")
    with zipfile.ZipFile(favorites_path, "w") as archive:
        for name, text in build_favorites().items():
            archive.writestr(f"{name}{cypher.FILE_SUFFIX}", text)
    return [style_path, favorites_path]


def render_style() -> str:
    """Return the style sheet in GraSS, Browser's CSS-like format."""
    rules = {"node": _DEFAULT_NODE_RULE, "relationship": _build_edge_rule(DEFAULT_EDGE_STYLE)}
    for label, style in NODE_STYLES.items():
        rules[f"node.{label}"] = {"color": style.color, "caption": f'"{{{style.caption_keys[0]}}}"'}
    rules["node.Product"]["diameter"] = PRODUCT_DIAMETER
    rules |= {f"relationship.{name}": _build_edge_rule(style) for name, style in EDGE_STYLES.items()}
    lines = []
    for selector, declarations in rules.items():
        lines += [f"{selector} {{", *(f"  {key}: {value};" for key, value in declarations.items()), "}"]
    return "\n".join(lines) + "\n"


def build_favorites() -> dict[str, str]:
    """Return the text of each favorite by its path. Browser shows a directory as a folder, and line 1 as the name."""
    named_queries = cypher.load_named_queries().values()
    favorites = {f"pkgraph tables/{query.name}": _inline_defaults(query) for query in named_queries}
    for name, text in cypher.load_query_directory("bloom/phrases").items():
        favorites[f"pkgraph graphs/{name}"] = text.replace("// Phrase: ", "// ", 1)
    # Browser keeps one set of parameters for all queries, and rejects a query that uses an undefined one.
    parameter_names = sorted({name for text in favorites.values() for name in _PARAMETER_PATTERN.findall(text)})
    entries = ",\n".join(f'  {name}: ""' for name in parameter_names)
    return {
        "pkgraph setup/connections": "// Draw only the returned edges\n:config autoComplete: false\n",
        "pkgraph setup/parameters": f"// Set the parameters\n:param {{\n{entries}\n}}\n",
        **favorites,
    }


def _build_edge_rule(style: EdgeStyle) -> dict[str, str]:
    # A type's name would hide most of the line and its color, and the legend has it.
    caption = f"{{{next(iter(style.properties))}}}" if style.properties else "<type>"
    return {
        "color": style.color,
        "shaft-width": f"{2 * style.width}px",
        "font-size": "11px",
        "padding": "3px",
        "text-color-external": "#1A1A1A",
        "text-color-internal": "#FFFFFF",
        "caption": f'"{caption}"',
    }


def _inline_defaults(query: cypher.NamedQuery) -> str:
    """Return `query` with each default that is not blank as a literal, since defaults differ between queries."""
    literals = {name: json.dumps(value) for name, value in query.defaults.items() if value != ""}
    text = _PARAMETER_PATTERN.sub(lambda match: literals.get(match[1], match[0]), query.text)
    return f"// {query.name}\n" + re.sub(r"^// :param .*\n", "", text, flags=re.MULTILINE)
