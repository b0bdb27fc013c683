"""Loading a causal language model, and checking that it is what it claims to be."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

from refute.harness.backend import attention, onednn
from refute.harness.backend.hardware import choose_device, default_dtype
from refute.harness.errors import RefuteError
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.models.masks import obeys_masks
from refute.harness.models.placement import placement
from refute.harness.models.tokens import Tokenizer
from refute.harness.settings import Settings

_SPARE = 750_000_000


@dataclass(eq=False)
class Model:
    """A transformers model, with the parts that measurements need."""

    module: Any
    tokenizer: Tokenizer
    device: torch.device
    scratch: TemporaryDirectory[str] | None = field(default=None, repr=False)
    spare: int = 0  # bytes that may be spent on making it faster

    def __post_init__(self) -> None:
        self.module.eval().requires_grad_(False)
        if self.device.type == "cpu" and self.dtype == torch.float32:
            onednn.use_in(self.module)
        usual = obeys_masks(self) and self.config._attn_implementation == "sdpa"
        if self.device.type == "cpu" and usual:
            self.decoder.set_attn_implementation(attention.NAME)

    @cached_property
    def config(self) -> Any:
        return self.module.config.get_text_config()

    @cached_property
    def decoder(self) -> Any:
        """The text stack, without the output head or any vision tower."""
        return self.module.get_decoder()

    @cached_property
    def blocks(self) -> list[torch.nn.Module]:
        for module in self.decoder.modules():
            is_list = isinstance(module, torch.nn.ModuleList)
            if is_list and len(module) == self.config.num_hidden_layers:
                return list(module)
        raise RefuteError(f"{type(self.module).__name__} has no list of blocks to read from.")

    @property
    def dtype(self) -> torch.dtype:
        return self.module.dtype  # type: ignore[no-any-return]

    @cached_property
    def offloaded(self) -> bool:
        """Whether some blocks' weights are fetched each time that they are used."""
        return any(weight.is_meta for block in self.blocks for weight in block.parameters())


def load_model(model: str | Path | Checkpoint, settings: Settings | None = None) -> Model:
    """Load a hub id, `id@revision` or folder, in evaluation mode."""
    checkpoint = model if isinstance(model, Checkpoint) else Checkpoint.named(model)
    settings = settings or Settings()
    device = choose_device(settings.device)
    tokenizer = Tokenizer(checkpoint, settings)
    dtype = _dtype(checkpoint.base or checkpoint, settings, device)
    options, scratch = placement(checkpoint.base or checkpoint, settings, device, dtype)
    module = _read_weights(checkpoint.base or checkpoint, settings, dtype, options)
    if checkpoint.base:
        module = _attach_adapter(module, checkpoint)
    loaded = Model(module, tokenizer, device, scratch, 0 if settings.max_memory else _SPARE)
    if len(loaded.blocks) != checkpoint.depth:
        raise RefuteError(
            f"{checkpoint.name} should have {checkpoint.depth} blocks, but {len(loaded.blocks)} "
            "were loaded. Name the revision with --model=ID@REVISION."
        )
    return loaded


def untrained(checkpoint: Checkpoint, settings: Settings) -> Model:
    """The checkpoint's architecture and tokenizer, with freshly initialised weights."""
    device = choose_device(settings.device)
    trust = {"trust_remote_code": settings.trust_remote_code}
    config = AutoConfig.from_pretrained((checkpoint.base or checkpoint).folder, **trust)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        module = AutoModelForCausalLM.from_config(config, dtype=settings.dtype, **trust)
    return Model(module.to(device), Tokenizer(checkpoint, settings), device)


def _dtype(checkpoint: Checkpoint, settings: Settings, device: torch.device) -> str:
    if settings.dtype != "auto":
        return settings.dtype
    return default_dtype(checkpoint.stored_dtype(), device)


def _read_weights(
    checkpoint: Checkpoint, settings: Settings, dtype: str, options: dict[str, Any]
) -> Any:
    logging.disable_progress_bar()
    try:
        loaded: Any = AutoModelForCausalLM.from_pretrained(
            checkpoint.folder,
            dtype=dtype,
            use_safetensors=True,
            trust_remote_code=settings.trust_remote_code,
            output_loading_info=True,
            **options,
        )
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).partition("\n")[0]
        if "trust_remote_code" in str(error):
            cause = "it brings its own Python code. Read that code, then pass --trust-remote-code."
        raise RefuteError(f"{checkpoint.name} would not load: {cause}") from error
    module, report = loaded
    # transformers fills missing weights at random, and drops scales it has no place for.
    dropped = [key for key in report["unexpected_keys"] if "scale" in key]
    if lost := sorted([*report["missing_keys"], *dropped]):
        raise RefuteError(
            f"{checkpoint.name} is incomplete: {len(lost)} tensors, such as {lost[0]}, are missing "
            "or unused, so its states would be wrong. Save or download it again."
        )
    return module


def _attach_adapter(module: Any, adapter: Checkpoint) -> Any:
    try:
        from peft import PeftModel, get_peft_model_state_dict
    except ImportError as error:
        raise RefuteError(
            f"{adapter.name} is a LoRA adapter, which needs peft: run `pip install peft`."
        ) from error
    from safetensors import safe_open

    (path,) = adapter.weights()
    wrapped = PeftModel.from_pretrained(module, adapter.folder)
    with safe_open(path, "pt") as file:
        expected = get_peft_model_state_dict(wrapped, save_embedding_layers=False)
        if lost := sorted(expected.keys() - set(file.keys())):
            raise RefuteError(f"{adapter.name} is incomplete: it lacks {lost[0]}. Save it again.")
    # Left unmerged: adding a small update into half-precision weights would round it away.
    return wrapped.get_base_model()
