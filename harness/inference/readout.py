"""From the logits at each node of a candidate trie to each candidate's exact probability."""

import torch

from refute.harness.inference.candidates import CandidateTrie


def wanted_log_probabilities(logits: torch.Tensor, candidates: CandidateTrie) -> torch.Tensor:
    """[rows, vocabulary] to [rows, the tokens that matter], in float32 on the CPU."""
    wanted = torch.from_numpy(candidates.wanted).to(logits.device)
    # On a CPU, a few rows of the vocabulary at a time stay in the processor's cache.
    parts = logits.split(8) if logits.is_cpu else [logits]
    return torch.cat([part.log_softmax(-1, dtype=torch.float32)[:, wanted] for part in parts]).cpu()


def probabilities(logs: torch.Tensor, candidates: CandidateTrie) -> torch.Tensor:
    """[runs, nodes, the tokens that matter] to [runs, candidates]."""
    edges = logs[:, candidates.edge_nodes, candidates.wanted.searchsorted(candidates.edge_tokens)]
    going_on = (logs.exp() * torch.from_numpy(candidates.goes_on)).sum(dim=-1)
    stops = torch.log1p(-going_on.clamp(max=1))
    terms = torch.cat([edges, stops, torch.zeros_like(stops[:, :1])], dim=1)
    return terms[:, candidates.terms].sum(dim=-1).exp()
