"""Run and time `pkgraph evaluate --paper` in a new managed database.

    python -m benchmarks.papers.pkg_evaluation DATA_DIRECTORY [OPTIONS OF evaluate]

DATA_DIRECTORY contains only the plain tables. The command prints the tables of the PKG paper. The time excludes the
load, and memory is the peak sum of the resident set sizes of the command and the server.
"""

from pathlib import Path

from benchmarks.support.arguments import create_parser
from benchmarks.support.managed_home import get_server, open_home, run_command
from benchmarks.support.resource_usage import monitor_resources


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("data_directory", type=Path)
    arguments, evaluate_options = parser.parse_known_args()
    with open_home() as home_path:
        run_command(home_path, "load", *sorted(arguments.data_directory.iterdir()))
        with monitor_resources(get_server(home_path).find_process()) as usage:
            print(run_command(home_path, "evaluate", "--paper", *evaluate_options))
    print(f"{usage.seconds:.0f} s, peak memory {usage.peak_gigabytes:.1f} GB")


if __name__ == "__main__":
    main()
