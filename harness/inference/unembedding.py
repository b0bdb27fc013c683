"""Tokens' output vectors, as they act on the residual stream after the last block.

Both the gain and the head are measured by running them. Architectures store a gain in different
ways (Gemma's is 1 + weight), and a head may be offloaded, quantised or under an adapter.
"""

from collections.abc import Sequence

import torch

from refute.harness.errors import NotApplicable
from refute.harness.inference.activations import check_fit
from refute.harness.inference.last_tokens import to_numpy
from refute.harness.models.hooks import hooked
from refute.harness.models.model import Model
from refute.harness.models.validation import agree
from refute.harness.support.arrays import Array

_LARGE = 64.0  # beside which a norm's epsilon and a head's bias are lost in rounding
_AXES = 1024  # that go through the head at a time


@torch.inference_mode()
def output_vectors(model: Model, tokens: Sequence[int]) -> Array:
    """[tokens, width] in float32: each token's row of the head, times the final norm's gain."""
    check_fit(model, [(token,) for token in tokens])
    head, width, gain = model.module.get_output_embeddings(), model.config.hidden_size, _gain(model)
    axes = torch.cat([torch.zeros(1, width), _LARGE * torch.eye(width)]).to(model.dtype)
    logits = [head(part.to(model.device))[:, list(tokens)].cpu() for part in axes.split(_AXES)]
    bias, columns = torch.cat(logits).float().split([1, width])
    return to_numpy(((columns - bias).T / _LARGE * gain).contiguous())


def _gain(model: Model) -> torch.Tensor:
    """A norm only rescales a state whose mean is zero and whose entries are equal in size."""
    width, seen = model.config.hidden_size, []
    alternating = torch.ones(width).index_fill_(0, torch.arange(0, width, 2), -1)
    signs = torch.stack([alternating, alternating.sort().values])
    states = _LARGE * torch.cat([signs, -signs])[None]
    head = model.module.get_output_embeddings()
    with (
        hooked(model, [len(model.blocks)], lambda _, hidden: states.to(hidden)),
        head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0].float().cpu())),
    ):
        model.module(input_ids=torch.tensor([model.sample(4)], device=model.device))
    if seen and seen[0].shape == states.shape:
        positive, negative = seen[0][0].chunk(2)
        first, second = (positive - negative) / (2 * signs)
        if agree(first[None], second[None], model.dtype, 1e-2):
            return first  # type: ignore[no-any-return]
    raise NotApplicable("more than a norm lies between the model's last block and its output head")
