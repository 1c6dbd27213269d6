"""The preconditions of a backup. tests/integration/ has the tests that write one."""

import pytest

from pkgraph.errors import StateError


def test_backup_of_external_server_refers_to_neo4j_admin(shop, tmp_path):
    with pytest.raises(StateError, match="neo4j-admin database dump"):
        shop.backup(tmp_path / "shop.zip")
