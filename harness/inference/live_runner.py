"""Running a model that is already in memory through the cache."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from typing import Any
from uuid import uuid4

from transformers import PreTrainedTokenizerBase

from refute.harness.cache.store import ActivationCache
from refute.harness.errors import RefuteError
from refute.harness.inference.runner import Job, Runner
from refute.harness.models import configs, live
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.models.loading import speed_up, untrained
from refute.harness.models.model import Model
from refute.harness.models.tokens import Tokenizer
from refute.harness.models.validation import validate
from refute.harness.settings import Settings
from refute.harness.support.digests import digest

_PRECISIONS = ("float32", "float16", "bfloat16")


class LiveRunner(Runner):
    """A user's module, in its own precision and on its own device, left as it was found.

    `revision` is that of the weights when they were last read, which `refresh` and `job` do.
    Of `checkpoint`, only `name`, `depth`, `config`, `generation` and `dtype` mean anything.
    """

    def __init__(
        self,
        module: Any,
        tokenizer: Any,
        settings: Settings,
        cache: ActivationCache,
        trained: bool = True,
    ) -> None:
        self._module, self._words = live.unwrapped(module), tokenizer
        if not isinstance(tokenizer, PreTrainedTokenizerBase):
            raise RefuteError("A model in memory needs its transformers tokenizer as `tokenizer`.")
        name = live.name_of(self._module)
        super().__init__(Checkpoint(name, name), settings, cache, trained)
        self._content, self._revision = "", ""
        self._contents: dict[str, str] = {}  # by revision
        self.refresh()

    @property
    def revision(self) -> str:
        return self._revision if self.trained else super().revision

    def refresh(self) -> None:
        """Read the weights again.

        With the user's own hooks or patches on the module, `revision` is new, so nothing is reused.
        """
        content = self._read()
        if content != self._content:
            self._content, self._loaded = content, None
            self.tokenizer = Tokenizer(self._words)
            self.checkpoint.config = configs.flattened(self._module.config.to_dict())
            replies = getattr(self._module, "generation_config", None)
            self.checkpoint.generation = replies.to_dict() if replies else {}
            self.checkpoint.depth = configs.depth(self._module.config.get_text_config())
            self.checkpoint.dtype = str(self._module.dtype).removeprefix("torch.")
        self._revision = digest([content, uuid4().hex]) if self._altered else content

    @property
    def needs_whole_prompts(self) -> bool:
        return super().needs_whole_prompts or live.is_altered(self._module)

    def job(self, kind: str, requests: list[object], dtype: str) -> Job:
        self.refresh()
        self._contents[self.revision] = self._content
        return super().job(kind, requests, dtype)

    @contextmanager
    def running(self, job: Job) -> Iterator[Model]:
        if not self.trained:
            yield self.model(job.dtype)
            return
        # A file that has been lost is computed again, which may be long after it was asked for.
        if self._read() != self._contents[job.provenance["revision"]]:
            raise RefuteError(
                "The model has changed since these states were asked for, and they are no longer "
                "in the cache. Ask for them again."
            )
        with live.borrowed(self._module):
            model = self.model(job.dtype)
            if not model.solo:
                speed_up(model)
            yield model

    def _load(self, settings: Settings) -> Model:
        module, name = self._module, self.checkpoint.name
        if not self.trained:
            return untrained(name, deepcopy(module.config), self.tokenizer, settings)
        # A user's hook may count on seeing one whole prompt.
        model = Model(module, self.tokenizer, live.device_of(module), solo=self._altered)
        with live.borrowed(module):
            validate(model, name)
        return model

    def _read(self) -> str:
        self._altered = live.is_altered(self._module)
        return digest([live.fingerprint(self._module), len(self._words), self._altered])

    def _dtypes(self, asked: str) -> list[str]:
        own = self.checkpoint.dtype
        if own not in _PRECISIONS:
            raise RefuteError(f"The model is in {own}. Convert it to one of {_PRECISIONS}.")
        if self.trained and asked not in ("auto", own):
            raise RefuteError(
                f"A model in memory runs in its own precision, which is {own} and not {asked}. "
                "Convert it with .to(), or leave dtype out of the settings."
            )
        return [own if asked == "auto" else asked]

    def _marks(self) -> list[str]:
        return []
