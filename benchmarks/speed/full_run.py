"""Time each stage of `pkgraph run` in a new managed database.

    python -m benchmarks.speed.full_run DATA_DIRECTORY [--keep HOME] [OPTIONS OF run]

DATA_DIRECTORY/input contains the plain tables. A stage lasts from its first log message to that of the next stage.
Memory is the peak sum of the resident set sizes of the command and the server. If DATA_DIRECTORY/planted.parquet
exists, the recall of its pairs is printed too.
"""

import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import pandas as pd

from benchmarks.support.arguments import create_parser
from benchmarks.support.managed_home import PKGRAPH_COMMAND, build_environment, export_complements, open_home
from benchmarks.support.resource_usage import BYTES_PER_GIGABYTE, monitor_resources

FIRST_STAGE = "read, check and merge the files"
STAGE_BY_LOG_PREFIX = {
    "Counting": "count pairs",
    "Training": "train",
    "Scoring": "score",
    "Writing load": "write the graph and start Neo4j",
    "Publishing": "publish",
}


def time_run_stages(home_path: Path, input_paths: list[Path], run_options: list[str]) -> None:
    """Execute `pkgraph run`, and print the time of each stage, the peak memory and the size of the home.

    Raises:
        SystemExit: The command failed.
    """
    command = [*PKGRAPH_COMMAND, "run", *map(str, input_paths), *run_options]
    start_times = {FIRST_STAGE: time.perf_counter()}
    with (
        monitor_resources() as usage,
        subprocess.Popen(command, env=build_environment(home_path), stderr=subprocess.PIPE, text=True) as process,
    ):
        assert process.stderr is not None
        for line in process.stderr:
            print(line, end="", file=sys.stderr)
            for prefix, stage in STAGE_BY_LOG_PREFIX.items():
                if line.startswith(prefix):
                    start_times.setdefault(stage, time.perf_counter())
    if process.returncode:
        sys.exit(process.returncode)

    intervals = pairwise([*start_times.values(), time.perf_counter()])
    for stage, (start_time, end_time) in zip(start_times, intervals, strict=True):
        print(f"{stage:36}{end_time - start_time:6.0f} s")
    print(f"{'total':36}{usage.seconds:6.0f} s, peak memory {usage.peak_gigabytes:.1f} GB")
    home_bytes = sum(path.stat().st_size for path in home_path.rglob("*"))
    print(f"The home occupies {home_bytes / BYTES_PER_GIGABYTE:.1f} GB.", flush=True)


def print_planted_recall(home_path: Path, planted_path: Path) -> None:
    """Print the fraction of the pairs in `planted_path` that the published lists rank in the top 10 and the top 2."""
    ranks = pd.read_parquet(planted_path).merge(export_complements(home_path), how="left")["rank"]
    print(f"Planted pairs: {(ranks <= 10).mean():.1%} in the top ten, {(ranks <= 2).mean():.1%} in the top two")


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    parser.add_argument("--keep", type=Path, metavar="HOME", help="use this new home instead of a temporary one")
    arguments, run_options = parser.parse_known_args()
    planted_path = arguments.data_directory / "planted.parquet"
    with open_home(arguments.keep) as home_path:
        time_run_stages(home_path, sorted((arguments.data_directory / "input").iterdir()), run_options)
        if planted_path.exists():
            print_planted_recall(home_path, planted_path)


if __name__ == "__main__":
    main()
