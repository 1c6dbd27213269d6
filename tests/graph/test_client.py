"""Authentication errors and the writer lock."""

import pytest

from pkgraph.errors import BusyError
from tests.support.shops import build_catalog


def count_products(shop):
    return len(shop.query("MATCH (p:Product) RETURN p"))


def test_authentication_error_omits_password(shop, cli):
    message = cli("status", code=5, NEO4J_PASSWORD="not-this-one").stderr
    assert message.endswith("refused the user name or the password.\n")
    assert "not-this-one" not in message


def test_writer_lock_excludes_only_writers_until_released(shop, graph):
    shop.load(build_catalog("A"))
    with graph.hold_writer_lock():
        with pytest.raises(BusyError):
            shop.load(build_catalog("B"))
        assert count_products(shop) == 1
    shop.load(build_catalog("B"))
    assert count_products(shop) == 2
