"""A model on disk or on the hub: who it is and how deep, without loading it."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

lazy from transformers import AutoConfig

from refute.harness.errors import RefuteError
from refute.harness.models import adapters, configs
from refute.harness.models.failures import explained
from refute.harness.models.registry import KNOWN, KnownModel
from refute.harness.models.weights import (
    ADAPTER_FILES,
    MODEL_FILES,
    Stored,
    first_saved,
    list_tensors,
    refuse_leftovers,
)
from refute.harness.support.digests import digest, file_digest
lazy from refute.harness.models.hub import fetch_metadata, fetch_weights, list_files

_FLOATS = ("float32", "float16", "bfloat16")


@dataclass(eq=False)
class Checkpoint:
    """`source` is a hub id or a folder. Nothing is fetched until a property needs it."""

    name: str
    source: str | Path
    requested: str | None = None  # branch, tag or commit
    known: Sequence[KnownModel] = ()
    _failure: RefuteError | None = None
    _hashed: list[tuple[Path, int, int]] | None = None  # the files behind `revision`, as they were

    @classmethod
    def named(cls, spec: str | Path, known: Sequence[KnownModel] = KNOWN) -> Checkpoint:
        """From a folder, `id` or `id@revision`. A known model is pinned to its revision."""
        folder = Path(spec).expanduser()
        if folder.is_dir() or isinstance(spec, Path) or spec.startswith((".", "/", "~")):
            return cls(folder.resolve().name, folder.resolve())
        repo, _, revision = spec.partition("@")
        for model in known:
            if model.repo.lower() == repo.lower() and (meant := model.resolve(revision)):
                return cls(model.repo, model.repo, meant, known)
        return cls(spec, repo, revision or None, known)

    @property
    def known_as(self) -> KnownModel | None:
        return next((model for model in self.known if model.repo == self.name), None)

    @cached_property
    def folder(self) -> Path:
        if isinstance(self.source, Path):
            if not self.source.is_dir():
                raise RefuteError(f"There is no folder {self.source}. Check the value of --model.")
            return self.source
        with self._on_the_hub():
            return fetch_metadata(self.source, self.requested, [model.repo for model in self.known])

    @contextmanager
    def _on_the_hub(self) -> Iterator[None]:
        """A failure is kept: each claim asks, and one wait for the network is enough."""
        if self._failure:
            raise self._failure
        try:
            yield
        except RefuteError as error:
            self._failure = error
            raise

    @cached_property
    def base(self) -> Checkpoint | None:
        """The model under an adapter, if this is one."""
        if not (self.folder / "adapter_config.json").exists():
            return None
        adapter = self._json("adapter_config.json")
        adapters.refuse_unsupported(self.name, adapter)
        name, revision = adapter.get("base_model_name_or_path"), adapter.get("revision")
        advice = f"Set base_model_name_or_path in the adapter_config.json of {self.name}"
        if not name or not isinstance(name, str):
            raise RefuteError(f"{advice} to its base model's id or folder.")
        base = Checkpoint.named(name)
        if revision and isinstance(base.source, str):
            base = Checkpoint.named(f"{name}@{revision}")
        try:
            is_adapter = (base.folder / "adapter_config.json").exists()
        except RefuteError as error:
            cause = "There is no such folder." if isinstance(base.source, Path) else error
            raise RefuteError(f"{advice}: {base.name} was not found. {cause}") from error
        if is_adapter:
            raise RefuteError(f"{advice} to a whole model: {base.name} holds an adapter.")
        return base

    @property
    def adapter(self) -> str | None:
        """peft's name for the kind of adapter, such as LORA, if this is one."""
        return str(self._json("adapter_config.json").get("peft_type")) if self.base else None

    @cached_property
    def config(self) -> dict[str, Any]:
        return self.base.config if self.base else configs.flattened(self._json("config.json"))

    @cached_property
    def generation(self) -> dict[str, Any]:
        """The settings for replies, such as `do_sample`."""
        own, name = self.base or self, "generation_config.json"
        return own._json(name) if (own.folder / name).exists() else {}

    @property
    def sampling(self) -> dict[str, float]:
        """What replaces those: a paper's own settings, or no top-k where the model names none.

        transformers would otherwise keep only the likeliest 50 tokens.
        """
        if self.known_as and self.known_as.sampling:
            return dict(self.known_as.sampling)
        own = self.generation
        return {"top_k": 0} if own.get("do_sample") and own.get("top_k") is None else {}

    @cached_property
    def revision(self) -> str:
        """The commit, or for a folder a hash of its weights and configuration."""
        if isinstance(self.source, str):
            own = self.folder.name
        else:
            with explained(f"{self.name} cannot be read", self.folder):
                self._hashed = self._files()
                own = digest([file_digest(path) for path, *_ in self._hashed])
        return digest([own, self.base.revision]) if self.base else own

    @cached_property
    def depth(self) -> int:
        if self.known_as:
            return self.known_as.depth
        # Importing transformers is slow, so the usual names are read without it.
        usual = "n_layer" if self.config.get("model_type") == "gpt2" else "num_hidden_layers"
        if isinstance(count := self.config.get("decoder_layers") or self.config.get(usual), int):
            return count
        folder = (self.base or self).folder
        with explained(f"The config.json of {self.name} gives no layer count", folder):
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            return configs.depth(config.get_text_config())

    @cached_property
    def dtype(self) -> str:
        """The precision it was saved in. On the hub, known before any weights are downloaded."""
        if self.base:
            return self.base.dtype
        if isinstance(self.source, Path):
            return self.stored_dtype()
        declared = self.config.get("dtype") or self.config.get("torch_dtype")
        if declared in _FLOATS:
            return str(declared)
        return "bfloat16" if "quantization_config" in self.config else "float32"

    def stored_dtype(self) -> str:
        """The precision of most of the unquantised weights, whatever config.json says."""
        counts: Counter[str] = Counter()
        for tensor in self.tensors.values():
            counts[tensor.dtype.replace("float64", "float32")] += prod(tensor.shape)
        return max(_FLOATS, key=lambda dtype: counts[dtype])

    @cached_property
    def tensors(self) -> dict[str, Stored]:
        listed = (list_tensors(self.name, path) for path in self.weights())
        return {key: tensor for tensors in listed for key, tensor in tensors.items()}

    def weights(self) -> list[Path]:
        """The weight files that will be loaded, downloaded if need be."""
        entries: Sequence[str] = ADAPTER_FILES
        if not self.base:
            named = self.config.get("transformers_weights")
            entries = [named] if isinstance(named, str) else MODEL_FILES
            if isinstance(self.source, Path) and not named:
                refuse_leftovers(self.name, self.folder)

        def exists(name: str) -> bool:
            return (self.folder / name).exists()

        names = first_saved(self.folder, entries, exists)
        if isinstance(self.source, str) and not (names and all(map(exists, names))):
            with self._on_the_hub():
                served = list_files(self.source, self.folder.name)
                names = first_saved(self.folder, entries, served.__contains__)
                if names:
                    fetch_weights(self.source, self.folder.name, names)
        if missing := [name for name in names or entries[:1] if not exists(name)]:
            raise RefuteError(
                f"{self.name} has no {missing[0]}. Copy or download it again, or write the model "
                "with save_pretrained()."
            )
        return [self.folder / name for name in names or ()]

    def refuse_if_changed(self) -> None:
        """New weights must not run under the revision of those that they replaced."""
        if self.base:
            self.base.refuse_if_changed()
        if self._hashed is not None and self._hashed != self._files():
            raise RefuteError(
                f"The files of {self.name} changed while it was being tested. "
                "Run the command again, or make a new ModelSubject."
            )

    def _files(self) -> list[tuple[Path, int, int]]:
        """Each file that decides a folder's states, with its size and when it was written."""
        names = ("config.json", "generation_config.json", "adapter_config.json")
        paths = [self.folder / name for name in names] + sorted(self.folder.glob("*.py"))
        paths = [path for path in paths if path.exists()] + self.weights()
        return [(path, path.stat().st_size, path.stat().st_mtime_ns) for path in paths]

    def _json(self, name: str) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / name).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise RefuteError(
                f"{self.name} has no readable {name} ({getattr(error, 'strerror', error)}). "
                "--model needs a model written by save_pretrained()."
            ) from error
