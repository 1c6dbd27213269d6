"""The memory and CPU limits of this process, from the host, its cgroups and environment variables."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil
from platformdirs import user_cache_path

from pkgraph.errors import InputError

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_BYTES_PER_UNIT = {"m": 2**20, "g": 2**30, "t": 2**40}
_MEMORY_SIZE_PATTERN = re.compile(r"(?P<number>\d+(?:\.\d+)?) ?(?P<unit>[mgt])(?:i?b)?")


def get_memory_limit() -> int:
    """Return PKGRAPH_MEMORY in bytes, or else the minimum of the physical memory and the cgroups' limits.

    Raises:
        InputError: PKGRAPH_MEMORY is not a size.
    """
    if setting := os.environ.get("PKGRAPH_MEMORY"):
        match = _MEMORY_SIZE_PATTERN.fullmatch(setting.strip().lower())
        if not match:
            raise InputError(f"PKGRAPH_MEMORY must be a size such as 4GB or 1500MB, not {setting!r}.")
        return int(float(match["number"]) * _BYTES_PER_UNIT[match["unit"]])
    limits = [values[0] for values in _read_cgroup_values("memory", ("memory.max",), ("memory.limit_in_bytes",))]
    return min([int(psutil.virtual_memory().total), *limits])


def get_thread_count() -> int:
    """Return PKGRAPH_THREADS, or else the minimum of the usable core count and the cgroups' CPU quotas."""
    setting = read_integer_setting("PKGRAPH_THREADS")
    if setting is not None:
        return max(setting, 1)
    core_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = _read_cgroup_values("cpu", ("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us"))
    return min([core_count, *(math.ceil(quota / period) for quota, period in quotas)])


def get_cache_directory() -> Path:
    """Return the directory of downloads that all homes share: PKGRAPH_CACHE, or else the user's cache directory."""
    return Path(os.environ.get("PKGRAPH_CACHE") or user_cache_path("pkgraph")).resolve()


def read_integer_setting(name: str) -> int | None:
    """Return the integer in the environment variable `name`, or None if it is unset or blank.

    Raises:
        InputError: The value is not a non-negative integer.
    """
    setting = os.environ.get(name, "").strip()
    if not setting:
        return None
    if not re.fullmatch(r"[0-9]+", setting):
        raise InputError(f"{name} must be a non-negative integer, not {setting!r}.")
    return int(setting)


def _read_cgroup_values(controller: str, v2_files: tuple[str, ...], v1_files: tuple[str, ...]) -> Iterator[list[int]]:
    """Yield the integers in the limit files for each cgroup of this process that sets a limit, ancestors included."""
    if not CGROUP_MEMBERSHIP.exists():
        return
    for line in CGROUP_MEMBERSHIP.read_text(encoding="utf-8").splitlines():
        _, controllers, group_path = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        file_names = v1_files if controllers else v2_files  # cgroup v2 lists no controllers
        group = Path(group_path.lstrip("/"))
        for ancestor in (group, *group.parents):
            directory = CGROUP_ROOT / controllers / ancestor
            with suppress(OSError, ValueError):  # the file is missing, or its value is "max"
                values = [int(token) for name in file_names for token in (directory / name).read_text("utf-8").split()]
                if min(values) > 0:
                    yield values
