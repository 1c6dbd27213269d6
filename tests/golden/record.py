"""Record pkgraph's outputs on two generated shops, through released interfaces only.

    python -m tests.golden.record OUTPUT_DIRECTORY [--only NAME ...]
    python -m tests.golden.record --compare [--only NAME ...]

`--compare` exits with code 1 on any difference from expected/. To accept a change, record into tests/golden/expected.

Outputs are written to SHOP/GROUP/. A large output is stored as a sample of its sources, and the group's digests.csv has
the row count and SHA-256 of all its rows. `--full` stores every row, for a diff between two checkouts.
"""

import argparse
import difflib
import gc
import os
import platform
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.golden.recorder import Recorder
from tests.golden.shops import SHOP_WRITERS

EXPECTED_DIRECTORY = Path(__file__).parent / "expected"
MAX_DIFF_LINES = 4
# In execution order. `changes` modifies the shop's data, so it is last.
SHOP_GROUPS = {
    "outdoor": ("observed", "transe", "p-companion", "joie", "pkg", "evaluate", "evidence", "auto", "changes"),
    "pantry": ("observed", "kge", "recommenders", "pkg", "evidence", "uploads", "auto", "changes"),
}


def configure_environment() -> None:
    """Pin threads, SIMD kernels and the hashing key. Must run before numpy and torch are imported."""
    for name in [name for name in os.environ if name.startswith("NEO4J_")]:
        del os.environ[name]
    thread_variables = ("PKGRAPH_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
    os.environ.update(dict.fromkeys(thread_variables, "1"), PKGRAPH_KEY="golden-outputs-key-0123456789abcdef")
    # Short-lived servers do not repay the optimising compiler or the bytecode verifier.
    os.environ["JAVA_TOOL_OPTIONS"] = (
        "-XX:TieredStopAtLevel=1 -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
    )
    if platform.machine() in ("x86_64", "AMD64"):
        # The same kernels on every CPU with AVX2: gradient boosting amplifies a difference in the last bit.
        os.environ.setdefault("ATEN_CPU_CAPABILITY", "avx2")
        os.environ.setdefault("ONEDNN_MAX_CPU_ISA", "AVX2")
        os.environ.setdefault("MKL_CBWR", "COMPATIBLE")
        os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")
        os.environ.setdefault("NPY_DISABLE_CPU_FEATURES", "X86_V4 AVX512_ICL AVX512_SPR")
    gc.set_threshold(100_000)


def select_groups(names: list[str]) -> dict[str, list[str]]:
    """Return the groups of each shop that `names` selects. With no shop or no group in `names`, all are selected."""
    shop_names = [name for name in SHOP_GROUPS if name in names] or list(SHOP_GROUPS)
    group_names = set(names) - set(SHOP_GROUPS)
    selection = {
        name: [group for group in SHOP_GROUPS[name] if not group_names or group in group_names] for name in shop_names
    }
    return {name: groups for name, groups in selection.items() if groups}


def disable_query_replanning() -> None:
    """Keep query plans, as tests/conftest.py does. This changes the duration, and no output."""
    from pkgraph.graph.managed import server

    server.CONFIG_TEMPLATE += "dbms.cypher.min_replan_interval=1h\n"


@contextmanager
def run_server(home: Path) -> Iterator[None]:
    """Run one managed Neo4j for all shops, which share its query plans, and point NEO4J_URI at it."""
    from pkgraph import Shop

    disable_query_replanning()
    owner = Shop(home, managed=True)
    try:
        os.environ["PKGRAPH_THREADS"] = "2"  # for the JVM only
        owner.start()
        os.environ["PKGRAPH_THREADS"] = "1"
        connection = {row.item.lower(): row.value for row in owner.connection(show_password=True).itertuples()}
        os.environ["NEO4J_URI"] = next(value for value in connection.values() if str(value).startswith("bolt://"))
        os.environ["NEO4J_PASSWORD"] = connection["password"]
        yield
    finally:
        owner.stop()


def record_shop(shop_name: str, groups: list[str], home: Path, output_directory: Path, is_sampled: bool) -> None:
    from pkgraph import Shop

    home.parent.mkdir()
    with Shop(home) as shop:
        start_time = time.monotonic()
        recorder = Recorder(shop, home, SHOP_WRITERS[shop_name](home.parent), is_sampled)
        recorder.load_shop()
        print(f"{shop_name}: load {time.monotonic() - start_time:.1f} s", file=sys.stderr)
        for group in groups:
            start_time = time.monotonic()
            files = recorder.record_group(group)
            group_directory = output_directory / shop_name / group
            shutil.rmtree(group_directory, ignore_errors=True)
            group_directory.mkdir(parents=True)
            for name, text in files.items():
                (group_directory / name).write_bytes(text.encode())
            print(f"{shop_name}: {group} {time.monotonic() - start_time:.1f} s", file=sys.stderr)
        shop.query("MATCH (n) DETACH DELETE n", write=True)


def compare_group(output_directory: Path, group_path: Path) -> int:
    """Print the first differing lines of each of the group's files. Return the number of differing files."""
    directories = (EXPECTED_DIRECTORY / group_path, output_directory / group_path)
    difference_count = 0
    for name in sorted({path.name for directory in directories for path in directory.glob("*")}):
        expected, actual = (
            (directory / name).read_bytes().decode().split("\n") if (directory / name).exists() else ["(no file)"]
            for directory in directories
        )
        if expected != actual:
            difference_count += 1
            diff_lines = list(difflib.unified_diff(expected, actual, n=0, lineterm=""))[2:]
            removed, added = ([line for line in diff_lines if line[0] == sign] for sign in "-+")
            print(f"{group_path / name}: {len(removed)} expected lines (-) and {len(added)} actual lines (+) differ")
            for line in removed[: MAX_DIFF_LINES // 2] + added[: MAX_DIFF_LINES // 2]:
                print(f"  {line[:200]}")
    return difference_count


def main() -> int:
    names = list(dict.fromkeys([*SHOP_GROUPS, *(group for groups in SHOP_GROUPS.values() for group in groups)]))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("output_directory", nargs="?", type=Path, help="optional with --compare")
    parser.add_argument("--only", nargs="+", action="extend", default=[], choices=names, help="shops and groups")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--compare", action="store_true", help="report exact differences from expected/")
    mode.add_argument("--full", action="store_true", help="store every row instead of samples and digests")
    arguments = parser.parse_args()
    if not arguments.output_directory and not arguments.compare:
        parser.error("output_directory is required without --compare")
    is_expected = arguments.output_directory and arguments.output_directory.resolve() == EXPECTED_DIRECTORY.resolve()
    if is_expected and (arguments.compare or arguments.full):
        parser.error("output_directory must not be expected/ with --compare or --full")
    if not (selection := select_groups(arguments.only)):
        parser.error(f"--only {' '.join(arguments.only)} selects no output")

    configure_environment()
    with tempfile.TemporaryDirectory(prefix="pkgraph-golden-") as temporary_directory:
        output_directory = arguments.output_directory or Path(temporary_directory, "output")
        with run_server(Path(temporary_directory, "server")):
            for shop_name, groups in selection.items():
                home = Path(temporary_directory, shop_name, "home")
                record_shop(shop_name, groups, home, output_directory, is_sampled=not arguments.full)
        if not arguments.compare:
            return 0
        group_paths = [Path(shop_name, group) for shop_name, groups in selection.items() for group in groups]
        difference_count = sum(compare_group(output_directory, group_path) for group_path in group_paths)
    print(f"{difference_count} files differ in {len(group_paths)} groups")
    return int(difference_count > 0)


if __name__ == "__main__":
    sys.exit(main())
