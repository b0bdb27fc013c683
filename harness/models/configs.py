"""What a model's configuration says, under any of the names that architectures use for it."""

import math
import re
from collections.abc import Mapping
from typing import Any

_CONTEXTS = ("max_position_embeddings", "n_positions", "max_seq_len", "max_target_positions")
_ENCODERS = "bert(?!-decoder)|^big_bird$|^data2vec|^electra$|^ernie$|^roformer$|^xlm$|^xmod$"
_STREAM_COUNTS = ("altup_num_inputs", "hc_mult", "hc_count", "n_recurrent_loops")
_UNUSUAL_STREAMS = ("cpmant", "prophetnet", "xlnet")


def flattened(config: Mapping[str, Any]) -> dict[str, Any]:
    """A multimodal wrapper's settings, overridden by those of its text model."""
    text = config.get("text_config")
    return {**config, **(text if isinstance(text, dict) else {})}


def depth(config: Any) -> int:
    """The number of blocks, from a text model's transformers config."""
    return int(getattr(config, "decoder_layers", None) or config.num_hidden_layers)


def context(config: Mapping[str, Any]) -> int | None:
    return next((int(config[name]) for name in _CONTEXTS if (config.get(name) or 0) > 0), None)


def rope_switches(config: Mapping[str, Any]) -> bool:
    """Whether the longest row of a pass chooses the rotary frequencies of all, as in LongRoPE.

    Dynamic scaling does so only beyond the context length, which no prompt may exceed.
    """
    rope = repr([config.get("rope_parameters"), config.get("rope_scaling")])
    return "'longrope'" in rope or "short_factor" in rope


def rope_limit(config: Mapping[str, Any]) -> float:
    """The most tokens that a row may have and leave the rotary frequencies as they are."""
    if not rope_switches(config):
        return math.inf
    limits = re.findall(r"'original_max_position_embeddings': (\d+)", repr(config))
    return min(map(int, limits), default=0)


def has_several_streams(config: Mapping[str, Any]) -> bool:
    return config.get("model_type") in _UNUSUAL_STREAMS or any(map(config.get, _STREAM_COUNTS))


def looks_both_ways(config: Mapping[str, Any]) -> bool:
    """Whether an architecture that is usually causal has been told not to be."""
    asked = config.get("use_bidirectional_attention") in (True, "all")
    return asked or config.get("is_causal") is False


def is_ordinary(config: Mapping[str, Any]) -> bool:
    """False where one batch of padded rows, read at each block, would not give the right states."""
    kind = str(config.get("model_type"))
    encoder = re.search(_ENCODERS, kind) and not config.get("is_decoder")
    unusual = has_several_streams(config) or rope_switches(config) or looks_both_ways(config)
    return not (encoder or unusual)
