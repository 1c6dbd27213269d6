"""A header, with the columns that options or a profile assign and the candidates for every other role."""

from pkgraph.loaders.formats.raw_table import RawTable, normalize_header
from pkgraph.loaders.plain import TABLE_SCHEMAS, TableSchema
from pkgraph.loaders.profiles import find_profile
from pkgraph.loaders.recognition.header_vocabulary import TitleMatch, list_role_names, load_roles
from pkgraph.loaders.recognition.sample import Sample
from pkgraph.loaders.recognition.value_checks import passes_check

EXACT_MATCH = TitleMatch(-1, False, False)  # the title is the name of a plain table's column

# In an order export, these names may also be a salutation and a line's total, so the vocabulary ranks them.
_AMBIGUOUS_COLUMNS = (("events", "title"), ("events", "price"))


class Header:
    """The evidence from which the table and the columns of `raw_table` are selected.

    Attributes:
        raw_table: The input, with its original titles and its `--map` options.
        titles: The titles, with single spaces.
        sample: The first rows.
        profile: The profile that matches the header, or None.
        mapped: The indices that `--map` assigns to each role. An empty list leaves the role unread.
        assigned: The same, including the profile's columns.
    """

    def __init__(self, raw_table: RawTable) -> None:
        self.raw_table = raw_table
        self.titles = [" ".join(title.split()) for title in raw_table.titles]
        self.sample = Sample(raw_table)
        self.profile = find_profile(self.titles)
        self._normalized_titles = list(map(normalize_header, self.titles))
        role_names = list_role_names().union(*(table.columns for table in TABLE_SCHEMAS))
        roles_by_key = {normalize_header(name): name for name in role_names}
        self.mapped: dict[str, list[int]] = {}
        for key, title in raw_table.mapped_titles.items():
            role = roles_by_key.get(normalize_header(key))
            if role and (title or not self.find_exact(role)):  # a column with pkgraph's own name is always read
                self.mapped[role] = self.find_exact(title)[:1] if title else []
        self.assigned = (self.profile.find_columns(self.titles) if self.profile else {}) | self.mapped

    def find_exact(self, name: str) -> list[int]:
        """Return the indices of the titles that equal `name`, apart from case, spaces and punctuation."""
        key = normalize_header(name)
        return [index for index, title in enumerate(self._normalized_titles) if title == key]

    def is_declared(self, role: str) -> bool:
        """Return whether `role` has a column by its exact name or by `--map`."""
        return bool(self.mapped.get(role) or self.find_exact(role))

    def find_candidates(self, table: TableSchema, role_name: str) -> dict[int, TitleMatch]:
        """Return the match of each column whose title and values fit a role of `table`, by index, the best first."""
        if role_name in self.assigned:
            return dict.fromkeys(self.assigned[role_name], EXACT_MATCH)
        roles = load_roles(table.name)
        role = roles.get(role_name)
        exact_indices = self.find_exact(role_name) if role_name in table.columns else []
        if exact_indices and (table.name, role_name) not in _AMBIGUOUS_COLUMNS:
            return dict.fromkeys(exact_indices, EXACT_MATCH)
        if role is None:
            return {}
        matches = {
            index: match
            for index, title in enumerate(self.titles)
            if (match := role.match_title(title)) and passes_check(role.value_check, self.sample.get_values(index))
        }
        return dict(sorted(matches.items(), key=lambda item: item[1]))
