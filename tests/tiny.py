"""Tiny randomly initialised models of real architectures. torch is imported only on use."""

from pathlib import Path

_COMMON = {
    "hidden_size": 32,
    "intermediate_size": 48,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 4096,
    "initializer_range": 0.2,
}
_OLDER = {
    "hidden_size": 32,
    "num_hidden_layers": 3,
    "num_attention_heads": 4,
    "initializer_range": 0.2,
}
_EXPERTS = {"num_experts_per_tok": 2, "moe_intermediate_size": 16}
_GEMMA = {"sliding_window": 4, "query_pre_attn_scalar": 8}
_MAMBA2 = {"mamba_n_heads": 8, "mamba_d_head": 8, "mamba_d_state": 4, "mamba_chunk_size": 64}
_MIXED = ["sliding_attention", "full_attention", "sliding_attention"]

# Every sliding window is 4, so that it matters on short prompts.
ARCHITECTURES = {
    "llama": _COMMON,
    "qwen2": _COMMON | {"use_sliding_window": True, "sliding_window": 4, "max_window_layers": 1},
    "qwen3": _COMMON,
    "qwen3_moe": _COMMON | _EXPERTS | {"num_experts": 4},
    "smollm3": _COMMON
    | {"use_sliding_window": True, "sliding_window": 4, "no_rope_layer_interval": 2},
    "mistral": _COMMON | {"sliding_window": 4},
    "mixtral": _COMMON | {"num_local_experts": 4, "sliding_window": 4},
    "gpt_oss": _COMMON | {"num_local_experts": 4, "sliding_window": 4, "layer_types": _MIXED},
    "glm4_moe": _COMMON | _EXPERTS | {"n_routed_experts": 4},
    "gpt2": {"n_embd": 32, "n_layer": 3, "n_head": 4, "n_positions": 512, "initializer_range": 0.2},
    "gpt_neox": {k: v for k, v in _COMMON.items() if k not in ("head_dim", "num_key_value_heads")},
    "gemma2": _COMMON | _GEMMA | {"final_logit_softcapping": 2.0},
    "gemma3_text": _COMMON | _GEMMA | {"layer_types": _MIXED},
    "granite": _COMMON | {"logits_scaling": 4.0},
    "olmo2": _COMMON,
    "phi3": _COMMON | {"sliding_window": 4},
    "cohere": _COMMON,
    "cohere2": _COMMON | {"sliding_window": 4, "layer_types": _MIXED},
    "gptj": _OLDER | {"rotary_dim": 4},
    "bloom": _OLDER,
    "mpt": _OLDER | {"max_seq_len": 4096},
    "gpt_neo": _OLDER
    | {"window_size": 4, "attention_types": [[["local"], 1], [["global", "local"], 1]]},
    "llama4_text": _COMMON
    | {"attention_chunk_size": 6, "intermediate_size_mlp": 48, "num_local_experts": 2},
    "mamba": {"hidden_size": 32, "num_hidden_layers": 3, "state_size": 4, "initializer_range": 0.2},
    "rwkv": {"hidden_size": 32, "num_hidden_layers": 3},
    "lfm2": _COMMON | {"layer_types": ["conv", "full_attention", "conv"]},
    "jamba": _COMMON
    | {
        "attn_layer_period": 2,
        "attn_layer_offset": 1,
        "num_experts": 2,
        "use_mamba_kernels": False,
    },
    "bamba": _COMMON | _MAMBA2 | {"attn_layer_indices": [1]},
    "granitemoehybrid": _COMMON
    | _MAMBA2
    | {"layer_types": ["mamba", "attention", "mamba"], "shared_intermediate_size": 16},
    "qwen3_5_text": _COMMON
    | {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_key_heads": 2}
    | {"layer_types": ["linear_attention", "full_attention", "linear_attention"]},
    "minimax": _COMMON | {"num_local_experts": 2, "block_size": 4},
    "recurrent_gemma": _COMMON | {"lru_width": 32, "attention_window_size": 4},
}
PLAIN_ONLY = {"bloom", "mpt", "gpt_neo", "llama4_text", "mamba", "rwkv", "lfm2", "jamba", "bamba"}
PLAIN_ONLY |= {"granitemoehybrid", "qwen3_5_text", "minimax", "recurrent_gemma"}

CHAT_TEMPLATE = (
    "{{ bos_token }}{{ strftime_now('%d %b') }}"
    "{% for m in messages %}[{{ m.role }}]{{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}[assistant]{% endif %}"
)


def tokenizer(numbers=False):
    """One token a byte, after a BOS. With `numbers`, also one for each of 0 to 999."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    words = ["<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    words += [str(n) for n in range(10, 1000)] if numbers else []
    vocabulary = {word: index for index, word in enumerate(words)}
    backend = Tokenizer(models.BPE(vocabulary, [], ignore_merges=True))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 0)])
    special = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "</s>"}
    return PreTrainedTokenizerFast(tokenizer_object=backend, chat_template=CHAT_TEMPLATE, **special)


def save(folder, kind="llama", *, seed=0, numbers=False, dtype="float32", **changes):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    words = tokenizer(numbers)
    ids = {"vocab_size": len(words), "bos_token_id": 0, "eos_token_id": 1, "pad_token_id": 1}
    config = AutoConfig.for_model(kind, **ARCHITECTURES[kind] | ids | changes)
    torch.manual_seed(seed)
    model = AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        for name, weight in model.named_parameters():
            if "norm" in name or "ln_" in name:  # or a norm in the wrong place would not show
                weight.add_(0.3 * torch.randn_like(weight))
    model.to(getattr(torch, dtype)).save_pretrained(folder)
    words.save_pretrained(folder)
    return Path(folder)


def save_quantised(folder, kind):
    """A Llama in FP8 or a gpt-oss in MXFP4. Returns a plain model of the same values, and where."""
    import json

    import torch
    from safetensors.torch import save_file
    from transformers import AutoModelForCausalLM

    folder = save(folder, kind, intermediate_size=64, num_hidden_layers=6, layer_types=None)
    plain, tensors = AutoModelForCausalLM.from_pretrained(folder), {}
    levels = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    for name, weight in plain.state_dict().items():
        if kind == "llama" and "_proj" in name:
            tensors[name] = (weight * 4).to(torch.float8_e4m3fn)
            tensors[f"{name}_scale_inv"] = torch.full([size // 16 for size in weight.shape], 0.25)
            weight.copy_(tensors[name].float() / 4)
        elif ".experts." in name and name.endswith("_proj"):
            codes = torch.randint(16, weight.mT.shape, dtype=torch.uint8)
            pairs = codes[..., ::2] | codes[..., 1::2] << 4
            tensors[f"{name}_blocks"] = blocks = pairs.unflatten(-1, (-1, 16))
            tensors[f"{name}_scales"] = torch.full(blocks.shape[:-1], 127 - 4, dtype=torch.uint8)
            weight.copy_(torch.cat([levels, -levels])[codes.long()].mT / 16)
        else:
            tensors[name] = weight.clone()
    save_file(tensors, folder / "model.safetensors")
    method = {"llama": {"quant_method": "fp8", "weight_block_size": [16, 16]}}
    config = json.loads((folder / "config.json").read_text())
    config["quantization_config"] = method.get(kind, {"quant_method": "mxfp4"})
    (folder / "config.json").write_text(json.dumps(config))
    return plain, folder


def path_of(model):
    from refute.harness.inference.fork_checks import can_continue, can_step
    from refute.harness.inference.tree_checks import can_pack

    checks = {"packed": can_pack, "forked": can_continue, "stepped": can_step}
    return next((path for path, check in checks.items() if check(model)), "plain")


def alone(model, ids):
    """[layers, tokens, width] from a plain forward pass of one prompt, with none of our code."""
    import torch

    last = []
    hook = model.blocks[-1].register_forward_hook(lambda *call: last.append(call[-1]))
    with torch.no_grad(), hook:
        hidden = model.module(torch.tensor([ids]), output_hidden_states=True).hidden_states
    if model.config.model_type in ("mamba", "rwkv"):  # they leave the embedding out
        hidden = model.module.get_input_embeddings()(torch.tensor([ids])), *hidden[:-1]
    before_norm = last[0] if isinstance(last[0], torch.Tensor) else last[0][0]
    return torch.cat([*hidden[:-1], before_norm]).float().numpy()


def brute_force(model, context, options, after, steer=None):
    """The probability of each option, from its own full forward pass."""
    import contextlib

    import torch

    def encode(text):
        return model.tokenizer.encode([text])[0]

    start = len(encode(context))
    paths = {
        option: encode(after + option)[len(encode(after)) :] for option in map(str, range(1000))
    }
    digits = [t for t, text in enumerate(model.tokenizer.pieces) if text[:1] in set("0123456789")]
    found = []
    for option in options:
        ids, path = encode(context + option), paths[option]
        with torch.no_grad(), steer(start - 1) if steer else contextlib.nullcontext():
            rows = model.module(torch.tensor([ids])).logits[0, start - 1 :].float().softmax(-1)
        probability = rows[torch.arange(len(path)), list(ids[start:])].prod()
        if any(other[: len(path)] == path != other for other in paths.values()):
            probability *= 1 - rows[-1, digits].sum()
        found.append(float(probability))
    return found


def last_states(module, texts, layer):
    """[texts, width] at each text's last token, one text at a time, with none of our code."""
    import torch

    words, was_training = tokenizer(), module.training
    with torch.no_grad():
        inputs = (torch.tensor([words(text).input_ids]) for text in texts)
        outputs = [module.eval()(input_ids=ids, output_hidden_states=True) for ids in inputs]
    module.train(was_training)
    return torch.stack([output.hidden_states[layer][0, -1] for output in outputs]).float().numpy()


def assert_slot_is_read_in_the_whole_prompt(subject, module, prompt):
    import numpy as np
    import torch

    ids, name = subject.token_ids([prompt, prompt[: prompt.slot[1]]])
    with torch.inference_mode():
        plain = module.eval()(torch.tensor([ids]), output_hidden_states=True).hidden_states[2]
    found = subject.forward([prompt], states_at="slot").states[2][0]
    np.testing.assert_allclose(found, plain[0, len(name) - 1], atol=1e-4)
