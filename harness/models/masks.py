"""Attention masks for token tries, and which architectures obey them."""

from typing import TYPE_CHECKING

import torch

from refute.harness.backend import attention

if TYPE_CHECKING:
    from refute.harness.models.model import Model

# Architectures in which positions come only from `position_ids`, and tokens meet only in
# attention under the given mask. ALiBi, recurrence and convolution all break one or the other.
_NO_WINDOW = {"llama", "gpt2", "gpt_neox", "glm4_moe"}
_ONE_WINDOW = {"mistral", "mixtral", "qwen3_moe"}
_MASK_BY_LAYER_TYPE = {"qwen2", "qwen3", "gemma2", "gemma3_text", "gpt_oss", "smollm3"}

Mask = torch.Tensor | dict[str, torch.Tensor]


def obeys_masks(model: "Model") -> bool:
    listed = model.config.model_type in _NO_WINDOW | _ONE_WINDOW | _MASK_BY_LAYER_TYPE
    return listed and model.config._attn_implementation in ("sdpa", "eager", attention.NAME)


def tree_mask(
    model: "Model", visible: torch.Tensor, queries: torch.Tensor, keys: torch.Tensor
) -> Mask:
    """The mask for `visible` [rows, queries, keys], given both sides' positions in their text.

    It is additive, since eager attention would add a boolean mask as 0 and 1. transformers
    applies no sliding window to a mask that it is handed, so the window is applied here.
    """

    def additive(allowed: torch.Tensor) -> torch.Tensor:
        mask = torch.zeros(allowed.shape, dtype=model.dtype, device=allowed.device)
        return mask.masked_fill_(~allowed, torch.finfo(model.dtype).min)[:, None]

    window = getattr(model.config, "sliding_window", None)
    by_type = model.config.model_type in _MASK_BY_LAYER_TYPE
    if not window or model.config.model_type in _NO_WINDOW:
        return additive(visible)
    near = additive(visible & (queries[:, :, None] - keys[:, None, :] < window))
    return {"full_attention": additive(visible), "sliding_attention": near} if by_type else near
