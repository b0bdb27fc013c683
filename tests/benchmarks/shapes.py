"""The shapes of the papers' models, for timing with random weights.

All take SmolLM3's tokenizer, which has Llama 3's vocabulary. Mixtral's and Mistral Large's
embeddings are enlarged to hold it.
"""

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

LLAMA_1B = "Llama-3.2-1B"
_COLUMNS = ("num_hidden_layers", "hidden_size", "intermediate_size", "num_attention_heads")
_COLUMNS += ("num_key_value_heads", "head_dim", "vocab_size")
_QWEN_EXPERTS = {"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 1536}
_GLM_EXPERTS = {"n_routed_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 1408}
SHAPES = {
    LLAMA_1B: ("llama", (16, 2048, 8192, 32, 8, 64, 128256), {"tie_word_embeddings": True}),
    "Qwen3-32B": ("qwen3", (64, 5120, 25600, 64, 8, 128, 151936), {}),
    "gpt-oss-120b": ("gpt_oss", (36, 2880, 2880, 64, 8, 64, 201088), {"num_local_experts": 128}),
    "Llama-3.3-70B": ("llama", (80, 8192, 28672, 64, 8, 128, 128256), {}),
    "GLM-4.5-Air": ("glm4_moe", (46, 4096, 10944, 96, 8, 128, 151552), _GLM_EXPERTS),
    "Qwen3-235B": ("qwen3_moe", (94, 4096, 12288, 64, 4, 128, 151936), _QWEN_EXPERTS),
    "Mistral-Large-2": ("mistral", (88, 12288, 28672, 96, 8, 128, 128256), {}),
    "Mixtral-8x22B": ("mixtral", (56, 6144, 16384, 48, 8, 128, 128256), {"num_local_experts": 8}),
}


def words():
    return AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM3-3B")


def initialised(name, blocks=None):
    """In bfloat16, on the GPU. With `blocks`, it has only that many of its blocks."""
    kind, sizes, others = SHAPES[name]
    settings = dict(zip(_COLUMNS, sizes, strict=True)) | others
    settings |= {"max_position_embeddings": 32768, "num_hidden_layers": blocks or sizes[0]}
    torch.manual_seed(0)
    with torch.device("cuda"):
        config = AutoConfig.for_model(kind, **settings)
        return AutoModelForCausalLM.from_config(config, dtype="bfloat16").eval()


def save(name, folder, blocks=None):
    initialised(name, blocks).save_pretrained(folder)
    words().save_pretrained(folder)
    torch.cuda.empty_cache()
    return folder
