"""Claims without pytest: `evaluate`, saved arrays, and the tutorial's own code."""

import inspect
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import tiny
from refute import harness
from refute.claims.sphere.test_decoding import test_all_axes as all_axes
from refute.claims.sphere.worlds import PAPER
from refute.harness import (
    Decoder,
    ModelSubject,
    NotApplicable,
    RefuteError,
    SavedStates,
    Settings,
    Template,
    evaluate,
)

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page):
    return re.findall("```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.S)


@pytest.fixture
def tutorial():
    namespace = {"__name__": "__main__"}
    exec("\n".join(blocks("writing-claims.md")[:2]), namespace)
    return namespace


@pytest.mark.hub
def test_the_tutorial_in_a_notebook(tutorial, capsys):
    exec(blocks("writing-claims.md")[2], tutorial)
    assert [result.verdict for result in tutorial["found"].headlines] == ["holds", "holds"]
    assert capsys.readouterr().out == "holds\n"
    page = Path("reports/months/index.html").read_text(encoding="utf-8")
    assert "The months at layer " in page


def test_the_tutorials_recipe_is_not_fooled_by_what_all_templates_share(tutorial):
    def holds(seed):
        random = np.random.default_rng(seed)
        states = random.standard_normal((4, 12, 1, 8)) + 0.1 * random.standard_normal((4, 12, 3, 8))
        subject = SavedStates(states)
        subject.verdicts_only = True
        return evaluate(tutorial["test_ordered"], subject).headline.verdict

    verdicts = [holds(seed) for seed in range(200)]
    assert "error" not in verdicts
    assert verdicts.count("holds") <= 14  # 10 are expected at most


def test_the_tutorials_planted_worlds_can_be_calibrated(refute):
    code = blocks("writing-claims.md")[0] + blocks("calibration.md")[0]
    Path("test_months.py").write_text(code, encoding="utf-8")
    run = refute("calibrate", "test_months.py", "--worlds=8", "--jobs=1")
    assert re.search(r"\| year\.ordered \| 8 \| 100 / 0 \|.*open arc 100 .*false holds", run.output)
    Path("test_bare.py").write_text(blocks("writing-claims.md")[0], encoding="utf-8")
    assert "has no planted worlds" in refute("calibrate", "test_bare.py").output


def test_evaluate_covers_every_variant_and_shows_them(monkeypatch):
    planted = PAPER.subject(Settings("last", device="cpu"))
    planted.name, planted.verdicts_only = "<b>mine</b>", False
    found = evaluate(all_axes, planted)
    assert [result.variant for result in found.headlines] == ["top8", "top32"]
    assert found.headline is found["top8"].headline
    assert "all_axes top32: holds. top-32 R²" in repr(found)
    shown = []
    monkeypatch.setattr("IPython.display.display", lambda bundle, raw: shown.append(bundle))
    found._ipython_display_()
    assert "&lt;b&gt;mine" in shown[0]["text/html"]
    assert [list(bundle)[1] for bundle in shown[1:]] == ["application/vnd.plotly.v1+json"] * 8
    results = json.loads(found.write_report("out").with_name("results.json").read_bytes())
    assert [result["layer"] for result in results["results"]] == [None, 6, None, 6]
    with pytest.raises(RefuteError, match="no option 'object'"):
        evaluate(all_axes, PAPER.subject(Settings(options={"object": "mine.csv"})))


def test_a_model_that_is_trained_between_two_evaluations_is_measured_again(llama, tutorial):
    from transformers import AutoModelForCausalLM

    module = AutoModelForCausalLM.from_pretrained(llama).train()
    live = ModelSubject(module, tokenizer=tiny.tokenizer())
    pack = replace(tutorial["YEAR"], study=lambda s: s.states(["a", "b"]))

    @pack.claim("So.", source="", rule="", where=harness.Where.OUTPUT)
    def test_size(states):
        size = harness.Estimate.exact(np.abs(states[0]).sum())
        return harness.Finding([harness.Check("size", size, harness.SHARE)])

    before = evaluate(test_size, live).headline.estimate
    module.get_input_embeddings().weight.data *= 2
    live.states(["seen in between"])
    assert evaluate(test_size, live).headline.estimate == pytest.approx(2 * before)
    from_files = evaluate(tutorial["test_ordered"], ModelSubject(str(llama)))
    module.get_input_embeddings().weight.data /= 2
    found = evaluate(tutorial["test_ordered"], live)
    assert found.headline.estimate == pytest.approx(from_files.headline.estimate, abs=1e-5)
    assert module.training


def test_saved_states_give_what_the_model_gives(llama, settings):
    import torch

    names, templates = [f"item {n}" for n in range(30)], [Template.parse(t) for t in ("X a", "b X")]
    prompts = [template.fill(name) for template in templates for name in names]
    model = ModelSubject(str(llama), settings)
    layers = [torch.tensor(model.states(prompts)[n]).requires_grad_() for n in (1, 2, 3)]
    saved = SavedStates(layers, prompts, first_layer=1)
    found, expected = (Decoder(s, names, np.arange(30), templates).r2(4) for s in (saved, model))
    assert (saved.layers, saved.has_all_layers) == ((1, 2, 3), True)
    np.testing.assert_allclose(found.value, expected.value[1:], atol=1e-3)
    with pytest.raises(NotApplicable, match="state for 'other'"):
        saved.states(["other"])
    with pytest.raises(NotApplicable, match="forward pass"):
        saved.forward(prompts, candidates=["a"])


@pytest.mark.parametrize(
    ("states", "advice"),
    [
        (np.zeros((4, 8)), "not [layers, prompts, width]"),
        (np.zeros((5, 2, 8)), "2 rows a layer, for 5 prompts"),
        (np.full((2, 5, 8), np.inf), "not all finite"),
        ([np.zeros((5, 8)), np.zeros((5, 9))], "not one array"),
        ("absent.npy", "absent.npy"),
    ],
)
def test_saved_states_of_the_wrong_kind_are_refused(states, advice):
    with pytest.raises(RefuteError, match=re.escape(advice)):
        SavedStates(states, list("abcde"))


def test_names_that_tokenize_alike_are_an_error_and_no_verdict(tmp_path, settings):
    from tokenizers import normalizers

    words = tiny.tokenizer()
    words.backend_tokenizer.normalizer = normalizers.Lowercase()
    words.save_pretrained(tiny.save(tmp_path / "m"))
    model = ModelSubject(str(tmp_path / "m"), settings)
    decoder = Decoder(model, ["Co", "CO", "N", "O", "F"], np.arange(5), [Template.parse("X is")])
    with pytest.raises(RefuteError, match="'Co' and 'CO' are the same tokens"):
        decoder.r2(2)


@pytest.mark.parametrize("name", harness.__all__)
def test_a_public_name_is_documented(name):
    assert f"`{name}`" in (DOCS / "api.md").read_text(encoding="utf-8")
    member = getattr(harness, name)
    if inspect.isclass(member) or inspect.isfunction(member):
        assert member.__doc__
        assert not member.__doc__.startswith(f"{name}(")  # which a dataclass writes by itself
