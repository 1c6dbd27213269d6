"""The options of a load, and those of them that the home saves."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeAlias

import pandas as pd

from pkgraph.home import Home
from pkgraph.ingest.staging.format_detection import ParseOptions
from pkgraph.loaders.formats.raw_table import normalize_header
from pkgraph.loaders.inputs import TableInput
from pkgraph.loaders.mapping import ColumnMappings
from pkgraph.loaders.vocabulary import Vocabulary

StringPairs: TypeAlias = Mapping[str, str] | Iterable[tuple[str, str]]
FILE_OPTION_NAMES = ("encoding", "decimal", "date_order")


@dataclass(frozen=True)
class LoadOptions:
    """The arguments of `Shop.load`.

    Attributes:
        dry_run: Whether to validate and summarize the inputs without writing.
        full_catalog: Whether to retire the products that no input refers to.
        force: Whether older exports override newer ones, and the safety checks are waived.
        encoding: The encoding of text files.
        decimal: The decimal mark.
        date_order: The order of day and month.
        map: The header in the files for each pkgraph column.
        meanings: The meaning of each unknown status, event or stock value.
        keep_columns: The titles of further catalog columns to store as properties.
        update: Whether `encoding`, `decimal` and `date_order` default to the values saved for each file.
    """

    dry_run: bool = False
    full_catalog: bool = False
    force: bool = False
    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    map: StringPairs = ()
    meanings: StringPairs = ()
    keep_columns: Sequence[str] = ()
    update: bool = False


class ResolvedOptions:
    """A load's options, combined with the column maps, meanings and file options that the home has saved.

    Args:
        options: The options of this load.
        home: The home.
        inputs: The load's inputs.

    Attributes:
        column_maps: The column mappings of all inputs.
        parse_options: The parse options of each input.
    """

    def __init__(self, options: LoadOptions, home: Home, inputs: Sequence[TableInput]) -> None:
        settings = home.read_settings()
        map_pairs = list(options.map.items() if isinstance(options.map, Mapping) else options.map)
        self._new_kept_names = [name.strip() for name in options.keep_columns]
        kept_names: dict[str, str] = {}
        for name in [*settings.kept_columns, *self._new_kept_names]:
            kept_names.setdefault(normalize_header(name), name)
        self.column_maps = ColumnMappings(
            map_pairs, settings.column_maps, has_multiple_inputs=len(inputs) > 1, kept_names=list(kept_names.values())
        )
        self._vocabulary = Vocabulary(settings.meanings).add_meanings(dict(options.meanings))
        self._options_by_pattern: dict[str, dict[str, Any]] = dict(settings.file_options)
        self.parse_options: list[ParseOptions] = []
        explicit_options = {name: value for name in FILE_OPTION_NAMES if (value := getattr(options, name))}
        for table_input in inputs:
            pattern = _get_name_pattern(table_input)
            saved_options = self._options_by_pattern.get(pattern, {}) if options.update else {}
            self._options_by_pattern[pattern] = saved_options | explicit_options
            self.parse_options.append(ParseOptions(**self._options_by_pattern[pattern], vocabulary=self._vocabulary))

    def check_options_used(self) -> None:
        """Raise `InputError` if a `--map` or `--keep-column` option of this load matched none of its inputs."""
        self.column_maps.check_all_pairs_used()
        self.column_maps.check_kept_columns(self._new_kept_names)

    def save_to_home(self, home: Home) -> None:
        """Save the column maps, the kept columns, the meanings and each file's options in `home`, for later loads."""
        home.update_settings(
            column_maps=self.column_maps.saved_mappings,
            kept_columns=list(self.column_maps.kept_names),
            meanings=dict(self._vocabulary.user_words),
            file_options={pattern: options for pattern, options in self._options_by_pattern.items() if options},
        )


def _get_name_pattern(table_input: TableInput) -> str:
    """Return the file name with "#" for each number, since each night's export may have a date or a counter in it."""
    return "" if isinstance(table_input, pd.DataFrame) else re.sub(r"\d+", "#", Path(table_input).name)
