"""The server reports no deprecated syntax in any Cypher file."""

import re
from importlib.resources import files
from pathlib import Path

import neo4j
import pytest

from pkgraph import cypher
from pkgraph.graph import schema

CYPHER_DIRECTORY = Path(str(files(cypher)))
SAMPLE_IDENTIFIERS = {
    **schema.PRODUCT.identifiers,
    **schema.SELLS_WITH.identifiers,
    "name": "sample",
    "dimensions": "8",
    "property": "title",
    "properties": "p.title",
}


@pytest.fixture(scope="module")
def session(address):
    driver = neo4j.GraphDatabase.driver(
        address.uri,
        auth=(address.username, address.password),
        telemetry_disabled=True,
        notifications_disabled_classifications=["GENERIC", "UNRECOGNIZED"],  # missing parameters and labels
    )
    with driver, driver.session() as session:
        yield session


def list_deprecations(session, query):
    statuses = session.run(f"EXPLAIN {query}").consume().gql_status_objects
    return [status.status_description for status in statuses if status.raw_classification == "DEPRECATION"]


def test_server_reports_subquery_without_scope_clause(session):
    assert list_deprecations(session, "MATCH (n) CALL { WITH n RETURN n.id AS id } RETURN id")


def test_no_query_file_uses_deprecated_syntax(session):
    deprecations = {}
    for path in CYPHER_DIRECTORY.rglob(f"*{cypher.FILE_SUFFIX}"):
        query = re.sub(
            r"\{\{(\w+)\}\}", lambda match: SAMPLE_IDENTIFIERS.get(match[1], ""), path.read_text(encoding="utf-8")
        )
        deprecations[path] = list_deprecations(session, query)
    assert len(deprecations) > len(cypher.load_named_queries())
    assert {path: messages for path, messages in deprecations.items() if messages} == {}
