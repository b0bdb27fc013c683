"""Sampling whole replies from a model."""

from collections.abc import Sequence

import numpy as np
import torch

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.inference.runner import Job
from refute.harness.models.model import Model
from refute.harness.support.arrays import Tokens
from refute.harness.support.progress import progress

BATCH = 16


def record_replies(
    model: Model,
    job: Job,
    batches: Sequence[Sequence[Tokens]],
    budget: int,
    seed: int,
    **sampling: float,
) -> None:
    """Write each missing batch's replies as token ids, named by their place in the batch."""
    missing, gpus = job.missing, torch.cuda.device_count() * (model.device.type == "cuda")
    with progress(job.provenance["model"], sum(len(batches[i]) for i in missing), "replies") as bar:
        for index in missing:
            with torch.random.fork_rng(devices=range(gpus)):
                torch.manual_seed(int(np.random.SeedSequence([seed, index]).generate_state(1)[0]))
                replies = generate(model, batches[index], budget, **sampling)
            arrays = {str(row): np.array(ids, dtype=np.int32) for row, ids in enumerate(replies)}
            job.runner.cache.write(job.keys[index], arrays, job.provenance)
            bar.update(len(replies))


@torch.inference_mode()
def generate(
    model: Model, prompts: Sequence[Tokens], budget: int, **sampling: float
) -> list[Tokens]:
    """Up to `budget` new tokens each, with `sampling` or else as generation_config.json says."""
    width = max(map(len, prompts))
    if model.needs_own_pass(width + budget) and len(prompts) > 1:
        return [
            reply for prompt in prompts for reply in generate(model, [prompt], budget, **sampling)
        ]
    window = model.context
    if window and width >= window:
        raise NotApplicable(f"the question fills the model's context of {window} tokens")
    stops = model.module.generation_config.eos_token_id
    stops = [*(stops if isinstance(stops, list) else [stops]), model.tokenizer.backend.eos_token_id]
    stops = [token for token in stops if token is not None]
    pad = stops[0] if stops else 0
    ids = torch.tensor([[pad] * (width - len(p)) + list(p) for p in prompts], device=model.device)
    mask = torch.tensor([[0] * (width - len(p)) + [1] * len(p) for p in prompts])
    try:
        rows = model.module.generate(
            input_ids=ids,
            attention_mask=mask.to(model.device),
            max_new_tokens=min(budget, window - width) if window else budget,
            eos_token_id=stops or None,
            pad_token_id=pad,
            **({"do_sample": True, **sampling} if sampling else {}),
        )[:, width:].tolist()
    except torch.OutOfMemoryError as error:
        if len(prompts) == 1:
            raise RefuteError("One reply does not fit in memory. Lower --max-memory.") from error
    else:
        ends = [next((i for i, token in enumerate(row) if token in stops), None) for row in rows]
        return [tuple(row[:end]) for row, end in zip(rows, ends, strict=True)]
    halves = prompts[: len(prompts) // 2], prompts[len(prompts) // 2 :]
    return [reply for half in halves for reply in generate(model, half, budget, **sampling)]
