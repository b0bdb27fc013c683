"""Steering through the states' own geometry, and through the probes' (Mayner, Figures 7 and 8)."""

from refute.claims.beliefs import figures, steering
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.protocol import MUS
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.steering import steer, steered_layers
from refute.claims.beliefs.study import Beliefs
from refute.claims.beliefs.trajectories import curves, inflates, is_steerable, peak_note, preserves
from refute.harness import Finding, NotApplicable, Where


@BELIEFS.claim(
    "Steering along the chord from μ = 300 to μ = 700 inflates the output's σ.",
    source="Mayner, Figure 7",
    rule="σ peaks more than 20% above the model's unsteered σ at the same output mean.",
    where=Where.LAST,
    published=on_llama("σ peaks at 166, against 105 unsteered"),
)
def test_linear_steering_inflates_sigma(beliefs: Beliefs) -> Finding:
    layers = steered_layers(beliefs)
    straight = steer(beliefs, steering.linear, layers)
    return Finding(
        [inflates(straight)],
        requires=is_steerable(straight),
        measures=curves({"linear": straight}),
        explanation=peak_note({"linear": straight}),
        layers=layers,
        figures=lambda: figures.steering(beliefs, layers, linear=steering.linear),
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
    paths = {
        "linear": steer(beliefs, steering.linear, layers),
        "spline": steer(beliefs, steering.spline, layers),
    }
    theirs = steer(beliefs, steering.notebook, layers[-1:])
    return Finding(
        preserves(paths["spline"], paths["linear"]),
        requires=is_steerable(paths["linear"]),
        measures=curves(paths),
        details={name: values[0] for name, values in curves({"notebook": theirs}).items()},
        explanation=peak_note(paths),
        layers=layers,
        figures=lambda: figures.steering(
            beliefs, layers, linear=steering.linear, spline=steering.spline
        ),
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
    layers = steered_layers(beliefs)
    chords = steer(beliefs, steering.linear_at_the_comma, layers)
    control = is_steerable(chords, ", at the comma alone,")
    if not any(control.met):
        raise NotApplicable(control.reason)
    paths = {
        "fixed": steer(beliefs, steering.fixed_probe, layers),
        "field": steer(beliefs, steering.field, layers),
    }
    fixed, field = ([p.within(MUS.index(500) + 1) for p in each] for each in paths.values())
    return Finding(
        preserves(field, fixed),
        requires=control,
        measures=curves(paths),
        explanation=peak_note(paths),
        layers=layers,
        figures=lambda: figures.steering(
            beliefs, layers, fixed=steering.fixed_probe, field=steering.field
        ),
    )
