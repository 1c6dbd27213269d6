"""Tests that run the tutorial's and the guides' examples in order, on a small version of the example shop."""

from dataclasses import replace

import pytest

from pkgraph.models.registry import MODEL_SPECS
from pkgraph.shop import Shop
from scripts.example_shop import write_example_files
from scripts.record_examples import BLOCK_PATTERN, SCENARIO_PAGES, ExampleRunner, run_command
from tests.support.platforms import SHOPIFY_COMPLEMENTS_COLUMN, read_csv_rows

ORDER_COUNT = 240
# Each restarts the server, which the tests of backups and of the managed database cover.
SERVER_RESTART_COMMANDS = ("pkgraph db restore", "pkgraph db stop")


def get_output(runner, command_prefix):
    return next(output for command, output in runner.outputs.items() if command.startswith(command_prefix))


@pytest.fixture(scope="module", autouse=True)
def single_epoch_defaults():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("auto", "joie"):
            patch.setitem(MODEL_SPECS, name, replace(MODEL_SPECS[name], default_settings={"epochs": 1}))
        yield


@pytest.fixture(scope="module")
def camping_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("camping")
    write_example_files(directory, ORDER_COUNT)
    return directory


@pytest.fixture(scope="module")
def camping_runner(camping_directory):
    """The runner after the camping scenario. Its outputs include the tutorial's Cypher and the final `db status`."""
    runner = ExampleRunner(SERVER_RESTART_COMMANDS)
    tutorial_page, *guide_pages = SCENARIO_PAGES["camping"]
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(camping_directory)
        patch.setattr("pkgraph.graph.managed.compaction.compact_if_pending", lambda _: None)  # it starts two servers
        with Shop() as shop:
            try:
                blocks = BLOCK_PATTERN.finditer(runner.run_page(tutorial_page))
                (cypher,) = (block["body"] for block in blocks if block["language"] == "cypher")
                runner.outputs["tutorial cypher"] = shop.query(cypher).to_csv(index=False)
                for page in guide_pages:
                    runner.run_page(page)
                runner.outputs["final db status"] = shop.connection().to_csv(index=False)
            finally:
                shop.stop()
    return runner


@pytest.mark.parametrize(
    ("command_prefix", "expected_text"),
    [
        ('pkgraph complete "Two-person tent"', "Steel pegs"),
        ("pkgraph search", "Down sleeping bag"),
        ("pkgraph recommend", "rank"),
        ("tutorial cypher", "Steel pegs"),
        ("pkgraph status", "on load 3"),
        ("pkgraph query changes", "complement"),
        ("pkgraph query why", "block"),
        ("pkgraph rollback", "current"),
        ("final db status", "state,stopped"),
    ],
)
def test_camping_example_prints_expected_text(camping_runner, command_prefix, expected_text):
    assert expected_text in get_output(camping_runner, command_prefix)


def test_forget_example_deletes_one_order_with_two_lines(camping_runner):
    assert get_output(camping_runner, "pkgraph forget --customer").split()[-3:] == ["1", "2", "0"]


@pytest.mark.usefixtures("camping_runner")
def test_backup_example_writes_archive(camping_directory):
    assert any((camping_directory / "backups").glob("*.zip"))


def test_shopify_guide_uploads_lists_under_rules(shop, tmp_path, monkeypatch):
    write_example_files(tmp_path, ORDER_COUNT)
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PKGRAPH_HOME")  # the guide writes .pkgraph/rules.toml
    runner = ExampleRunner()
    (page,) = SCENARIO_PAGES["shopify"]
    runner.run_page(page)
    assert "Camp stove" in get_output(runner, "pkgraph complete")
    assert "Gas canister" in get_output(runner, "pkgraph query add-ons")
    upload_rows = {row["Handle"]: row for row in read_csv_rows(tmp_path / "upload" / "upload.csv")}
    complements = upload_rows["two-person-tent"][SHOPIFY_COMPLEMENTS_COLUMN].split("; ")
    assert complements[0] == "repair-kit"
    assert "steel-pegs" in complements and "camp-stove" not in complements
    run_command("pkgraph complete --relation complement")
    assert "Repair kit" in run_command("pkgraph query changes --param top=50")


def test_custom_models_guide_publishes_run(shop, tmp_path, monkeypatch):
    write_example_files(tmp_path, ORDER_COUNT)
    monkeypatch.chdir(tmp_path)
    runner = ExampleRunner()
    (page,) = SCENARIO_PAGES["custom-models"]
    runner.run_page(page)
    assert "custom:GraphSAGE" in get_output(runner, "pkgraph runs")
