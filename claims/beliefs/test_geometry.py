"""The shape of the states, and of the outputs (Mayner, Figures 1, 2 and 9)."""

import numpy as np
from scipy.spatial.distance import cdist

from refute.claims.beliefs import figures
from refute.claims.beliefs.outputs import intensive_distances, overlap
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.protocol import ANCHOR, BOTH_CURVES, GRID, MU_CURVE, SIGMA_CURVE, Normal
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.study import Beliefs
from refute.harness import (
    CORRELATION,
    RATIO,
    SHARE,
    Absence,
    Array,
    Check,
    Finding,
    Requirement,
    Where,
    classical_mds,
    ratio,
    rdm_correlation,
    unit,
)

CURVES = {"μ": MU_CURVE, "σ": SIGMA_CURVE}


def arc_over_chord(distances: Array) -> Array:
    """For points in order along a curve, from their distances [..., points, points]."""
    return ratio(np.diagonal(distances, 1, -2, -1).sum(axis=-1), distances[..., 0, -1])


@BELIEFS.claim(
    "Sweeping μ, or σ, traces an ordered and bent curve of states.",
    source="Mayner, Figure 1",
    rule="For both curves, with centroid noise removed: arc over chord above 1 (smallest effect "
    "10%), and distance correlates with the gap along the curve (smallest effect 0.2).",
    where=Where.LAST,
    published=on_llama("arc over chord 1.31 and 1.42 (our computation: three PCs, its layer 14)"),
)
def test_curved_manifolds(beliefs: Beliefs) -> Finding:
    checks, separated, in_three_pcs = [], [], {}
    for name, curve in CURVES.items():
        centroids = beliefs.centroids(curve)
        steps = np.abs(np.subtract.outer(*[np.arange(len(curve))] * 2))
        bend = beliefs.estimate(arc_over_chord(centroids.distances))
        order = beliefs.estimate(rdm_correlation(centroids.distances, steps))
        checks += [
            Check(f"arc over chord for {name}", bend, RATIO, "×"),
            Check(f"order along {name}", order, CORRELATION),
        ]
        separated.append(beliefs.estimate(centroids.distances[..., 0, -1]).low > 0)
        points = [classical_mds(cdist(c, c)) for c in beliefs.means(curve).mean(axis=2)]
        in_three_pcs[f"three_pc_{name}"] = np.array([arc_over_chord(cdist(p, p)) for p in points])
    return Finding(
        checks,
        requires=Requirement(np.all(separated, axis=0), "a curve's ends differ only by noise"),
        measures=in_three_pcs,
        layers=beliefs.layers,
        figures=lambda: figures.state_manifolds(beliefs),
    )


@BELIEFS.claim(
    "The two curves cross at about a right angle.",
    source="Mayner, Figure 1",
    rule="The cosine of their tangents at (500, 100) is within ±0.3. Each tangent must agree "
    "between two halves of the sequences, with a cosine above 0.5.",
    where=Where.LAST,
    published=on_llama("cosine −0.05 (our computation: three PCs, its layer 14)"),
)
def test_orthogonal_manifolds(beliefs: Beliefs) -> Finding:
    around = [Normal(450, 100), Normal(550, 100), Normal(500, 80), Normal(500, 120)]
    along_mu, along_sigma = np.array([[-1, 1, 0, 0], [0, 0, -1, 1]])
    cosine = beliefs.estimate(beliefs.centroids(around).cosine(along_mu, along_sigma))
    tangents = np.einsum("tc,lcsd->tlsd", [along_mu, along_sigma], beliefs.means(around))
    even, odd = (unit(tangents[:, :, half::2].mean(axis=2)) for half in (0, 1))
    agreement = (even * odd).sum(axis=-1).min(axis=0)
    return Finding(
        [Check("the tangents' cosine", cosine, Absence(0.3))],
        requires=Requirement(agreement > 0.5, "a tangent is mostly noise at this sample size"),
        measures={"split_half_cosine": agreement},
        layers=beliefs.layers,
    )


@BELIEFS.claim(
    "The geometry of the outputs, by intensive PCA, mirrors that of the states.",
    source="Mayner, Figure 2",
    rule="Over the 17 classes, distances between states correlate with √(−log Bhattacharyya "
    "coefficient) between outputs (smallest effect 0.2).",
    where=Where.LAST,
    published=on_llama("shown as a figure"),
)
def test_output_mirrors_state(beliefs: Beliefs) -> Finding:
    states = beliefs.centroids(BOTH_CURVES).distances
    outputs = beliefs.average(beliefs.outputs(BOTH_CURVES).distribution.mean(axis=2))
    mirrored = rdm_correlation(states, intensive_distances(outputs)[:, None])
    # The authors' "inPCA" scales 1 − coefficient, where intensive PCA takes its logarithm.
    theirs = rdm_correlation(states[0], np.sqrt(1 - overlap(outputs[0])))
    return Finding(
        [Check("r of the distances", beliefs.estimate(mirrored), CORRELATION)],
        measures={"authors_inpca_r": theirs},
        layers=beliefs.layers,
        figures=lambda: figures.manifolds(
            "Output manifolds",
            intensive_distances(outputs[0]),
            "Intensive PCA proper, of each class's mean output.",
        ),
    )


@BELIEFS.claim(
    "The μ-curve plus the σ-curve fits the states near the anchor, and fails at the corners.",
    source="Mayner, Figure 9",
    rule="With centroid noise removed, the squared error at the corners is a share of their "
    "squared distance from the anchor, and exceeds the error near it (smallest effects 0.05).",
    where=Where.LAST,
    published=on_llama("errors grow toward the corners"),
)
def test_mixture_not_additive(beliefs: Beliefs) -> Finding:
    sources = BOTH_CURVES + GRID
    centroids, at = (
        beliefs.centroids(sources),
        dict(zip(sources, np.eye(len(sources)), strict=True)),
    )

    def mean_square(contrasts: list[Array]) -> Array:
        return np.asarray(np.mean([centroids.inner(c, c) for c in contrasts], axis=0))

    def error(mu: int, sigma: int) -> Array:
        summed = at[Normal(mu, ANCHOR.sigma)] + at[Normal(ANCHOR.mu, sigma)] - at[ANCHOR]
        return np.asarray(at[Normal(mu, sigma)] - summed)

    corners = [Normal(mu, sigma) for mu in (300, 700) for sigma in (20, 150)]
    reach = mean_square([at[corner] - at[ANCHOR] for corner in corners])
    far = ratio(mean_square([error(*corner) for corner in corners]), reach)
    near = ratio(mean_square([error(mu, sigma) for mu in (400, 600) for sigma in (50, 150)]), reach)
    return Finding(
        [
            Check("the error at the corners", beliefs.estimate(far), SHARE),
            Check("its excess over that near the anchor", beliefs.estimate(far - near), SHARE),
        ],
        requires=Requirement(beliefs.estimate(reach).low > 0, "the classes differ only by noise"),
        layers=beliefs.layers,
        figures=lambda: figures.mixture(beliefs),
    )
