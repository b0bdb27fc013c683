"""`Subject.forward` against a plain hook on a plain forward pass, one text at a time."""

from contextlib import ExitStack

import numpy as np
import pytest

import tiny
from refute.harness import (
    Add,
    ModelSubject,
    NotApplicable,
    ProjectOut,
    Prompt,
    RefuteError,
    Replace,
    Settings,
    Template,
)

PROMPTS = [Template.parse("so X is").prompt(name) for name in ("Vega", "Vela", "Io")]
CANDIDATES = [" a", " red", " rock", "!"]
RANDOM = np.random.default_rng(0)
VECTORS, BASES, CENTRE = (RANDOM.standard_normal(s, np.float32) for s in [(2, 32), (2, 3, 32), 32])
CHANGES = {
    Add: lambda states, entry: states + VECTORS[entry],
    Replace: lambda states, entry: 0 * states + VECTORS[entry],
    ProjectOut: lambda h, entry: h - (h - CENTRE) @ np.linalg.pinv(BASES[entry]) @ BASES[entry],
}


def edit(kind, layer, at):
    return kind(layer, at, BASES, CENTRE) if kind is ProjectOut else kind(layer, at, VECTORS)


def tokens_at(prompt, place):
    """The tiny tokenizer has a BOS, and then one token for each character."""
    start, end = prompt.slot
    return {
        "slot": slice(end, end + 1),
        "span": slice(start + 1, end + 1),
        "last": slice(len(prompt), len(prompt) + 1),
        "candidates": slice(len(prompt) + 1, None),
        "all": slice(None),
    }[place]


def hooked_pass(model, text, changes=()):
    """States [layers, tokens, width] and log-probabilities. A change is (layer, tokens, how)."""
    import torch

    states = []

    def visit(hidden):
        hidden = hidden.clone()
        for layer, tokens, how in changes:
            if layer == len(states):
                hidden[0, tokens] = torch.tensor(how(hidden[0, tokens].numpy()))
        states.append(hidden[0].numpy().copy())
        return hidden

    def after(_, __, out):
        return visit(out) if torch.is_tensor(out) else (visit(out[0]), *out[1:])

    ids = model.tokenizer.encode([text])[0]
    with torch.no_grad(), ExitStack() as hooks:
        first = model.blocks[0].register_forward_pre_hook(lambda _, a: (visit(a[0]), *a[1:]))
        hooks.enter_context(first)
        for block in model.blocks:
            hooks.enter_context(block.register_forward_hook(after))
        logs = model.module(torch.tensor([ids]), use_cache=False).logits[0].log_softmax(-1)
    return np.stack(states), logs[range(len(ids) - 1), ids[1:]].numpy()


def assert_as_hooked(subject, output, entry, changes_for, states_at="last"):
    model = subject.runner.model("float32")
    for row, prompt in enumerate(PROMPTS):
        passes = [hooked_pass(model, prompt + text, changes_for(prompt)) for text in CANDIDATES]
        expected = [logs[len(prompt) :].sum() for _, logs in passes]
        np.testing.assert_allclose(np.log(output.probabilities[row][entry]), expected, atol=3e-3)
        found = [output.states[layer][row][entry] for layer in range(4)]
        wanted = passes[0][0][:, tokens_at(prompt, states_at)].mean(axis=1)
        np.testing.assert_allclose(found, wanted, atol=1e-3, rtol=1e-3)


@pytest.fixture(scope="module")
def subjects(tmp_path_factory):
    loaded = {}

    def subject(kind):
        if kind not in loaded:
            folder = tmp_path_factory.mktemp(kind)
            settings = Settings(device="cpu", activation_cache=folder / "cache")
            loaded[kind] = ModelSubject(str(tiny.save(folder / "model", kind)), settings)
        return loaded[kind]

    return subject


@pytest.mark.parametrize("architecture", ["mistral", "bloom", "rwkv", "mamba"])  # each path
@pytest.mark.parametrize("at", ["slot", "span", "last", "candidates", "all"])
@pytest.mark.parametrize("kind", CHANGES)
def test_every_edit_equals_a_plain_hook(kind, at, architecture, subjects):
    subject, layers = subjects(architecture), {"embedding": [0], "two": [1, 2], "last": [3]}
    conditions = {name: [edit(kind, own, at)] for name, own in layers.items()}
    outputs = subject.sweep(PROMPTS, conditions, states_at="last", candidates=CANDIDATES)
    for name, entry in [("embedding", 0), ("two", 0), ("two", 1), ("last", 1)]:

        def changes(prompt, name=name, entry=entry):
            tokens = tokens_at(prompt, at)
            return [(n, tokens, lambda h: CHANGES[kind](h, entry)) for n in layers[name]]

        assert_as_hooked(subject, outputs[name], entry, changes)


@pytest.mark.parametrize("architecture", tiny.ARCHITECTURES)
def test_on_each_architecture_edits_reach_the_end_of_the_prompt(architecture, subjects):
    subject = subjects(architecture)
    edits = [Add(1, "slot", VECTORS), Add(2, "candidates", CENTRE)]
    outputs = subject.sweep(PROMPTS, {0: [], 1: edits}, states_at="last", candidates=CANDIDATES)
    assert_as_hooked(subject, outputs[0], (), lambda prompt: [])
    assert_as_hooked(
        subject,
        outputs[1],
        1,
        lambda prompt: [
            (1, tokens_at(prompt, "slot"), lambda h: h + VECTORS[1]),
            (2, tokens_at(prompt, "candidates"), lambda h: h + CENTRE),
        ],
    )
    assert np.abs(outputs[1].states[3][:, 1] - outputs[0].states[3]).max() > 1e-3


@pytest.mark.parametrize("architecture", ["llama", "bloom", "mamba", "rwkv"])
@pytest.mark.parametrize("place", ["slot", "span", "last"])
def test_states_at_each_place(place, architecture, subjects):
    subject = subjects(architecture)
    output = subject.forward(PROMPTS, states_at=place, candidates=CANDIDATES)
    assert_as_hooked(subject, output, (), lambda prompt: [], place)
    alone = subject.forward(PROMPTS, states_at=place).states
    np.testing.assert_allclose(alone[3], output.states[3], atol=1e-4)
    own = RANDOM.standard_normal((3, 1, 32), np.float32)
    edits = [Add(1, "span", own)]
    edited = subject.forward(PROMPTS, states_at=place, candidates=CANDIDATES, edits=edits)

    def changes(prompt):
        return [(1, tokens_at(prompt, "span"), lambda h: h + own[PROMPTS.index(prompt)])]

    assert_as_hooked(subject, edited, 0, changes, place)


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_patching_a_span_token_by_token_gives_the_other_prompts_answer(architecture, subjects):
    subject = subjects(architecture)
    source = Prompt(PROMPTS[1], marks={"name": [4, 5, 6, 7]})
    output = subject.forward([source], states_at="name", candidates=CANDIDATES)
    edits = [Replace(0, "span", output.states[0][:, None])]
    patched = subject.forward(PROMPTS[:1], candidates=CANDIDATES, edits=edits)
    np.testing.assert_allclose(patched.probabilities[:, 0], output.probabilities, rtol=1e-3)


@pytest.mark.parametrize("architecture", ["llama", "bloom", "mamba", "rwkv"])
def test_each_mark_is_read_as_if_the_prompt_ended_there(architecture, subjects):
    subject, text = subjects(architecture), "one, two, six"
    for place in ("last", "candidates"):
        options = {"candidates": CANDIDATES, "edits": [Add(1, "last", VECTORS)], "states_at": place}
        marked = subject.forward([Prompt(text, marks={"m": [3, 8]})], read_at="m", **options)
        cut = subject.forward([text[:3], text[:8]], **options)
        np.testing.assert_allclose(marked.states[2][0], cut.states[2].swapaxes(0, 1), atol=1e-4)
        expected = cut.probabilities.swapaxes(0, 1)
        np.testing.assert_allclose(marked.probabilities[0], expected, rtol=1e-3)


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_adding_zero_is_run_once_and_changes_nothing(architecture, subjects):
    subject, moves = subjects(architecture), np.outer([0, 1], CENTRE)
    conditions = {layer: [Add(layer, "slot", moves)] for layer in (1, 2)}
    outputs = subject.sweep(PROMPTS, conditions, states_at="last", candidates=CANDIDATES)
    assert_as_hooked(subject, outputs[2], 0, lambda prompt: [])
    np.testing.assert_array_equal(outputs[1].probabilities[:, 0], outputs[2].probabilities[:, 0])
    assert_as_hooked(subject, outputs[2], 1, lambda p: [(2, tokens_at(p, "slot"), CENTRE.__add__)])


def test_a_long_text_that_was_just_run_is_not_run_again(llama, settings, monkeypatch):
    from refute.harness.inference import packed

    subject, text, tokens = ModelSubject(str(llama), settings), "one, two, " * 30, []
    subject.forward([text], candidates=["!"])
    model = subject.runner.model("float32")
    expected = hooked_pass(model, text[:280] + "?", [(1, slice(280, 281), CENTRE.__add__)])[1][-1]
    model.blocks[0].mlp.register_forward_hook(lambda _, __, output: tokens.append(output.shape[1]))
    found = subject.forward([text[:280]], candidates=["?"], edits=[Add(1, "last", CENTRE)])
    assert tokens == [1]
    assert np.log(found.probabilities.item()) == pytest.approx(expected, abs=1e-3)
    monkeypatch.setattr(packed, "_KEPT", 150_000)  # room for one text
    for other in ("x" + text, text):
        subject.forward([other], candidates=["."])
    assert tokens == [1, 302, 1, 301, 1]


def test_a_name_that_begins_another_excludes_only_that_continuation(subjects):
    subject = subjects("llama")
    both = subject.forward(["in"], candidates=[" Leo", " Leonid"]).probabilities[0]
    leo, leon = (subject.forward(["in"], candidates=[c]).probabilities for c in (" Leo", " Leon"))
    assert both[0] == pytest.approx((leo - leon).item(), rel=1e-4)


def test_a_sweep_runs_the_prompt_and_the_lower_blocks_once(llama, settings):
    subject, tokens = ModelSubject(str(llama), settings), [0, 0, 0]
    subject.forward(["warm"], candidates=["!"])  # gets the packing check done

    def count(index):
        def hook(_, __, output):
            tokens[index] += output.shape[1]

        return hook

    for index, block in enumerate(subject.runner.model("float32").blocks):
        block.mlp.register_forward_hook(count(index))
    conditions = {layer: [Add(layer, "slot", np.ones((5, 32)))] for layer in (2, 3)}
    found = subject.sweep(PROMPTS[:1], conditions, candidates=["!"])[2].probabilities
    assert tokens == [11, 11, 11 + 5 * 4]  # 4 tokens from the slot's last to the end
    change = 2, tokens_at(PROMPTS[0], "slot"), lambda states: states + 1
    expected = hooked_pass(subject.runner.model("float32"), PROMPTS[0] + "!", [change])[1][-1]
    np.testing.assert_allclose(np.log(found), expected, atol=1e-3)


def test_whatever_decides_an_output_is_in_its_key(llama, settings, loads):
    def misses(prompts=PROMPTS, **options):
        before = len(loads)
        ModelSubject(str(llama), settings).forward(prompts, **{"candidates": ["!"]} | options)
        return len(loads) > before

    requests = [{}, {"candidates": ["?"]}, {"prompts": PROMPTS[::-1]}, {"chat": True}]
    requests += [{"states_at": place} for place in ("last", "span", "slot")]
    requests += [{"edits": [edit(kind, 1, "last")]} for kind in CHANGES]
    requests += [{"edits": [edit(Add, *place)]} for place in [(2, "last"), ([1, 2], "last")]]
    requests += [{"edits": [edit(Add, 1, at)]} for at in ("slot", "span", "all")]
    requests += [
        {"edits": [Add(1, "last", 2 * VECTORS)]},
        {"edits": [ProjectOut(1, "last", BASES)]},
    ]
    requests += [{"edits": [edit(Add, 1, "last")], "states_at": "last"}]
    moved = [Prompt(prompt, slot=(0, 2)) for prompt in PROMPTS]
    requests += [{"edits": [edit(Add, 1, "slot")], "prompts": moved}]
    assert [misses(**request) for request in requests * 2] == [True] * 19 + [False] * 19


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prompts": "one string"}, "must be a list of strings"),
        ({"prompts": ["no slot"], "states_at": "slot"}, "has no slot"),
        ({"states_at": "end"}, "'end' is not 'slot'"),
        ({"edits": [Add(4, "last", VECTORS)]}, "layers are 0 to 3"),
        ({"edits": [Add(1, "last", np.ones(31))]}, "31 wide"),
        ({"edits": [Add(1, "last", np.ones((2, 1, 32)))]}, "for 2 prompts"),
        ({"edits": [Add(1, "span", np.ones((1, 1, 3, 32)))]}, "vectors for 3 tokens"),
        ({"edits": [Add(1, "last", np.ones((n, 32))) for n in (2, 3)]}, "Make them equal"),
        ({"candidates": ["a", "a"]}, "cannot tell 'a' from 'a'"),
    ],
)
def test_a_request_that_makes_no_sense_says_why(options, message, subjects):
    with pytest.raises((RefuteError, NotApplicable), match=message):
        subjects("llama").forward(**{"prompts": PROMPTS} | options)


def test_a_sweep_that_overflows_the_device_is_done_in_parts(llama, settings):
    import torch

    subject, refused = ModelSubject(llama, settings), []
    subject.forward(["checks"], candidates=CANDIDATES)

    def scarce(_, args):
        if args[0].shape[1] > 30:
            refused.append(True)
            raise torch.OutOfMemoryError

    with subject.runner.model("float32").blocks[2].register_forward_pre_hook(scarce):
        edits = [Add(1, "slot", VECTORS)]
        output = subject.forward(PROMPTS, edits=edits, states_at="last", candidates=CANDIDATES)
    assert refused
    assert_as_hooked(
        subject, output, 1, lambda p: [(1, tokens_at(p, "slot"), lambda h: h + VECTORS[1])]
    )


def test_each_condition_keeps_its_own_order_of_edits(subjects):
    add, overwrite = Add(1, "last", CENTRE), Replace(1, "last", VECTORS[0])
    conditions = {
        "added": [overwrite, add],
        "lost": [add, overwrite],
        "twice": [overwrite, add, add],
    }
    outputs = subjects("llama").sweep(PROMPTS, conditions, states_at="last")
    for name, times in {"added": 1, "lost": 0, "twice": 2}.items():
        np.testing.assert_allclose(
            outputs[name].states[1][0], VECTORS[0] + times * CENTRE, atol=1e-5
        )
