"""Mayner's figures of states, outputs and steering, redrawn from a run."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.spatial.distance import cdist

from refute.claims.beliefs import protocol
from refute.claims.beliefs.protocol import ANCHOR, BOTH_CURVES, GRID, MU_CURVE, SIGMA_CURVE, Normal
from refute.claims.beliefs.study import Beliefs
from refute.claims.beliefs.switch import Switch
from refute.claims.beliefs.trajectories import Trajectory
from refute.harness import Array, classical_mds, plots


def _labels(sources: Sequence[Normal]) -> list[str]:
    return [f"μ {source.mu}, σ {source.sigma}" for source in sources]


def manifolds(title: str, distances: Array, caption: str) -> list[plots.Figure]:
    """Figures 1 and 2, from the distances between the classes of both curves."""
    places = dict(zip(BOTH_CURVES, classical_mds(distances), strict=True))
    traces = [
        plots.points(
            name,
            np.array([places[source] for source in curve]),
            [str(source[field]) for source in curve],
            mode="lines+markers+text",
            marker={"size": 4},
            textfont={"size": 10},
        )
        for field, (name, curve) in enumerate(
            [("μ, at σ = 100", MU_CURVE), ("σ, at μ = 500", SIGMA_CURVE)]
        )
    ]
    return [plots.figure_3d(title, traces, ("1", "2", "3"), caption)]


def state_manifolds(beliefs: Beliefs) -> list[plots.Figure]:
    centroids = beliefs.means(BOTH_CURVES)[-1].mean(axis=1)
    caption = f"Class centroids at layer {beliefs.layers[-1]}, in three principal components."
    return manifolds("State manifolds", cdist(centroids, centroids), caption)


def distributions(beliefs: Beliefs) -> list[plots.Figure]:
    """Figure 3."""
    figures, centres = [], protocol.INTEGERS.reshape(-1, 10).mean(axis=1)
    for name, sources in (("μ", MU_CURVE[::4]), ("σ", SIGMA_CURVE[3::2])):
        found = (
            beliefs.outputs(sources).distribution.mean(axis=(0, 2)).reshape(len(sources), -1, 10)
        )
        traces = [
            plots.line(n, centres, p.mean(axis=1))
            for n, p in zip(_labels(sources), found, strict=True)
        ]
        for index, (mu, sigma) in enumerate(sources):
            true = np.exp(-np.square((centres - mu) / sigma) / 2) / sigma / np.sqrt(2 * np.pi)
            traces.append(plots.guide("input", centres, true, showlegend=not index))
        caption = "Averaged over sequences and places, in bins of ten."
        figures.append(
            plots.figure(
                f"Outputs as {name} varies", traces, "next integer", "probability", caption
            )
        )
    return figures


def convergence(counts: Array, kl: Array) -> list[plots.Figure]:
    trace = plots.line("KL", counts, kl, mode="lines+markers")
    xaxis = {"type": "log", "tickvals": [2, 5, 10, 20, 50, 100, 200, 500, 1000]}
    return [
        plots.figure("Settling on N(500, 100)", [trace], "numbers seen", "KL (nats)", xaxis=xaxis)
    ]


def mixture(beliefs: Beliefs) -> list[plots.Figure]:
    """Figure 9."""
    sources = BOTH_CURVES + GRID
    centroids = beliefs.means(sources)[-1].mean(axis=1)
    at = dict(zip(sources, classical_mds(cdist(centroids, centroids), 2), strict=True))
    true = np.array([at[source] for source in GRID])
    summed = np.array(
        [at[Normal(m, ANCHOR.sigma)] + at[Normal(ANCHOR.mu, s)] - at[ANCHOR] for m, s in GRID]
    )
    traces = [
        plots.segments(true, summed),
        plots.points(
            "measured",
            true,
            [f"{m}, {s}" for m, s in GRID],
            mode="markers+text",
            textposition="top center",
            textfont={"size": 9},
            cliponaxis=False,
        ),
        plots.points("μ-curve + σ-curve", summed, _labels(GRID), marker={"symbol": "x"}),
        plots.points(
            "anchor", at[ANCHOR][None], _labels([ANCHOR]), marker={"symbol": "star", "size": 12}
        ),
    ]
    caption = f"Labels are μ, σ. Layer {beliefs.layers[-1]}; the verdict uses all dimensions."
    return [plots.figure("The mixture grid", traces, "component 1", "component 2", caption)]


def switch(found: Switch) -> list[plots.Figure]:
    """Figure 6."""
    seen, ends = found.lags + 1, [1, found.lags[-1] + 1]
    ticks = [lag for lag in (0, 1, 3, 10, 30, 100, 300, 1000) if lag <= found.lags[-1]]
    xaxis = {"type": "log", "tickvals": np.add(ticks, 1), "ticktext": list(map(str, ticks))}
    outputs = [
        plots.line("output mean", seen, found.mean[0]),
        plots.line("output σ", seen, found.sd[0]),
        plots.guide("steady values", ends, [found.steady_mean[0, 1]] * 2),
        plots.guide("", ends, [found.steady_sd[0, 0]] * 2, showlegend=False),
    ]
    state = [plots.line("state", seen, found.progress[:, -1].mean(axis=0))]
    x = "numbers since the switch"
    return [
        plots.figure("The output after the switch", outputs, x, "integer", xaxis=xaxis),
        plots.figure(
            "The state after the switch", state, x, "0 = old attractor, 1 = new", xaxis=xaxis
        ),
    ]


def steering(by_layer: Mapping[str, Sequence[Trajectory]], layer: int) -> list[plots.Figure]:
    """Figures 7B and 8, at the last layer that was steered."""
    paths = {name: layers[-1] for name, layers in by_layer.items()}
    traces = []
    for name, path in paths.items():
        sd = path.jackknife.estimate(path.sd)
        bars, alphas = plots.error_bars(sd.low, sd.value, sd.high), np.linspace(0, 1, len(sd.value))
        labels = [f"α = {alpha:.1f}" for alpha in alphas]
        sizes = {"size": 4 + 7 * alphas, "opacity": 1}
        traces.append(
            plots.line(
                name,
                path.mean[0],
                sd.value,
                mode="lines+markers",
                error_y=bars,
                text=labels,
                marker=sizes,
            )
        )
    traces.append(plots.guide("unsteered inputs", path.natural_mean[0], path.natural_sd[0]))
    caption = f"At layer {layer}, with 95% intervals. Markers grow with α, from 0 to 1."
    return [
        plots.figure(
            "The output's σ while its mean is steered", traces, "output mean", "output σ", caption
        )
    ]
