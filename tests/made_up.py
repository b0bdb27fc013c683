"""Results whose numbers and models are made up, for the tests of reports."""

import numpy as np

from refute.harness import Bound, Check, Estimate, PublishedValue, plots
from refute.harness.verdicts.headlines import combined, judged
from refute.harness.verdicts.results import ClaimInfo, PackInfo, Result, Results
from refute.harness.verdicts.storable import storable_figures

HOSTILE = "=<bos><!--<script>|*x*_<img src=x onerror=alert(1)>"
STATEMENTS = {
    "axes": "Position is decodable along three axes.",
    "chart": "A flat chart gets no weight.",
    "generic": "Generic prompts leave almost nothing.",
    "map": "The map is as good as was published.",
    "recall": "The model recalls positions.",
}
# Nine, which is more than a page is wide, or than a palette has colours.
SIZES = {"lab/small": 1e8, "lab/wild": 2e8, "lab/published": 3e8}
SIZES |= {f"lab/other-{letter}": (4 + index) * 1e8 for index, letter in enumerate("uvwxyz")}


def check(name, value, rule=Bound(at_least=0.5)):  # noqa: B008 (rules are frozen)
    return judged([Check(name, Estimate(value, value - 0.05, value + 0.05), rule)], 0)[0]


def headline(claim, model, value, name="R²", *, also=(), layer=None, **more):
    checks = [check(name, value), *also]
    verdict = combined(checks)
    return Result(
        claim=f"sky.{claim}", model=model, layer=layer, verdict=verdict, checks=checks, **more
    )


def sweep(values, run="run"):
    steps = {f"{run}-step{step}": step for step in values}
    return Results(
        results=[headline("axes", model, values[step]) for model, step in steps.items()],
        subjects={model: {"step": step} for model, step in steps.items()},
    )


def report():
    """One pack on nine models, and on a tenth that did not load."""
    results = [result for model in SIZES for result in _measured(model)]
    comparison = PublishedValue(0.557, 0.02, "read off Figure 2a").beside(0.566)
    own = {"role": "reproduction", "comparison": comparison, "looks": 3}
    results.append(headline("map", "lab/published", 0.566, **own))
    failed = {"verdict": "error", "reason": "It is gated.", "role": "reproduction"}
    results.append(Result(claim="sky.map", model="lab/gated", layer=None, **failed))
    shared = {"pack": "sky", "source": "§1", "where": "some layer", "threshold": "ours"}
    summaries = {model: f"First of {model}. Second. Third." for model in SIZES}
    return Results(
        results=results,
        packs={"sky": PackInfo(title="A sky", main=["axes", "generic"], summaries=summaries)},
        claims={
            f"sky.{name}": ClaimInfo(
                statement=text, rule=f"The {name} rule.", published="so", **shared
            )
            for name, text in STATEMENTS.items()
        },
        subjects={model: {"parameters": int(size), "depth": 4} for model, size in SIZES.items()},
    )


def _measured(model):
    for width, best in ((8, 0.2), (32, -900 if model == "lab/wild" else 0.8)):
        variant = {"variant": f"top{width}", "params": {"components": width}}
        name = f"top-{width} R²"
        yield headline("axes", model, best, name, at_layer=4, figures=_figures(), **variant)
        for layer in range(5):
            yield headline("axes", model, best * layer / 4, name, layer=layer, **variant)
    yield headline("chart", model, 0.7, "β")
    gap = check("the gap", 0.021, Bound(at_least=0.05))
    yield headline("generic", model, 0.911, "the share", also=[gap])
    yield Result(
        claim="sky.recall", model=model, layer=None, verdict="not_applicable", reason="slow"
    )


def _figures():
    places, names = np.eye(3), ["Vega", "Sirius", "Deneb"]
    flat = plots.figure("The sky", [plots.points("stars", places[:, :2], names)], caption="A & B.")
    solid = plots.figure_3d("The sphere", [plots.points("stars", places, names)], "xyz", "Turned.")
    return storable_figures([flat, solid])
