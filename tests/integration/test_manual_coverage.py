"""Static checks that the manual matches the commands, queries and settings."""

import re
import shlex
from dataclasses import fields

import pytest

from pkgraph.config import ModelSettings
from pkgraph.ranking import rules
from pkgraph.shop import Shop
from scripts.generate_reference import PAGE_RENDERERS, REFERENCE_DIRECTORY, iterate_commands
from scripts.record_examples import BLOCK_PATTERN, REPOSITORY_ROOT, SCENARIO_PAGES

pytestmark = pytest.mark.quick

COMMANDS = dict(iterate_commands())
GUIDE_PATHS = [REPOSITORY_ROOT / "docs" / "tutorial.md", *sorted(REPOSITORY_ROOT.glob("docs/guides/*.md"))]


def read_reference_page(file_name):
    return (REFERENCE_DIRECTORY / file_name).read_text(encoding="utf-8")


def read_command_lines(paths):
    """Return the arguments of each `pkgraph` command line in the pages' console and sh blocks."""
    command_lines = []
    for path in paths:
        for block in BLOCK_PATTERN.finditer(path.read_text(encoding="utf-8")):
            if block["language"] in ("console", "sh"):
                prompt = r"\$ " if block["language"] == "console" else ""
                command_lines += re.findall(rf"^{prompt}(pkgraph .*)", block["body"], re.MULTILINE)
    return [shlex.split(command_line, comments=True) for command_line in command_lines]


def get_command_path(arguments):
    return " ".join(arguments[:3] if arguments[1] == "db" else arguments[:2])


def list_option_names(command):
    names = [name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)]
    return [name for name in names if name.startswith("--")]


def list_table_keys(markdown):
    """Return the first word of each code span in the first column of the tables."""
    first_cells = re.findall(r"^\| (.*?) \|", markdown, re.MULTILINE)
    return [key for cell in first_cells for key in re.findall(r"`([^` ]+)[^`]*`", cell)]


def test_every_command_is_used_in_a_guide():
    leaf_paths = {path for path, command in COMMANDS.items() if not hasattr(command, "commands")}
    assert {get_command_path(arguments) for arguments in read_command_lines(GUIDE_PATHS)} == leaf_paths


def test_example_command_lines_use_existing_options():
    for arguments in read_command_lines([REPOSITORY_ROOT / "README.md", *GUIDE_PATHS]):
        option_names = {argument for argument in arguments if argument.startswith("--")}
        assert option_names <= set(list_option_names(COMMANDS[get_command_path(arguments)])), arguments


def test_every_guide_belongs_to_a_scenario():
    scenario_paths = {REPOSITORY_ROOT / page for pages in SCENARIO_PAGES.values() for page in pages}
    assert set(GUIDE_PATHS) <= scenario_paths


def test_command_reference_has_entry_for_every_command_and_option():
    sections = dict(section.split("\n", 1) for section in read_reference_page("commands.md").split("\n## ")[1:])
    assert sections.keys() == COMMANDS.keys()
    for path, command in COMMANDS.items():
        assert set(list_option_names(command)) <= set(list_table_keys(sections[path])), path


def test_query_reference_has_entry_for_every_shipped_query():
    assert set(list_table_keys(read_reference_page("queries.md"))) == set(Shop.queries()["name"])


def test_model_reference_has_entry_for_every_setting():
    documented_names = list_table_keys(read_reference_page("models.md") + read_reference_page("taxonomy.md"))
    assert {field.name for field in fields(ModelSettings)} <= set(documented_names)


def test_rules_reference_example_covers_every_action():
    (example,) = BLOCK_PATTERN.finditer(read_reference_page("rules.md"))
    assert {rule.action for rule in rules.parse_rules(example["body"])} == set(rules.ACTIONS)


@pytest.mark.parametrize("file_name", PAGE_RENDERERS)
def test_generated_reference_is_current(file_name):
    assert read_reference_page(file_name) == PAGE_RENDERERS[file_name](), "Run `python -m scripts.generate_reference`."
