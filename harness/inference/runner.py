"""A checkpoint and the cache together: loads the weights only when something is missing."""

import gc
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from typing import TYPE_CHECKING

from refute.harness.cache.store import ActivationCache, Arrays, Damaged
from refute.harness.errors import RefuteError
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.settings import Settings
from refute.harness.support.arrays import Array
from refute.harness.support.digests import digest
from refute.harness.support.progress import announce, size

if TYPE_CHECKING:
    from refute.harness.models.loading import Model
    from refute.harness.models.tokens import Tokenizer

# Raise this when a change to our code changes what a model computes for the same request.
CAPTURE_VERSION = 1


@dataclass
class Job:
    """One request to a model, at one precision. Its results are the files named by `keys`."""

    runner: "Runner"
    dtype: str
    keys: list[str]
    provenance: dict[str, str]
    used: set[tuple[str, str, str]]

    @property
    def missing(self) -> list[int]:
        return [index for index, key in enumerate(self.keys) if not self.runner.cache.has(key)]

    def announce(self, model: "Model", rows: int) -> None:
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

    def complete(self, fill: Callable[["Model", "Job"], None]) -> None:
        """Have `fill` write whatever is missing, unless another run gets there first."""
        cache = self.runner.cache
        if self.missing:
            with cache.lock(digest(self.keys)):
                if self.missing:
                    from refute.harness.backend.hardware import describe

                    model = self.runner.model(self.dtype)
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
        self, fill: Callable[["Model", "Job"], None], names: Sequence[str] = ()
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
    _loaded: "tuple[str, Model] | None" = None

    @cached_property
    def tokenizer(self) -> "Tokenizer":
        from refute.harness.models.tokens import Tokenizer

        return Tokenizer(self.checkpoint, self.settings)

    @property
    def revision(self) -> str:
        if self.trained:
            return self.checkpoint.revision
        return digest(["untrained", self.checkpoint.config, self.settings.seed])

    def job(self, kind: str, requests: list[object], dtype: str) -> Job:
        """The files for some requests. A request must hold all that decides its result.

        Left to choose the precision, we take finished files in any that does not narrow the
        checkpoint, so that a laptop can analyse what a GPU captured.
        """
        from refute.harness.backend.hardware import choose_device, default_dtype

        device, stored = choose_device(self.settings.device), self.checkpoint.dtype
        dtypes = [default_dtype(stored, device), stored, "float32"] if dtype == "auto" else [dtype]
        jobs = []
        for name in dict.fromkeys(dtypes):
            basis = [kind, self.revision, name, _TRANSFORMERS, CAPTURE_VERSION]
            provenance = self.provenance(kind) | {"dtype": name}
            keys = [digest([basis, request]) for request in requests]
            jobs.append(Job(self, name, keys, provenance, self.used.setdefault(dtype, set())))
        return next((job for job in jobs if not job.missing), jobs[0])

    def provenance(self, kind: str) -> dict[str, str]:
        name = self.checkpoint.name + ("" if self.trained else " (untrained)")
        return {"kind": kind, "model": name, "revision": self.revision}

    def model(self, dtype: str) -> "Model":
        if self._loaded is None or self._loaded[0] != dtype:
            from refute.harness.models.loading import load_model, untrained

            self.release()
            if self.trained and self.settings.dtype == "auto":
                self._refuse_narrowing(dtype)
            load = load_model if self.trained else untrained
            self._loaded = dtype, load(self.checkpoint, replace(self.settings, dtype=dtype))
        return self._loaded[1]

    def release(self) -> None:
        if self._loaded is not None:
            self._loaded = None
            gc.collect()
            sys.modules["torch"].cuda.empty_cache()

    def _refuse_narrowing(self, dtype: str) -> None:
        stored = (self.checkpoint.base or self.checkpoint).stored_dtype()
        if dtype not in (stored, "float32"):
            raise RefuteError(
                f"{self.checkpoint.name} declares {dtype} but stores {stored}, and narrowing it "
                f"would change its states. Pass --dtype={stored}."
            )


_TRANSFORMERS = version("transformers")
