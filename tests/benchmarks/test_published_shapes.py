"""The sky paper's models on one GPU, with random weights, and as many blocks as fit it."""

import gc

import pytest
import torch

from benchmarks import shapes
from benchmarks.loops import ROUNDING, Loops
from benchmarks.test_sky_stages import PROMPTS
from refute.harness import capture
from refute.harness.inference.tree_checks import can_pack
from refute.harness.models.model import Model
from refute.harness.models.tokens import Tokenizer

pytestmark = pytest.mark.gpu
BLOCKS = {
    "Qwen3-32B": 64,
    "gpt-oss-120b": 8,
    "Llama-3.3-70B": 16,
    "GLM-4.5-Air": 12,
    "Qwen3-235B": 12,
    "Mistral-Large-2": 11,
    "Mixtral-8x22B": 8,
}


@pytest.fixture(autouse=True)
def room():
    gc.collect()
    torch.cuda.empty_cache()


@pytest.mark.parametrize("name", BLOCKS)
def test_the_sky(name, side_by_side):
    module, texts = shapes.initialised(name, BLOCKS[name]), PROMPTS["sky"]
    model = Model(module, Tokenizer(shapes.words()), module.device)
    loops = Loops(module, shapes.words())
    assert can_pack(model, 64)
    capture(model, texts[:30])
    loops.length_sorted(texts[:30])
    side_by_side(
        lambda: capture(model, texts)[:-1],
        ROUNDING[model.dtype],
        length_sorted_loop=lambda: loops.length_sorted(texts),
    )
