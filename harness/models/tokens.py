"""Text to token ids, the same on every path and on every day."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from transformers import AutoTokenizer

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.settings import Settings
from refute.harness.support.arrays import Tokens

# Some chat templates print today's date, which would change the ids overnight.
_TEMPLATE_DATE = datetime(2026, 7, 1)


class Tokenizer:
    def __init__(self, checkpoint: Checkpoint, settings: Settings) -> None:
        if settings.tokenizer:
            checkpoint = Checkpoint.named(settings.tokenizer)
        elif checkpoint.base and not any(checkpoint.folder.glob("tokenizer*")):
            checkpoint = checkpoint.base
        advice = f"{checkpoint.name} has no usable tokenizer. Name one with --tokenizer=MODEL."
        # Without these, transformers builds an empty tokenizer and does not complain.
        if not any(any(checkpoint.folder.glob(name)) for name in ("token*", "vocab*", "*.model")):
            raise RefuteError(advice)
        try:
            self.backend: Any = AutoTokenizer.from_pretrained(
                checkpoint.folder, trust_remote_code=settings.trust_remote_code
            )
        except (OSError, ValueError) as error:
            raise RefuteError(f"{advice} ({error})") from error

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

    def locate(self, text: str, ends: Sequence[int]) -> tuple[Tokens, list[int]]:
        """A text's ids, and the index of the token that ends at each character offset."""
        ((ids, spans),) = self.offsets([text])
        last = {end: index for index, (start, end) in enumerate(spans) if end > start}
        if not last.keys() >= set(ends):
            raise NotApplicable("the tokenizer merges the separator with what follows it")
        return ids, [last[end] for end in ends]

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
            continue_final_message=True,
        )

    def questions(self, questions: Sequence[str]) -> list[Tokens]:
        """Each question as a user turn, ready for an answer, with thinking on."""
        turns = [[{"role": "user", "content": question}] for question in questions]
        return self._chat(turns, add_generation_prompt=True, enable_thinking=True)

    def decode(self, ids: Sequence[int]) -> str:
        return str(self.backend.decode(list(ids), skip_special_tokens=False))

    def _encode(
        self, texts: Sequence[str], special: bool, **options: bool
    ) -> dict[str, list[tuple[Any, ...]]]:
        if isinstance(texts, str) or not texts:
            raise RefuteError("Expected a list of one or more texts.")
        encoded = self.backend(
            list(texts),
            add_special_tokens=special,
            return_attention_mask=False,
            verbose=False,
            **options,
        )
        end = -self._appended if special and self._appended else None
        return {name: [tuple(row[:end]) for row in rows] for name, rows in encoded.items()}

    @cached_property
    def _appended(self) -> int:
        """How many special tokens the tokenizer puts after a text."""
        added = self.backend("0 a", return_special_tokens_mask=True)["special_tokens_mask"]
        return int(added[::-1].index(0)) if 0 in added else 0

    def _chat(self, conversations: list[list[dict[str, str]]], **options: bool) -> list[Tokens]:
        if not self.backend.chat_template:
            raise NotApplicable("the model has no chat template")
        template = re.sub(
            r"""strftime_now\(\s*(["'])(.*?)\1\s*\)""",
            lambda call: repr(_TEMPLATE_DATE.strftime(call[2])),
            self.backend.get_chat_template(),
        )
        texts = self.backend.apply_chat_template(
            conversations, chat_template=template, tokenize=False, **options
        )
        return self.encode(texts, special=False)  # the template has written them already
