"""Tests of the built wheel, the demo, and the command line's start-up."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from pkgraph import demo
from pkgraph.shop import Shop
from tests.support.shops import build_orders

REPOSITORY_ROOT = Path(__file__).parents[2]
PACKAGE_DIRECTORIES = ("pkgraph", "loaders", "cypher")
SHORT_DEMO_SCRIPT = """
from pkgraph import cli, demo
from pkgraph.models import ranker

demo.MODEL_SETTINGS["max_examples"] = 50_000
ranker.MAX_REQUESTS, ranker.NEGATIVE_SAMPLE_SIZE, ranker.MAX_TREES = 1_000, 30_000, 100
cli.main()
"""


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    """A copy of the files that the wheel is built from."""
    directory = tmp_path_factory.mktemp("source")
    ignored_names = shutil.ignore_patterns("__pycache__", *PACKAGE_DIRECTORIES)
    for name in PACKAGE_DIRECTORIES:
        shutil.copytree(REPOSITORY_ROOT / name, directory / name, ignore=ignored_names)
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(REPOSITORY_ROOT / name, directory)
    return directory


@pytest.fixture(scope="module")
def wheel_path(source_directory):
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", source_directory]
    subprocess.run(command, check=True, capture_output=True)
    return next((source_directory / "dist").glob("*.whl"))


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory, cli):
    home = tmp_path_factory.mktemp("demo") / "home"
    yield home
    cli("db", "stop", PKGRAPH_HOME=home)


@pytest.fixture(scope="module")
def demo_process(demo_home):
    """The finished `pkgraph demo`, which must ignore the unreachable NEO4J_URI."""
    environment = os.environ | {"PKGRAPH_HOME": str(demo_home), "NEO4J_URI": "bolt://127.0.0.1:1"}
    command = [sys.executable, "-c", SHORT_DEMO_SCRIPT, "demo"]
    process = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert process.returncode == 0, process.stderr
    return process


def test_wheel_contains_every_source_file(source_directory, wheel_path):
    expected_names = {
        "pkgraph/" + path.relative_to(source_directory).as_posix().removeprefix("pkgraph/")
        for name in PACKAGE_DIRECTORIES
        for path in (source_directory / name).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel_path) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected_names


def test_extracted_wheel_runs_pipeline(wheel_path, shop, tmp_path):
    site_directory = tmp_path / "site"
    with zipfile.ZipFile(wheel_path) as wheel:
        wheel.extractall(site_directory)
    orders_path = tmp_path / "orders.csv"
    build_orders("AB", "AB", "AB", "CD").to_csv(orders_path, index=False)
    script = "import pkgraph.cli, pkgraph.cypher; print(pkgraph.cypher.__file__); pkgraph.cli.main()"
    process = subprocess.run(
        [sys.executable, "-c", script, "run", orders_path, "--set", "epochs=3"],
        cwd=site_directory,
        env={**os.environ, "PYTHONPATH": str(site_directory)},
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr
    assert process.stdout.startswith(str(site_directory))
    assert shop.lists("A", "complement")["target_id"][0] == "B"


def test_demo_credits_data_source(demo_process):
    assert "84.51°" in demo_process.stderr


def test_demo_prints_no_library_warnings(demo_process):
    assert "Warning" not in demo_process.stderr
    assert "leaked" not in demo_process.stderr


def test_demo_prints_lists_and_browser_instructions(demo_process):
    for expected_text in ("(pasta sauce)", "/browser/", demo.EXAMPLE_CYPHER):
        assert expected_text in demo_process.stdout


@pytest.mark.usefixtures("demo_process")
def test_demo_cypher_returns_rows(demo_home):
    with Shop(demo_home, managed=True) as shop:
        assert len(shop.query(demo.EXAMPLE_CYPHER)) > 0


@pytest.mark.usefixtures("demo_process")
def test_demo_home_rejects_load(demo_home, cli, tmp_path):
    products_path = tmp_path / "products.csv"
    products_path.write_text("product_id\nA\n")
    assert "demo's data" in cli("load", products_path, code=3, PKGRAPH_HOME=demo_home).stderr


@pytest.mark.quick
def test_help_does_not_import_slow_libraries(cli):
    import_log = cli("--help", python=["-X", "importtime"]).stderr
    assert " typer\n" in import_log
    assert [library for library in ("torch", "pandas", "neo4j", "duckdb") if f" {library}\n" in import_log] == []
