"""What the model predicts: near the input's distribution, and soon (Mayner, Figure 3)."""

import numpy as np

from refute.claims.beliefs import figures
from refute.claims.beliefs.outputs import Outputs
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.protocol import ANCHOR, MU_CURVE, MUS, NUMBERS, SIGMA_CURVE, SIGMAS
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.study import Beliefs
from refute.harness import CORRELATION, Bound, Check, Effect, Finding, Where, highest, ratio, unit


@BELIEFS.claim(
    "The distribution over the next integer is near Gaussian, with the input's mean and σ.",
    source="Mayner, Figure 3",
    rule="For every μ at σ = 100: mean within 25, σ within 25%, KL ≤ 0.25. And the output's σ "
    "correlates with the input's (smallest effect 0.2).",
    where=Where.OUTPUT,
    published=on_llama("means within 15, σ 98–107"),
)
def test_output_tracks_input(beliefs: Beliefs) -> Finding:
    outputs = beliefs.outputs(MU_CURVE)
    mean, sd = beliefs.average(outputs.mean.mean(-1)), beliefs.average(outputs.sd.mean(-1))
    each = zip(outputs.probabilities.swapaxes(0, 1), MU_CURVE, strict=True)
    kl = beliefs.average(np.stack([Outputs(p).divergence(s).mean(-1) for p, s in each], axis=1))
    spread = beliefs.average(beliefs.outputs(SIGMA_CURVE).sd.mean(-1))
    follows = unit(spread - spread.mean(axis=1, keepdims=True)) @ unit(
        np.subtract(SIGMAS, np.mean(SIGMAS))
    )
    bounds = {
        "the worst error in the mean": (np.abs(mean - MUS), 25),
        "the worst relative error in σ": (np.abs(sd / ANCHOR.sigma - 1), 0.25),
        "the worst KL": (kl, 0.25),
    }
    return Finding(
        [
            Check(
                name,
                highest(beliefs.estimate(values)),
                Bound(at_most=limit),
                cannot_refute=beliefs.too_small,
            )
            for name, (values, limit) in bounds.items()
        ]
        + [Check("r of output σ with input σ", beliefs.estimate(follows), CORRELATION)],
        details={
            "output_mean": mean[0],
            "output_sd": sd[0],
            "kl": kl[0],
            "output_sd_by_sigma": spread[0],
            "mass_on_integers": outputs.mass.mean(),
        },
        figures=lambda: figures.distributions(beliefs),
    )


@BELIEFS.claim(
    "The output settles within about 100 numbers.",
    source="Sarfati et al.'s notebooks",
    rule="On N(500, 100), KL to the input falls (by at least 10%), and at least 80% of the fall "
    "is over after 100 numbers.",
    where=Where.OUTPUT,
    published=on_llama("KL 2.07 at first, 0.09 after 100–200 numbers"),
)
def test_converges(beliefs: Beliefs) -> Finding:
    first, between, hundred = [2, 4, 8, 14], [25, 50], [90, 97, 103, 110]
    late = np.linspace(0.8, 1, 4) * beliefs.numbers
    counts = np.array([*first, *between, *hundred, *late], dtype=int)
    sequences = beliefs.sequences(ANCHOR, beliefs.numbers)
    prompts = [beliefs.prompt(numbers, read=counts) for numbers in sequences]
    output = beliefs.subject.forward(prompts, candidates=NUMBERS, read_at="read")
    kl = beliefs.average(Outputs(output.probabilities).divergence(ANCHOR))
    start, middle, end = (part.mean(axis=1) for part in (kl[:, :4], kl[:, 6:10], kl[:, 10:]))
    done = beliefs.estimate(ratio(start - middle, start - end))
    return Finding(
        [
            Check("the share of the fall by 100 numbers", done, Bound(at_least=0.8)),
            Check(
                "the fall, as a share of KL at first",
                beliefs.estimate(1 - end / start),
                Effect(0.1),
            ),
        ],
        details={"numbers_seen": counts, "kl": kl[0]},
        figures=lambda: figures.convergence(counts, kl[0]),
    )
