"""A transformers module, with the parts that measurements need."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import cycle, islice
from tempfile import TemporaryDirectory
from typing import Any

import torch

from refute.harness.errors import RefuteError
from refute.harness.models import configs
from refute.harness.models.tokens import Tokenizer
from refute.harness.support.arrays import Tokens


@dataclass(eq=False)
class Model:
    module: Any
    tokenizer: Tokenizer
    device: torch.device
    scratch: TemporaryDirectory[str] | None = field(default=None, repr=False)
    # Whether a prompt's states depend on what shares its pass, so that it must have its own.
    solo: bool = False
    trusts_our_attention: bool = True  # until a check finds otherwise

    @cached_property
    def config(self) -> Any:
        return self.module.config.get_text_config()

    @cached_property
    def decoder(self) -> Any:
        """The text stack, without the output head or any vision tower."""
        for part in (self.module.get_decoder(), self.module.base_model):
            if self._blocks_in(part):
                return part
        raise RefuteError(
            f"{type(self.module).__name__} is not supported: it has no single list of blocks, one "
            "for each layer, to read from."
        )

    @cached_property
    def blocks(self) -> list[torch.nn.Module]:
        return self._blocks_in(self.decoder)

    @cached_property
    def scans(self) -> list[Any]:
        """Its state-space and delta-rule layers, which all have a decay called `A_log`."""
        return [part for part in self.decoder.modules() if hasattr(part, "A_log")]

    @property
    def dtype(self) -> torch.dtype:
        return self.module.dtype  # type: ignore[no-any-return]

    @cached_property
    def offloaded(self) -> bool:
        """Whether some blocks' weights are fetched each time that they are used."""
        return any(weight.is_meta for block in self.blocks for weight in block.parameters())

    @property
    def context(self) -> int | None:
        """The most tokens that a prompt may have, if there is a limit."""
        return configs.context(self._settings)

    @property
    def vocabulary(self) -> int:
        """How many token ids have an embedding."""
        return len(self.module.get_input_embeddings().weight)

    @cached_property
    def rope_limit(self) -> float:
        return configs.rope_limit(self._settings)

    def needs_own_pass(self, length: int) -> bool:
        """Whether texts of up to this many tokens must each be run alone, and whole."""
        return self.solo or length > self.rope_limit

    def sample(self, length: int) -> Tokens:
        """Ids of ordinary text, on which to check the model."""
        (ids,) = self.tokenizer.encode(["One two three, and then four or five more words follow."])
        return tuple(token % self.vocabulary for token in islice(cycle(ids), length))

    @cached_property
    def _settings(self) -> Mapping[str, Any]:
        return dict(self.config.to_dict())

    def _blocks_in(self, part: torch.nn.Module) -> list[torch.nn.Module]:
        depth = configs.depth(self.config)
        lists = (module for module in part.modules() if isinstance(module, torch.nn.ModuleList))
        return next((list(blocks) for blocks in lists if len(blocks) == depth), [])
