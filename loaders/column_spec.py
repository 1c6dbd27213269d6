"""The specification of one column: how it is recognised, parsed, merged and stored."""

from dataclasses import dataclass
from enum import Enum, IntEnum, auto


class CellType(Enum):
    """How the text of a cell is parsed."""

    TEXT = auto()
    NUMBER = auto()  # with any decimal mark, grouping and currency
    INTEGER = auto()
    BOOLEAN = auto()
    TIMESTAMP = auto()  # microseconds since 1970 in UTC
    TAG_LIST = auto()  # separated by "|", or else by commas and semicolons
    CODE_LIST = auto()  # separated by "|"
    CATEGORY = auto()  # category paths, separated by "|"
    RELATION = auto()
    EVENT = auto()
    STATUS = auto()
    STOCK_FLAG = auto()  # a stock word or a quantity


class Origin(Enum):
    """Where the values of a column come from."""

    REQUIRED = auto()  # a plain file must have the column
    OPTIONAL = auto()  # a plain file may have the column
    PLATFORM = auto()  # only a platform's loader produces it
    COMPUTED = auto()  # staging or merging computes it


class ChangeScope(IntEnum):
    """What a changed value invalidates. Each scope includes the lower ones."""

    AVAILABILITY = auto()  # the published lists
    ATTRIBUTES = auto()  # the data version, and with it the serving arrays
    COUNTS = auto()  # key resolution, words, pair counts and observed edges


class Inheritance(Enum):
    """How a product takes the value of a column from its variants."""

    NONE = auto()
    FIRST_VARIANT = auto()  # copied, if the product has no catalog row
    AGGREGATE = auto()  # aggregated, if the product has no value; its SQL defines the aggregate


_SQL_TYPES = {
    CellType.NUMBER: "DOUBLE",
    CellType.INTEGER: "BIGINT",
    CellType.TIMESTAMP: "BIGINT",
    CellType.BOOLEAN: "BOOLEAN",
    CellType.STOCK_FLAG: "BOOLEAN",
    CellType.TAG_LIST: "TEXT[]",
    CellType.CODE_LIST: "TEXT[]",
}


@dataclass(frozen=True)
class Column:
    """One column of a plain table. A catalog column is also a property of the Product and Variant nodes.

    Attributes:
        name: The name of the header, the SQL column and the node property.
        cell_type: Selects the parser and the SQL type.
        origin: Where the values come from.
        vocabulary_kind: The section of the vocabulary that gives the meanings of its values.
        is_key: Whether it holds ids, whose length is limited.
        is_prose: Whether its text is Unicode-normalized.
        is_strict: Whether a cell that cannot be parsed is reported.
        implied_columns: Columns that a file overwrites whenever it has this one.
        is_volatile: Whether an older file must not overwrite the value from a newer file of any kind.
        history_column: The list column that collects the values that a load replaces.
        filter_label: Its name in a message, if a platform's export can be filtered by it.
        inheritance: How a product takes the value from its variants.
        change_scope: What a changed value invalidates.
    """

    name: str
    cell_type: CellType = CellType.TEXT
    origin: Origin = Origin.OPTIONAL
    vocabulary_kind: str | None = None
    is_key: bool = False
    is_prose: bool = False
    is_strict: bool = True
    implied_columns: tuple[str, ...] = ()
    is_volatile: bool = False
    history_column: str | None = None
    filter_label: str | None = None
    inheritance: Inheritance = Inheritance.NONE
    change_scope: ChangeScope = ChangeScope.COUNTS

    @property
    def sql_type(self) -> str:
        """The DuckDB type of the parsed values."""
        return _SQL_TYPES.get(self.cell_type, "TEXT")

    @property
    def is_list(self) -> bool:
        """Whether each value is a list."""
        return self.sql_type.endswith("[]")
