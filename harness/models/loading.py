"""Loading a causal language model, and checking that it is what it claims to be."""

from pathlib import Path
from typing import Any

import torch

from refute.harness.backend import attention, onednn
from refute.harness.backend.hardware import choose_device, default_dtype
from refute.harness.errors import RefuteError
from refute.harness.models import adapters, hub_kernels
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.models.masks import obeys_masks
from refute.harness.models.model import Model
from refute.harness.models.placement import Room, input_device, weight_bytes
from refute.harness.models.random_weights import initialised, initialised_bytes, save_initialised
from refute.harness.models.reading import read_config, read_weights
from refute.harness.models.scans import shorten_chunks
from refute.harness.models.tokens import Tokenizer, load_tokenizer
from refute.harness.models.validation import validate
from refute.harness.settings import Settings

__all__ = ["Model", "load_model", "speed_up", "untrained"]


def load_model(model: str | Path | Checkpoint, settings: Settings | None = None) -> Model:
    """Load a hub id, `id@revision` or folder, in evaluation mode."""
    checkpoint = model if isinstance(model, Checkpoint) else Checkpoint.named(model)
    settings, base = settings or Settings(), checkpoint.base or checkpoint
    device = choose_device(settings.device)
    config = read_config(base, settings)
    tokenizer = load_tokenizer(checkpoint, settings)
    auto = settings.dtype == "auto"
    dtype = default_dtype(base.stored_dtype(), device) if auto else settings.dtype
    room = Room(settings, device)
    # Their own kernels cannot work on weights that are offloaded.
    fits = weight_bytes(base, dtype, expanded=False) <= sum(room.devices.values())
    own_kernels = settings.trust_remote_code and fits and hub_kernels.would_run(config, device)
    expanded = not own_kernels and hub_kernels.dequantise(config)
    options, scratch = room.place(base.name, weight_bytes(base, dtype, expanded), dtype)
    with hub_kernels.forbidden(unless=settings.trust_remote_code):
        module = read_weights(base, config, settings, dtype=dtype, **options)
        device = input_device(module, device, base.name)
        if checkpoint.base:
            module = adapters.attach(module, checkpoint)
        loaded = _ready(Model(module, tokenizer, device, scratch), base.name)
    if len(loaded.blocks) != checkpoint.depth:
        raise RefuteError(
            f"{checkpoint.name} should have {checkpoint.depth} blocks, but {len(loaded.blocks)} "
            "were loaded. Name the revision with --model=ID@REVISION."
        )
    return loaded


def untrained(name: str, config: Any, tokenizer: Tokenizer, settings: Settings) -> Model:
    """The architecture that a transformers config describes, with freshly initialised weights."""
    device = choose_device(settings.device)
    room, scratch = Room(settings, device), None
    vars(config).pop("quantization_config", None)
    with hub_kernels.forbidden(unless=settings.trust_remote_code):
        needed = initialised_bytes(name, config, settings)
        if needed <= min(room.first, room.host):
            module = initialised(name, config, settings).to(device)
        else:
            scratch = room.scratch()
            saved = Checkpoint(name, folder := Path(scratch.name) / "untrained")
            save_initialised(name, config, settings, folder)
            options, _ = room.place(f"the untrained {name}", needed, settings.dtype, scratch)
            module = read_weights(saved, config, settings, dtype=settings.dtype, **options)
        return _ready(Model(module, tokenizer, input_device(module, device, name), scratch), name)


def speed_up(model: Model) -> None:
    """Give a model on a CPU the faster products and attention, and shorter chunks to scan."""
    if model.device.type != "cpu":
        return
    if model.dtype == torch.float32:
        onednn.use_in(model.module)
    shorten_chunks(model)
    suited = obeys_masks(model) and model.trusts_our_attention
    suited = suited and model.decoder.is_backend_compatible()  # or its attention is its own
    if suited and model.config._attn_implementation == "sdpa":
        model.decoder.set_attn_implementation(attention.NAME)


def _ready(model: Model, name: str) -> Model:
    model.module.eval().requires_grad_(False)
    validate(model, name)
    speed_up(model)
    return model
