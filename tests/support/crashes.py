"""Simulated crashes of a command between two transactions."""

from contextlib import contextmanager

import pytest

from pkgraph.graph.client import GraphClient


class SimulatedCrash(BaseException):
    """Ends a command without running any of its `except Exception` handlers."""


@contextmanager
def crash_after_statement(text):
    """End the command in the block at the transaction after the first one whose statements contain `text`."""
    execute_transaction = GraphClient.execute_transaction
    has_matched = False

    def execute_or_crash(graph, statements):
        nonlocal has_matched
        if has_matched:
            raise SimulatedCrash
        has_matched = text in str(statements)
        return execute_transaction(graph, statements)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SimulatedCrash):
        patch.setattr(GraphClient, "execute_transaction", execute_or_crash)
        yield
