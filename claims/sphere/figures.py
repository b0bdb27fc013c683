"""The sky paper's figures, redrawn from a run."""

from collections.abc import Mapping

import numpy as np

from refute.claims.sphere.confounds import TypeAxis, last_words
from refute.claims.sphere.density import density
from refute.claims.sphere.radius import radial_correlation
from refute.claims.sphere.study import Sky
from refute.harness import Array, Estimate, globe_figures, plots


def sphere(sky: Sky, components: int, layer: int) -> list[plots.Figure]:
    """A map of the whole sky, with the brightest stars named, and Figures 1 and 2."""
    catalogue = sky.catalogue
    magnitude = np.where(catalogue.stars, catalogue.column("magnitude"), np.nan)
    return globe_figures(
        sky.proximity, components, catalogue.kinds, layer=layer, prominence=-magnitude, sky=True
    )


def densities(sky: Sky) -> list[plots.Figure]:
    """Figure 4's three colour channels, one chart each."""
    catalogue = sky.catalogue
    kind = (catalogue.stars.astype(float) - catalogue.constellations)[:, None]
    charts = {
        "Where the sky is": (density(sky.proximity, catalogue.vectors), "#08306b"),
        "The same, weighted by each component's variance": (
            density(sky.proximity, catalogue.vectors, scaled=True),
            "#4a1486",
        ),
        "Where the object's type is": (density(sky.proximity, kind), "#b36b00"),
    }
    ranks = np.arange(1, min(sky.proximity.width, 32) + 1)
    return [
        plots.figure(
            title,
            [
                plots.heatmap(
                    sky.layers,
                    ranks,
                    values[:, ranks - 1].T.round(3),
                    colour,
                    0,
                    max(values.max(), 0.1),
                )
            ],
            "layer",
            "principal component",
            "Squared covariance with the whitened target (the paper's Figure 4).",
            yaxis={"autorange": "reversed"},
        )
        for title, (values, colour) in charts.items()
    ]


def by_layer(sky: Sky, title: str, what: str, curves: Mapping[str, Array]) -> list[plots.Figure]:
    """Figures 5, 6 and 8b."""
    traces = [plots.line(name, sky.layers, values) for name, values in curves.items()]
    return [plots.figure(title, traces, "layer", what)]


def betas(sky: Sky, beta: Mapping[str, Array]) -> list[plots.Figure]:
    shared, round_part = beta["x"][0] + beta["latitude"][0], beta["y"][0] + beta["z"][0]
    curves = {
        "sphere only: y + z": round_part,
        "chart only: RA": beta["longitude"][0],
        "shared: x + Dec": shared,
    }
    return by_layer(sky, "Sphere against flat chart", "Σβ", curves)


def radial(sky: Sky, components: int) -> list[plots.Figure]:
    """Figure 11, for the correlations that this catalogue allows."""
    catalogue, layer = sky.catalogue, sky.sharpest_layer(components)
    index, everything = sky.subject.layers.index(layer), np.ones(len(catalogue.names), bool)
    functions = {
        "distance (stars)": (catalogue.column("distance_pc"), catalogue.stars),
        "frequency (stars)": (catalogue.column("zipf"), catalogue.stars),
        "frequency (constellations)": (catalogue.column("zipf"), catalogue.constellations),
        "brightness (stars)": (-catalogue.column("magnitude"), catalogue.stars),
    } | {f"is {kind}": (catalogue.kinds == kind, everything) for kind in np.unique(catalogue.kinds)}
    found = {
        name: radial_correlation(sky, components, values, domain, ranks="distance" in name)
        for name, (values, domain) in functions.items()
        if (domain & np.isfinite(values)).sum() >= 10
    }
    ours = Estimate.join([each.estimate[index] for each in found.values()])
    bars: plots.Trace = {"type": "bar", "x": list(found)}
    traces = [
        bars
        | {
            "name": "our radius",
            "y": ours.value,
            "error_y": plots.error_bars(ours.low, ours.value, ours.high),
        },
        bars | {"name": "the paper's radius", "y": [each.length[index] for each in found.values()]},
    ]
    return [
        plots.figure(
            "What the radius goes with",
            traces,
            "",
            "correlation",
            f"Top {components} components, layer {layer}.",
        )
    ]


def type_axis(sky: Sky, axis: TypeAxis) -> list[plots.Figure]:
    """Figure 13a."""
    layer, kinds = sky.proximity.best_layer(8), sky.catalogue.kinds
    along = axis.along[sky.subject.layers.index(layer)]
    texts = [template.fill("X") for template in sky.proximity.templates]
    traces = [
        plots.line(k, along[kinds == k].mean(axis=0), texts, mode="markers")
        for k in np.unique(kinds)
    ]
    caption = f"Mean position of each type's prompts, at layer {layer}."
    layout = {"height": 120 + 16 * len(texts), "yaxis": {"dtick": 1, "tickfont": {"size": 10}}}
    return [
        plots.figure("The type direction", traces, "star ← → constellation", "", caption, **layout)
    ]


def last_word(sky: Sky, layer: int) -> list[plots.Figure]:
    """Figure 13b."""
    index = sky.subject.layers.index(layer)
    means, words = sky.proximity.scores(2)[index].mean(axis=0), last_words(sky)
    texts = np.array([template.fill("X") for template in sky.proximity.templates])
    groups = np.where((words[:, None] == words).sum(axis=1) > 1, words, "other words")
    traces = [
        plots.points(
            word, means[groups == word], texts[groups == word], marker={"size": 9, "opacity": 0.75}
        )
        for word in np.unique(groups)
    ]
    caption = f"Each template's mean, coloured by its last word, at layer {sky.layers[index]}."
    return [plots.figure("The last word", traces, "component 1", "component 2", caption)]


def recall(names: Array, errors: Array) -> list[plots.Figure]:
    """Figure 8a."""
    order = np.argsort(errors)
    places = np.column_stack([np.arange(1, len(order) + 1), np.maximum(errors[order], 0.001)])
    traces = [
        plots.points("objects", places, names[order]),
        plots.guide("1°", [1, len(order)], [1, 1]),
    ]
    caption = "No final answer counts as 90°. Errors under 0.001° are drawn at 0.001°."
    yaxis = {"type": "log", "dtick": 1, "exponentformat": "none"}
    return [plots.figure("Recall errors", traces, "rank", "error (°)", caption, yaxis=yaxis)]
