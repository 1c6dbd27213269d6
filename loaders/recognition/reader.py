"""Reading a table whose columns are selected by name, by a profile or by `--map`."""

from dataclasses import replace

from pkgraph.errors import InputError
from pkgraph.loaders.formats.raw_table import RawTable, normalize_header
from pkgraph.loaders.plain import EVENTS, PLAIN_FORMAT, PRODUCTS, KeyKind, Source, TableSchema
from pkgraph.loaders.recognition import advice
from pkgraph.loaders.recognition.column_selection import RoleIndices, select_columns
from pkgraph.loaders.recognition.header import Header
from pkgraph.loaders.recognition.table_inference import infer_table
from pkgraph.loaders.shapes import baskets, cell_rules, order_rows, variant_rows

_SKU_HEADER_WORDS = ("sku", "artikelnummer", "ugs")
_VARIANT_ROLES = ("option_name", "option_value", "row_id")  # they are read only from a catalog with variants


def read_table(raw_table: RawTable) -> Source:
    """Recognise the table and the columns of `raw_table`, and convert its rows to that plain table.

    Raises:
        InputError: A required column is missing, or the header has several plausible readings.
    """
    header = Header(raw_table)
    table = infer_table(header)
    indices = select_columns(header, table) if table else {}
    if table is None or not ("basket" in indices or indices.keys() >= set(table.required_columns)):
        raise advice.build_missing_column_error(header, table, indices)
    has_variants = table is PRODUCTS and variant_rows.has_variant_rows(header.sample, indices)
    if table is PRODUCTS and not has_variants:
        indices = {role: columns for role, columns in indices.items() if role not in _VARIANT_ROLES}
        _check_catalog_key(header, indices)

    source = _create_source(header, table, indices)
    if header.profile:
        source = cell_rules.apply_replacements(source, header.profile.replacements)
    if table is EVENTS:
        source = _convert_events(header, indices, source)
    elif table is PRODUCTS:
        source = cell_rules.apply_catalog_rules(source)
        if has_variants:
            source = variant_rows.group_variants(source, header.titles, indices)
        elif "title" in indices and not header.find_exact("product_id"):
            source = cell_rules.fill_missing_ids(source)
    plain_columns = [spec.name for spec in table.column_specs]
    return replace(source, columns=[column for column in source.columns if column in plain_columns])


def has_plain_header(raw_table: RawTable) -> bool:
    """Return whether `raw_table` can be read with no option, and has its required columns under pkgraph's names."""
    try:
        table = read_table(raw_table).table
    except InputError:
        return False
    header = Header(raw_table)
    return not header.profile and all(map(header.find_exact, table.required_columns))


def _create_source(header: Header, table: TableSchema, indices: RoleIndices) -> Source:
    """Return a source with one column for each role, and one named like "in_stock 2" for each further column."""
    column_indices = {
        cell_rules.get_column_name(role, position): index
        for role, role_indices in indices.items()
        for position, index in enumerate(role_indices)
    }
    # Stored orders are keyed by their format, so a file stays plain for as long as its keys are mapped.
    is_mapped = any(header.mapped.get(role) for role in table.required_columns)
    profile = None if is_mapped else header.profile
    used_indices = set(column_indices.values())
    return Source(
        header.raw_table,
        table,
        list(column_indices),
        header.raw_table.read_batches(column_indices),
        format=profile.platform if profile else PLAIN_FORMAT,
        has_whole_orders=bool(profile and profile.has_whole_orders),
        key_kind=_get_key_kind(header, indices),
        date_order=header.profile.date_order if header.profile else None,
        messages=_describe_selection(header, indices),
        ignored_titles=[
            title for index, title in enumerate(header.raw_table.titles) if title.strip() and index not in used_indices
        ],
    )


def _convert_events(header: Header, indices: RoleIndices, source: Source) -> Source:
    if "basket" in indices:
        separator = baskets.find_separator(header.sample.get_values(indices["basket"][0]))
        source = baskets.expand_baskets(source, separator if len(indices["basket"]) == 1 else None)
    source = cell_rules.join_date_and_time(source)
    if "session_id" in indices and "event" not in indices:
        has_plain_header = bool(header.find_exact("session_id"))
        source = order_rows.fill_order_cells(source, has_plain_header)
        source = replace(source, is_sales_report=not has_plain_header and not source.has_whole_orders)
    return cell_rules.apply_event_rules(source)


def _check_catalog_key(header: Header, indices: RoleIndices) -> None:
    """Raise if the product key is empty, or was selected by the vocabulary and repeats in rows that differ."""
    if header.find_exact("product_id"):
        return
    key_index = indices["product_id"][0]
    keys = header.sample.get_values(key_index)
    if not keys and "title" not in indices and header.sample.get_cells(key_index):
        raise InputError(f"{header.raw_table.header_location}: the product_id, {header.titles[key_index]}, is empty.")
    all_cells = map(header.sample.get_cells, range(len(header.titles)))
    distinct_rows = {row for row in zip(*all_cells, strict=True) if row[key_index]}
    if "product_id" not in header.assigned and len(set(keys)) < advice.MIN_DISTINCT_SHARE * len(distinct_rows) - 1:
        raise advice.build_repeated_key_error(header, key_index)


def _describe_selection(header: Header, indices: RoleIndices) -> list[str]:
    """Return the message that names the columns that were selected neither by their name nor by `--map`."""
    clauses = [
        f"{' + '.join(header.titles[index] for index in role_indices)} as {role}"
        for role, role_indices in indices.items()
        if role not in header.mapped and role_indices != header.find_exact(role)
    ]
    if not clauses:
        return []
    return [f"read the column{'s' if len(clauses) > 1 else ''} {', '.join(clauses)}. The option --map changes this."]


def _get_key_kind(header: Header, indices: RoleIndices) -> KeyKind | None:
    if "product_id" not in indices or (header.find_exact("product_id") and "product_id" not in header.mapped):
        return None
    title = normalize_header(header.titles[indices["product_id"][0]])
    if any(word in title for word in _SKU_HEADER_WORDS):
        return "sku"
    return "id" if title.endswith("id") else None
