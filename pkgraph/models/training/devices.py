"""Device selection and seeding."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from pkgraph import resources
from pkgraph.errors import InputError, get_first_line
from pkgraph.progress import log_warning


def resolve_device(name: str) -> torch.device:
    """Return the device for a value of `--device`, and limit torch to the available threads.

    Args:
        name: "cpu", "cuda", "cuda:N", or "auto" for a working GPU if there is one and otherwise the CPU.

    Raises:
        InputError: If the named device does not exist or does not work.
    """
    torch.set_num_threads(min(torch.get_num_threads(), resources.get_thread_count()))
    if name == "auto":
        return _select_default_device()
    try:
        device = torch.device(name)
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise InputError(f"There is no device {name!r}. Choose auto, cpu or cuda.")
    if device.type == "cuda":
        if (device.index or 0) >= torch.cuda.device_count():
            raise InputError(f"torch finds no {name} device on this machine. Use --device cpu.")
        if error_message := _probe_gpu(device):
            raise InputError(f"torch cannot compute on {name}: {error_message} Use --device cpu.")
    return device


@contextmanager
def fork_seeded_rng(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's generators on the CPU and on `device`, and restore their previous state on exit."""
    with torch.random.fork_rng(devices=[device] if device.type == "cuda" else []):
        torch.manual_seed(seed)
        yield


def _select_default_device() -> torch.device:
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if error_message := _probe_gpu(torch.device("cuda")):
        log_warning(f"The GPU cannot be used, so this runs on the CPU: {error_message}")
        return torch.device("cpu")
    return torch.device("cuda")


def _probe_gpu(device: torch.device) -> str | None:
    """Return the error of a small matrix product, which fails on a GPU that is full or too old for this torch."""
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).sum().item()
    except (RuntimeError, AssertionError) as error:
        return get_first_line(error)
    return None
