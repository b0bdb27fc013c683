"""Other architectures beside a Llama of the same shape, with random weights.

The shape is SmolLM2-135M's with a fifth of its blocks, and so is the tokenizer.
"""

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from refute.claims.beliefs import protocol
from refute.claims.sphere.catalogue import DATA, paper_catalogue
from refute.harness import Add, ModelSubject, Prompt, Settings
from refute.harness.support.templates import read_templates

BASE = {"hidden_size": 576, "num_hidden_layers": 6, "pad_token_id": 0}
HEADS = BASE | {"num_attention_heads": 9}
SHAPE = HEADS | {"intermediate_size": 1536, "num_key_value_heads": 3}
SHAPE |= {"max_position_embeddings": 8192}
KINDS = dict.fromkeys(["llama", "smollm3", "olmo2", "phi3", "granite", "cohere"], SHAPE) | {
    "bloom": HEADS,
    "mpt": HEADS,
    "lfm2": SHAPE | {"full_attn_idxs": [2, 5], "block_auto_adjust_ff_dim": False},
    "rwkv": BASE | {"num_hidden_layers": 5, "context_length": 8192},
    "minimax": SHAPE | {"num_local_experts": 1, "num_experts_per_tok": 1},
    "qwen3_5_text": SHAPE
    | {"head_dim": 64, "linear_num_key_heads": 4, "linear_num_value_heads": 4},
    "bamba": SHAPE | {"attn_layer_indices": [2, 5], "mamba_n_heads": 18, "mamba_d_state": 128},
    "jamba": SHAPE | {"attn_layer_period": 3, "attn_layer_offset": 2, "num_experts": 1},
    "mamba": BASE | {"num_hidden_layers": 10},  # as many weights
}
NAMES, TEMPLATES = paper_catalogue().names, read_templates(DATA / "proximity.txt")


def belief_sequence(subject):
    """States at the commas of the second half, and all 1,000 integers at four of them."""
    text, ends = protocol.write(protocol.draw(protocol.ANCHOR, 300, (0,)))
    prompt = Prompt(text, marks={"late": ends[151:], "read": ends[169::37]})
    subject.forward([prompt], states_at="late", candidates=protocol.NUMBERS, read_at="read")


def sky_states(subject):
    subject.states([template.fill(name) for template in TEMPLATES[:3] for name in NAMES])


def sweep_of_edits(subject):
    prompts = [TEMPLATES[0].prompt(name) for name in NAMES[:4]]
    moves = torch.randn(8, 576, generator=torch.Generator().manual_seed(0)).numpy()
    edits = {layer: [Add(layer, "slot", moves)] for layer in (2, 4)}
    subject.sweep(prompts, edits, candidates=[f" {name}" for name in NAMES[:12]])


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    words, root = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M"), tmp_path_factory
    saved = {kind: root.mktemp(kind) for kind in KINDS}
    for kind, folder in saved.items():
        config = AutoConfig.for_model(kind, vocab_size=len(words), **KINDS[kind])
        AutoModelForCausalLM.from_config(config, dtype="bfloat16").save_pretrained(folder)
        words.save_pretrained(folder)
    return saved


@pytest.mark.parametrize("task", [belief_sequence, sky_states, sweep_of_edits])
def test_against_a_llama(task, folders, timed, row, tmp_path):
    row(f"architectures: {task.__name__}")
    seconds = {}
    for kind, folder in folders.items():
        subject = ModelSubject(folder, Settings(device="cpu", activation_cache=tmp_path))
        task(subject)  # loads the weights, and gets the checks done
        rounds = 15 if KINDS[kind] is SHAPE else 3  # their margin is narrow, and they are quick
        _, seconds[kind], memory = timed(kind, lambda subject=subject: task(subject), rounds)
        row(f"  {kind}", seconds[kind], seconds[kind] / seconds["llama"], memory)
