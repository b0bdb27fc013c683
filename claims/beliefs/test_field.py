"""The four properties that make a set of probes a field (Mayner, Figure 4)."""

import numpy as np

from refute.claims.beliefs import interpolation, probe_figures
from refute.claims.beliefs.field import accuracy, directions, grams, held_out_logits, probes
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.study import Beliefs
from refute.harness import (
    CORRELATION,
    SHARE,
    Array,
    Bound,
    Check,
    Estimate,
    Finding,
    Requirement,
    Where,
    rdm_correlation,
)


@BELIEFS.claim(
    "A linear probe separates the nine values of μ at every layer.",
    source="Mayner, Figure 4A",
    rule="Accuracy on held-out sequences is at least 0.85.",
    where=Where.EVERY,
    published=on_llama("accuracy 0.875–0.988"),
)
def test_probes_separate(beliefs: Beliefs) -> Finding:
    def separates(layers: list[int]) -> Check:
        found = accuracy(beliefs, layers)
        return Check("accuracy", found, Bound(at_least=0.85), cannot_refute=beliefs.too_small)

    check, layers = beliefs.at_every_layer(separates, beliefs.probed)
    return Finding([check], layers=layers)


@BELIEFS.claim(
    "The cosine between two probes falls with the gap between their values of μ.",
    source="Mayner, Figure 4B",
    rule="Cosine correlates with closeness in μ (smallest effect 0.2), and is higher within two "
    "steps than beyond (0.05). It need not fall at every step, as the published one does not.",
    where=Where.LAST,
    published=on_llama("a banded matrix; adjacent 0.10, next-adjacent 0.14"),
)
def test_probes_vary_smoothly(beliefs: Beliefs) -> Finding:
    gram = grams(probes(beliefs, beliefs.probed))
    gaps = np.abs(np.arange(9) - np.arange(9)[:, None])
    near, far = (gram[..., pairs].mean(axis=-1) for pairs in ((gaps > 0) & (gaps <= 2), gaps > 2))
    effects = {
        "r of cosine with closeness": (-rdm_correlation(gram, gaps), CORRELATION),
        "cosine within two steps minus beyond": (near - far, SHARE),
    }
    adjacent, next_adjacent = (np.diagonal(gram, gap, -2, -1).mean(axis=-1) for gap in (1, 2))
    return Finding(
        [
            Check(name, Estimate.of_folds(values), rule, cannot_refute=beliefs.too_small)
            for name, (values, rule) in effects.items()
        ],
        measures={"adjacent": adjacent.mean(axis=0), "next_adjacent": next_adjacent.mean(axis=0)},
        layers=beliefs.probed,
        figures=lambda: probe_figures.gram(gram[:, -1].mean(axis=0), beliefs.probed[-1]),
    )


def rebuilt(beliefs: Beliefs) -> Array:
    """[folds, layers, targets]: the cosine of each kernel-interpolated probe with the real one."""
    fitted = probes(beliefs, beliefs.probed)
    return np.stack([interpolation.cosines(directions(p.weights)) for p in fitted], axis=1)


@BELIEFS.claim(
    "A probe can be rebuilt from its neighbours.",
    source="Mayner, Figure 4C",
    rule="The mean cosine with the kernel-interpolated probe, at μ = 350, 450, 550 and 650, is "
    "above 0 (smallest effect 0.2).",
    where=Where.LAST,
    published=on_llama("cosines 0.37, 0.01, ≤ 0 and 0.23"),
)
def test_probes_interpolate(beliefs: Beliefs) -> Finding:
    cosines = rebuilt(beliefs)
    mean = Estimate.of_folds(cosines.mean(axis=-1))
    unseen = interpolation.never_trained(beliefs, beliefs.probed[-1])
    return Finding(
        [Check("the mean cosine", mean, CORRELATION, cannot_refute=beliefs.too_small)],
        measures={"cosines": cosines.mean(axis=0)},
        details={"never_trained": unseen},
        layers=beliefs.probed,
        figures=lambda: probe_figures.interpolation(cosines[:, -1].mean(axis=0), unseen),
    )


@BELIEFS.claim(
    "A probe can be rebuilt as well as the paper printed, which Mayner could not reproduce.",
    source="Sarfati et al., Figure 3C; Mayner, Figure A1",
    rule="That mean cosine is at least 0.67.",
    where=Where.LAST,
    published=on_llama("about 0.81, 0.67, 0.72 and 0.83: a second-hand reading of the plot"),
)
def test_interpolation_magnitude(beliefs: Beliefs) -> Finding:
    cosines, sweep = rebuilt(beliefs), interpolation.sweep(beliefs)
    mean = Estimate.of_folds(cosines.mean(axis=-1))
    return Finding(
        [Check("the mean cosine", mean, Bound(at_least=0.67), cannot_refute=beliefs.too_small)],
        details={"sweep": sweep},
        layers=beliefs.probed,
        figures=lambda: probe_figures.sweep(sweep),
    )


@BELIEFS.claim(
    "A probe for 300 against 350 fails on pairs that are shifted along μ.",
    source="Mayner, Figure 4D",
    rule="Its accuracy is higher on its own pair than on the seven shifted ones, and so is its "
    "AUC, since a straight code loses accuracy too (smallest effects 0.05).",
    where=Where.FIRST,
    published=on_llama("accuracy 0.90, then 0.55, 0.50, 0.50, 0.50"),
)
def test_probes_transfer_locally(beliefs: Beliefs) -> Finding:
    from scipy.stats import mannwhitneyu  # its U, over the number of pairs, is the AUC

    logits = held_out_logits(beliefs, probes(beliefs, beliefs.probed, classes=(0, 1)))
    scores = logits[..., 1] - logits[..., 0]
    lower, higher = scores[:, :, :-1], scores[:, :, 1:]
    by_pair = {
        "accuracy": ((lower < 0).mean(axis=-1) + (higher >= 0).mean(axis=-1)) / 2,
        "AUC": mannwhitneyu(higher, lower, axis=-1).statistic / scores.shape[-1] ** 2,
    }
    drops = {
        name: Estimate.of_held_out(v[..., 0] - v[..., 1:].mean(-1), beliefs.fold_count)
        for name, v in by_pair.items()
    }
    works = Estimate.of_held_out(by_pair["AUC"][..., 0], beliefs.fold_count).low > 0.5
    return Finding(
        [Check(f"the fall in {name}", drop, SHARE) for name, drop in drops.items()],
        requires=Requirement(works, "the probe does not separate its own pair"),
        measures={name: values.mean(axis=0) for name, values in by_pair.items()},
        layers=beliefs.probed,
        figures=lambda: probe_figures.transfer(
            {name: values[:, 0].mean(axis=0) for name, values in by_pair.items()}, beliefs.probed[0]
        ),
    )
