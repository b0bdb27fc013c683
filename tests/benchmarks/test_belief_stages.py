"""Capture, read-out and probes for beliefs. The alternatives follow the paper's description."""

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM

from refute.claims.beliefs import protocol
from refute.claims.beliefs.protocol import ANCHOR, NUMBERS
from refute.harness import ModelSubject, Prompt, Settings
from refute.harness.analysis.adamw import fit_adamw


@pytest.fixture
def models(tmp_path):
    """Our subject with its weights loaded, and the same weights as transformers loads them."""
    settings = Settings(device="cpu", activation_cache=tmp_path / "ours")
    subject = ModelSubject("HuggingFaceTB/SmolLM2-135M", settings)
    subject.forward(["1,2,"], candidates=NUMBERS)
    folder, dtype = subject.runner.checkpoint.folder, subject.provenance["dtype"]
    stock = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).requires_grad_(False)
    stock(torch.tensor([[1, 2]]))
    return subject, stock


@pytest.mark.parametrize(("count", "numbers"), [(10, 300), (3, 1000)])
def test_sequence_capture(count, numbers, models, side_by_side, row, tmp_path):
    """Both sides write to disk. The alternative keeps every token's states and logits."""
    (subject, stock), theirs = models, tmp_path / "theirs"
    written = [protocol.write(protocol.draw(ANCHOR, numbers, (seed,))) for seed in range(count)]
    passages = [Prompt(text, marks={"late": ends[numbers // 2 + 1 :]}) for text, ends in written]
    theirs.mkdir()

    def ours():
        states = subject.forward(passages, states_at="late").states
        return [states[layer] for layer in range(subject.depth)]

    def full(index, passage):
        ((ids, spans),) = subject.runner.tokenizer.offsets([passage])
        places = np.searchsorted([end for _, end in spans], passage.marks["late"])
        output = stock(torch.tensor([ids]), output_hidden_states=True, use_cache=False)
        states = torch.cat(output.hidden_states)
        save_file({"states": states, "logits": output.logits}, theirs / str(index))
        return states[:-1, None, places].float().numpy()

    side_by_side(
        ours,
        0.1,
        forward_with_all_logits=lambda: np.hstack([full(*each) for each in enumerate(passages)]),
    )
    sizes = [sum(f.stat().st_size for f in (tmp_path / n).rglob("*")) for n in ("ours", "theirs")]
    row(f"  disk: {sizes[0] / 1e6:.0f} MB against {sizes[1] / 1e6:.0f} MB")


def test_read_out(models, side_by_side):
    """All 1,000 integers after 300 numbers. Each side runs the text once, and keeps its keys."""
    (subject, stock), (text, _) = models, protocol.write(protocol.draw(ANCHOR, 300, (0,)))
    words = subject.runner.tokenizer

    def separately():
        digits = [token for token, piece in enumerate(words.pieces) if piece[:1].isdecimal()]
        start, found = stock(torch.tensor(words.encode([text])), logits_to_keep=1), []
        for path in words.encode(NUMBERS):
            logits = stock(torch.tensor([path]), cache=start.cache).logits
            start.cache.crop(-len(path))
            rows = torch.cat([start.logits[0], logits[0]]).float().softmax(dim=-1)
            ends = 1 - rows[-1, digits].sum() if len(path) < 3 else 1
            found.append(rows[range(len(path)), path].prod() * ends)
        return np.array([found])

    side_by_side(
        lambda: subject.forward([text], candidates=NUMBERS).probabilities,
        0.2,
        each_continuation_separately=separately,
    )


def test_adamw_probe(side_by_side):
    random, labels = np.random.default_rng(0), np.arange(36_009) % 9
    states = random.standard_normal((36_009, 2048), np.float32)
    states += 0.1 * random.standard_normal((9, 2048), np.float32)[labels]
    folds = np.where(np.arange(36_009) < 9, 0, -1)
    data, targets = torch.from_numpy(states[9:]), torch.from_numpy(labels[9:])
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(data, targets), 2048, True)

    def indexed():
        return ((data[rows], targets[rows]) for rows in torch.randperm(36_000).split(2048))

    def train(epoch):
        probe = torch.nn.Linear(2048, 9, bias=False)
        optimizer = torch.optim.AdamW(probe.parameters(), lr=0.01, weight_decay=0.01)
        for _ in range(100):
            for inputs, wanted in epoch():
                optimizer.zero_grad()
                torch.nn.functional.cross_entropy(probe(inputs), wanted).backward()
                optimizer.step()
        return [probe.weight.detach().numpy()]

    side_by_side(
        lambda: fit_adamw(states, labels, folds, steps=1800)["weights"],
        0.3,  # each draws its own batches and initial weights
        plain_indexing=lambda: train(indexed),
        authors_data_loader=lambda: train(lambda: loader),
    )
