"""The alternatives are plain versions of the papers' methods, written from their descriptions."""

import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression
from transformers import AutoModelForCausalLM

import tiny
from refute.claims.beliefs import protocol
from refute.claims.sphere.catalogue import DATA, paper_catalogue
from refute.harness import Settings, capture, load_model
from refute.harness.adamw import fit_adamw
from refute.harness.readout import Reader
from refute.harness.regression import LeaveOneOut
from refute.harness.templates import read_templates
from refute.harness.vocabulary import OptionTree

NAMES = paper_catalogue().names
PROMPTS = {
    "sky": [t.fill(name) for t in read_templates(DATA / "proximity.txt") for name in NAMES],
    "unshared": [f"{n} {name} was seen last night" for n, name in enumerate(NAMES * 3)],
}


def close(tolerance):
    def agree(ours, theirs):
        assert np.linalg.norm(ours - theirs) <= tolerance * np.linalg.norm(theirs)

    return agree


@pytest.fixture(scope="module")
def model():
    return load_model("HuggingFaceTB/SmolLM2-135M", Settings(device="cpu"))


@pytest.fixture(scope="module")
def stock(model):
    """The same weights as transformers loads them, with nothing of ours attached."""
    return AutoModelForCausalLM.from_pretrained(model.module.name_or_path, dtype=model.dtype)


@pytest.mark.parametrize("prompts", PROMPTS)
def test_capture(prompts, model, stock, side_by_side):
    texts, words = PROMPTS[prompts], model.tokenizer.backend
    words.pad_token = words.eos_token

    @torch.inference_mode()
    def loop(module, order, batch):
        found = np.zeros((len(model.blocks), len(texts), model.config.hidden_size), np.float32)
        for rows in np.split(order, range(batch, len(order), batch)):
            inputs = words(
                [texts[i] for i in rows], padding=True, padding_side="left", return_tensors="pt"
            )
            hidden = module(**inputs, output_hidden_states=True, use_cache=False).hidden_states
            found[:, rows] = torch.stack([layer[:, -1] for layer in hidden[:-1]]).float()
        return found

    def by_length():
        return np.argsort([len(ids) for ids in words(texts)["input_ids"]])

    side_by_side(
        lambda: capture(model, texts)[:-1],  # transformers' last layer is after the final norm
        close(0.1),  # bfloat16 rounding
        length_sorted_loop=lambda: loop(stock.model, by_length(), 96),
        authors_loop=lambda: loop(stock, np.arange(len(texts)), 32),
    )


def test_leave_one_out(side_by_side):
    """Two layers at each of the four widths; both sides take the same time for every layer."""
    targets = paper_catalogue().vectors
    layers = np.random.default_rng(0).standard_normal((2, 188, 25, 128))
    problems = [layer[..., :width] for layer in layers for width in (4, 8, 32, 128)]

    def refit(features, out):
        kept = np.arange(188) != out
        rows = features[kept].reshape(187 * 25, -1)
        return LinearRegression().fit(rows, targets[kept].repeat(25, axis=0)).predict(features[out])

    side_by_side(
        lambda: np.array([LeaveOneOut(features).predict(targets) for features in problems]),
        close(1e-8),
        scikit_learn_refits=lambda: np.array([[refit(f, o) for o in range(188)] for f in problems]),
    )


def test_adamw_probe(side_by_side):
    random, labels = np.random.default_rng(0), np.arange(36_009) % 9
    states = random.standard_normal((36_009, 2048), np.float32)
    states += 0.1 * random.standard_normal((9, 2048), np.float32)[labels]
    folds = np.where(np.arange(36_009) < 9, 0, -1)

    def plain():
        data, targets = torch.from_numpy(states[9:]), torch.from_numpy(labels[9:])
        probe = torch.nn.Linear(2048, 9, bias=False)
        optimizer = torch.optim.AdamW(probe.parameters(), lr=0.01, weight_decay=0.01)
        for _ in range(100):
            for rows in torch.randperm(36_000).split(2048):
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(probe(data[rows]), targets[rows]).backward()
                optimizer.step()
        return probe.weight.detach().numpy()

    side_by_side(
        lambda: fit_adamw(states, labels, folds, steps=1800)["weights"][0],
        close(0.3),  # the two draw their own batches and initial weights
        plain_indexing=plain,
    )


def test_sequence_capture(model, stock, side_by_side):
    text, commas = protocol.write(protocol.draw(protocol.ANCHOR, 300, (0,)))
    ids, places = model.tokenizer.locate(text, commas[151:].tolist())
    tree = OptionTree(model.tokenizer, protocol.NEXT_INTEGER)

    @torch.inference_mode()
    def full():
        hidden = stock(torch.tensor([ids]), output_hidden_states=True).hidden_states
        return torch.cat(hidden[:-1])[:, places].float().numpy()

    side_by_side(
        lambda: np.array(
            [Reader(model, ids, tree, places).states[:-1] for _ in range(4)], np.float32
        ),
        close(0.1),
        forward_with_all_logits=lambda: np.array([full() for _ in range(4)]),
    )


def test_read_out(model, side_by_side):
    """We score all 1,000 integers; the alternative scores only 20, or it would take minutes."""
    text, _ = protocol.write(protocol.draw(protocol.ANCHOR, 100, (0,)))
    ids, places = model.tokenizer.locate(text, [len(text)])
    tree, some = OptionTree(model.tokenizer, protocol.NEXT_INTEGER), np.arange(400, 600, 10)
    side_by_side(
        lambda: Reader(model, ids, tree).probabilities(places)[0, some],
        close(0.2),
        scoring_20_separately=lambda: np.array(tiny.brute_force(model, text, map(str, some), "1,")),
    )
