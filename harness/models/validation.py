"""Seeing, on a few tokens, that a model has what every measurement assumes."""

import torch

from refute.harness.errors import RefuteError
from refute.harness.models import configs
from refute.harness.models.failures import explained
from refute.harness.models.hooks import hooked
from refute.harness.models.masks import obeys_masks
from refute.harness.models.model import Model
from refute.harness.support.arrays import Tokens


def validate(model: Model, name: str) -> None:
    """Refuse a model that is not causal or has no one residual stream, and set `model.solo`."""
    if not obeys_masks(model):  # which shows as much, without a slow pass through the weights
        try_out(model, name)


def try_out(model: Model, name: str) -> None:
    """The same, from real forward passes."""
    config, ids = model.config.to_dict(), model.sample(12)
    with explained(f"{name} cannot run a forward pass on text alone"):
        alone = _states(model, name, [ids[:6]])[:, 0]
        if model.solo and not configs.looks_both_ways(config):
            return
        first, second = _states(model, name, [ids[:9], ids[:6] + ids[9:]])[:, :, :6].unbind(1)
    if not agree(first, second, model.dtype, 1e-5):
        raise RefuteError(
            f"{name} is not a causal language model: a token's state depends on the tokens after "
            "it. Choose a decoder-only model."
        )
    model.solo = model.solo or not agree(first, alone, model.dtype, 1e-4)


def agree(found: torch.Tensor, expected: torch.Tensor, dtype: torch.dtype, within: float) -> bool:
    """At every layer of [layers, ...], within a relative error or the rounding of `dtype`.

    A block may double the rounding that it is handed, as Pythia's last ones do, up to four times
    the limit. A fault is told from that by how suddenly it appears.
    """
    found, expected = found.flatten(1).float(), expected.flatten(1).float()
    errors = (found - expected).norm(dim=1) / expected.norm(dim=1)
    rounding = 8 * torch.finfo(dtype).eps
    inherited = torch.cat([errors.new_zeros(1), 2 * errors[:-1]]).clamp(max=3 * rounding)
    # NaN counts as agreement here, so that the capture reports it for what it is.
    return not (errors > max(within, rounding) + inherited).any()


@torch.inference_mode()
def _states(model: Model, name: str, rows: list[Tokens]) -> torch.Tensor:
    """[layers, rows, tokens, width]"""
    ids, layers = torch.tensor(rows, device=model.device), range(len(model.blocks) + 1)
    visits: list[tuple[int, torch.Tensor]] = []
    with hooked(model, layers, lambda layer, hidden: visits.append((layer, hidden.cpu().clone()))):
        model.decoder(input_ids=ids, use_cache=False)
    if [layer for layer, _ in visits] != list(layers):
        raise RefuteError(f"{name} is not supported: it does not run each block once, in order.")
    expected = [*ids.shape, model.config.hidden_size]
    if odd := next((list(s.shape) for _, s in visits if list(s.shape) != expected), None):
        raise RefuteError(
            f"{name} is not supported: it has several residual streams, or an unusual one. Its "
            f"blocks pass on states of shape {odd}, where one stream would be {expected}."
        )
    return torch.stack([states for _, states in visits])
