"""CUDA's rules about devices, enforced on a machine that has only a CPU.

Every tensor really lives on the CPU, and its storage is listed under the GPU that it is said to be
on. Numbers are therefore real, and mixing devices fails as it would on CUDA. Nothing is learnt
about kernels, rounding, speed or the memory that activations take.
"""

from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import patch
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

HOST = torch.device("cpu")

_homes = WeakKeyDictionary()  # by storage, so that views share their tensor's device


def home(tensor):
    return _homes.get(tensor.untyped_storage()) or tensor.device


def _device(named):
    if isinstance(named, int):
        return torch.device("cuda", named)
    device = torch.device(named)
    return torch.device("cuda", 0) if device == torch.device("cuda") else device


def _tensors(value):
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, tuple | list):
        for part in value:
            yield from _tensors(part)


def _housed(result, device):
    if device.type == "cuda":
        for tensor in _tensors(result):
            if not tensor.is_meta:
                _homes[tensor.untyped_storage()] = device
    return result


def _moved(tensor, *where, device=None, dtype=None, copy=False, **_):
    for value in where:
        if isinstance(value, Tensor):
            device, dtype = home(value), value.dtype
        elif isinstance(value, torch.dtype):
            dtype = value
        elif value is not None and not isinstance(value, bool):
            device = value
    device = home(tensor) if device is None else _device(device)
    real = HOST if device.type == "cuda" else device
    return _housed(tensor.to(real, dtype, copy=copy or device != home(tensor)), device)


def _shared_device(name, tensors):
    """A CPU's scalar goes with any device."""
    devices = {home(tensor) for tensor in tensors if tensor.ndim or home(tensor) != HOST}
    if len(devices) > 1 and any(device.type == "cuda" for device in devices):
        raise RuntimeError(f"Expected all tensors to be on the same device: {name} got {devices}")
    return devices.pop() if devices else HOST


def _indexed_device(name, tensor, index, *values):
    """Indices may also be on the CPU. A slice is assigned to by a copy, which may cross devices."""
    indices = [part for part in _tensors(index) if part.ndim]
    on_gpus = [part for part in indices if home(part) != HOST]
    _shared_device(name, [tensor, *on_gpus, *(_tensors(values) if indices else ())])
    return home(tensor)


class _Rules(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = getattr(function, "__name__", ""), dict(kwargs or {})
        if name == "__get__":
            field = getattr(function.__self__, "__name__", "")
            if field in ("is_cpu", "is_cuda"):
                return field == f"is_{home(args[0]).type}"
            return home(args[0]) if field == "device" else function(*args)
        if function is torch.device and len(args) == 1 and isinstance(args[0], int):
            return _device(*args)
        if name in ("__set__", "copy_", "device", "_parse_to", "_has_compatible_shallow_copy_type"):
            return function(*args, **kwargs)
        if function in (Tensor.to, Tensor.cpu):
            return _moved(*args, **kwargs | ({"device": HOST} if name == "cpu" else {}))
        if name == "__deepcopy__":
            return _housed(args[0].clone(), home(args[0]))
        if name in ("__getitem__", "__setitem__"):
            device = _indexed_device(name, *args)
        else:
            device = _shared_device(name, _tensors([args, list(kwargs.values())]))
        if device.type == "cuda" and (name in ("numpy", "__array__") or "_linear_point" in name):
            raise TypeError(f"{name} cannot take a tensor on {device}")
        if (
            kwargs.get("device") is not None
            and (device := _device(kwargs["device"])).type == "cuda"
        ):
            kwargs["device"] = HOST
        return _housed(function(*args, **kwargs), device)


@contextmanager
def pretend_gpus(*free, capability=(9, 0)):
    """One GPU for each count of free bytes.

    Libraries remember what they learn of the hardware, so use it in a process of its own.
    """
    import_module("transformers.modeling_utils")  # which probes the hardware as it is imported

    def constant(value):
        return lambda *_, **__: value

    major, minor = capability
    card = SimpleNamespace(major=major, minor=minor, total_memory=max(free), is_integrated=False)
    vars(card).update(memory_clock_rate=10**6, memory_bus_width=4096, multi_processor_count=100)
    answers = {
        "is_available": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": len(free),
        "get_device_name": "pretend GPU",
        "get_device_capability": capability,
        "get_device_properties": card,
    }
    answers |= dict.fromkeys(["current_device", "memory_reserved", "memory_allocated"], 0)
    answers |= dict.fromkeys(["_exchange_device", "_maybe_exchange_device"], 0)
    answers |= dict.fromkeys(["_lazy_init", "empty_cache", "set_device", "synchronize"])
    answers |= dict.fromkeys(["get_rng_state", "set_rng_state"])
    patches = {f"torch.cuda.{name}": constant(value) for name, value in answers.items()} | {
        "torch.accelerator.current_accelerator": constant(None),  # or a CUDA build asks the driver
        "torch.cuda.mem_get_info": lambda index: (free[index], free[index]),
        "accelerate.utils.modeling.get_torch_accelerator_backend": constant(("cuda", torch.cuda)),
        "transformers.modeling_utils.caching_allocator_warmup": constant(None),
    }
    with ExitStack() as stack:
        for target, stand_in in patches.items():
            stack.enter_context(patch(target, stand_in))
        # A mode holds only in its own thread, so weights must not be loaded in others.
        stack.enter_context(patch.dict("os.environ", HF_DEACTIVATE_ASYNC_LOAD="1"))
        stack.enter_context(_Rules())
        yield
