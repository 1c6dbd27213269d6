"""Google Analytics 4: the BigQuery event export."""

from typing import TYPE_CHECKING

from pkgraph.loaders.platform import Platform

if TYPE_CHECKING:
    from pkgraph.loaders.export_format import ExportFormat


def _load_export_formats() -> list["ExportFormat"]:
    from pkgraph.loaders.ga4 import events

    return [events.EXPORT_FORMAT]


PLATFORM = Platform(
    name="ga4",
    display_name="GA4",
    load_export_formats=_load_export_formats,
    has_unique_sessions=True,
    is_analytics=True,
)
