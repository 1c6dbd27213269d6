"""The typed contents of home.json."""

from dataclasses import dataclass, field
from typing import Any, Self

HOME_FORMAT_VERSION = 2

# The key in home.json of each field of HomeSettings. The keys are part of the stored format.
_JSON_KEY_BY_FIELD = {
    "database": "database",
    "shop_id": "shop",
    "is_demo": "demo",
    "is_restoring": "restoring",
    "is_compaction_pending": "compaction_pending",
    "has_rules_file": "rules",
    "rules_digest": "rules_digest",
    "has_types_file": "types",
    "column_maps": "maps",
    "meanings": "meanings",
    "file_options": "file_options",
    "kept_columns": "keep_columns",
}


@dataclass(frozen=True)
class HomeSettings:
    """The settings of one home. A home that does not exist has the defaults.

    Attributes:
        database: "managed", or the address of an external server.
        shop_id: The id in the graph's shop record.
        is_demo: Whether `pkgraph demo` created the home.
        is_restoring: Whether a restore has replaced only part of the home.
        is_compaction_pending: Whether the managed database's files still contain erased data.
        has_rules_file: Whether rules.toml existed when the rules were last applied.
        rules_digest: The SHA-256 of that file's text. A home of format 1 has none.
        has_types_file: Whether types.toml existed when the last run was published.
        column_maps: The saved `--map` options.
        meanings: The saved `--meaning` options.
        file_options: The saved parse options, by file name pattern.
        kept_columns: The saved `--keep-column` options.
    """

    database: str | None = None
    shop_id: str | None = None
    is_demo: bool = False
    is_restoring: bool = False
    is_compaction_pending: bool = False
    has_rules_file: bool = False
    rules_digest: str | None = None
    has_types_file: bool = False
    column_maps: dict[str, Any] = field(default_factory=dict)
    meanings: dict[str, dict[str, str]] = field(default_factory=dict)
    file_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    kept_columns: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, document: dict[str, Any]) -> Self:
        """Return the settings in a parsed home.json of any supported format. A missing key takes its default."""
        return cls(**{name: document[key] for name, key in _JSON_KEY_BY_FIELD.items() if key in document})

    def to_json(self) -> dict[str, Any]:
        """Return the JSON object for home.json, without the fields that have their default."""
        document = {key: getattr(self, name) for name, key in _JSON_KEY_BY_FIELD.items() if getattr(self, name)}
        return document | {"format": HOME_FORMAT_VERSION}
