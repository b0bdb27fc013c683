"""A checkpoint and the cache together: loads the weights only when something is missing."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path

lazy import torch

from refute.harness.cache.store import ActivationCache, Arrays, Damaged
from refute.harness.errors import RefuteError
from refute.harness.models import configs
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.settings import Settings
from refute.harness.support.arrays import Array
from refute.harness.support.digests import digest
from refute.harness.support.progress import announce, size
lazy from refute.harness.backend.hardware import choose_device, default_dtype, describe
lazy from refute.harness.models import hub_kernels
lazy from refute.harness.models.loading import load_model, untrained
lazy from refute.harness.models.model import Model
lazy from refute.harness.models.reading import read_config
lazy from refute.harness.models.tokens import Tokenizer, load_tokenizer

# Raise this when a change to our code changes what a model computes for the same request.
CAPTURE_VERSION = 1
_SHARDS = "shards"

type _Loaded = tuple[str, Model]  # an alias, or `dataclass` would read the type and import torch


@dataclass
class Job:
    """One request to a model, at one precision. Its results are the files named by `keys`."""

    runner: Runner
    dtype: str
    keys: list[str]
    provenance: dict[str, str]
    used: set[tuple[str, str, str]]

    @property
    def missing(self) -> list[int]:
        return [index for index, key in enumerate(self.keys) if not self.runner.cache.has(key)]

    def announce(self, model: Model, rows: int) -> None:
        """Before a long capture, say what it will store."""
        stored = rows * (len(model.blocks) + 1) * model.config.hidden_size * model.dtype.itemsize
        if stored > 1e8:
            announce(
                f"capturing {self.provenance['model']} in {self.dtype} on "
                f"{self.provenance['device']}; the cache will grow by {size(stored)}"
            )

    def write_piece(self, key: str, arrays: Arrays) -> None:
        """Work in progress, from which a killed run can resume."""
        self.runner.cache.write(key, arrays, {**self.provenance, "kind": "unfinished"})

    def complete(self, fill: Callable[[Model, Job], None]) -> None:
        """Have `fill` write whatever is missing, unless another run gets there first."""
        cache = self.runner.cache
        if self.missing:
            with cache.lock(digest(self.keys)):
                if self.missing:
                    with self.runner.running(self) as model:
                        self.provenance["device"] = describe(model.device)
                        self.provenance["parameters"] = str(model.module.num_parameters())
                        fill(model, self)
        try:
            stored = [cache.metadata(key) for key in self.keys]
        except Damaged:
            return self.complete(fill)
        self.used.update((f["dtype"], f["device"], f["parameters"]) for f in stored)
        return None

    def read(
        self, fill: Callable[[Model, Job], None], names: Sequence[str] = ()
    ) -> list[dict[str, Array]]:
        """Each file's arrays, or the named ones, computed first where absent or damaged."""
        self.complete(fill)
        try:
            return [self.runner.cache.read_all(key, names) for key in self.keys]
        except Damaged:
            return self.read(fill, names)


@dataclass(eq=False)
class Runner:
    checkpoint: Checkpoint
    settings: Settings
    cache: ActivationCache
    trained: bool = True
    # By the dtype asked for: the dtype, device and parameter count behind what has been read.
    used: dict[str, set[tuple[str, str, str]]] = field(default_factory=dict)
    _loaded: _Loaded | None = None

    @cached_property
    def tokenizer(self) -> Tokenizer:
        try:
            return load_tokenizer(self.checkpoint, self.settings)
        except RefuteError:  # the tokenizer reads config.json too, which may be the real cause
            read_config(self.checkpoint.base or self.checkpoint, self.settings)
            raise

    @property
    def revision(self) -> str:
        if self.trained:
            return self.checkpoint.revision
        return digest(["untrained", self.checkpoint.config, self.settings.seed])

    def refresh(self) -> None:
        """Bring `revision` up to date. That of files never changes."""

    @property
    def needs_whole_prompts(self) -> bool:
        """Whether a token's state may depend on how many tokens follow it."""
        return configs.rope_switches(self.checkpoint.config)

    def job(self, kind: str, requests: list[object], dtype: str) -> Job:
        """The files for some requests. A request must hold all that decides its result.

        Left to choose the precision, we take finished files in any that does not narrow the
        checkpoint, so that a laptop can analyse what a GPU captured.
        """
        dtypes, used = self._dtypes(dtype), self.used.setdefault(dtype, set())

        def under(name: str, marks: list[str]) -> Job:
            basis = [kind, self.revision, name, _TRANSFORMERS, CAPTURE_VERSION, *marks]
            keys = [digest([basis, request]) for request in requests]
            return Job(self, name, keys, self.provenance(kind) | {"dtype": name}, used)

        marks = self._marks()
        jobs = [under(name, marks) for name in dtypes]
        if marks == [_SHARDS]:
            jobs += filter(self._is_newer_than_folder, (under(name, []) for name in dtypes))
        return next((job for job in jobs if not job.missing), jobs[0])

    @contextmanager
    def running(self, job: Job) -> Iterator[Model]:
        """The model, ready to compute a job's files."""
        with hub_kernels.forbidden(unless=self.settings.trust_remote_code):
            yield self.model(job.dtype)

    def provenance(self, kind: str) -> dict[str, str]:
        name = self.checkpoint.name + ("" if self.trained else " (untrained)")
        return {"kind": kind, "model": name, "revision": self.revision}

    def model(self, dtype: str) -> Model:
        if self._loaded is None or self._loaded[0] != dtype:
            self.release()
            self._loaded = dtype, self._load(replace(self.settings, dtype=dtype))
        return self._loaded[1]

    def release(self) -> None:
        if self._loaded is not None:
            self._loaded = None
            gc.collect()
            torch.cuda.empty_cache()

    def _load(self, settings: Settings) -> Model:
        if not self.trained:
            config = read_config(self.checkpoint.base or self.checkpoint, settings)
            return untrained(self.checkpoint.name, config, self.tokenizer, settings)
        if self.settings.dtype == "auto":
            self._refuse_narrowing(settings.dtype)
        model = load_model(self.checkpoint, settings)
        self.checkpoint.refuse_if_changed()
        return model

    def _dtypes(self, asked: str) -> list[str]:
        device, stored = choose_device(self.settings.device), self.checkpoint.dtype
        if asked != "auto":
            return [asked]
        return list(dict.fromkeys([default_dtype(stored, device), stored, "float32"]))

    def _marks(self) -> list[str]:
        """What a key holds beside the revision, for the few checkpoints that need more.

        A cache may hold wrong states for these under the plain key, which is therefore not used.
        """
        config, base = self.checkpoint.config, self.checkpoint.base or self.checkpoint
        local = isinstance(base.source, Path) and self.trained
        applies = {
            "checked": not configs.is_ordinary(config),
            "own kernels": "quantization_config" in config and self.settings.trust_remote_code,
            "adapter": self.checkpoint.adapter not in (None, "LORA"),
            _SHARDS: local and base.weights()[0].name != "model.safetensors",
        }
        return [mark for mark, holds in applies.items() if holds]

    def _is_newer_than_folder(self, job: Job) -> bool:
        """Files under the plain key may come from leftover weights that lay beside the shards.

        Deleting those changes the folder, so files that were written after its last change do not.
        """
        changed = (self.checkpoint.base or self.checkpoint).folder.stat().st_mtime_ns
        paths = map(self.cache.path, job.keys)
        return all(path.exists() and path.stat().st_mtime_ns > changed for path in paths)

    def _refuse_narrowing(self, dtype: str) -> None:
        stored = (self.checkpoint.base or self.checkpoint).stored_dtype()
        if dtype not in (stored, "float32"):
            raise RefuteError(
                f"{self.checkpoint.name} declares {dtype} but stores {stored}, and narrowing it "
                f"would change its states. Pass --dtype={stored}."
            )


_TRANSFORMERS = version("transformers")
