"""Capture, read-out and probes for beliefs. The alternatives follow the paper's description."""

from itertools import islice

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.utils.data import DataLoader, TensorDataset
from transformers import AutoModelForCausalLM

from benchmarks.loops import ROUNDING
from benchmarks.shapes import LLAMA_1B
from refute.claims.beliefs import protocol
from refute.claims.beliefs.protocol import ANCHOR, NUMBERS
from refute.harness import ModelSubject, Prompt, Settings
from refute.harness.analysis.adamw import batches, fit_adamw, initial_weights

SMALL = "HuggingFaceTB/SmolLM2-135M"


def models(name, folder, **settings):
    """Our subject with its weights loaded, and the same weights as transformers loads them."""
    subject = ModelSubject(name, Settings(activation_cache=folder / "ours", **settings))
    subject.forward(["1,2,"], candidates=NUMBERS)
    stock = AutoModelForCausalLM.from_pretrained(
        subject.runner.checkpoint.folder,
        dtype=subject.provenance["dtype"],
        device_map=settings["device"],
    ).requires_grad_(False)
    stock(torch.tensor([[1, 2]], device=stock.device))
    return subject, stock


@pytest.mark.parametrize(
    ("name", "count", "numbers"),
    [(SMALL, 10, 300), (SMALL, 3, 1000), pytest.param(LLAMA_1B, 4, 1000, marks=pytest.mark.gpu)],
    ids=lambda value: str(value).rpartition("/")[2],
)
def test_sequence_capture(name, count, numbers, device, checkpoint, side_by_side, row, tmp_path):
    """Both sides write to disk. The alternative keeps every token's states and logits."""
    (subject, stock), theirs = (
        models(checkpoint(name), tmp_path, device=device),
        tmp_path / "theirs",
    )
    written = [protocol.write(protocol.draw(ANCHOR, numbers, (seed,))) for seed in range(count)]
    passages = [Prompt(text, marks={"late": ends[numbers // 2 + 1 :]}) for text, ends in written]
    theirs.mkdir()

    def ours():
        states = subject.forward(passages, states_at="late").states
        return [states[layer] for layer in range(subject.depth)]

    def full(index, passage):
        ((ids, spans),) = subject.runner.tokenizer.offsets([passage])
        places = np.searchsorted([end for _, end in spans], passage.marks["late"])
        output = stock(
            torch.tensor([ids], device=device), output_hidden_states=True, use_cache=False
        )
        states = torch.cat(output.hidden_states)
        save_file({"states": states, "logits": output.logits}, theirs / str(index))
        return states[:-1, None, places].cpu().float().numpy()

    side_by_side(
        ours,
        ROUNDING[stock.dtype],
        rounds=3,
        forward_with_all_logits=lambda: np.hstack([full(*each) for each in enumerate(passages)]),
    )
    ours()  # each round empties the cache
    sizes = [sum(f.stat().st_size for f in (tmp_path / n).rglob("*")) for n in ("ours", "theirs")]
    row(f"  disk: {sizes[0] / 1e6:.0f} MB against {sizes[1] / 1e6:.0f} MB")


def test_read_out(side_by_side, tmp_path):
    """All 1,000 integers after 300 numbers. Each side runs the text once, and keeps its keys."""
    subject, stock = models(SMALL, tmp_path, device="cpu", dtype="float32")
    text, _ = protocol.write(protocol.draw(ANCHOR, 300, (0,)))
    words = subject.runner.tokenizer

    def separately():
        digits = [token for token, piece in enumerate(words.pieces) if piece[:1].isdecimal()]
        start, found = stock(torch.tensor(words.encode([text])), logits_to_keep=1), []
        for number, path in enumerate(words.encode(NUMBERS)):
            logits = stock(torch.tensor([path]), cache=start.cache).logits
            start.cache.crop(-len(path))
            rows = torch.cat([start.logits[0], logits[0]]).float().softmax(dim=-1)
            ends = 1 - rows[-1, digits].sum() if 0 < number < 100 else 1  # these begin others
            found.append(rows[range(len(path)), path].prod() * ends)
        return np.array([found])

    side_by_side(
        lambda: subject.forward([text], candidates=NUMBERS).probabilities,
        ROUNDING[torch.float32],
        each_continuation_separately=separately,
    )


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_adamw_probe(device, side_by_side):
    """All sides start from the same weights, and take the same batches."""
    random, labels = np.random.default_rng(0), np.arange(36_009) % 9
    states = random.standard_normal((36_009, 2048), np.float32)
    states += 0.1 * random.standard_normal((9, 2048), np.float32)[labels]
    folds = np.where(np.arange(36_009) < 9, 0, -1)
    order = [rows[rows >= 9] for rows in islice(batches(labels, folds, 2048, 0, device), 1800)]

    def on_device():
        return torch.from_numpy(states).to(device), torch.from_numpy(labels).to(device)

    def indexed():
        data, targets = on_device()
        return ((data[rows], targets[rows]) for rows in order)

    def loaded():
        sampler = (rows.tolist() for rows in order)
        return DataLoader(TensorDataset(*on_device()), batch_sampler=sampler)

    def train(batches):
        weights = initial_weights(1, 9, 2048, seed=0)[0].to(device).requires_grad_()
        optimizer = torch.optim.AdamW([weights], lr=0.01, weight_decay=0.01)
        for inputs, wanted in batches:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(inputs @ weights.T, wanted).backward()
            optimizer.step()
        return [weights.detach().cpu().numpy()]

    side_by_side(
        lambda: fit_adamw(states, labels, folds, steps=1800, device=device)["weights"],
        ROUNDING[torch.float32],
        rounds=3 if device == "cuda" else 1,
        plain_indexing=lambda: train(indexed()),
        **({"authors_data_loader": lambda: train(loaded())} if device == "cpu" else {}),
    )
