"""Text to token ids, the same on every path and on every day."""

from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from transformers import AutoTokenizer
from transformers.utils import chat_template_utils

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.models.failures import explained
from refute.harness.settings import Settings
from refute.harness.support.arrays import Tokens

# Some chat templates print today's date, which would change the ids overnight.
_STOPPED_CLOCK = SimpleNamespace(now=lambda: datetime(2026, 7, 1))


def load_tokenizer(checkpoint: Checkpoint, settings: Settings) -> Tokenizer:
    """The one that the settings name, or else the checkpoint's own, or else its base model's."""
    if settings.tokenizer:
        checkpoint = Checkpoint.named(settings.tokenizer)
    elif checkpoint.base and not any(checkpoint.folder.glob("tokenizer*")):
        checkpoint = checkpoint.base
    advice = f"{checkpoint.name} has no usable tokenizer. Name one with --tokenizer=MODEL"
    with explained(advice, checkpoint.folder):
        tokenizer = Tokenizer(
            AutoTokenizer.from_pretrained(
                checkpoint.folder, trust_remote_code=settings.trust_remote_code
            )
        )
        # Without its vocabulary, transformers builds an empty tokenizer and does not complain.
        if len(tokenizer.backend) <= len(tokenizer.backend.added_tokens_decoder) + 1:
            raise RefuteError(f"{advice}.")
    return tokenizer


class Tokenizer:
    """Wraps a transformers tokenizer, and leaves it as it was."""

    def __init__(self, backend: Any) -> None:
        self.backend = backend

    def encode(self, texts: Sequence[str], *, special: bool = True) -> list[Tokens]:
        """Ids of whole texts, after the special tokens that the tokenizer puts first, such as BOS.

        Those that it puts last, such as EOS, are left out: a prompt ends where its text ends.
        """
        return self._encode(texts, special)["input_ids"]

    def offsets(self, texts: Sequence[str]) -> list[tuple[Tokens, list[tuple[int, int]]]]:
        """Each text's ids, as from `encode`, and each token's span of characters in the text.

        The span of a token that the tokenizer adds, such as BOS, is empty.
        """
        if not self.backend.is_fast:
            raise NotApplicable("the tokenizer does not say which characters each token covers")
        encoded = self._encode(texts, special=True, return_offsets_mapping=True)
        return list(zip(encoded["input_ids"], map(list, encoded["offset_mapping"]), strict=True))

    def first_tokens(self, texts: Sequence[str]) -> list[int]:
        """Each text's first token. One that starts with a space is spelt as after another word."""
        alone = self.encode(texts, special=False)
        if not all(alone):
            raise RefuteError("A text is empty, so it has no first token.")
        anchor, *joined = self.encode(["a", *("a" + text for text in texts)], special=False)
        return [
            after[len(anchor)] if text.startswith(" ") and text.strip() else own[0]
            for text, own, after in zip(texts, alone, joined, strict=True)
        ]

    @cached_property
    def pieces(self) -> list[str]:
        """Each token's text, as it reads in the middle of a text."""
        anchor = self.encode(["a"], special=False)[0]  # alone, a leading space may be dropped
        start = len(self.decode(anchor))
        pairs = [[*anchor, token] for token in range(len(self.backend))]
        return [text[start:] for text in self.backend.backend_tokenizer.decode_batch(pairs, False)]

    def prefills(self, phrases: Sequence[str]) -> list[Tokens]:
        """Each phrase as the start of the assistant's answer to an empty user turn."""
        return self._chat(
            [
                # Only the harmony format reads `thinking`: it writes an empty analysis channel.
                [
                    {"role": "user", "content": ""},
                    {"role": "assistant", "content": phrase, "thinking": ""},
                ]
                for phrase in phrases
            ],
            effort="low",
            continue_final_message=True,
        )

    def questions(self, questions: Sequence[str]) -> list[Tokens]:
        """Each question as a user turn, ready for an answer, with thinking on."""
        turns = [[{"role": "user", "content": question}] for question in questions]
        return self._chat(turns, effort="high", add_generation_prompt=True, enable_thinking=True)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.backend.decode(list(ids), skip_special_tokens=False))

    def _encode(
        self, texts: Sequence[str], special: bool, **options: bool
    ) -> dict[str, list[tuple[Any, ...]]]:
        if isinstance(texts, str) or not texts:
            raise RefuteError("Expected a list of one or more texts.")
        encoded = self._call(list(texts), add_special_tokens=special, **options)
        end = -self._appended if special and self._appended else None
        return {name: [tuple(row[:end]) for row in rows] for name, rows in encoded.items()}

    @cached_property
    def _appended(self) -> int:
        """How many special tokens the tokenizer puts after a text."""
        added = self._call("0 a", return_special_tokens_mask=True)["special_tokens_mask"]
        return int(added[::-1].index(0)) if 0 in added else 0

    def _call(self, texts: str | list[str], **options: bool) -> Any:
        """A call switches off a fast tokenizer's own padding and truncation for good."""
        core = getattr(self.backend, "backend_tokenizer", None)
        padding, truncation = getattr(core, "padding", None), getattr(core, "truncation", None)
        try:
            return self.backend(texts, return_attention_mask=False, verbose=False, **options)
        finally:
            if core and padding:
                core.enable_padding(**padding)
            if core and truncation:
                core.enable_truncation(**truncation)

    def _chat(
        self, conversations: list[list[dict[str, str]]], effort: str, **options: Any
    ) -> list[Tokens]:
        """Only the harmony format is told an `effort`, since other templates have other levels."""
        if not self.backend.chat_template:
            raise NotApplicable("the model has no chat template")
        if "<|channel|>" in str(self.backend.chat_template):
            options["reasoning_effort"] = effort
        # transformers passes a template only plain data, so its clock cannot be an argument.
        stopped = patch.object(chat_template_utils, "datetime", _STOPPED_CLOCK)
        with explained("The model's chat template failed"), stopped:
            texts = self.backend.apply_chat_template(conversations, tokenize=False, **options)
        return self.encode(texts, special=False)  # the template has written them already
