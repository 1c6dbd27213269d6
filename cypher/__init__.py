"""The Cypher that pkgraph runs, with one query in each file.

`{{name}}` in a file is a placeholder for one of pkgraph's own labels, relationship types or property names.
User input is passed only as query parameters.
"""

import json
import re
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

NAMED_QUERY_DIRECTORY = "queries"
FILE_SUFFIX = ".cypher"


@cache
def load_query(name: str, /, **identifiers: str) -> str:
    """Read a query file and substitute its placeholders.

    Args:
        name: The file's path in this package, without the suffix.
        **identifiers: The value of each `{{placeholder}}`. It is not escaped, so it must not be user input.

    Returns:
        The Cypher text.
    """
    template = files(__name__).joinpath(f"{name}{FILE_SUFFIX}").read_text(encoding="utf-8")
    return re.sub(r"\{\{(\w+)\}\}", lambda match: identifiers[match[1]], template)


@dataclass(frozen=True)
class NamedQuery:
    """A query that `pkgraph query NAME` runs.

    The first line of `text` is a summary comment. Another comment declares the parameters in the syntax of Neo4j
    Browser's `:param` command, with "<...>" as the value of a required parameter.
    """

    name: str
    text: str

    @property
    def summary(self) -> str:
        """The text of the first comment line."""
        return self.text.splitlines()[0].removeprefix("// ")

    @property
    def parameters(self) -> list[str]:
        """The names of all parameters."""
        return list(self._parse_parameter_comment())

    @property
    def defaults(self) -> dict[str, Any]:
        """The default value of each optional parameter."""
        return {
            name: value for name, value in self._parse_parameter_comment().items() if not str(value).startswith("<")
        }

    def _parse_parameter_comment(self) -> dict[str, Any]:
        match = re.search(r"^// :param (.+)$", self.text, re.MULTILINE)
        if not match:
            return {}
        json_text = re.sub(r"(?<=[{ ])(\w+):", r'"\1":', match[1])  # Cypher does not quote map keys
        return dict(json.loads(json_text))


def load_query_directory(directory: str) -> dict[str, str]:
    """Return the text of each query file in the package's subdirectory `directory`, by name and sorted."""
    file_names = [file.name for file in files(__name__).joinpath(directory).iterdir()]
    names = sorted(file_name.removesuffix(FILE_SUFFIX) for file_name in file_names if file_name.endswith(FILE_SUFFIX))
    return {name: load_query(f"{directory}/{name}") for name in names}


def load_named_queries() -> dict[str, NamedQuery]:
    """Return the queries in all subdirectories of `queries/`, by name and sorted."""
    text_by_name: dict[str, str] = {}
    for topic in files(__name__).joinpath(NAMED_QUERY_DIRECTORY).iterdir():
        if topic.is_dir():
            text_by_name |= load_query_directory(f"{NAMED_QUERY_DIRECTORY}/{topic.name}")
    return {name: NamedQuery(name, text_by_name[name]) for name in sorted(text_by_name)}
