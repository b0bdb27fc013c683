"""A model that is already in memory, and belongs to the user."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import MethodType
from typing import Any

import torch
from transformers import PreTrainedModel

from refute.harness.backend import onednn
from refute.harness.backend.introspection import forward_hooks, restored, unchanged
from refute.harness.errors import RefuteError
from refute.harness.models import adapters
from refute.harness.support.digests import digest

# Their hooks record states or move tensors, and their layers do what their settings say.
_LIBRARIES = {"torch", "transformers", "kernels", "accelerate", "peft", "bitsandbytes"}
# Attributes that do not decide what a forward pass in evaluation mode gives.
_INCIDENTAL = {"training", "gradient_checkpointing", "name_or_path", "max_seq_len_cached"}
_PEFT_SWITCHES = {"_active_adapter", "_disable_adapters"}
_INTEGERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_CHUNK = 2**18  # values that are summed at a time


def unwrapped(module: Any) -> Any:
    """The transformers model inside torch.compile's, DataParallel's or peft's wrapper."""
    if isinstance(module, torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    inner = dict(module.named_children()) if isinstance(module, torch.nn.Module) else {}
    if "_orig_mod" in inner:
        return unwrapped(inner["_orig_mod"])
    for config in getattr(module, "peft_config", {}).values():
        adapters.refuse_unsupported("The model", config.to_dict())
    if hasattr(module, "get_base_model"):
        with borrowed(module):
            adapters.refuse_if_skipped("The model", module)
        return unwrapped(module.get_base_model())
    if not isinstance(module, PreTrainedModel) or module.get_output_embeddings() is None:
        raise RefuteError(
            f"A {type(module).__name__} is not a transformers language model with its output "
            "head. Pass one that AutoModelForCausalLM has loaded, or a hub id or a folder."
        )
    if module.config.is_encoder_decoder:
        raise RefuteError(f"A {type(module).__name__} is not a decoder-only language model.")
    return module


def name_of(module: Any) -> str:
    """Its hub id, or its folder's name, or else its class."""
    origin = str(module.name_or_path)
    is_folder = origin.startswith((".", "~")) or Path(origin).is_absolute() or Path(origin).is_dir()
    return f"{(Path(origin).name if is_folder else origin) or type(module).__name__} (in memory)"


def device_of(module: Any) -> torch.device:
    """Where its inputs go. Offloaded weights are on no device until they are used."""
    devices = (weight.device for weight in module.parameters() if not weight.is_meta)
    return next(devices, torch.device("cpu"))


@contextmanager
def borrowed(module: Any) -> Iterator[None]:
    """In evaluation mode and without gradients, and afterwards exactly as it was."""
    parts = list(module.modules())
    configs = [vars(part.config) for part in parts if isinstance(part, PreTrainedModel)]
    own_precision = torch.autocast(device_of(module).type, enabled=False)
    with restored(module), unchanged(configs), torch.no_grad(), own_precision:
        for part in parts:
            part.training = False  # not eval(), which some layers take as a cue to merge weights
            if _rope_varies(part):  # it writes into its own buffers
                for name, buffer in list(part.named_buffers(recurse=False)):
                    setattr(part, name, buffer.clone())
        yield


def is_altered(module: Any) -> bool:
    """Whether the user's own hooks or patches act in its forward pass, which no hash can cover."""
    hooks = forward_hooks(module)
    if hooks is None or not all(map(_is_a_librarys, hooks)):
        return True
    return any(map(_is_patched, module.modules()))


def fingerprint(module: Any) -> str:
    """A hash of its configuration, its layers' settings, and every weight and buffer."""
    config = {k: v for k, v in module.config.to_dict().items() if k != "_name_or_path"}
    described: list[object] = [config, module.config._attn_implementation]
    if module.can_generate():
        described.append(module.generation_config.to_dict())
    for path, part in module.named_modules():
        described.append([path, type(part).__name__, _settings(part)])
        for name, tensor in _own_tensors(part):
            described.append([name, str(tensor.dtype), list(tensor.shape), _checksum(tensor)])
    return digest(json.dumps(described, sort_keys=True, default=_describe))


def _is_patched(part: torch.nn.Module) -> bool:
    own = type(part).forward
    forward = vars(part).get("forward")
    if hook := vars(part).get("_hf_hook"):  # accelerate keeps the forward that it wraps
        if not all(map(_is_a_librarys, getattr(hook, "hooks", [hook]))):
            return True
        if _package(forward) == "accelerate":
            forward = vars(part).get("_old_forward")
    usual = forward is None or forward == MethodType(own, part) or onednn.is_ours(forward)
    return not (usual and _is_a_librarys(part) and _is_a_librarys(own))


def _is_a_librarys(code: Any) -> bool:
    return {_package(code), _package(inspect.unwrap(code))} <= _LIBRARIES


def _settings(part: torch.nn.Module) -> dict[str, str]:
    """Such as a norm's epsilon, or the scale of a LoRA layer and whether it is switched on."""
    return {
        name: repr(value)
        for name, value in vars(part).items()
        if (name in _PEFT_SWITCHES or not name.startswith("_"))
        and name not in _INCIDENTAL
        and isinstance(value, bool | int | float | str | list | tuple | dict)
        and not (name == "attention_scaling" and _rope_varies(part))
    }


def _own_tensors(part: Any) -> Iterator[tuple[str, torch.Tensor]]:
    for name, tensor in [*part.named_parameters(recurse=False), *part.named_buffers(recurse=False)]:
        if _rope_varies(part) and "original" not in name:
            continue  # set anew by each forward pass
        if not tensor.is_meta:
            yield name, tensor
        elif (stored := getattr(getattr(part, "_hf_hook", None), "weights_map", None)) is not None:
            yield name, stored[name]
        else:
            raise RefuteError("The model has weights on the meta device. Load its weights first.")


def _checksum(tensor: torch.Tensor) -> str:
    """A hash of the sums of a tensor's bits along each row and each column.

    It is computed on the tensor's own device, so it costs about one read of the weights.
    """
    if not tensor.numel():
        return ""
    bits = tensor.detach().contiguous().view(-1).view(_INTEGERS[tensor.element_size()])
    rows = bits.view(len(tensor) if tensor.ndim > 1 else 1, -1)
    across, down = [], torch.zeros_like(rows[0], dtype=torch.int64)
    step = _CHUNK * (1 if rows.is_cpu else 64) // rows.shape[1] + 1
    for chunk in rows.split(step):
        wide = chunk.long()
        across.append(wide.sum(dim=1))
        down += wide.sum(dim=0)
    return digest(torch.cat([*across, down]).cpu().numpy())


def _rope_varies(part: torch.nn.Module) -> bool:
    return any(kind in str(vars(part).get("rope_type")) for kind in ("dynamic", "longrope"))


def _package(call: Any) -> str:
    """Where a function or an object's class was written. `functools.wraps` cannot disguise this."""
    while isinstance(call, partial):
        call = call.func
    origin = getattr(call, "__globals__", {}).get("__name__") or type(call).__module__
    return str(origin).partition(".")[0]


def _describe(value: object) -> object:
    return sorted(map(str, value)) if isinstance(value, set) else str(value)
