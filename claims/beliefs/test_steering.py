"""Steering through the states' own geometry, and through the probes' (Mayner, Figures 7 and 8)."""

from refute.claims.beliefs import figures, steering
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.protocol import MUS
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.steering import early_endings, steer, steered_layers
from refute.claims.beliefs.study import Beliefs
from refute.claims.beliefs.trajectories import curves, has_range, inflates, peak_note, preserves
from refute.harness import Finding, Where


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
        requires=has_range(straight),
        as_published=[path.sd[0].argmax() > 0 for path in straight],
        measures=curves(
            {"linear": straight, "padded": steer(beliefs, steering.linear, layers, padded=True)}
        ),
        explanation=early_endings(beliefs, steering.linear, layers),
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
        requires=has_range(paths["spline"]),
        as_published=bool(theirs[0].sd[0].max() < paths["linear"][-1].sd[0].max()),
        measures=curves(paths | {"padded": steer(beliefs, steering.spline, layers, padded=True)}),
        details={name: values[0] for name, values in curves({"notebook": theirs}).items()},
        explanation=f"{peak_note(paths)} {early_endings(beliefs, steering.spline, layers)}".strip(),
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
    paths = {
        "fixed": steer(beliefs, steering.fixed_probe, layers),
        "field": steer(beliefs, steering.field, layers),
    }
    fixed, field = ([p.within(MUS.index(500) + 1) for p in each] for each in paths.values())
    return Finding(
        preserves(field, fixed),
        requires=has_range(field),
        as_published=[a.sd[0].max() < b.sd[0].max() for a, b in zip(field, fixed, strict=True)],
        measures=curves(paths | {"padded": steer(beliefs, steering.field, layers, padded=True)}),
        explanation=f"{peak_note(paths)} {early_endings(beliefs, steering.field, layers)}".strip(),
        layers=layers,
        figures=lambda: figures.steering(
            beliefs, layers, fixed=steering.fixed_probe, field=steering.field
        ),
    )
