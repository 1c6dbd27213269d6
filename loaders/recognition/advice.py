"""The errors for a header that cannot be read unambiguously. Every option in them can be pasted as it is."""

import re
import shlex
from collections.abc import Mapping, Sequence

from pkgraph.errors import InputError
from pkgraph.loaders.formats.raw_table import is_data_row, normalize_header
from pkgraph.loaders.mapping import describe_header
from pkgraph.loaders.plain import EVENTS, PRODUCTS, MissingColumnError, TableSchema
from pkgraph.loaders.recognition.header import Header
from pkgraph.loaders.recognition.header_vocabulary import is_vocabulary_title
from pkgraph.loaders.recognition.value_checks import passes_check, varies_with_product
from pkgraph.personal_data import has_personal_data
from pkgraph.progress import format_count

MIN_DISTINCT_SHARE = 0.9  # of the values of a catalog's key
MAX_MEAN_ORDER_SIZE = 50  # rows
_CHECKED_CELL_COUNT = 50
_ROLE_DESCRIPTIONS = {"session_id": "the order", "product_id": "the product"}


def format_map_options(header: Header, indices: Mapping[str, int]) -> str:
    """Return the `--map` options that read each role from the column at its index."""
    return " ".join(f"--map {shlex.quote(f'{role}={header.titles[index]}')}" for role, index in indices.items())


def build_ambiguous_column_error(header: Header, role: str, indices: Sequence[int]) -> InputError:
    """Return the error for the columns at `indices`, which all fit `role`."""
    location = header.raw_table.header_location
    if len({normalize_header(header.titles[index]) for index in indices}) < len(indices):
        return InputError(f"{location}: the column {role} stands twice. Remove or rename one.")
    options = " or ".join(format_map_options(header, {role: index}) for index in indices)
    return InputError(f"{location}: several columns could be the {role}. Choose one with {options}")


def build_ambiguous_table_error(header: Header, index: int, catalog_role: str) -> InputError:
    """Return the error for a column at `index` that is either the order id or the `catalog_role` of a catalog."""
    return InputError(
        f"{header.raw_table.header_location}: {header.titles[index]} could identify orders or products, so this could "
        f"be order lines or a catalog. Choose one with {format_map_options(header, {'session_id': index})} or "
        f"{format_map_options(header, {catalog_role: index})}"
    )


def build_repeated_key_error(header: Header, index: int) -> InputError:
    """Return the error for a catalog whose rows repeat the product key at `index`, and are not variants."""
    order_indices = _find_event_keys(header, {"product_id": [index]})
    if order_indices:
        advice = f"{_describe_reading(header, order_indices)}, add {format_map_options(header, order_indices)}"
    else:
        advice = (
            "If they are order lines, map session_id to the column that identifies the order. "
            f"If the last row of each product counts, add {format_map_options(header, {'product_id': index})}"
        )
    location = header.raw_table.header_location
    return InputError(
        f"{location}: this looks like products, but many rows have the same {header.titles[index]}. {advice}"
    )


def build_missing_column_error(header: Header, table: TableSchema | None, found: Mapping[str, list[int]]) -> InputError:
    """Return the error for a header that lacks a required column.

    Args:
        header: The header.
        table: The inferred table, or None if there is none.
        found: The columns that were selected for the roles of `table`.
    """
    missing_roles = [role for role in (table or PRODUCTS).required_columns if role not in found]
    if table:
        problem = f"this looks like {table.name}, but has no column {' or '.join(missing_roles)}"
    else:
        problem = "this is not the header of an export or a table that pkgraph knows"
    sentences = [f"{header.raw_table.header_location}: {problem}."]
    safe_titles = [title for index, title in enumerate(header.titles) if _is_safe_title(header, index)]
    if safe_titles and not is_data_row(header.titles):
        sentences.append(describe_header(safe_titles))
        if hidden_count := sum(map(bool, header.titles)) - len(safe_titles):
            sentences.append(f"Not shown, in case the file lacks a header: {format_count(hidden_count, 'more cell')}.")
        if table or hidden_count < len(safe_titles):
            sentences.append(_suggest_columns(header, table, found, missing_roles))
        else:
            sentences.append(_describe_map_syntax(table, missing_roles))
    else:
        sentences.append(
            "The row may hold data, so it is not shown. Does the file lack a header? Add one, such as "
            "session_id,product_id. If each line lists the products of one order, add the first line: basket"
        )
    return MissingColumnError(" ".join(sentences))


def _is_safe_title(header: Header, index: int) -> bool:
    """Return whether the title at `index` may be logged: it is known or mapped, or heads numbers, dates or codes."""
    title = header.titles[index]
    if not title or is_vocabulary_title(title) or [index] in header.mapped.values():
        return bool(title)
    values = header.sample.get_values(index)
    return bool(values) and any(passes_check(check_name, values) for check_name in ("number", "date", "code"))


def _suggest_columns(
    header: Header, table: TableSchema | None, found: Mapping[str, list[int]], missing_roles: list[str]
) -> str:
    """Return a sentence with the options for each reading that the values allow, or else with how to write them."""
    readings = {}
    if table in (EVENTS, PRODUCTS, None) and (indices := _find_event_keys(header, found if table is EVENTS else {})):
        readings[_describe_reading(header, indices)] = indices
    if table in (PRODUCTS, None) and (key_index := _find_catalog_key(header)) is not None:
        readings[f"If each row is one product, and {header.titles[key_index]} identifies it"] = {
            "product_id": key_index
        }
    if (
        missing_roles == ["session_id"]
        and "quantity" in found
        and not header.sample.has_repeats(found["product_id"][0])
    ):
        stock_index = found["quantity"][0]
        readings[f"If {header.titles[stock_index]} is the stock"] = {"in_stock": stock_index}
    if not readings:
        return _describe_map_syntax(table, missing_roles)
    return "\n".join(
        f"{condition}, add {format_map_options(header, indices)}" for condition, indices in readings.items()
    )


def _describe_map_syntax(table: TableSchema | None, missing_roles: list[str]) -> str:
    roles = " and ".join(missing_roles) if table else "product_id, and for orders also session_id,"
    return f"Map {roles} to the right column: the option is --map, then pkgraph's name, =, and the column's title."


def _describe_reading(header: Header, indices: Mapping[str, int]) -> str:
    clauses = [f"{header.titles[index]} identifies {_ROLE_DESCRIPTIONS[role]}" for role, index in indices.items()]
    return f"If {' and '.join(clauses)}"


def _list_key_candidates(header: Header, table: TableSchema) -> list[int]:
    """Return the filled columns of ids that are names or have unknown titles. Contact details are never suggested."""
    name_indices = list(header.find_candidates(table, "title"))
    unknown_indices = [
        index
        for index, title in enumerate(header.titles)
        if not is_vocabulary_title(title) and _is_safe_title(header, index)
    ]
    return [
        index
        for index in [*name_indices, *header.find_candidates(PRODUCTS, "product_id"), *unknown_indices]
        if header.find_exact(header.titles[index])[:1] == [index] and normalize_header(header.titles[index])
        if (values := header.sample.get_values(index)) and 2 * len(values) >= len(header.sample.get_cells(index))
        if passes_check("id", values) and not any(re.search(r"\d[./-]\d+[./-]\d+$|E\+", value) for value in values)
        if not any(not value.isdigit() and has_personal_data(value[:200]) for value in values[:_CHECKED_CELL_COUNT])
    ]


def _find_catalog_key(header: Header) -> int | None:
    """Return a column that is distinct in nearly all rows, unless the file describes people."""
    if header.find_candidates(EVENTS, "customer_id"):
        return None
    has_known_column = any(header.find_candidates(PRODUCTS, role) for role in PRODUCTS.optional_columns)
    for index in _list_key_candidates(header, PRODUCTS) if has_known_column else ():
        values = header.sample.get_values(index)
        if len(set(values)) >= MIN_DISTINCT_SHARE * len(values):
            return index
    return None


def _find_event_keys(header: Header, found: Mapping[str, list[int]]) -> dict[str, int]:
    """Return columns for the missing keys such that orders are runs of rows, and products vary within them."""
    candidates = _list_key_candidates(header, EVENTS)
    order_indices = found.get("session_id") or [
        index for index in [*candidates, *found.get("customer_id", ())] if _has_short_runs(header, index)
    ]
    for order_index in order_indices:
        for product_index in found.get("product_id") or candidates:
            rows = header.sample.list_rows(order_index, product_index, product_index)
            # A product has one price or weight, but is in several orders.
            is_bought_again = "session_id" in found or len(set(rows)) > len({product for _, product, _ in rows})
            if product_index != order_index and is_bought_again and varies_with_product(rows):
                indices = {"session_id": order_index, "product_id": product_index}
                return {role: index for role, index in indices.items() if role not in found}
    return {}


def _has_short_runs(header: Header, index: int) -> bool:
    """Return whether the values at `index` are numbers in runs that are too short for a store or a country."""
    values = header.sample.get_values(index)
    run_count = sum(value != previous for value, previous in zip(values, ["", *values], strict=False))
    has_digits = all(re.search(r"\d", value) for value in values[:_CHECKED_CELL_COUNT])
    return (
        has_digits
        and not set(values) <= {"0", "1"}
        and len(values) / MAX_MEAN_ORDER_SIZE <= run_count == len(set(values)) < len(values)
    )
