"""Models whose revision and depth are known without asking the hub."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

_COMMIT = re.compile("[0-9a-f]{7,40}")


@dataclass(frozen=True)
class KnownModel:
    """A hub id with its revision and number of blocks, so that collection needs no network.

    Args:
        repo: The hub id.
        revision: A commit's whole hash. If its paper names none, a branch such as "main".
        depth: The number of blocks, which is checked when the weights load.
        sampling: The `temperature`, `top_p` and `top_k` with which a paper drew its replies, in
            place of the model's own settings. A `top_k` of 0 means no limit.

    Example:
        >>> KnownModel("meta-llama/Llama-3.2-1B", "main", 16)
    """

    repo: str
    revision: str
    depth: int
    sampling: Mapping[str, float] = field(default_factory=dict, hash=False)

    def resolve(self, asked: str) -> str | None:
        """The revision to load for `id@asked`, or None if that names another model than this."""
        if asked in ("", self.revision):
            return self.revision
        if not _COMMIT.fullmatch(asked):
            return None
        if not _COMMIT.fullmatch(self.revision):  # a branch has been at many commits
            return asked
        shorter, longer = sorted([asked, self.revision], key=len)
        return longer if longer.startswith(shorter) else None


SMOLLM2_135M = KnownModel(
    "HuggingFaceTB/SmolLM2-135M", "93efa2f097d58c2a74874c7e644dbc9b0cee75a2", 30
)
SMOLLM2_360M = KnownModel(
    "HuggingFaceTB/SmolLM2-360M", "f8027fd0eaeea54caa13c31d31b9fdc459c38b49", 32
)
SMOLLM2_1_7B = KnownModel(
    "HuggingFaceTB/SmolLM2-1.7B", "effd688a12921b4cc83e3312b6feb579f70f9c71", 24
)
SMOLLM3_3B = KnownModel("HuggingFaceTB/SmolLM3-3B", "fcdab600285a1a9288ed2b08a38e2499bb9cca79", 36)
GPT2 = KnownModel("openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e", 12)
PYTHIA_410M = KnownModel("EleutherAI/pythia-410m", "9879c9b5f8bea9051dcb0e68dff21493d67e9d4f", 24)

SMALL = (SMOLLM2_135M, SMOLLM2_360M, SMOLLM2_1_7B, GPT2, PYTHIA_410M)
KNOWN = (*SMALL, SMOLLM3_3B)
