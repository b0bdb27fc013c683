"""Mayner's figures of the probes, redrawn from a run."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from refute.claims.beliefs.anomaly import NAMES, Curve
from refute.claims.beliefs.interpolation import SCHEMES, TARGETS
from refute.claims.beliefs.protocol import MUS
from refute.harness import Array, Estimate, plots


def gram(cosines: Array, layer: int) -> list[plots.Figure]:
    """Figure 4B."""
    trace = plots.heatmap(MUS, MUS, cosines, "RdBu", -1, 1)
    square = {"scaleanchor": "x", "constrain": "domain", "autorange": "reversed"}
    caption = f"At layer {layer}, averaged over folds."
    return [
        plots.figure(
            "Cosines between probes",
            [trace],
            "μ",
            "μ",
            caption,
            yaxis=square,
            xaxis={"constrain": "domain"},
        )
    ]


def interpolation(trained: Array, never_trained: Array) -> list[plots.Figure]:
    """Figure 4C."""
    bars = {"type": "bar", "x": [MUS[target] for target in TARGETS]}
    traces = [
        bars | {"name": "class trained on, as published", "y": trained},
        bars | {"name": "class never trained on", "y": never_trained},
    ]
    return [
        plots.figure(
            "Rebuilt probes", traces, "μ", "cosine with the real probe", xaxis={"type": "category"}
        )
    ]


def sweep(table: Sequence[Mapping[str, Any]]) -> list[plots.Figure]:
    """Figure A1."""
    labels = [", ".join(f"{k}: {v}" for k, v in row.items() if k != "cosine") for row in table]
    schemes, cosines = [row["scheme"] for row in table], [row["cosine"] for row in table]
    traces = [
        plots.line(
            "one configuration",
            schemes,
            cosines,
            mode="markers",
            text=labels,
            marker={"opacity": 0.6, "size": 9},
        ),
        plots.guide("least printed in the paper", list(SCHEMES), [0.67] * len(SCHEMES)),
    ]
    return [
        plots.figure(
            "The interpolation sweep", traces, "scheme", "mean cosine", "Hover for the settings."
        )
    ]


def transfer(by_pair: Mapping[str, Array], layer: int) -> list[plots.Figure]:
    """Figure 4D."""
    pairs = [f"{low} v {low + 50}" for low in MUS[:-1]]
    traces = [
        plots.line(name, pairs, values, mode="lines+markers") for name, values in by_pair.items()
    ]
    traces.append(plots.guide("chance", pairs, [0.5] * len(pairs)))
    return [
        plots.figure(
            "The 300 v 350 probe on other pairs", traces, "", "held-out score", f"At layer {layer}."
        )
    ]


def field(curve: Curve, embedding: Array) -> list[plots.Figure]:
    """Figure 5."""
    trace = plots.points(
        "probes", embedding, list(map(str, MUS)), mode="lines+markers+text", marker={"size": 4}
    )
    caption = "Kernel PCA of the probes at the last block, labelled by μ."
    return [
        spectra(curve),
        plots.figure_3d("The probe field", [trace], ("1", "2", "3"), caption),
    ]


def optimizers(
    curves: Sequence[Curve], sensitivity: Sequence[Mapping[str, Any]] = ()
) -> list[plots.Figure]:
    traces = []
    for curve in curves:
        share = Estimate.of_folds(curve.share)
        bars = plots.error_bars(share.low, share.value, share.high)
        name = NAMES[curve.optimizer]
        traces.append(
            plots.line(name, curve.layers, share.value, mode="lines+markers", error_y=bars)
        )
    caption = "A higher share is a lower dimension, and unrelated probes give 0.375."
    figures = [plots.figure("The field's dimension", traces, "layer", "top-3 share", caption)]
    if sensitivity:
        settings = [
            row["setting"] + ("" if row["converged"] else " (not converged)") for row in sensitivity
        ]
        columns = np.array([row["top_three"] for row in sensitivity]).T
        names = ("last block but one", "last block")
        traces = [
            plots.line(n, shares, settings, mode="markers")
            for n, shares in zip(names, columns, strict=True)
        ]
        figures.append(plots.figure("Sensitivity to settings", traces, "top-3 share"))
    return figures


def spectra(curve: Curve) -> plots.Figure:
    """Figure 5A."""
    layers, name, cumulative = curve.layers, NAMES[curve.optimizer], curve.spectra.mean(axis=0)
    ranks, colours = np.arange(1, cumulative.shape[1] + 1), plots.shades(len(layers))
    traces = [
        plots.line(
            f"layer {layer}", ranks, shares, line={"color": colour, "width": 1}, showlegend=False
        )
        for layer, shares, colour in zip(layers[:-1], cumulative, colours, strict=False)
    ]
    traces.append(
        plots.line("last block", ranks, cumulative[-1], line={"color": "#d55e00", "width": 3})
    )
    caption = "One line a block, darker with depth."
    return plots.figure(
        f"Gram spectrum: {name}", traces, "eigenvalues", "cumulative share", caption
    )
