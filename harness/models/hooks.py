"""Reading, changing and skipping blocks. Every change is undone when its `with` ends.

Layer 0 is what enters the first block. Layer n is what leaves the n-th, before any final norm.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch

from refute.harness.models.model import Model

Visitor = Callable[[int, torch.Tensor], torch.Tensor | None]


def hidden_of(output: Any) -> torch.Tensor:
    """The residual stream in a block's output, which is a tensor or starts with one."""
    return output if isinstance(output, torch.Tensor) else output[0]


@contextmanager
def hooked(model: Model, layers: Iterable[int], visit: Visitor) -> Iterator[None]:
    """Call `visit(layer, states)` at each layer. States that it returns replace the stream."""

    def before(_: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        changed = visit(0, args[0] if args else kwargs["hidden_states"])
        if changed is None:
            return None
        return ((changed, *args[1:]), kwargs) if args else ((), kwargs | {"hidden_states": changed})

    def after(layer: int) -> Callable[..., Any]:
        def hook(_: Any, __: Any, output: Any) -> Any:
            changed = visit(layer, hidden_of(output))
            if changed is None or isinstance(output, torch.Tensor):
                return changed
            return type(output)((changed, *output[1:]))

        return hook

    with ExitStack() as handles:
        for layer in layers:
            handles.enter_context(
                model.blocks[layer - 1].register_forward_hook(after(layer))
                if layer
                else model.blocks[0].register_forward_pre_hook(before, with_kwargs=True)
            )
        yield


@contextmanager
def replaced(block: torch.nn.Module, forward: Callable[..., Any]) -> Iterator[None]:
    """Run `forward` in place of the block, so that its weights are never touched."""
    own = vars(block).get("forward")  # accelerate keeps its offloading wrapper here
    block.forward = forward
    try:
        yield
    finally:
        del block.forward
        if own is not None:
            block.forward = own
