"""A real model as the subject of claims. Everything it computes goes through the cache."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from refute.harness.cache.derived import derived
from refute.harness.cache.store import ActivationCache, Arrays
from refute.harness.errors import RefuteError
from refute.harness.inference.candidates import CandidateTrie, spell
from refute.harness.inference.forward import forward
from refute.harness.inference.request import Output, Request
from refute.harness.inference.runner import Job, Runner
from refute.harness.models import configs
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.models.registry import KnownModel
from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array, Tokens
lazy from refute.harness.inference.generation import BATCH, record_replies
lazy from refute.harness.inference.live_runner import LiveRunner
lazy from refute.harness.inference.unembedding import output_vectors
lazy from refute.harness.models.model import Model


class ModelSubject(Subject):
    """A causal language model. Its weights are loaded only when the cache lacks something.

    Args:
        model: A hub id, `id@revision` or folder. Or a transformers model that is already in
            memory, which runs in its own precision on its own device, and is left as it was found.
        settings: The options of the run.
        tokenizer: The transformers tokenizer of a model in memory.
        trained: With False, the same architecture with random weights, as a control.

    Example:
        >>> ModelSubject("openai-community/gpt2").states(["Vega is near"])[8].shape
        (1, 768)
    """

    def __init__(
        self,
        model: Any,
        settings: Settings | None = None,
        cache: ActivationCache | None = None,
        *,
        tokenizer: Any = None,
        trained: bool = True,
    ) -> None:
        settings = settings or Settings()
        cache = cache or ActivationCache(settings.activation_cache, refresh=settings.recapture)
        if not isinstance(model, str | Path | Checkpoint):
            self.runner: Runner = LiveRunner(model, tokenizer, settings, cache, trained)
        elif tokenizer is not None:
            raise RefuteError("`tokenizer` is for a model in memory. Use Settings(tokenizer=NAME).")
        else:
            checkpoint = model if isinstance(model, Checkpoint) else Checkpoint.named(model)
            self.runner = Runner(checkpoint, settings, cache, trained)
        super().__init__(self.runner.checkpoint.name, settings)
        self.source = "model" if trained else "untrained"

    @property
    def depth(self) -> int:
        return self.runner.checkpoint.depth

    @property
    def revision(self) -> str:
        return self.runner.revision

    @property
    def provenance(self) -> dict[str, Any]:
        if not (used := self.runner.used.get(self.settings.dtype)):
            return {}
        dtypes, devices, sizes = (sorted(set(part)) for part in zip(*used, strict=True))
        return {
            "dtype": ", ".join(dtypes),
            "device": ", ".join(devices),
            "parameters": int(sizes[0]),
        }

    def pin(self, known: Sequence[KnownModel]) -> None:
        """If this is one of these models, take its name, commit and sampling from now on."""
        own = self.runner.checkpoint
        if type(self.runner) is Runner and isinstance(own.source, str) and not own.known_as:
            pinned = Checkpoint.named(own.name, [*own.known, *known])
            if pinned.known_as:
                self.release()
                self.runner = Runner(pinned, self.settings, self.runner.cache, self.runner.trained)
                self.name = pinned.name

    def run(self, request: Request) -> list[Output]:
        return forward(self.runner, self.settings.dtype, request)

    def answers(self, questions: Sequence[str], *, budget: int) -> list[str]:
        tokenizer, seed = self.runner.tokenizer, self.settings.seed
        prompts = tokenizer.questions(questions)
        batches = [prompts[start : start + BATCH] for start in range(0, len(prompts), BATCH)]
        sampling = self.runner.checkpoint.sampling
        requests: list[object] = [
            [batch, index, budget, seed, *sorted(sampling.items())]
            for index, batch in enumerate(batches)
        ]
        job = self.runner.job("replies", requests, self.settings.dtype)
        files = job.read(
            lambda model, job: record_replies(model, job, batches, budget, seed, **sampling)
        )
        replies = [file[str(row)].tolist() for file in files for row in range(len(file))]
        # Some templates open the reasoning themselves; a reply that never closes it is unfinished.
        opening = "<think>" if tokenizer.decode(prompts[0]).rstrip().endswith("<think>") else ""
        return [opening + tokenizer.decode(reply) for reply in replies]

    def unembedding(self, texts: Sequence[str]) -> Array:
        tokens = self.runner.tokenizer.first_tokens(texts)

        def fill(model: Model, job: Job) -> None:
            vectors = output_vectors(model, tokens)
            self.runner.cache.write(job.keys[0], {"vectors": vectors}, job.provenance)

        job = self.runner.job("unembedding", [tokens], self.settings.dtype)
        return job.read(fill)[0]["vectors"]

    def remember(self, function: Callable[..., Arrays], **arguments: Any) -> Arrays:
        return derived(self.runner.cache, function, arguments, self.runner.provenance("derived"))

    def token_ids(self, texts: Sequence[str]) -> list[Tokens]:
        return self.runner.tokenizer.encode(texts)

    @property
    def context_window(self) -> int | None:
        return configs.context(self.runner.checkpoint.config)

    def reading_cost(self, candidates: Sequence[str], after: str) -> int:
        tokenizer = self.runner.tokenizer
        return len(CandidateTrie(tokenizer, candidates, spell(tokenizer, candidates, after)).trie)

    def refresh(self) -> None:
        super().refresh()
        self.runner.refresh()

    def release(self) -> None:
        super().release()
        self.runner.release()
