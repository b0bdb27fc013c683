"""A model on disk or on the hub: who it is and how deep, without loading it."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from refute.harness.errors import RefuteError
from refute.harness.models.registry import SMALL, KnownModel
from refute.harness.support.digests import digest, file_digest

_FLOATS = {"F16": "float16", "BF16": "bfloat16", "F32": "float32", "F64": "float32"}


@dataclass(eq=False)
class Checkpoint:
    """`source` is a hub id or a folder. Nothing is fetched until a property needs it."""

    name: str
    source: str | Path
    requested: str | None = None  # branch, tag or commit
    known: Sequence[KnownModel] = ()
    _failure: RefuteError | None = None

    @classmethod
    def named(cls, spec: str | Path, known: Sequence[KnownModel] = SMALL) -> "Checkpoint":
        """From a folder, `id` or `id@revision`. A known model is pinned to its revision."""
        folder = Path(spec).expanduser()
        if folder.is_dir() or isinstance(spec, Path) or spec.startswith((".", "/", "~")):
            return cls(folder.resolve().name, folder.resolve())
        repo, _, revision = spec.partition("@")
        for model in known:
            pinned = model.revision.startswith(revision) or revision.startswith(model.revision)
            if model.repo.lower() == repo.lower() and pinned:
                return cls(model.repo, model.repo, model.revision, known)
        return cls(spec, repo, revision or None, known)

    @cached_property
    def folder(self) -> Path:
        if isinstance(self.source, Path):
            if not self.source.is_dir():
                raise RefuteError(f"There is no folder {self.source}. Check the value of --model.")
            return self.source
        from refute.harness.models.hub import fetch_metadata

        if self._failure:  # each claim asks, and one wait for the network is enough
            raise self._failure
        try:
            return fetch_metadata(self.source, self.requested, [model.repo for model in self.known])
        except RefuteError as error:
            self._failure = error
            raise

    @cached_property
    def base(self) -> "Checkpoint | None":
        """The model under a LoRA adapter, if this is one."""
        if not (self.folder / "adapter_config.json").exists():
            return None
        adapter = self._json("adapter_config.json")
        base, revision = adapter.get("base_model_name_or_path"), adapter.get("revision")
        if not base:
            raise RefuteError(f"{self.name}: set base_model_name_or_path in adapter_config.json.")
        return Checkpoint.named(f"{base}@{revision}" if revision else base)

    @cached_property
    def config(self) -> dict[str, Any]:
        if self.base:
            return self.base.config
        config = self._json("config.json")
        return {**config, **config.get("text_config", {})}

    @cached_property
    def revision(self) -> str:
        """The commit, or for a folder a hash of its weights and configuration."""
        if isinstance(self.source, str):
            own = self.folder.name
        else:
            configs = ("config.json", "generation_config.json", "adapter_config.json")
            files = [self.folder / name for name in configs] + sorted(self.folder.glob("*.py"))
            own = digest([file_digest(file) for file in files + self.weights() if file.exists()])
        return digest([own, self.base.revision]) if self.base else own

    @cached_property
    def depth(self) -> int:
        for model in self.known:
            if model.repo == self.name:
                return model.depth
        if "num_hidden_layers" in self.config:
            return int(self.config["num_hidden_layers"])
        if self.config.get("model_type") == "gpt2":  # the commonest of those that rename it
            return int(self.config.get("n_layer", 12))
        from transformers import AutoConfig

        try:
            config = AutoConfig.from_pretrained((self.base or self).folder, trust_remote_code=False)
            return int(config.get_text_config().num_hidden_layers)
        except (ValueError, AttributeError) as error:
            raise RefuteError(f"{self.name}: config.json gives no layer count. {error}") from error

    @cached_property
    def dtype(self) -> str:
        """The precision it was saved in. On the hub, known before any weights are downloaded."""
        if self.base:
            return self.base.dtype
        if isinstance(self.source, Path):
            return self.stored_dtype()
        declared = self.config.get("dtype") or self.config.get("torch_dtype")
        if declared in _FLOATS.values():
            return str(declared)
        return "bfloat16" if "quantization_config" in self.config else "float32"

    def stored_dtype(self) -> str:
        """The precision of most of the unquantised weights, whatever config.json says."""
        counts: Counter[str] = Counter()
        for path in self.weights():
            try:
                with safe_open(path, "numpy") as file:
                    for name in file.keys():  # noqa: SIM118 (not a dict)
                        tensor = file.get_slice(name)
                        counts[tensor.get_dtype()] += prod(tensor.get_shape())
            except SafetensorError as error:
                raise RefuteError(f"{path} is damaged ({error}). Copy it again.") from error
        return _FLOATS[max(_FLOATS, key=lambda code: counts[code])]

    def weights(self) -> list[Path]:
        """The weight files, downloaded if need be. Pickled formats are never read."""
        index = "model.safetensors.index.json"
        if self.base:
            names = ["adapter_model.safetensors"]
        elif (self.folder / index).exists():
            names = sorted(set(self._json(index)["weight_map"].values()))
        else:
            names = ["model.safetensors"]
        paths = [self.folder / name for name in names]
        if isinstance(self.source, str) and not all(path.exists() for path in paths):
            from refute.harness.models.hub import fetch_weights

            fetch_weights(self.source, self.folder.name, names)
        if missing := [path.name for path in paths if not path.exists()]:
            raise RefuteError(
                f"{self.name} has no {missing[0]}. Only safetensors weights are read, because a "
                "pickle can run code: load the model yourself and call save_pretrained()."
            )
        return paths

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise RefuteError(
                f"{self.name} has no readable {name} ({error}). "
                "--model needs a model written by save_pretrained()."
            ) from error
