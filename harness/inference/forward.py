"""Taking passages through a model and the cache. Each finished passage is saved at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from refute.harness.cache.states import CachedStates
from refute.harness.inference.candidates import OptionTree
from refute.harness.inference.passages import Followed, Passage
from refute.harness.inference.runner import Job, Runner
from refute.harness.support.arrays import Array, Tokens
from refute.harness.support.digests import digest
from refute.harness.support.progress import progress

if TYPE_CHECKING:
    from refute.harness.models.loading import Model


@dataclass(frozen=True)
class _Tokenised:
    ids: Tokens
    states_at: list[int]
    read_at: list[int]

    @classmethod
    def of(cls, passage: Passage, runner: Runner) -> "_Tokenised":
        ids, places = runner.tokenizer.locate(passage.text, passage.states_at + passage.read_at)
        count = len(passage.states_at)
        return cls(ids[: max(places) + 1], places[:count], places[count:])


def follow(runner: Runner, dtype: str, passages: Sequence[Passage], tree: OptionTree) -> Followed:
    texts, options = [_Tokenised.of(passage, runner) for passage in passages], digest(tree.paths)
    job = runner.job("passages", [[t.ids, t.states_at, t.read_at, options] for t in texts], dtype)

    def fill(model: "Model", job: Job) -> None:
        from refute.harness.inference.readout import Reader
        from refute.harness.models.prepacking import prepacked

        missing = job.missing
        job.announce(model, sum(len(texts[index].states_at) for index in missing))
        with (
            prepacked(model, sum(len(texts[index].ids) for index in missing)),
            progress(job.provenance["model"], len(missing), "sequences") as bar,
        ):
            for index in missing:
                text = texts[index]
                reader = Reader(model, text.ids, tree, text.states_at)
                states = () if reader.states is None else reader.states
                arrays = {str(layer): rows for layer, rows in enumerate(states)}
                none = np.zeros((0, len(tree.paths)), np.float32)
                arrays["output"] = reader.probabilities(text.read_at) if text.read_at else none
                runner.cache.write(job.keys[index], arrays, job.provenance)
                bar.update()

    outputs = np.stack([file["output"] for file in job.read(fill, ["output"])])
    states = CachedStates(
        runner.cache,
        lambda layer: [(key, str(layer)) for key in job.keys],
        lambda: job.complete(fill),
        job.provenance,
    )
    return Followed(states, outputs)


def steer(
    runner: Runner, dtype: str, passages: Sequence[Passage], tree: OptionTree
) -> dict[int, Array]:
    """By layer, [passages, vectors, places, options]."""
    texts, options = [_Tokenised.of(passage, runner) for passage in passages], digest(tree.paths)
    cells = [
        (index, layer, vectors.astype(np.float32))
        for index, passage in enumerate(passages)
        for layer, vectors in passage.steering.items()
    ]
    requests: list[object] = [
        [texts[index].ids, texts[index].read_at, options, layer, vectors]
        for index, layer, vectors in cells
    ]
    job = runner.job("steering", requests, dtype)

    def fill(model: "Model", job: Job) -> None:
        from refute.harness.inference.readout import Reader
        from refute.harness.models.prepacking import prepacked

        missing = job.missing
        with (
            prepacked(model, sum(len(texts[cells[cell][0]].ids) for cell in missing)),
            progress(f"steering {job.provenance['model']}", len(missing), "layers") as bar,
        ):
            for index, text in enumerate(texts):
                own = {cells[cell][1]: cell for cell in missing if cells[cell][0] == index}
                if not own:
                    continue
                vectors = {layer: cells[cell][2] for layer, cell in own.items()}
                found = Reader(model, text.ids, tree).steered(text.read_at, vectors)
                for layer, cell in own.items():
                    runner.cache.write(job.keys[cell], {"output": found[layer]}, job.provenance)
                bar.update(len(own))

    by_layer: dict[int, list[Array]] = {}
    for (_, layer, _), file in zip(cells, job.read(fill), strict=True):
        by_layer.setdefault(layer, []).append(file["output"])
    return {layer: np.stack(outputs) for layer, outputs in by_layer.items()}
