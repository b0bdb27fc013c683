"""From the logits at each node of a candidate trie to each candidate's exact probability."""

from typing import Any

import torch

from refute.harness.inference.candidates import CandidateTrie
from refute.harness.models.model import Model
from refute.harness.support.arrays import Array


def read(
    model: Model, inputs: dict[str, Any], places: Array, candidates: CandidateTrie
) -> torch.Tensor:
    """Run the model, with its head only at some places of the flattened batch.

    Returns log-probabilities, [places, the tokens that matter], in float32 on the CPU. The places
    are picked at the head's input, since `logits_to_keep` is not known to every architecture, and
    is sent to the first GPU when the states are on the last.
    """
    index, picked = torch.from_numpy(places), []

    def pick(_: Any, args: tuple[torch.Tensor, ...]) -> tuple[torch.Tensor, ...]:
        picked.append(True)
        return args[0].flatten(0, 1)[index][None], *args[1:]

    with model.module.get_output_embeddings().register_forward_pre_hook(pick):
        logits = model.module(**inputs).logits.flatten(0, 1)
    logits = logits if picked else logits[index]  # a model may use the head's weight and no more
    wanted = torch.from_numpy(candidates.wanted).to(logits.device)
    # On a CPU, a few rows of the vocabulary at a time stay in the processor's cache.
    parts = logits.split(8) if logits.is_cpu else [logits]
    return torch.cat([part.log_softmax(-1, dtype=torch.float32)[:, wanted] for part in parts]).cpu()


def probabilities(logs: torch.Tensor, candidates: CandidateTrie) -> torch.Tensor:
    """[runs, nodes, the tokens that matter] to [runs, candidates]."""
    columns = candidates.wanted.searchsorted(candidates.edge_tokens)
    edges = logs[:, torch.from_numpy(candidates.edge_nodes), torch.from_numpy(columns)]
    going_on = (logs.exp() * torch.from_numpy(candidates.goes_on)).sum(dim=-1)
    stops = torch.log1p(-going_on.clamp(max=1))
    terms = torch.cat([edges, stops, torch.zeros_like(stops[:, :1])], dim=1)
    return terms[:, torch.from_numpy(candidates.terms)].sum(dim=-1).exp()
