"""Writing the files of one upload."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from operator import attrgetter
from pathlib import Path

from pkgraph.formula_escaping import escape_text_cell
from pkgraph.loaders.upload_format import UploadFormat, UploadRow
from pkgraph.uploads.plan import CHANGE_COLUMNS, EXCLUSION_COLUMNS, Exclusion, LinkChange, PageUpdate, UploadPlan

_GENERATED_FILE_PATTERN = re.compile(r"((upload|undo)(-\d+)?|diff|left-out|(undo-)?remove-by-hand)\.csv")
_BYTE_ORDER_MARK = "\ufeff"  # Excel needs it to detect UTF-8


def write_upload_files(plan: UploadPlan, upload_format: UploadFormat, output_directory: Path) -> list[str]:
    """Write the upload, its undo, the diff and the exclusions.

    The files of a previous upload are moved to a ZIP archive, because its undo may still be needed.

    Args:
        plan: The contents of the upload.
        upload_format: The format of the platform's importer.
        output_directory: The destination, which is created if it does not exist.

    Returns:
        The names of the written files.
    """
    undo_updates = [PageUpdate(update.product, update.new_links, update.old_links) for update in plan.page_updates]
    contents_by_name = {
        **_render_import_files("upload", plan.page_updates, upload_format),
        **_render_import_files("undo", undo_updates, upload_format),
        "diff.csv": _render_report(CHANGE_COLUMNS, plan.changes),
    }
    if plan.exclusions:
        contents_by_name["left-out.csv"] = _render_report(EXCLUSION_COLUMNS, plan.exclusions)

    output_directory.mkdir(parents=True, exist_ok=True)
    _archive_previous_files(output_directory)
    # The upload files are written last, so that an upload never exists without its undo.
    for file_name in sorted(contents_by_name, key=lambda name: name.startswith("upload")):
        (output_directory / file_name).write_text(contents_by_name[file_name], encoding="utf-8", newline="")
    return list(contents_by_name)


def _archive_previous_files(output_directory: Path) -> None:
    paths = [path for path in sorted(output_directory.iterdir()) if _GENERATED_FILE_PATTERN.fullmatch(path.name)]
    if not paths:
        return
    archive_path = output_directory / f"before-{datetime.now():%Y%m%d-%H%M%S-%f}.zip"
    with zipfile.ZipFile(archive_path, "x", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            archive.write(path, path.name)
    for path in paths:
        path.unlink()


def _render_import_files(file_stem: str, updates: list[PageUpdate], upload_format: UploadFormat) -> dict[str, str]:
    """Return the contents by file name, numbered in import order: files that clear slots come first."""
    clearing_rows = [row for update in updates if (row := _build_clearing_row(update, upload_format))]
    rows = [upload_format.build_row(update.product, update.new_keys) for update in updates]
    contents = [*_split_into_files(clearing_rows, upload_format), *_split_into_files(rows, upload_format)]
    contents_by_name = {}
    for number, content in enumerate(contents, 1):
        contents_by_name[f"{file_stem}.csv" if number == 1 else f"{file_stem}-{number}.csv"] = content
    return contents_by_name


def _build_clearing_row(update: PageUpdate, upload_format: UploadFormat) -> UploadRow | None:
    """Return a row that clears each slot that loses a link, if the importer only adds links."""
    if not upload_format.clear_slot_value:
        return None
    cleared_slots = {}
    for slot, new_links in update.new_links.items():
        if {link.target_id for link in update.old_links[slot]} - {link.target_id for link in new_links}:
            cleared_slots[slot] = [upload_format.clear_slot_value]
    return upload_format.build_row(update.product, update.new_keys | cleared_slots) if cleared_slots else None


def _split_into_files(rows: list[UploadRow], upload_format: UploadFormat) -> Iterator[str]:
    """Yield CSV contents that each have one header and respect the importer's size limit."""
    for header in dict.fromkeys(map(tuple, rows)):
        header_line = _format_csv_line(header)
        lines = [header_line]
        byte_count = 0
        for row in rows:
            if tuple(row) != header:
                continue
            if upload_format.max_file_bytes and byte_count > upload_format.max_file_bytes:
                yield "".join(lines)
                lines = [header_line]
                byte_count = 0
            lines.append(_format_csv_line(_escape_row(row, upload_format)))
            byte_count += len(lines[-1].encode())
        yield "".join(lines)


def _escape_row(row: UploadRow, upload_format: UploadFormat) -> list[str]:
    """Escape formulas with a space, which the importers strip."""
    return [
        cell if column in upload_format.verbatim_columns else escape_text_cell(cell, " ")
        for column, cell in row.items()
    ]


def _render_report(columns: list[str], entries: Sequence[LinkChange] | Sequence[Exclusion]) -> str:
    rows = [columns, *map(attrgetter(*columns), entries)]
    return _BYTE_ORDER_MARK + "".join(_format_csv_line(map(escape_text_cell, row)) for row in rows)


def _format_csv_line(cells: Iterable[str]) -> str:
    buffer = io.StringIO()
    # The writer quotes only the characters of its own line terminator, so the terminator must contain both.
    csv.writer(buffer, lineterminator="\r\n").writerow(cells)
    return buffer.getvalue().removesuffix("\r\n") + "\n"
