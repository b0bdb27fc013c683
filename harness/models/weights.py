"""Weight files: which of a folder's files hold the model, and what tensors are in them."""

import json
import pickle
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from zipfile import is_zipfile

from safetensors import safe_open
lazy import torch
lazy from transformers.modeling_utils import load_state_dict

from refute.harness.errors import RefuteError
from refute.harness.models.failures import explained

# In the order in which transformers and peft prefer them.
MODEL_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
ADAPTER_FILES = ("adapter_model.safetensors", "adapter_model.bin")

_TORCH_NAMES = {"F16": "float16", "BF16": "bfloat16", "F32": "float32", "F64": "float64"}


@dataclass(frozen=True)
class Stored:
    """A tensor in a file, without its values."""

    dtype: str
    shape: tuple[int, ...]


def files_of(folder: Path, entry: str) -> list[str]:
    """The shards that an index lists. Any other file stands for itself."""
    if not entry.endswith(".index.json"):
        return [entry]
    with explained(f"{entry} is damaged", folder):
        return sorted(set(json.loads((folder / entry).read_bytes())["weight_map"].values()))


def first_saved(
    folder: Path, entries: Sequence[str], exists: Callable[[str], bool]
) -> list[str] | None:
    """The files of the first entry that exists. An index without any of its shards is stale."""
    saved = (files_of(folder, entry) for entry in entries if exists(entry))
    return next((names for names in saved if any(map(exists, names))), None)


def refuse_leftovers(name: str, folder: Path) -> None:
    """Saving shards does not delete an earlier single file, which transformers would then load."""
    for single in ("model.safetensors", "pytorch_model.bin"):
        if not (folder / single).exists():
            if (folder / f"{single}.index.json").exists():
                break
            continue
        try:
            shards = files_of(folder, f"{single}.index.json")
        except RefuteError:
            break
        if shards and single not in shards and all((folder / shard).exists() for shard in shards):
            raise RefuteError(
                f"{name} holds two sets of weights: {single}, and shards such as {shards[0]}. "
                "Delete the set that is left over from an earlier save."
            )
        break
    if shard := next(folder.glob("shard-*-model-*.safetensors"), None):
        raise RefuteError(
            f"{name} holds the shards of a distributed run, such as {shard.name}. "
            "Load them with transformers, and call save_pretrained() on a new folder."
        )


def list_tensors(name: str, path: Path) -> dict[str, Stored]:
    with explained(f"{path.name} of {name} is damaged, so copy it again", path.parent):
        if path.suffix != ".safetensors":
            return _list_pickled(name, path)
        with safe_open(path, "numpy") as file:
            slices = {key: file.get_slice(key) for key in file.keys()}  # noqa: SIM118 (not a dict)
            return {
                key: Stored(_TORCH_NAMES.get(part.get_dtype(), "other"), tuple(part.get_shape()))
                for key, part in slices.items()
            }


def _list_pickled(name: str, path: Path) -> dict[str, Stored]:
    if not is_zipfile(path):
        raise RefuteError(
            f"{path.name} of {name} is damaged, or is in the format of torch 1.5 and earlier, "
            "which cannot be read safely. If you trust it, torch.load() it with "
            "weights_only=False, and torch.save() it again."
        )
    refusal = RefuteError(
        f"{path.name} of {name} is not a plain dictionary of tensors, and other pickled objects "
        "can run code. If you trust it, load it yourself and call save_pretrained()."
    )
    try:
        tensors = load_state_dict(path, map_location="meta", weights_only=True)
    except pickle.UnpicklingError as error:
        raise refusal from error
    if not isinstance(tensors, dict) or not all(map(torch.is_tensor, tensors.values())):
        raise refusal
    return {
        key: Stored(str(tensor.dtype).removeprefix("torch."), tuple(tensor.shape))
        for key, tensor in tensors.items()
    }
