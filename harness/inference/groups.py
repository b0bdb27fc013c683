"""Running a few prompts under several conditions, and laying out what is stored for each."""

from collections.abc import Sequence

import torch

from refute.harness.errors import RefuteError
from refute.harness.inference.activations import check_fit
from refute.harness.inference.candidates import CandidateTrie
from refute.harness.inference.edits import Edit, sweep_length
from refute.harness.inference.last_tokens import NO_ROOM, to_numpy
from refute.harness.inference.packed import run_packed
from refute.harness.inference.places import Located
from refute.harness.inference.plain import run_plain
from refute.harness.inference.request import RELATIVE, Request
from refute.harness.inference.runs import Branch, Run
from refute.harness.inference.tree_checks import can_pack
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array


def run_group(
    model: Model,
    request: Request,
    prompts: Sequence[Located],
    conditions: Sequence[Sequence[Edit]],
    candidates: CandidateTrie,
) -> list[dict[str, Array]]:
    """For each condition: `output`, [rows, candidates], and each layer's states, [rows, width]."""
    texts = [prompt.ids + max(candidates.nodes, key=len) for prompt in prompts]
    check_fit(model, texts)
    for edit in request.edits:
        if (width := edit.values.shape[-1]) != model.config.hidden_size:
            raise RefuteError(f"An edit is {width} wide, and the model {model.config.hidden_size}.")
    # Unedited states at a fixed place come from the prompt's own pass.
    in_prompt = not request.edits and request.states_at not in RELATIVE
    whole_at, branch_at = (request.states_at, None) if in_prompt else (None, request.states_at)
    nothing = CandidateTrie(model.tokenizer)
    wholes = [Branch(prompt, len(prompt.ids) - 1, nothing) for prompt in prompts]
    prompt_runs = [Run(branch, branch.nodes(whole_at)) for branch in wholes]
    branches = [[Branch(prompt, last, candidates) for last in prompt.reads] for prompt in prompts]
    runs = [
        [
            Run(branch, branch.nodes(branch_at), edits, entry)
            for of_prompt in branches
            for entry in range(sweep_length(edits) or 1)
            for branch in of_prompt
        ]
        for edits in conditions
    ]
    # A sweep often starts from nothing at each layer, and all such runs of a branch are one run.
    idle: dict[Branch, Run] = {}
    runs = [[idle.setdefault(r.branch, r) if r.is_idle else r for r in own] for own in runs]
    engine = run_packed if can_pack(model, max(map(len, texts))) else run_plain
    try:
        engine(model, prompt_runs, list(dict.fromkeys(run for own in runs for run in own)))
    except torch.OutOfMemoryError as error:
        raise RefuteError(NO_ROOM) from error
    return [
        _outputs(own, candidates) | _states(prompt_runs if in_prompt else own, request, model)
        for own in runs
    ]


def _outputs(runs: Sequence[Run], candidates: CandidateTrie) -> dict[str, Array]:
    if not (runs and candidates.paths):
        return {"output": torch.zeros(0, len(candidates.paths)).numpy()}
    return {"output": to_numpy(torch.stack([run.probabilities for run in runs]))}


def _states(runs: Sequence[Run], request: Request, model: Model) -> dict[str, Array]:
    if request.states_at is None:
        return {}
    parts = [run.states for run in runs if len(run.kept)]
    if request.states_at == "span":
        parts = [part.mean(dim=1, keepdim=True, dtype=torch.float32) for part in parts]
    none = torch.zeros(len(model.blocks) + 1, 0, model.config.hidden_size).numpy()
    layers = to_numpy(torch.cat(parts, dim=1)) if parts else none
    return {str(layer): rows for layer, rows in enumerate(layers)}
