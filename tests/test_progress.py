"""The levels of progress messages."""

import logging

import pytest

from pkgraph.progress import hide_detail_logs, log_detail, log_info

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("level", "expected_messages"), [(logging.INFO, ["stage", "after"]), (logging.DEBUG, ["stage", "step", "after"])]
)
def test_details_are_hidden_within_block_unless_verbose(caplog, level, expected_messages):
    caplog.set_level(level, "pkgraph")
    with hide_detail_logs():
        log_info("stage")
        log_detail("step")
    log_detail("after")
    assert caplog.messages == expected_messages
