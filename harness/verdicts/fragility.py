"""Does a verdict survive the choices that its paper left open?"""

from typing import Any

from refute.harness.subjects.subject import Subject
from refute.harness.support.progress import announce
from refute.harness.verdicts.claims import Claim
from refute.harness.verdicts.evaluation import Evaluation, measure_once
from refute.harness.verdicts.results import CONTROLS, Rerun


def with_reruns(claim: Claim, subject: Subject, first: Evaluation, every: bool) -> Evaluation:
    """Add the headline under each choice, one at a time; or only under the authors' own."""
    pack, headline = claim.pack, first.headline
    every = every and headline.source not in CONTROLS
    changes: dict[str, tuple[str, dict[str, Any]]] = {
        name: (words, {"choice": name})
        for name, words in pack.choices.items()
        if every or (headline.role == "reproduction" and name in pack.paper.choices)
    }
    if every:
        changes["seed"] = "another seed", {"seed": subject.settings.seed + 1}
        if subject.provenance.get("dtype", "float32") != "float32":
            changes["dtype"] = "the model run in float32", {"dtype": "float32"}
    look = {"look": headline.looks - 1} if headline.looks else {}
    for name, (words, settings) in changes.items():
        varied = _varied(subject, settings | look)
        result = measure_once(claim, varied, headline.variant).headline
        if result.verdict == "error":  # such as no room for float32; the headline still stands
            announce(f"{claim.id} could not be rerun with {words}: {result.reason}")
        headline.fragility[name] = Rerun(
            change=words, verdict=result.verdict, estimate=result.estimate
        )
    return first


def _varied(subject: Subject, settings: dict[str, Any]) -> Subject:
    varied = subject.once((_varied, *settings.items()), lambda: subject.under(**settings))
    varied.verdicts_only = True
    return varied
