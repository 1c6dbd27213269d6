"""An emulated CUDA device for machines without a GPU.

All data stays on the CPU. A tensor that is moved to "cuda" is flagged and reports that device, and an operation that
mixes devices raises as it would with CUDA. This checks tensor placement, but not CUDA's kernels or speed.
"""

from contextlib import contextmanager
from unittest import mock

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CPU = torch.device("cpu")
GPU = torch.device("cuda", 0)
INDEXING_OPERATIONS = {"__getitem__", "__setitem__"}  # these accept an index on the CPU
CROSS_DEVICE_OPERATIONS = {"copy_", "_has_compatible_shallow_copy_type", "view_as", "expand_as"}
PASSTHROUGH_OPERATIONS = {"_parse_to", "device", "__set__"}
TRANSFER_OPERATIONS = {"to", "cpu", "type_as"}


class FakeGenerator(torch.Generator):
    """A CPU generator that reports the device that it was created for."""

    def __new__(cls, device=CPU):
        return super().__new__(cls)

    def __init__(self, device=CPU):
        self.is_on_gpu = torch.device(device).type == "cuda"

    @property
    def device(self):
        return GPU if self.is_on_gpu else CPU


class FakeGpuMode(TorchFunctionMode):
    """A torch function mode that tracks and checks the emulated device of every tensor."""

    gpu_operation_count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        name = function.__name__
        if name == "__get__" and function.__self__ is Tensor.device:
            return GPU if _is_on_gpu(args[0]) else CPU
        if name in PASSTHROUGH_OPERATIONS:
            return function(*args, **kwargs)
        if name in TRANSFER_OPERATIONS:
            return _emulate_transfer(name, args, kwargs)

        is_gpu_result = _check_input_devices(name, args, kwargs)
        device = kwargs.get("device")
        if device is not None:
            is_gpu_result = torch.device(device).type == "cuda"
            kwargs["device"] = CPU
        generator = kwargs.get("generator")
        if generator and getattr(generator, "is_on_gpu", False) != is_gpu_result:
            raise RuntimeError(f"{name} has a generator of another device.")
        result = function(*args, **kwargs)
        if device is not None and isinstance(result, Tensor):
            return _move_tensor(result, is_gpu_result)
        if is_gpu_result:
            self.gpu_operation_count += 1
            for tensor in _find_tensors(result):
                _get_storage(tensor).is_on_gpu = True
        return result


@contextmanager
def emulate_gpu():
    """Make torch report one CUDA device, and yield the active `FakeGpuMode`."""
    original_fork_rng = torch.random.fork_rng
    original_call = torch.jit.ScriptFunction.__call__

    def call_script_function(function, *args, **kwargs):
        """Propagate the device through TorchScript, which geoopt uses and which bypasses the mode."""
        result = original_call(function, *args, **kwargs)
        return _move_tensor(result, any(map(_is_on_gpu, _find_tensors(args, kwargs))))

    with (
        mock.patch.multiple(torch.cuda, is_available=lambda: True, device_count=lambda: 1),
        mock.patch.object(torch.accelerator, "current_accelerator", lambda check_available=False: None),
        mock.patch.object(torch.random, "fork_rng", lambda devices: original_fork_rng([])),
        mock.patch.object(torch.jit.ScriptFunction, "__call__", call_script_function),
        mock.patch.object(torch, "Generator", FakeGenerator),
        FakeGpuMode() as mode,
    ):
        yield mode


def _get_storage(tensor):
    return (tensor._values() if tensor.is_sparse else tensor).untyped_storage()


def _is_on_gpu(tensor):
    return getattr(_get_storage(tensor), "is_on_gpu", False)


def _find_tensors(*values):
    return [leaf for leaf in tree_leaves(values) if isinstance(leaf, Tensor)]


def _move_tensor(tensor, is_gpu_target):
    if _is_on_gpu(tensor) != is_gpu_target:
        tensor = tensor.clone()
        _get_storage(tensor).is_on_gpu = is_gpu_target
    return tensor


def _emulate_transfer(name, args, kwargs):
    tensor, *options = args
    reference_tensors = _find_tensors(options)
    device, dtype = (CPU, None) if name == "cpu" else torch._C._nn._parse_to(*options, **kwargs)[:2]
    if reference_tensors:
        is_gpu_target = _is_on_gpu(reference_tensors[0])
    elif device:
        is_gpu_target = device.type == "cuda"
    else:
        is_gpu_target = _is_on_gpu(tensor)
    converted_tensor = tensor.to(dtype or tensor.dtype)
    _get_storage(converted_tensor).is_on_gpu = _is_on_gpu(tensor)
    return _move_tensor(converted_tensor, is_gpu_target)


def _check_input_devices(name, args, kwargs):
    """Raise for inputs that CUDA would reject, and return whether the result belongs on the GPU."""
    input_tensors = _find_tensors(args, kwargs)
    has_gpu_input = any(map(_is_on_gpu, input_tensors))
    if has_gpu_input and name in ("numpy", "__array__"):
        raise TypeError("A tensor on the GPU cannot be converted to a NumPy array.")
    if name in CROSS_DEVICE_OPERATIONS or name.startswith("new_"):
        return _is_on_gpu(args[0])
    if has_gpu_input:
        operands = [args[0], *_find_tensors(args[2:])] if name in INDEXING_OPERATIONS else input_tensors
        if any(operand.dim() and not _is_on_gpu(operand) for operand in operands):
            raise RuntimeError(f"{name} mixes tensors on the GPU and the CPU.")
    return has_gpu_input
