"""From a checkpoint's files to a transformers module that holds exactly their tensors."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from logging import ERROR
from typing import Any

import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForImageTextToText
from transformers.utils import logging

from refute.harness.errors import RefuteError
from refute.harness.models import hub_kernels
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.models.failures import explained
from refute.harness.settings import Settings

# What torch.compile, DistributedDataParallel, FSDP and activation checkpointing add to names.
_WRAPPERS = re.compile(
    r"^(?:module\.|_orig_mod\.)+|_orig_mod\.|_(?:fsdp|checkpoint)_wrapped_module\."
)
# Parts that no text passes through, so it does not matter whether they are there.
_OTHER_SENSES = r"(?:^|\.)(?:embed_)?(?:vision|visual|audio|multi_modal_projector|mm_projector)"
# Masks and constants that older versions of transformers saved, and that are now computed.
_OLD_BUFFERS = r"(?:attn|attention)\.(?:bias|masked_bias|causal_mask)$|\.inv_freq$|\._extra_state$"
# Heads beside the language model's own: for rewards, and for multi-token prediction.
_OTHER_HEADS = r"^(?:model\.)?(?:v_head|value_head|score|mtp|mtp_layers)\."


def read_config(checkpoint: Checkpoint, settings: Settings) -> Any:
    with explained(f"The config.json of {checkpoint.name} would not load", checkpoint.folder):
        config = AutoConfig.from_pretrained(
            checkpoint.folder, trust_remote_code=settings.trust_remote_code
        )
    if not settings.trust_remote_code:
        hub_kernels.use_built_in(config)
    return config


def auto_class(name: str, config: Any) -> Any:
    """Some multimodal wrappers, such as Mistral 3's, are not listed as causal language models."""
    if not config.is_encoder_decoder:
        own_code = "AutoModelForCausalLM" in getattr(config, "auto_map", {})
        if own_code or type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
            return AutoModelForCausalLM
        if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return AutoModelForImageTextToText
    raise RefuteError(
        f"{name} is a model of type {config.model_type}, which is not a decoder-only causal "
        "language model. Choose one that is."
    )


def read_weights(checkpoint: Checkpoint, config: Any, settings: Settings, **options: Any) -> Any:
    renamed = {
        f"^{re.escape(key)}$": _WRAPPERS.sub("", key)
        for key in checkpoint.tensors
        if _WRAPPERS.search(key)
    }
    with explained(f"{checkpoint.name} would not load", checkpoint.folder), quiet():
        module, report = auto_class(checkpoint.name, config).from_pretrained(
            checkpoint.folder,
            config=config,
            key_mapping=renamed or None,
            use_safetensors=checkpoint.weights()[0].suffix == ".safetensors",
            weights_only=True,
            use_kernels=False,
            trust_remote_code=settings.trust_remote_code,
            ignore_mismatched_sizes=True,  # so that they are reported, and refused below
            output_loading_info=True,
            **options,
        )
    _refuse_inexact(checkpoint, report)
    return module


def _refuse_inexact(checkpoint: Checkpoint, report: dict[str, Any]) -> None:
    """transformers fills missing and misshapen weights at random, and drops those left over."""
    spare = [_OTHER_SENSES, _OLD_BUFFERS, _OTHER_HEADS]
    # Some models store their multi-token heads as further blocks.
    extra = range(checkpoint.config.get("num_nextn_predict_layers") or 0)
    spare += [rf"\.layers\.{checkpoint.depth + index}\." for index in extra]
    missing = sorted(key for key in report["missing_keys"] if not re.search(_OTHER_SENSES, key))
    unused = sorted(key for key in report["unexpected_keys"] if not re.search("|".join(spare), key))
    name = checkpoint.name
    if misshapen := sorted(report["mismatched_keys"]):
        key, stored, needed = misshapen[0]
        raise RefuteError(
            f"{name} stores {key} with shape {list(stored)}, but its config.json needs "
            f"{list(needed)}. Save it again, with all of its weights gathered."
        )
    if missing:
        instead = f" It holds others, such as {unused[0]}, that have no place." if unused else ""
        raise RefuteError(
            f"{name} is incomplete: it lacks {_some(missing)}.{instead} Save or download it again."
        )
    if unused:
        raise RefuteError(
            f"{name} holds {_some(unused)}, for which its config.json has no place, so its states "
            "would be wrong. Correct config.json, or save the model again."
        )


def _some(keys: list[str]) -> str:
    return f"{len(keys)} tensors, such as {keys[0]}" if keys[1:] else f"the tensor {keys[0]}"


@contextmanager
def quiet() -> Iterator[None]:
    """transformers prints a table of the faults that we put in one line."""
    level = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity(max(level, ERROR))
    try:
        yield
    finally:
        logging.set_verbosity(level)
