"""The platform registry."""

import subprocess
import sys

import pytest

from pkgraph.loaders.columns import PAGE_LINK_RELATIONS
from pkgraph.loaders.registry import PLATFORMS, UPLOAD_PLATFORM_NAMES, get_platform

pytestmark = pytest.mark.quick


def test_platform_names_are_unique():
    assert len({platform.name for platform in PLATFORMS}) == len(PLATFORMS)


@pytest.mark.parametrize("name", [None, "plain", "unregistered"])
def test_unregistered_name_returns_default_specification(name):
    platform = get_platform(name)
    assert platform not in PLATFORMS
    assert platform.load_upload_format is None and not platform.load_export_formats()


@pytest.mark.parametrize("platform", PLATFORMS, ids=lambda platform: platform.name)
def test_required_column_groups_use_declared_columns(platform):
    for export_format in platform.load_export_formats():
        for group in export_format.required_column_groups:
            assert set(group) <= set(export_format.column_titles)


@pytest.mark.parametrize("name", UPLOAD_PLATFORM_NAMES)
def test_upload_slots_are_page_link_columns(name):
    assert set(get_platform(name).load_upload_format().slot_labels) <= set(PAGE_LINK_RELATIONS)


def test_registry_import_loads_no_data_library():
    code = "import sys, pkgraph.loaders.registry; print(sorted({'pandas', 'pyarrow', 'duckdb'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
