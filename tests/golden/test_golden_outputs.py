"""Compare a new recording with expected/, allowing for another CPU.

This covers the smaller shop. `python -m tests.golden.record --compare` compares both shops exactly.

| Outputs | Requirement |
|---|---|
| `observed`, `uploads` | Identical files |
| `evidence` | The same rows in the same order, with numbers within COUNTED_TOLERANCE |
| Trained models, including the SVM behind `is_a` | MIN_OVERLAP of the rows, with numbers within TRAINED_TOLERANCE |
"""

import csv
import math
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

EXPECTED_DIRECTORY = Path(__file__).parent / "expected"
SHOP_NAME = "pantry"
GROUP_PATHS = sorted(
    path.relative_to(EXPECTED_DIRECTORY).as_posix() for path in EXPECTED_DIRECTORY.glob(f"{SHOP_NAME}/*")
)
EXACT_GROUPS = ("observed", "uploads")
SVM_FILES = ("query-catalog-check.csv", "query-misplaced.csv", "query-uncategorised.csv")
COUNTED_TOLERANCE = 2e-4  # relative; allows for the rounding of the fifth significant digit
TRAINED_TOLERANCE = 1e-2  # relative
MIN_OVERLAP = 0.95


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    """Record in a subprocess, because threads and SIMD kernels must be pinned before numpy and torch are imported."""
    directory = tmp_path_factory.mktemp("golden")
    command = [sys.executable, "-m", "tests.golden.record", directory, "--only", SHOP_NAME]
    result = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stderr
    return directory


def read_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def are_cells_close(expected, actual, tolerance):
    try:
        return expected == actual or math.isclose(float(expected), float(actual), rel_tol=tolerance, abs_tol=1e-6)
    except ValueError:
        return False


def are_rows_close(expected, actual, tolerance):
    return expected.keys() == actual.keys() and all(
        column == "rank" or are_cells_close(expected[column], actual[column], tolerance) for column in expected
    )


def get_row_key(row):
    return tuple(row.get(column) for column in ("relation", "source_id", "query", "basket", "customer", "target_id"))


def count_matching_rows(expected_rows, actual_rows):
    """Count the expected rows that have a close actual row. Near ties may swap, so `rank` may differ by 1."""
    candidates = defaultdict(list)
    for row in actual_rows:
        candidates[get_row_key(row)].append(row)
    return sum(
        any(
            are_rows_close(row, candidate, TRAINED_TOLERANCE)
            and abs(float(row.get("rank") or 0) - float(candidate.get("rank") or 0)) <= 1
            for candidate in candidates[get_row_key(row)]
        )
        for row in expected_rows
    )


def split_rows(path):
    """Return the file's count-based rows and its rows from trained models."""
    counted_rows, trained_rows = [], []
    for row in read_rows(path):
        is_counted = path.parent.name == "evidence" and path.name not in SVM_FILES and row.get("relation") != "is_a"
        (counted_rows if is_counted else trained_rows).append(row)
    return counted_rows, trained_rows


def test_recording_has_the_expected_files(output_directory):
    expected, actual = (
        sorted(path.relative_to(directory) for path in (directory / SHOP_NAME).rglob("*.csv"))
        for directory in (EXPECTED_DIRECTORY, output_directory)
    )
    assert actual == expected


@pytest.mark.parametrize("group_path", GROUP_PATHS)
def test_group_matches_expected_outputs(output_directory, group_path):
    for expected_path in sorted((EXPECTED_DIRECTORY / group_path).glob("*.csv")):
        name = expected_path.name
        actual_path = output_directory / group_path / name
        if expected_path.parent.name in EXACT_GROUPS:
            assert actual_path.read_bytes().splitlines() == expected_path.read_bytes().splitlines(), name
        elif name != "digests.csv":  # a digest changes with the last digit of one score
            expected_counted, expected_trained = split_rows(expected_path)
            actual_counted, actual_trained = split_rows(actual_path)
            assert len(actual_counted) == len(expected_counted), name
            for expected, actual in zip(expected_counted, actual_counted, strict=True):
                assert actual.get("rank") == expected.get("rank"), (name, expected, actual)
                assert are_rows_close(expected, actual, COUNTED_TOLERANCE), (name, expected, actual)
            row_count = max(len(expected_trained), len(actual_trained))
            match_count = count_matching_rows(expected_trained, actual_trained)
            assert match_count >= MIN_OVERLAP * row_count, f"{name}: {match_count} of {row_count} rows match"
