"""Inject faults into `load`, `train` and `complete` at seeded random times, and verify the recovery.

    python -m benchmarks.reliability.crash_recovery [TRIAL_COUNT [FAULT...]]

command    sends SIGKILL to the command
server     sends SIGKILL to Neo4j
ctrl-c     sends SIGINT to the command
disk       fills the disk. TMPDIR must be a dedicated file system of about 300 MB

A fault is injected after a random delay from the start of one of the command's transactions. Trials alternate between
sampling uniformly over the command's run time and uniformly over its write transactions. After each fault, every list
must be complete, `status` must be accurate, and rerunning the command must give the result of a fault-free run.

The data is the second night of tests.support.nightly_updates, in a managed database. Linux and macOS only.
"""

import importlib
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np

from benchmarks.reliability.forked_command import WRITE_MARKER, ForkedCommand
from benchmarks.support.arguments import create_parser
from pkgraph.graph.database import Database
from pkgraph.graph.managed.server import ManagedServer
from pkgraph.home import Home
from pkgraph.models.checkpoint import read_checkpoint
from tests.support.nightly_updates import SETTINGS, SMALL_BATCHES, write_nightly_exports
from tests.support.shop_state import ShopState

# Commands import these modules lazily. The parent imports them once, so that no forked command has to.
PRELOADED_MODULES = (
    "pkgraph.pipeline.load",
    "pkgraph.pipeline.train",
    "pkgraph.pipeline.lists.complete",
    "pkgraph.models.default_model",
    "torch._dynamo",  # imported by torch's optimizers
)
TRAIN_ARGUMENTS = ["train", "--model", "pkg", *(f"--set={key}={value}" for key, value in SETTINGS.items())]

GENERAL_ERROR_EXIT_CODE = 1
STATE_ERROR_EXIT_CODE = 3
DATABASE_ERROR_EXIT_CODE = 5
INTERRUPTED_EXIT_CODE = 130
EXIT_CODES_BY_FAULT = {
    "command": (0, -signal.SIGKILL),
    "server": (0, DATABASE_ERROR_EXIT_CODE),
    "ctrl-c": (0, INTERRUPTED_EXIT_CODE),
    "disk": (0, GENERAL_ERROR_EXIT_CODE, DATABASE_ERROR_EXIT_CODE),
}
MAX_FILLED_DISK_BYTES = 2**30
FILL_BLOCK_BYTES = 2**20


class Progress(StrEnum):
    """How much of its result a command had written when the fault ended it."""

    NONE = "nothing written"
    PARTIAL = "partially written"
    COMPLETE = "completely written"


@dataclass(frozen=True)
class ModelSnapshot:
    """The contents of a checkpoint without its timestamps, in a form that supports equality."""

    metadata_json: str
    node_ids: dict[str, list[str]]
    weights: dict[str, bytes]


def read_model_snapshot() -> ModelSnapshot:
    """Return the weights of the home's model, and its metadata without timestamps."""
    checkpoint = read_checkpoint(Home().model_path)
    assert checkpoint is not None, "The home has no model."
    metadata = checkpoint.replace_metadata(fitted_at="", saved_at="").metadata
    weights = {name: array.tobytes() for name, array in checkpoint.arrays.items()}
    return ModelSnapshot(json.dumps(asdict(metadata), sort_keys=True), checkpoint.node_ids, weights)


def read_status() -> dict[str, str]:
    """Return the items of `pkgraph status`, which also restarts a killed server."""
    output = ForkedCommand("status", "--format", "json").wait_for_exit()
    return {row["item"]: row["value"] for row in json.loads(output.splitlines()[-1])}


def capture_state() -> ShopState:
    """Return a copy of the home's graph and model files."""
    with closing(Database(Home(), None)) as database:
        return ShopState.capture(database.connect(), database.home)


def restore_state(state: ShopState) -> None:
    """Replace the home's graph and model files with `state`."""
    with closing(Database(Home(), None)) as database:
        state.restore(database.connect(), database.home)


@dataclass
class Scenario:
    """A command, and the reference results of its fault-free run.

    Attributes:
        arguments: The command-line arguments.
        initial_state: The state before the command.
        expected_state: The state after the command.
        expected_model: The model after the command.
        write_indices: The indices of the write transactions.
        intervals: The seconds from the start of each transaction to the next one, or to the command's exit.
    """

    arguments: list[object]
    initial_state: ShopState
    expected_state: ShopState
    expected_model: ModelSnapshot
    write_indices: np.ndarray
    intervals: np.ndarray

    @classmethod
    def record_reference(cls, initial_state: ShopState, *arguments: object) -> Self:
        """Run the command without faults from `initial_state`, and return its scenario."""
        restore_state(initial_state)
        command = ForkedCommand(*arguments)
        markers = []
        start_times = []
        while marker := command.wait_for_transaction():
            markers.append(marker)
            start_times.append(time.monotonic())
        intervals = np.diff([*start_times, time.monotonic()])
        command.wait_for_exit()
        write_indices = np.flatnonzero(np.array(markers) == WRITE_MARKER)
        return cls(list(arguments), initial_state, capture_state(), read_model_snapshot(), write_indices, intervals)

    def inject_fault(self, fault: str, rng: np.random.Generator, should_sample_by_time: bool) -> bool:
        """Run the command from the initial state, and inject `fault` at a random time.

        Args:
            fault: A key of EXIT_CODES_BY_FAULT.
            rng: The source of the injection time.
            should_sample_by_time: Whether to sample uniformly over the run time instead of the write transactions.

        Returns:
            False if the command finished before the fault took effect.
        """
        if should_sample_by_time or not len(self.write_indices):
            transaction_index = rng.choice(len(self.intervals), p=self.intervals / self.intervals.sum())
        else:
            transaction_index = rng.choice(self.write_indices)
        restore_state(self.initial_state)
        server_process = ManagedServer(Home().server_directory).find_process()
        assert server_process is not None
        command = ForkedCommand(*self.arguments)
        for _ in range(transaction_index + 1):
            command.wait_for_transaction()
        time.sleep(rng.random() * self.intervals[transaction_index])
        if not command.is_running:
            command.wait_for_exit()
            return False

        if fault == "disk":
            return _fill_disk_until_exit(command)
        if fault == "server":
            server_process.kill()
        else:
            os.kill(command.pid, signal.SIGKILL if fault == "command" else signal.SIGINT)
        command.wait_for_exit(EXIT_CODES_BY_FAULT[fault])
        return command.exit_code != 0 or fault == "server"

    def verify_recovery(self) -> Progress:
        """Verify the state after a fault, rerun the command if it is unfinished, and verify the final state.

        Returns:
            The command's progress at the time of the fault.

        Raises:
            AssertionError: A list is partial, `status` is inaccurate, or the final state is not the expected one.
        """
        status = read_status()
        state = capture_state()
        partial_lists = state.find_partial_lists(self.initial_state, self.expected_state)
        assert not partial_lists, partial_lists
        edge_counts = Counter(edge_type for _, edge_type, _, _ in state.edges)
        for item, value in status.items():
            if item.endswith(" edges"):
                assert value == edge_counts[item.removesuffix(" edges")], (item, value)

        progress = self._determine_progress(status, state)
        if progress is Progress.PARTIAL and self.arguments[0] == "load":
            assert "did not finish" in ForkedCommand(*TRAIN_ARGUMENTS).wait_for_exit([STATE_ERROR_EXIT_CODE])
        assert ("older than the last load" in status["model"]) == self._should_model_be_stale(progress)

        if progress is not Progress.COMPLETE:
            ForkedCommand(*self.arguments).wait_for_exit()
        differences = capture_state().find_differences(self.expected_state)
        assert not differences, differences[:4]
        assert read_model_snapshot() == self.expected_model
        return progress

    def _determine_progress(self, status: dict[str, str], state: ShopState) -> Progress:
        if "not finished" in status["last load"] + status["last run"]:
            return Progress.PARTIAL
        if not state.find_differences(self.initial_state) and state.model_files == self.initial_state.model_files:
            return Progress.NONE
        return Progress.COMPLETE

    def _should_model_be_stale(self, progress: Progress) -> bool:
        if self.arguments[0] == "load":
            return progress is not Progress.NONE
        return self.arguments[0] == "train" and progress is not Progress.COMPLETE


def _fill_disk_until_exit(command: ForkedCommand) -> bool:
    """Keep TMPDIR full until `command` exits, and return whether it failed."""
    with tempfile.TemporaryFile(buffering=0) as filler_file:
        with suppress(OSError):
            while filler_file.write(bytes(FILL_BLOCK_BYTES)):
                pass
        output = command.wait_for_exit(EXIT_CODES_BY_FAULT["disk"])
    assert command.exit_code == 0 or "Make room" in output, output
    return command.exit_code != 0


def record_scenarios(export_directory: Path) -> list[list[Scenario]]:
    """Process the first night's exports, and return the scenarios of the second night, grouped by command."""
    for arguments in (["load", *write_nightly_exports(export_directory, 1)], TRAIN_ARGUMENTS, ["complete"]):
        ForkedCommand(*arguments).wait_for_exit()
    load_scenario = Scenario.record_reference(capture_state(), "load", *write_nightly_exports(export_directory, 2))
    train_scenario = Scenario.record_reference(load_scenario.expected_state, *TRAIN_ARGUMENTS, "--update")
    complete_scenarios = [
        Scenario.record_reference(train_scenario.expected_state, "complete"),
        Scenario.record_reference(train_scenario.expected_state, "complete", "--update"),
    ]
    return [[load_scenario], [train_scenario], complete_scenarios]


def run_trials(scenarios: list[Scenario], fault: str, trial_count: int) -> None:
    """Inject `fault` into `scenarios` until it has taken effect `trial_count` times, and print the outcomes."""
    rng = np.random.default_rng(list(fault.encode()))
    progress_counts: Counter[str] = Counter()
    for trial_index in range(trial_count):
        scenario = scenarios[trial_index // 2 % len(scenarios)]
        while not scenario.inject_fault(fault, rng, should_sample_by_time=trial_index % 2 == 0):
            pass
        progress_counts[scenario.verify_recovery().value] += 1
    scenario = scenarios[0]
    transaction_summary = f"{len(scenario.intervals)} transactions, {len(scenario.write_indices)} writing"
    label = f"{fault}, {scenario.arguments[0]} ({transaction_summary})"
    print(f"{label}: {trial_count} recovered, {dict(progress_counts)}", flush=True)


def configure_process() -> None:
    """Set the environment, the imports and the batch sizes that the forked commands inherit."""
    os.environ.update(OMP_NUM_THREADS="1", JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1")
    os.environ.pop("NEO4J_URI", None)
    for module_name in PRELOADED_MODULES:
        importlib.import_module(module_name)
    for module, constant_name, batch_size in SMALL_BATCHES:
        setattr(module, constant_name, batch_size)


def main() -> None:
    """Run the benchmark with the command-line arguments."""
    parser = create_parser(__doc__)
    parser.add_argument("trial_count", type=int, nargs="?", default=20, help="for each fault and command")
    parser.add_argument("faults", nargs="*", default=["command", "server"])
    arguments = parser.parse_args()
    if unknown_faults := set(arguments.faults) - set(EXIT_CODES_BY_FAULT):
        parser.error(f"faults must be among {', '.join(EXIT_CODES_BY_FAULT)}, not {', '.join(sorted(unknown_faults))}")
    if "disk" in arguments.faults and shutil.disk_usage(tempfile.gettempdir()).total > MAX_FILLED_DISK_BYTES:
        sys.exit("The `disk` fault fills the file system of TMPDIR. Set TMPDIR to a dedicated one of at most 1 GiB.")

    configure_process()
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.environ["PKGRAPH_HOME"] = str(Path(temporary_directory, "home"))
        try:
            scenario_groups = record_scenarios(Path(temporary_directory))
            for fault in arguments.faults:
                for scenarios in scenario_groups:
                    run_trials(scenarios, fault, arguments.trial_count)
        finally:
            ManagedServer(Home().server_directory).stop()


if __name__ == "__main__":
    main()
