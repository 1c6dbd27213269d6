"""Container limits, unusable GPUs and Maven mirrors."""

import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
import torch

from pkgraph import resources
from pkgraph.errors import InputError
from pkgraph.graph.managed import jars, jvm
from pkgraph.models import lifecycle
from pkgraph.models.training import devices

GIGABYTE = 2**30
CGROUPS = {
    "v2": {
        "self": "0::/pod/container",
        "pod/memory.max": GIGABYTE,
        "pod/container/memory.max": "max",
        "pod/container/cpu.max": "50000 100000",
    },
    "v1": {
        "self": "4:memory:/docker/1\n3:cpu,cpuacct:/docker/1",
        "memory/memory.limit_in_bytes": GIGABYTE,
        "cpu,cpuacct/cpu.cfs_quota_us": 50_000,
        "cpu,cpuacct/cpu.cfs_period_us": 100_000,
    },
}


@pytest.mark.parametrize("version", CGROUPS)
def test_cgroup_limits_bound_memory_and_threads(tmp_path, monkeypatch, version):
    for name, value in CGROUPS[version].items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")
    monkeypatch.setattr(resources, "CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(resources, "CGROUP_MEMBERSHIP", tmp_path / "self")
    assert (resources.get_memory_limit(), resources.get_thread_count()) == (GIGABYTE, 1)
    assert {"-Xmx341m", "-XX:ActiveProcessorCount=1"} <= set(jvm.build_command())


def test_environment_variables_override_resource_limits(monkeypatch):
    monkeypatch.setenv("PKGRAPH_MEMORY", "1.5 GB")
    monkeypatch.setenv("PKGRAPH_THREADS", "3")
    assert (resources.get_memory_limit(), resources.get_thread_count()) == (1.5 * GIGABYTE, 3)


def test_invalid_memory_setting_is_rejected(monkeypatch):
    monkeypatch.setenv("PKGRAPH_MEMORY", "plenty")
    with pytest.raises(InputError, match=r"PKGRAPH_MEMORY .* not 'plenty'"):
        resources.get_memory_limit()


def test_memory_limit_defaults_to_physical_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "CGROUP_MEMBERSHIP", tmp_path / "absent")
    assert resources.get_memory_limit() == psutil.virtual_memory().total


def test_openmp_wait_policy_defaults_to_passive():
    command = [sys.executable, "-c", "import os, pkgraph; print(os.environ['OMP_WAIT_POLICY'])"]
    environment = {name: value for name, value in os.environ.items() if name != "OMP_WAIT_POLICY"}
    for setting, expected in (({}, "PASSIVE"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "ACTIVE")):
        assert subprocess.check_output(command, env=environment | setting, text=True).strip() == expected


def test_unusable_gpu_falls_back_to_cpu_only_for_auto_device(monkeypatch, caplog):
    def fail_on_gpu(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", fail_on_gpu)
    assert devices.resolve_device("auto").type == "cpu" and "no kernel image" in caplog.text
    with pytest.raises(InputError, match=r"no kernel image .* --device cpu"):
        devices.resolve_device("cuda")


def test_gpu_out_of_memory_falls_back_to_cpu_only_for_auto_device():
    def train_on_device(device):
        if device != "cpu":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return device

    assert lifecycle.run_with_cpu_fallback(train_on_device, "auto") == "cpu"
    with pytest.raises(torch.OutOfMemoryError):
        lifecycle.run_with_cpu_fallback(train_on_device, "cuda")


@pytest.mark.parametrize(("mirror_of", "expected"), [("*", "http://127.0.0.1:1/maven"), ("*,!central", None)])
def test_mirror_url_is_read_from_maven_settings(tmp_path, monkeypatch, mirror_of, expected):
    (tmp_path / ".m2").mkdir()
    mirror = f"<mirror><mirrorOf>{mirror_of}</mirrorOf><url>http://127.0.0.1:1/maven/</url></mirror>"
    (tmp_path / ".m2" / "settings.xml").write_text(
        f"<settings xmlns='urn:maven'><mirrors>{mirror}</mirrors></settings>"
    )
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.delenv("PKGRAPH_MAVEN_URL", raising=False)
    assert jars.find_mirror_url() == expected
