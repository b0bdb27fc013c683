"""PEFT adapters: attaching one to its base, and refusing those that act outside the blocks."""

import warnings
from collections.abc import Mapping
from typing import Any

lazy import torch
lazy from peft import get_peft_model_state_dict

from refute.harness.errors import RefuteError
from refute.harness.models.failures import explained
lazy from refute.harness.models.checkpoints import Checkpoint


def refuse_unsupported(name: str, config: Mapping[str, Any]) -> None:
    """These act in PeftModel.forward, on each prompt as a whole, and our passes would skip them."""
    kind = getattr(config.get("peft_type"), "value", config.get("peft_type"))
    if config.get("alora_invocation_tokens"):
        kind = "activated LoRA"
    elif not (config.get("num_virtual_tokens") or kind in ("XLORA", "POLY", "CPT")):
        return
    raise RefuteError(
        f"{name} is an adapter of a kind that is not supported ({kind}), because it acts on the "
        "prompt and not only on the weights. Use a plain LoRA adapter, or the base model."
    )


def attach(module: Any, adapter: Checkpoint) -> Any:
    """The base model with the adapter in its layers."""
    try:
        from peft import PeftModel
    except ImportError as error:
        raise RefuteError(
            f"{adapter.name} is an adapter, which needs peft: run `pip install peft`."
        ) from error
    _fit_vocabulary(module, adapter)
    what = f"The adapter {adapter.name} does not fit the base model in its adapter_config.json"
    with explained(what, adapter.folder), warnings.catch_warnings(action="ignore"):
        wrapped = PeftModel.from_pretrained(module, adapter.folder, torch_device="cpu")
        _refuse_inexact(wrapped, adapter)
        refuse_if_skipped(adapter.name, wrapped.eval())
    # Left unmerged: adding a small update into half-precision weights would round it away.
    return wrapped.get_base_model()


def refuse_if_skipped(name: str, wrapped: Any) -> None:
    """peft keeps gaining methods, so any but LoRA is seen to work without its wrapper."""
    if all(config.peft_type == "LORA" for config in wrapped.peft_config.values()):
        return
    inner = wrapped.get_base_model()
    device = torch.device("cpu") if inner.device.type == "meta" else inner.device
    inputs = {"input_ids": torch.arange(2, 8, device=device)[None], "use_cache": False}
    with torch.no_grad():
        expected, found = wrapped(**inputs).logits, inner(**inputs).logits
    if expected.shape != found.shape or not torch.allclose(expected, found, atol=1e-4):
        raise RefuteError(
            f"{name} is an adapter that acts outside its base model's layers, which is not "
            "supported. Merge it with merge_and_unload(), and save the result."
        )


def _refuse_inexact(wrapped: Any, adapter: Checkpoint) -> None:
    """peft only warns of tensors that are missing or have no place."""
    needed = get_peft_model_state_dict(wrapped, save_embedding_layers=False).keys()
    # Beside a layer that it saves whole, peft may write a second copy under a longer name.
    stored = {key.replace(".modules_to_save.", ".") for key in adapter.tensors}
    if missing := sorted(needed - stored):
        raise RefuteError(f"{adapter.name} is incomplete: it lacks {missing[0]}. Save it again.")
    if unused := sorted(stored - needed - wrapped.state_dict().keys()):
        raise RefuteError(
            f"{adapter.name} holds {unused[0]}, for which its adapter_config.json and base model "
            "have no place. Correct that file, or save the adapter again."
        )


def _fit_vocabulary(module: Any, adapter: Checkpoint) -> None:
    """An adapter that was trained with added tokens holds the whole, resized embeddings."""
    paths = {part: path for path, part in module.named_modules()}

    def stored_rows(part: Any) -> int | None:
        keys = [f"base_model.model.{paths[part]}{inner}.weight" for inner in ("", ".base_layer")]
        return next((adapter.tensors[key].shape[0] for key in keys if key in adapter.tensors), None)

    inputs, outputs = module.get_input_embeddings(), module.get_output_embeddings()
    rows = stored_rows(inputs)
    if rows in (None, len(inputs.weight)):
        return
    if outputs.weight is not inputs.weight and stored_rows(outputs) != rows:
        raise RefuteError(
            f"The adapter {adapter.name} resizes the vocabulary, but does not hold the output "
            "head. Merge it with merge_and_unload(), and save the result."
        )
    module.resize_token_embeddings(rows, mean_resizing=False)
