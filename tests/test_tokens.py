"""Text becomes the same ids on every path and on every day."""

import pytest

import tiny
from refute.harness import Settings
from refute.harness.models.checkpoints import Checkpoint


def loaded(words, folder):
    from refute.harness.models.tokens import Tokenizer

    words.save_pretrained(folder)
    return Tokenizer(Checkpoint.named(folder), Settings())


@pytest.mark.parametrize("form", ["<s> $A", "<s> $A </s>", "$A </s> <s>", "$A"])
def test_a_prompt_ends_where_its_text_ends(form, tmp_path):
    from tokenizers.processors import TemplateProcessing

    words, special = tiny.tokenizer(), [("<s>", 0), ("</s>", 1)]
    words.backend_tokenizer.post_processor = TemplateProcessing(form, special_tokens=special)
    tokenizer, bos = loaded(words, tmp_path), form.startswith("<s>")
    ids = (0,) * bos + (*words.convert_tokens_to_ids(["a", "b"]), 1)
    assert tokenizer.encode(["ab</s>", "ab"]) == [ids, ids[:-1]]
    assert tokenizer.offsets(["ab</s>"]) == [(ids, [(0, 0)] * bos + [(0, 1), (1, 2), (2, 6)])]
