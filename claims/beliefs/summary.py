"""One model's belief results in plain words."""

from collections.abc import Sequence

from refute.harness import Result

# What to say when a claim holds, and when it is refuted.
_SENTENCES = {
    "linear_steering_inflates_sigma": (
        "Steering in a straight line inflates σ.",
        "Steering in a straight line does not inflate σ.",
    ),
    "spline_preserves_sigma": (
        "Steering along the curve moves μ and keeps σ.",
        "Steering along the curve does not both move μ and keep σ.",
    ),
    "late_layer_anomaly": (
        "Probes show the late-layer anomaly.",
        "Probes show no late-layer anomaly.",
    ),
    "optimizer_changes_dimension converged": (
        "The probes' dimension depends on the optimizer.",
        "The probes' dimension does not depend on the optimizer.",
    ),
    "output_tracks_input": (
        "The output follows the input's mean and σ.",
        "The output is not close to the input's distribution.",
    ),
    "curved_manifolds": (
        "Beliefs about μ and σ lie on ordered, bent curves.",
        "The curves of μ and σ are not both ordered and bent.",
    ),
}


def summarise(headlines: Sequence[Result]) -> str:
    verdicts = {result.title.removeprefix("beliefs."): result.verdict for result in headlines}
    sentences = [
        texts[verdicts[name] == "refuted"]
        for name, texts in _SENTENCES.items()
        if verdicts.get(name) in ("holds", "refuted")
    ]
    return " ".join(sentences)
