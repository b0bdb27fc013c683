"""A real model as the subject of claims. Everything it computes goes through the cache."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from refute.harness.cache.states import CachedStates, States, derived_key
from refute.harness.cache.store import ActivationCache, Arrays
from refute.harness.inference.candidates import Continuations, OptionTree
from refute.harness.inference.forward import follow, steer
from refute.harness.inference.passages import Followed, Passage
from refute.harness.inference.runner import Job, Runner
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array
from refute.harness.support.digests import digest

if TYPE_CHECKING:
    from refute.harness.models.loading import Model


class ModelSubject(Subject):
    def __init__(
        self,
        model: str | Checkpoint,
        settings: Settings | None = None,
        cache: ActivationCache | None = None,
        *,
        trained: bool = True,
    ) -> None:
        checkpoint = Checkpoint.named(model) if isinstance(model, str) else model
        settings = settings or Settings()
        cache = cache or ActivationCache(settings.activation_cache, refresh=settings.recapture)
        super().__init__(checkpoint.name, settings)
        self.runner = Runner(checkpoint, settings, cache, trained)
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

    def states(self, texts: Sequence[str], *, chat: bool = False) -> States:
        tokenizer = self.runner.tokenizer
        prompts = tokenizer.prefills(texts) if chat else tokenizer.encode(texts)
        ids = digest(prompts)
        job = self.job("states", [[ids, "last token", layer] for layer in range(self.depth + 1)])

        def fill(model: "Model", job: Job) -> None:
            from refute.harness.inference.recording import record

            record(model, job, prompts)

        complete = partial(job.complete, fill)
        complete()
        return CachedStates(
            self.runner.cache, lambda layer: [(job.keys[layer], "states")], complete, job.provenance
        )

    def answers(self, questions: Sequence[str], *, budget: int) -> list[str]:
        from refute.harness.inference.generation import BATCH, record_replies

        tokenizer, seed = self.runner.tokenizer, self.settings.seed
        prompts = tokenizer.questions(questions)
        batches = [prompts[start : start + BATCH] for start in range(0, len(prompts), BATCH)]
        job = self.job("replies", [[batch, i, budget, seed] for i, batch in enumerate(batches)])
        files = job.read(lambda model, job: record_replies(model, job, batches, budget, seed))
        replies = [file[str(row)].tolist() for file in files for row in range(len(file))]
        # Some templates open the reasoning themselves; a reply that never closes it is unfinished.
        opening = "<think>" if tokenizer.decode(prompts[0]).rstrip().endswith("<think>") else ""
        return [opening + tokenizer.decode(reply) for reply in replies]

    def follow(self, passages: Sequence[Passage], next_up: Continuations) -> Followed:
        return follow(self.runner, self.settings.dtype, passages, self._tree(next_up))

    def steer(self, passages: Sequence[Passage], next_up: Continuations) -> dict[int, Array]:
        return steer(self.runner, self.settings.dtype, passages, self._tree(next_up))

    def remember(self, function: Callable[..., Arrays], **arguments: Any) -> Arrays:
        return self.runner.cache.fetch(
            derived_key(function, None, arguments),
            lambda: function(**arguments),
            self.runner.provenance("derived"),
        )

    def fits(self, texts: Sequence[str]) -> bool:
        config = self.runner.checkpoint.config
        window = config.get("max_position_embeddings") or config.get("n_positions")
        return not window or max(map(len, self.runner.tokenizer.encode(texts))) <= window

    def reading_cost(self, next_up: Continuations) -> int:
        return len(self._tree(next_up).tree)

    def _tree(self, next_up: Continuations) -> OptionTree:
        return self.once(next_up, lambda: OptionTree(self.runner.tokenizer, next_up))

    def job(self, kind: str, requests: list[object]) -> Job:
        return self.runner.job(kind, requests, self.settings.dtype)

    def release(self) -> None:
        super().release()
        self.runner.release()
