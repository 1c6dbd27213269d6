"""Compare the speed of pkgraph with that of its peers.

    python -m benchmarks.speed.peers GROCERY BEAUTY MAMMALS [--job NAME]... [--keep HOME]

The script requires the `bench` extra, and Maven to download Graph Data Science. GROCERY and BEAUTY are data directories
as described in benchmarks.support.complement_recall, and MAMMALS contains mammal_closure.csv. pkgraph and the peer run
sequentially, each in a separate process. Memory includes the Neo4j server.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from benchmarks.speed import neo4j_peers
from benchmarks.speed.full_run import time_run_stages
from benchmarks.support.arguments import create_parser
from benchmarks.support.complement_recall import ComplementGroundTruth
from benchmarks.support.managed_home import (
    PKGRAPH_COMMAND,
    build_environment,
    export_complements,
    get_server,
    open_home,
    run_command,
)
from benchmarks.support.resource_usage import measure_seconds, monitor_resources

COUNT_QUERY = "MATCH (p:Product) RETURN count(p)"
DRIVER_SCRIPT = f"""
import os, neo4j
with neo4j.GraphDatabase.driver(os.environ["URI"], auth=("neo4j", os.environ["PASSWORD"])) as driver:
    print(driver.execute_query("{COUNT_QUERY}", database_="neo4j").records)
"""
REPEAT_COUNT = 11
INITIAL_ORDER_FRACTION = 100 / 101  # the remaining orders are 1% of the initial ones


@dataclass(frozen=True)
class Measurement:
    """The wall time, the quality in percent and the peak memory of one implementation."""

    seconds: float
    quality: float | None = None
    peak_gigabytes: float | None = None

    def __str__(self) -> str:
        if self.quality is None:
            return f"{self.seconds:.2f} s"
        return f"{self.seconds:.2f} s, {self.peak_gigabytes:.1f} GB, quality {self.quality:.2f}"


class Comparison(NamedTuple):
    """The measurements of pkgraph and of a peer on the same job."""

    label: str
    pkgraph: Measurement
    peer: Measurement


def measure_in_subprocess(function: Callable[..., tuple[float, float]], *arguments: object) -> Measurement:
    """Call `function`, which returns its seconds and its quality, in a new process, and add its peak memory."""
    with monitor_resources() as usage, ProcessPoolExecutor(1, get_context("spawn")) as executor:
        seconds, quality = executor.submit(function, *arguments).result()
    return Measurement(seconds, quality, usage.peak_gigabytes)


def measure_run_command(home_path: Path, data_directory: Path, *arguments: object) -> Measurement:
    """Measure `pkgraph run` with `arguments`. The quality is the complement recall on `data_directory`."""
    with monitor_resources(get_server(home_path).find_process()) as usage:
        run_command(home_path, "run", *arguments)
    recall = ComplementGroundTruth(data_directory).compute_list_recall(export_complements(home_path))
    return Measurement(usage.seconds, recall, usage.peak_gigabytes)


def compare_complements(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Compare `pkgraph run` with the node similarity of Graph Data Science, from input files to stored edges."""
    neo4j_peers.ensure_gds_plugin()
    peer_result = measure_in_subprocess(neo4j_peers.measure_node_similarity, arguments.grocery)
    input_paths = sorted((arguments.grocery / "input").iterdir())
    for model in ("auto", "evidence"):
        with open_home() as home_path:
            options = ["--relation", "complement", "--model", model]
            pkgraph_result = measure_run_command(home_path, arguments.grocery, *input_paths, *options)
        yield Comparison(f"files to complements, {model}", pkgraph_result, peer_result)


def compare_graph_writes(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Compare both write paths of pkgraph with batched UNWIND and MERGE statements."""
    with open_home() as home_path:
        input_paths = (arguments.grocery / "input").iterdir()
        run_command(home_path, "run", *input_paths, "--relation", "complement", "--model", "evidence")
        tables = neo4j_peers.read_graph_tables(home_path)
    peer_result = measure_in_subprocess(neo4j_peers.measure_write, neo4j_peers.write_with_merge, tables)
    write_functions = {"import": neo4j_peers.write_with_import, "transactions": neo4j_peers.write_with_transactions}
    for method, write_function in write_functions.items():
        pkgraph_result = measure_in_subprocess(neo4j_peers.measure_write, write_function, tables)
        yield Comparison(f"writing {tables.row_count:,} rows by {method}", pkgraph_result, peer_result)


# The next three functions import training_peers lazily. Every subprocess imports this module, so a top-level import
# would add torch to the memory of the Neo4j jobs.


def compare_with_pykeen(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Compare the times that the PKG model and PyKEEN's ComplEx take to reach the best recall of ComplEx."""
    from benchmarks.speed import training_peers

    peer_result = measure_in_subprocess(training_peers.measure_pykeen_complex, arguments.beauty)
    pkgraph_result = measure_in_subprocess(training_peers.measure_pkg, arguments.beauty, peer_result.quality)
    yield Comparison("to ComplEx's best recall", pkgraph_result, peer_result)


def compare_with_prod2vec(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Compare the times that the PKG model and gensim's prod2vec take to reach the best recall of prod2vec."""
    from benchmarks.speed import training_peers

    peer_result = measure_in_subprocess(training_peers.measure_gensim_prod2vec, arguments.grocery)
    pkgraph_result = measure_in_subprocess(training_peers.measure_pkg, arguments.grocery, peer_result.quality)
    yield Comparison("to prod2vec's best recall", pkgraph_result, peer_result)


def compare_poincare_training(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Compare the times that the Poincaré embeddings of pkgraph and of gensim take to reach the target MAP."""
    from benchmarks.speed import training_peers

    pkgraph_result = measure_in_subprocess(training_peers.measure_pkgraph_poincare, arguments.mammals)
    peer_result = measure_in_subprocess(training_peers.measure_gensim_poincare, arguments.mammals)
    yield Comparison(f"to MAP {training_peers.TARGET_MAP}", pkgraph_result, peer_result)


def compare_nightly_update(arguments: argparse.Namespace) -> Iterator[Comparison]:
    """Compare `run --update` with a full `run` after 1% new orders, and then compare the read commands."""
    input_directory = arguments.grocery / "input"
    events = pd.read_parquet(input_directory / "events.parquet")
    order_times = events.groupby("session_id")["timestamp"].transform("min")
    is_new = order_times > order_times[~events["session_id"].duplicated()].quantile(INITIAL_ORDER_FRACTION)
    with tempfile.TemporaryDirectory() as temporary_directory, open_home(arguments.keep) as home_path:
        initial_path = Path(temporary_directory, "earlier.parquet")
        update_path = Path(temporary_directory, "later.parquet")
        events[~is_new].to_parquet(initial_path)
        events[is_new].to_parquet(update_path)
        time_run_stages(home_path, [input_directory / "products.parquet", initial_path], [])
        update_result = measure_run_command(home_path, arguments.grocery, update_path, "--update")
        # The full run is second, so its load has no new rows to write.
        full_run_result = measure_run_command(home_path, arguments.grocery, update_path)
        yield Comparison("nightly update", update_result, full_run_result)
        yield from compare_read_commands(home_path, ComplementGroundTruth(arguments.grocery).source_ids[0])


def compare_read_commands(home_path: Path, product_id: str) -> Iterator[Comparison]:
    """Compare the median time of each read command with that of a one-query driver script, in interleaved runs."""
    access = get_server(home_path).read_access()
    assert access is not None
    environment = build_environment(home_path) | {"URI": access.uri, "PASSWORD": access.password}

    def time_process(*command: str) -> float:
        return measure_seconds(lambda: subprocess.run(command, env=environment, check=True, capture_output=True))

    for arguments in (["complete", product_id], ["query", COUNT_QUERY], ["status"]):
        pkgraph_seconds = []
        peer_seconds = []
        for _ in range(REPEAT_COUNT):
            pkgraph_seconds.append(time_process(*PKGRAPH_COMMAND, *arguments))
            peer_seconds.append(time_process(sys.executable, "-c", DRIVER_SCRIPT))
        pkgraph_result = Measurement(statistics.median(pkgraph_seconds))
        yield Comparison(f"`{arguments[0]}`", pkgraph_result, Measurement(statistics.median(peer_seconds)))


JOBS: dict[str, Callable[[argparse.Namespace], Iterator[Comparison]]] = {
    "complements": compare_complements,
    "writing": compare_graph_writes,
    "pykeen": compare_with_pykeen,
    "prod2vec": compare_with_prod2vec,
    "poincare": compare_poincare_training,
    "night": compare_nightly_update,
}


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    for dataset_name in ("grocery", "beauty", "mammals"):
        parser.add_argument(dataset_name, type=Path)
    parser.add_argument("--job", action="append", choices=JOBS, help="run only this job; can be repeated")
    parser.add_argument("--keep", type=Path, metavar="HOME", help="run the `night` job in this new, persistent home")
    arguments = parser.parse_args()
    for job_name in arguments.job or JOBS:
        for label, pkgraph_result, peer_result in JOBS[job_name](arguments):
            speedup = peer_result.seconds / pkgraph_result.seconds
            print(f"{label}: {speedup:.2f} times as fast (pkgraph {pkgraph_result}; peer {peer_result})", flush=True)


if __name__ == "__main__":
    main()
