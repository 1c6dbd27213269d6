"""Options that several commands share, and the parsers of their KEY=VALUE arguments."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from pkgraph.cli import output
from pkgraph.errors import InputError
from pkgraph.models.registry import DEFAULT_MODEL, MODEL_SPECS
from pkgraph.relations import RELATIONS

InputFiles = Annotated[
    list[Path], Argument(metavar="FILE...", help="A platform's exports, or any table: CSV, Excel, Parquet, JSON Lines.")
]
OutputFormat = Annotated[output.OutputFormat, Option("--format", help="How to print the result.")]

DryRun = Annotated[bool, Option("--dry-run", help="Report what would be loaded, and write nothing.")]
FullCatalog = Annotated[bool, Option("--full-catalog", help="Retire the products that are not in these files.")]
Force = Annotated[
    bool,
    Option(
        "--force",
        help="Retire over a fifth of the catalog, let an older export override a newer one, or continue after an "
        "unfinished load or a lost database.",
    ),
]
OptionalEncoding = Annotated[str | None, Option("--encoding", help="The encoding of text files. Default: utf-8.")]
Encoding = Annotated[str, Option("--encoding", help="The encoding of text files.")]
DecimalMark = Annotated[
    Literal["point", "comma"] | None, Option("--decimal", help="The decimal mark, if a file's numbers are ambiguous.")
]
DateOrder = Annotated[
    Literal["dmy", "mdy"] | None,
    Option("--date-order", help="How to read 01/02/2026, if a file's dates are ambiguous."),
]
ColumnMap = Annotated[
    list[str] | None,
    Option(
        "--map",
        metavar="OURS=THEIRS",
        help="Read a pkgraph column from a column of your file, such as product_id=Article. "
        "Repeatable, and remembered.",
    ),
]
ValueMeanings = Annotated[
    list[str] | None,
    Option(
        "--meaning",
        metavar="VALUE=MEANING",
        help="What a status, event or stock value means, such as closed=cancelled. Repeatable, and remembered.",
    ),
]
KeepColumns = Annotated[
    list[str] | None,
    Option(
        "--keep-column",
        metavar="NAME",
        help="Keep a further catalog column as a property, for Cypher and rules. Repeatable, and remembered.",
    ),
]

# With --update, an optional value that is None defaults to that of the last model or the last lists.
OptionalModel = Annotated[
    str | None, Option("--model", help=f"One of {', '.join(MODEL_SPECS)}. Default: {DEFAULT_MODEL}.")
]
OptionalSeed = Annotated[
    int | None,
    Option("--seed", help="The random seed. On a CPU, the same data and seed give the same lists. Default: 0."),
]
OptionalDevice = Annotated[str | None, Option("--device", help="Where to compute: auto (the default), cpu or cuda.")]
OptionalTopK = Annotated[int | None, Option("--top", help="The length of a list. Default: 10.")]
Seed = Annotated[int, Option("--seed", help="The random seed. On a CPU, the same data and seed give the same result.")]
Device = Annotated[str, Option("--device", help="Where to compute: auto, cpu or cuda.")]
SettingOverrides = Annotated[
    list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change a model setting. Repeatable.")
]
PairScores = Annotated[
    Path | None,
    Option(
        "--pair-scores",
        help="A table of source_id, target_id and score, as a further feature of the ranker. "
        "It must not be computed from this shop's sessions or links.",
    ),
]

Relations = Annotated[list[str] | None, Option("--relation", help=f"One of {', '.join(RELATIONS)}. Repeatable.")]
TopK = Annotated[int, Option("--top", help="The length of a list.")]
MinScore = Annotated[
    float | None,
    Option(
        "--min-score",
        help="Leave out edges that score lower. Default: 0.01 for auto and evidence, else 0. "
        "0 also keeps the pairs that chance explains.",
    ),
]
NovelOnly = Annotated[
    bool | None,
    Option("--novel-only/--no-novel-only", help="Leave out pairs that share a session or an observed edge."),
]
Diverse = Annotated[
    bool | None, Option("--diverse/--no-diverse", help="Spread each list of complements over categories.")
]
Update = Annotated[
    bool,
    Option("--update", help="Update the last model and lists with the new data, and reuse their options."),
]


def parse_key_value_pairs(option_name: str, arguments: list[str] | None) -> list[tuple[str, str]]:
    """Split each KEY=VALUE argument at its first equals sign.

    Args:
        option_name: The option to name in an error message, such as "--map".
        arguments: The option's arguments, or None if it was not passed.

    Returns:
        The (key, value) pairs in order, including repeated keys.

    Raises:
        InputError: If an argument has no equals sign.
    """
    pairs = []
    for argument in arguments or ():
        key, separator, value = argument.partition("=")
        if not separator:
            raise InputError(f"{option_name} takes KEY=VALUE, not {argument!r}.")
        pairs.append((key, value))
    return pairs


def parse_settings(arguments: list[str] | None) -> dict[str, str]:
    """Return the `--set` arguments as a dictionary of setting values by name."""
    return dict(parse_key_value_pairs("--set", arguments))


def parse_meanings(arguments: list[str] | None) -> dict[str, str]:
    """Return the `--meaning` arguments as a dictionary of meanings by value."""
    parse_key_value_pairs("--meaning", arguments)  # validates the arguments
    # A value may contain "=" and a meaning cannot, so the split is at the last one.
    return {value: meaning for value, _, meaning in (argument.rpartition("=") for argument in arguments or ())}
