"""A manifold study as three claims, and their outcome in plain words."""

from collections.abc import Callable, Sequence
from typing import Any

from refute.harness.manifolds.contest import describe_contest, why_not_established
from refute.harness.manifolds.items import Items
from refute.harness.manifolds.study import STUDY_CHOICES, ManifoldStudy
from refute.harness.models.registry import SMOLLM2_360M
from refute.harness.subjects.subject import Subject
from refute.harness.support.digests import digest
from refute.harness.support.templates import Template
from refute.harness.verdicts.claims import Claim, Pack
from refute.harness.verdicts.findings import Finding, Where
from refute.harness.verdicts.results import Result

STUDY_RULES = {
    "decodable": "A tuned ridge's held-out R² is above 0 (smallest effect 0.05), with "
    "permutation p ≤ 0.05 over layers. It is refuted only if least squares finds nothing either.",
    "shape": "At the layer of highest R², every axis is decodable, and the shape predicts the "
    "decoded positions better than each rival does. The lead is 1 for the perfect shape and 0 for "
    "a tie (smallest effect 0.25). A circle must also close at its weakest seam.",
    "used": "At some layer where the coordinates are decodable, a move toward another item, inside "
    "a subspace fitted without the edited one, moves the answer farther than a shuffled move of "
    "the same length. The smallest effect is a tenth of what changing the name itself does.",
}
_SOURCE = "your study"


def study_claims(
    items: Items,
    templates: Sequence[Template | str] | None = None,
    *,
    token: str = "slot",
    name: str = "study",
) -> tuple[Claim, Claim, Claim]:
    """The claims `decodable`, `shape` and `used` about some items, for pytest or `evaluate`.

    The arguments are those of `ManifoldStudy`. `name` starts the claims' ids, so give each of
    several studies its own.

    Example:
        >>> test_decodable, test_shape, test_used = study_claims(months, ["The month after X is"])
    """
    listed = Template.all_of(templates or [])
    texts = [(template.before, template.after) for template in listed]
    classes = [given if given is None else given.tolist() for given in (items.groups, items.labels)]
    places = [items.shape.name, items.shape.coordinates.round(6) + 0.0]
    inputs = f"custom-{digest([items.names, places, classes, texts, token])[:8]}"

    def study(subject: Subject) -> ManifoldStudy:
        return ManifoldStudy(subject, items, listed or None, token)

    return declare_study(study_pack(name, study, inputs=lambda subject: inputs))


def study_pack(
    name: str, study: Callable[[Subject], ManifoldStudy], **more: Any
) -> Pack[ManifoldStudy]:
    """A `Pack` for `declare_study`, where the items are known only once a run has begun.

    Example:
        >>> study_pack("mine", make_study, options=[Option("items", "a table of items")])
    """
    return Pack(
        name=name,
        title="A manifold study",
        study=study,
        default_model=SMOLLM2_360M,
        choices=STUDY_CHOICES,
        about_names=True,
        order=tuple(STUDY_RULES),
        main=tuple(STUDY_RULES),
        summarise=describe_study,
        **more,
    )


def declare_study(pack: Pack[ManifoldStudy]) -> tuple[Claim, Claim, Claim]:
    """The three claims of `study_claims`, in a pack from `study_pack`."""

    @pack.claim(
        "The items' coordinates can be decoded from the states.",
        source=_SOURCE,
        rule=STUDY_RULES["decodable"],
        where=Where.SOME,
    )
    def test_decodable(study: ManifoldStudy) -> Finding:
        return study.decodable()

    @pack.claim(
        "The code has the claimed shape, and not a rival one.",
        source=_SOURCE,
        rule=STUDY_RULES["shape"],
        where=Where.BEST,
    )
    def test_shape(study: ManifoldStudy) -> Finding:
        return study.shape()

    @pack.claim(
        "Moving the state along the shape moves the model's answer.",
        source=_SOURCE,
        rule=STUDY_RULES["used"],
        where=Where.SOME,
    )
    def test_used(study: ManifoldStudy) -> Finding:
        return study.used()

    return test_decodable, test_shape, test_used


def describe_study(headlines: Sequence[Result], what: str = "The items") -> str:
    """For a pack's `summarise`: the outcome of claims named `decodable`, `shape` and `used`.

    Example:
        >>> describe_study(headlines, what="Months")
    """
    found = {result.claim.partition(".")[2]: result for result in headlines if result.checks}
    there, shape, used = (found.get(name) for name in STUDY_RULES)
    sentences = [describe_contest([shape], shape.measures["shape"])] if shape else []
    if there:  # a report opens with two sentences, and the second should be about use
        sentences = [f"{_is_there(there, what)}{_is_that_shape(shape) if shape else ''}."]
    return " ".join(sentences + ([_is_used(used)] if used else []))


def _is_there(result: Result, what: str) -> str:
    words = {"holds": "are", "refuted": "are not"}.get(result.verdict, "are not shown to be")
    best = "" if result.verdict == "holds" else "at best, "
    r2 = result.measures["r2"]
    return f"{what} {words} decodable ({best}R² {r2:z.2f} at layer {result.at_layer})"


def _is_that_shape(result: Result) -> str:
    shape = result.measures["shape"]
    if result.verdict == "holds":
        return f", and they lie on a {shape}"
    words = "do not lie" if result.verdict == "refuted" else "are not shown to lie"
    return f", but they {words} on a {shape}, since {why_not_established(result)}"


def _is_used(result: Result) -> str:
    words = {"holds": "uses", "refuted": "does not use"}.get(result.verdict, "is not shown to use")
    share, shuffled = (result.measures[name][0] for name in ("share", "shuffled_share"))
    return (
        f"The model {words} that subspace: steering it at layer {result.at_layer} moves the answer "
        f"{share:z.2f} of the way, against {shuffled:z.2f} for a shuffled one."
    )
