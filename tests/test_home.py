"""The home's settings file."""

import json

import pytest

from pkgraph.errors import DamageError
from pkgraph.home import Home
from pkgraph.home_settings import HomeSettings

pytestmark = pytest.mark.quick


def test_format_1_settings_are_readable(tmp_path):
    column_maps = {"ticket": {"session_id": "ticket"}}
    document = {"format": 1, "database": "managed", "shop": "id", "demo": True, "maps": column_maps, "rules": True}
    (tmp_path / "home.json").write_text(json.dumps(document))
    assert Home(tmp_path).read_settings() == HomeSettings(
        database="managed", shop_id="id", is_demo=True, column_maps=column_maps, has_rules_file=True
    )


def test_update_settings_preserves_other_fields(tmp_path):
    home = Home(tmp_path)
    home.update_settings(shop_id="id", is_restoring=True)
    home.update_settings(is_restoring=False)
    assert json.loads((tmp_path / "home.json").read_text()) == {"shop": "id", "format": 2}


def test_update_settings_rejects_unknown_field(tmp_path):
    with pytest.raises(TypeError, match="shopid"):
        Home(tmp_path).update_settings(shopid="id")


def test_settings_without_format_version_are_reported_as_damaged(tmp_path):
    (tmp_path / "home.json").write_text("{}")
    with pytest.raises(DamageError, match="no format version"):
        Home(tmp_path).read_settings()
