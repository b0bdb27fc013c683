"""Text becomes the same ids on every path and on every day."""

import pytest

import tiny
from refute.harness import RefuteError, Settings
from refute.harness.models.checkpoints import Checkpoint


def loaded(words, folder):
    from refute.harness.models.tokens import load_tokenizer

    words.save_pretrained(folder)
    return load_tokenizer(Checkpoint.named(folder), Settings())


@pytest.mark.parametrize("form", ["<s> $A", "<s> $A </s>", "$A </s> <s>", "$A"])
def test_a_prompt_ends_where_its_text_ends(form, tmp_path):
    from tokenizers.processors import TemplateProcessing

    words, special = tiny.tokenizer(), [("<s>", 0), ("</s>", 1)]
    words.backend_tokenizer.post_processor = TemplateProcessing(form, special_tokens=special)
    tokenizer, bos = loaded(words, tmp_path), form.startswith("<s>")
    ids = (0,) * bos + (*words.convert_tokens_to_ids(["a", "b"]), 1)
    assert tokenizer.encode(["ab</s>", "ab"]) == [ids, ids[:-1]]
    assert tokenizer.offsets(["ab</s>"]) == [(ids, [(0, 0)] * bos + [(0, 1), (1, 2), (2, 6)])]


@pytest.mark.parametrize(
    "clock",
    [
        "{{ strftime_now('%d %B %Y') }}",
        "{% set form = '%d %B' %}{{ strftime_now(form ~ ' %Y') }}",
        "{% set now = strftime_now %}{{ now('%d %B %Y') if now is defined }}",
    ],
)
def test_a_chat_templates_clock_stands_still(clock, tmp_path):
    words = tiny.tokenizer()
    words.chat_template = clock + "{% for m in messages %}{{ m.content }}{% endfor %}"
    tokenizer = loaded(words, tmp_path)
    assert tokenizer.decode(tokenizer.prefills([", a"])[0]) == "01 July 2026, a"


def test_a_chat_template_that_fails_gives_one_line(tmp_path):
    words = tiny.tokenizer()
    words.chat_template = "{{ raise_exception('Start with a system turn') }}"
    with pytest.raises(RefuteError, match=r"chat template failed.*system turn"):
        loaded(words, tmp_path).questions(["Why?"])
