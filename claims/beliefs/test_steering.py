"""Steering through the states' own geometry, and through the probes' (Mayner, Figures 7 and 8)."""

from dataclasses import replace

import numpy as np

from refute.claims.beliefs import figures, steering
from refute.claims.beliefs.field import accuracy
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.protocol import MUS
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.steering import Scheme, first_token_of, steer, steered_layers
from refute.claims.beliefs.study import Beliefs
from refute.claims.beliefs.trajectories import (
    curves,
    inflates,
    is_steerable,
    peak_note,
    preserves,
    reach_note,
    strays,
)
from refute.harness import Check, Finding, Requirement, Where


@BELIEFS.claim(
    "Steering along the chord from μ = 300 to μ = 700 inflates the output's σ.",
    source="Mayner, Figure 7",
    rule="σ peaks more than 20% above the model's unsteered σ at the same output mean.",
    where=Where.LAST,
    published=on_llama("σ peaks at 166, against 105 unsteered"),
)
def test_linear_steering_inflates_sigma(beliefs: Beliefs) -> Finding:
    layers = steered_layers(beliefs)
    paths = steer(beliefs, layers, linear=steering.linear)
    return Finding(
        [inflates(paths["linear"])],
        requires=is_steerable(paths["linear"]),
        measures=curves(paths),
        explanation=peak_note(paths),
        layers=layers,
        figures=lambda: figures.steering(paths, layers[-1]),
    )


@BELIEFS.claim(
    "Steering along the path through the centroids moves the output's mean and keeps its σ.",
    source="Mayner, Figure 7",
    rule="σ stays within 20% of the model's unsteered σ at the same output mean, the mean covers "
    "80% of its range, and the chord's peak σ is higher (smallest effect 10%).",
    where=Where.LAST,
    published=on_llama("σ peaks at 121, on the notebook's variant of the path"),
)
def test_spline_preserves_sigma(beliefs: Beliefs) -> Finding:
    layers = steered_layers(beliefs)
    paths = steer(beliefs, layers, linear=steering.linear, spline=steering.spline)
    theirs = curves(steer(beliefs, layers[-1:], notebook=steering.notebook))
    return Finding(
        preserves(paths["spline"], paths["linear"]),
        requires=is_steerable(paths["linear"]),
        measures=curves(paths),
        details={name: values[0] for name, values in theirs.items()},
        explanation=peak_note(paths),
        layers=layers,
        figures=lambda: figures.steering(paths, layers[-1]),
    )


@BELIEFS.claim(
    "Steering along the interpolated probe keeps σ from μ = 300 to 500; one fixed probe does not.",
    source="Mayner, Figure 8",
    rule="Until the output's mean reaches that of μ = 500: σ stays within 20% of the unsteered σ "
    "at the same mean, 80% of the range is covered, and the fixed probe's peak σ is higher "
    "(smallest effect 10%).",
    where=Where.LAST,
    published=on_llama("σ stays steady for μ from 300 to 500"),
)
def test_field_steering_preserves_sigma(beliefs: Beliefs) -> Finding:
    layers = beliefs.some_layers([beliefs.subject.depth])
    schemes: dict[str, Scheme] = {"fixed": steering.fixed_probe, "field": steering.field}

    def checks(schemes: dict[str, Scheme]) -> list[Check]:
        paths = steer(beliefs, layers, **schemes).values()
        fixed, field = ([p.within(MUS.index(500) + 1) for p in each] for each in paths)
        return preserves(field, fixed)

    found = [replace(check, cannot_refute=beliefs.too_small) for check in checks(schemes)]
    if beliefs.reading_cost > 1 and not beliefs.too_small:
        helped = checks({name: first_token_of(scheme) for name, scheme in schemes.items()})
        name = "the same with later tokens on their splines"
        found = [check.seconded(other, name) for check, other in zip(found, helped, strict=True)]
    paths = steer(beliefs, layers, **schemes)
    return Finding(
        found,
        requires=is_steerable(steer(beliefs, layers, linear=steering.linear)["linear"]),
        measures=curves(paths),
        explanation=peak_note(paths),
        layers=layers,
        figures=lambda: figures.steering(paths, layers[-1]),
    )


@BELIEFS.claim(
    "Decodability is not function: a probe that separates μ well steers off the manifold.",
    source="Mayner, Discussion",
    rule="A path's departure is its largest relative change in σ, or the share of the range of μ "
    "that it fails to cover. Given a probe that tells μ = 300 from 700 with an accuracy above "
    "0.85, and a spline that departs by at most 0.2, the probe departs by more (smallest effect "
    "0.2).",
    where=Where.LAST,
    published=on_llama("argued from Figures 7 and 8, with no test of its own"),
)
def test_decodability_is_not_function(beliefs: Beliefs) -> Finding:
    layers = beliefs.some_layers([beliefs.subject.depth])
    # Here the few rows of the later nodes' probes would favour the claim, so they are left out.
    paths = steer(
        beliefs, layers, probe=first_token_of(steering.separating_probe), spline=steering.spline
    )
    separates = accuracy(beliefs, layers, steering.ENDS)
    keeps_to_it = [spline.departures[0].max() <= 0.2 for spline in paths["spline"]]
    return Finding(
        [strays(paths["probe"], paths["spline"])],
        requires=Requirement(
            np.logical_and(separates.low > 0.85, keeps_to_it),
            "it needs a probe that separates the ends, and a spline that keeps to the manifold",
        ),
        measures=curves(paths) | {"accuracy": separates.value},
        explanation=reach_note(paths),
        layers=layers,
        figures=lambda: figures.steering(paths, layers[-1]),
    )
