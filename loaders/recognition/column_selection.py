"""Selecting the column for each role of a table. `--map` precedes a profile, an exact name and the vocabulary."""

from itertools import groupby

from pkgraph.loaders.plain import EVENTS, PRODUCTS, TableSchema
from pkgraph.loaders.recognition import advice, value_checks, value_detection
from pkgraph.loaders.recognition.basket_columns import find_basket_columns
from pkgraph.loaders.recognition.header import EXACT_MATCH, Header
from pkgraph.loaders.recognition.header_vocabulary import TitleMatch, load_roles

RoleIndices = dict[str, list[int]]  # the indices of the columns that each role is read from

MAX_TITLE_LENGTH = 120  # characters of a description that serves as the title
MIN_RELATIVE_FILL_RATE = 0.9  # of a line's product key, relative to another column that identifies the same products

_MULTIPLE_COLUMN_ROLES = ("option_name", "option_value")
_FIRST_COLUMN_ROLES = (
    "description",
    "url",
    "image_url",
    "barcode",
    "tags",
    "language",
    "translation_group",
    "promotion",
    "row_id",
    "cancelled",
    "alternate_key",
)
_GROUPING_ROLES = ("session_id", "customer_id")  # any column that groups the rows in the same way is equivalent
_KEY_SHARING_ROLES = ("sku", "barcode", "row_id")  # their column may also be the product_id


def select_columns(header: Header, table: TableSchema) -> RoleIndices:
    """Return the columns that each role of `table` is read from. A role with no column is absent.

    Raises:
        InputError: Several columns with different values fit one role equally well.
    """
    selector = _Selector(header, table)
    if table is EVENTS and (basket_indices := find_basket_columns(header)):
        selector.selected |= {"basket": basket_indices, "product_id": [], "title": [], "quantity": [], "price": []}
    selector.selected.setdefault("basket", [])
    for role in selector.role_names:
        selector.select_role(role)
    selector.detect_by_values()
    if table is EVENTS:
        selector.complete_events()
    elif table is PRODUCTS:
        selector.complete_catalog()
    return {role: indices for role in selector.role_names if (indices := selector.selected.get(role))}


class _Selector:
    """Assigns the columns of `header` to the roles of `table`, one role at a time."""

    def __init__(self, header: Header, table: TableSchema) -> None:
        self._header = header
        self._table = table
        self._sample = header.sample
        self._detected_roles = [spec.name for spec in table.column_specs if spec.vocabulary_kind]
        self.role_names = list(dict.fromkeys([*load_roles(table.name), *table.columns]))
        self.selected: RoleIndices = {
            role: header.assigned[role] for role in self.role_names if role in header.assigned
        }

    def select_role(self, role: str) -> None:
        """Select the best tier of unused columns that have values, or else an empty column."""
        if role in self.selected:
            return
        matches = {
            index: match
            for index, match in self._header.find_candidates(self._table, role).items()
            if self._is_available(role, index, match) and self._is_confirmed(role, index, match)
        }
        if EXACT_MATCH in matches.values():
            indices = list(matches)
        elif role in self._detected_roles or not matches:
            return
        else:
            indices = self._select_best_tier(role, matches)
        if len(indices) > 1 and role not in _MULTIPLE_COLUMN_ROLES:
            raise advice.build_ambiguous_column_error(self._header, role, indices)
        self.selected[role] = indices

    def detect_by_values(self) -> None:
        """Select the status, event and stock columns that have no exact name."""
        missing_roles = [role for role in self._detected_roles if role not in self.selected]
        unused_indices = [
            index for index, title in enumerate(self._header.titles) if title and not self._list_roles(index)
        ]
        self.selected |= value_detection.detect_columns(self._header, self._table, missing_roles, unused_indices)

    def complete_events(self) -> None:
        """Apply the rules between the roles of order lines."""
        self._share_key_and_title()
        title_index = self._get_index("title")
        if title_index is not None and not self._header.profile and self._varies_with_product(title_index) is False:
            # A --map that is meant for the catalog may match the customer's name here.
            self.selected["title"] = self._header.find_exact("title")[:1]
        if not any(map(self._sample.get_values, self.selected.get("alternate_key", ()))):
            self.selected["alternate_key"] = []
        self._select_discounted_price()
        price_index = self._get_index("price")
        if price_index is None:
            pass
        elif "line_total" in self._header.assigned and "price" not in self._header.mapped:
            self.selected["price"] = []
        elif self._may_be_line_total(price_index):
            self.selected |= {"line_total": [price_index], "price": []}
        else:
            self.selected["line_total"] = []
        if self.selected.get("line_total") or not self.selected.get("quantity"):
            self.selected["refunded_quantity"] = []
        if self._get_index("timestamp") is None:
            self.selected["time_of_day"] = []

    def complete_catalog(self) -> None:
        """Apply the rules between the roles of a catalog."""
        self._share_key_and_title()
        description_index = self._get_index("description")
        has_sale_columns = self.selected.get("price") or self.selected.get("category")
        is_title_missing = "title" not in self.selected and not self._header.find_exact("product_id")
        if (
            is_title_missing
            and description_index is not None
            and has_sale_columns
            and self._is_short(description_index)
        ):
            self.selected["title"] = [description_index]
        dependencies = {"sale_price": "price", "is_discounted": "sale_price", "subcategory": "category"}
        for role, required_role in (dependencies | {"tracking": "in_stock", "row_id": "parent_id"}).items():
            if not self.selected.get(required_role):
                self.selected[role] = []

    def _get_index(self, role: str) -> int | None:
        return next(iter(self.selected.get(role, ())), None)

    def _is_short(self, index: int) -> bool:
        return all(len(value) <= MAX_TITLE_LENGTH for value in self._sample.get_values(index))

    def _list_roles(self, index: int) -> set[str]:
        return {role for role, indices in self.selected.items() if index in indices}

    def _is_available(self, role: str, index: int, match: TitleMatch) -> bool:
        other_roles = self._list_roles(index)
        if role in _KEY_SHARING_ROLES or match == EXACT_MATCH:
            other_roles -= {"product_id"}
        return not other_roles

    def _is_confirmed(self, role: str, index: int, match: TitleMatch) -> bool:
        """Return whether the other columns support a title that has other meanings."""
        if not match.is_generic:
            return True
        if role == "title":
            return bool(self._varies_with_product(index))
        if role == "line_total":
            return self._scales_with_quantity(index)
        if role == "parent_id":
            key_indices = [index for name in ("product_id", "sku", "row_id") for index in self.selected.get(name, ())]
            keys = {value for key_index in key_indices for value in self._sample.get_values(key_index)}
            return not keys.isdisjoint(self._sample.get_values(index))
        return role != "product_id" or self._identifies_products(index)

    def _identifies_products(self, index: int) -> bool:
        """Return whether a column such as "Item #" or "Reference" identifies neither the order nor the line."""
        order_index = self._get_index("session_id")
        rows = [] if order_index is None else self._sample.list_rows(order_index, index)
        if len(set(rows)) < len(rows) and value_checks.is_one_to_one(rows):
            return False
        name_index = next(
            (key for key, match in self._header.find_candidates(self._table, "title").items() if match.tier == 0), None
        )
        return name_index is None or value_checks.agrees_with_names(self._sample.list_rows(index, name_index))

    def _select_best_tier(self, role: str, matches: dict[int, TitleMatch]) -> list[int]:
        """Return the non-equivalent columns of the best tier that is sufficiently filled."""
        filled_indices = [index for index in matches if self._sample.get_values(index)]
        if role == "product_id":
            filled_indices = [index for index in filled_indices if self._is_mostly_filled(index)] or filled_indices
            if self._table is EVENTS and filled_indices:
                filled_indices = self._list_fuller_keys(filled_indices[0], filled_indices) or filled_indices
        if not filled_indices:
            return list(matches)[:1]
        _, tier_indices = next(groupby(filled_indices, key=lambda index: matches[index]))
        first_index, *other_indices = tier_indices
        if role in _MULTIPLE_COLUMN_ROLES:
            return [first_index, *other_indices]
        return [first_index, *(index for index in other_indices if not self._is_equivalent(role, first_index, index))]

    def _is_mostly_filled(self, index: int) -> bool:
        """Return whether at least half of the rows that have a title have a value at `index`."""
        title_indices = list(self._header.find_candidates(self._table, "title"))[:1]
        if not title_indices:
            return 2 * len(self._sample.get_values(index)) >= len(self._sample.get_cells(index))
        return 2 * len(self._sample.list_rows(index, *title_indices)) >= len(self._sample.list_rows(*title_indices))

    def _list_fuller_keys(self, index: int, key_indices: list[int]) -> list[int]:
        """Return the code columns in `key_indices` that identify the products at `index`, and have far more values."""
        title_matches = self._header.find_candidates(self._table, "title")
        value_count = len(self._sample.get_values(index))
        return [
            key_index
            for key_index in key_indices
            if key_index not in title_matches
            and value_count < MIN_RELATIVE_FILL_RATE * len(self._sample.get_values(key_index))
            and self._sample.has_repeats(key_index)
            and value_checks.agrees_with_names(self._sample.list_rows(key_index, index))
        ]

    def _select_discounted_price(self) -> None:
        """Replace the selected price column with an unused one that holds the same prices after discounts."""
        price_index = self._get_index("price")
        if price_index is None or self._header.find_exact("session_id"):
            return
        for index in self._header.find_candidates(self._table, "price"):
            if not self._list_roles(index) and value_checks.is_discounted(self._sample.list_rows(price_index, index)):
                self.selected["price"] = [index]
                return

    def _is_equivalent(self, role: str, first_index: int, second_index: int) -> bool:
        if role in _FIRST_COLUMN_ROLES:
            return True
        if role in _GROUPING_ROLES:
            return value_checks.is_one_to_one(self._sample.list_rows(first_index, second_index))
        return self._sample.get_cells(first_index) == self._sample.get_cells(second_index)

    def _share_key_and_title(self) -> None:
        """Use a product's name as its id if there is none, and an id that is a name as the title."""
        key_index, title_index = self._get_index("product_id"), self._get_index("title")
        title_matches = self._header.find_candidates(self._table, "title")
        if title_index is None:
            is_title = "title" not in self.selected and key_index is not None and key_index in title_matches
            if (
                is_title
                and key_index is not None
                and value_checks.passes_check("name", self._sample.get_values(key_index))
            ):
                self.selected["title"] = [key_index]
        elif "product_id" not in self.selected:
            match = load_roles(self._table.name)["title"].match_title(self._header.titles[title_index])
            if match and match.tier == 0:  # the title mentions a product
                self.selected["product_id"] = [title_index]

    def _varies_with_product(self, index: int) -> bool | None:
        order_index, product_index = self._get_index("session_id"), self._get_index("product_id")
        if order_index is None or product_index is None:
            return None
        return value_checks.varies_with_product(self._sample.list_rows(order_index, product_index, index))

    def _may_be_line_total(self, price_index: int) -> bool:
        is_plain_table = self._header.find_exact("session_id") and self._header.find_exact("price")
        return not is_plain_table and "price" not in self._header.assigned and self._scales_with_quantity(price_index)

    def _scales_with_quantity(self, index: int) -> bool:
        product_indices = self.selected.get("product_id") or self.selected.get("title")
        quantity_index = self._get_index("quantity")
        if not product_indices or quantity_index is None:
            return False
        return value_checks.scales_with_quantity(self._sample.list_rows(product_indices[0], quantity_index, index))
