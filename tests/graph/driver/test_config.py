"""Connection settings from the environment."""

import pytest

from pkgraph.errors import InputError
from pkgraph.shop import Shop


@pytest.mark.quick
def test_uri_with_credentials_is_rejected_without_echoing_password(monkeypatch):
    monkeypatch.setenv("NEO4J_URI", "bolt://neo4j:not/this@127.0.0.1:1")
    with pytest.raises(InputError, match="must not contain a user or password") as error:
        Shop()
    assert "not/this" not in str(error.value)
