"""Is it that shape? A contest between the claimed coordinates and rival ones.

A decoder finds what it is asked for: a cylinder, or six labels, decode most of a sphere. But the
decoded positions keep the shape that they came from. So each shape is asked to predict them, and
the claimed one must do better than every rival.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.analysis.shape_fits import linear_errors, region_errors
from refute.harness.errors import RefuteError
from refute.harness.manifolds.decoder import Decoder
from refute.harness.stats.estimates import numbered, weighted_mean
from refute.harness.stats.rules import Check, Effect
from refute.harness.support.arrays import Array
from refute.harness.verdicts.results import Result

_FOLDS = 8
_LEAD = Effect(0.25)  # of the lead that the claimed shape would have, if it were the whole truth
_PREFIX = "lead over "


@dataclass(frozen=True, eq=False)
class Rival:
    """Another account of the items' positions. Make one with `linear`, `labels` or `regions`.

    Example:
        >>> Rival.linear("an open arc", np.stack([np.c_[cos(k * t), sin(k * t)] for k in rates]))
    """

    name: str
    errors: Callable[..., dict[str, Array]]
    arguments: dict[str, Any]  # the first has the items along its last axis but one

    @classmethod
    def linear(cls, name: str, coordinates: ArrayLike) -> Rival:
        """Any linear image of [items, p]. With [variants, items, p], the best of the variants.

        The variants are the rival's freedom, such as its cut or axis, and are chosen inside folds.
        """
        return cls(name, linear_errors, {"designs": _as_variants(coordinates)})

    @classmethod
    def labels(cls, name: str, labels: ArrayLike, plus: Array | None = None) -> Rival:
        """One position for each label, [items], with a linear image of `plus` added if given."""
        numbers = numbered(labels)
        one_hot = np.eye(numbers.max() + 1)[numbers]
        variants = np.zeros((1, len(numbers), 0)) if plus is None else _as_variants(plus)
        return cls.linear(name, [np.hstack([one_hot, variant]) for variant in variants])

    @classmethod
    def regions(cls, name: str, features: ArrayLike, counts: Sequence[int] = (6, 12)) -> Rival:
        """One position for each region, cut along the features [items, p], at the best count."""
        given = np.asarray(features, dtype=float)
        return cls(
            name, region_errors, {"features": given.reshape(len(given), -1), "counts": counts}
        )


def _as_variants(coordinates: ArrayLike) -> Array:
    given = np.asarray(coordinates, dtype=float)
    return given.reshape(1, -1, 1) if given.ndim == 1 else np.array(given, ndmin=3)


def contest(
    decoder: Decoder,
    components: int,
    rivals: Sequence[Rival] | Mapping[str, Rival],
    groups: ArrayLike | None = None,
) -> list[Check]:
    """The check `decoder.all_axes`, and then one for each rival: the decoder's coordinates
    predict the decoded positions better than it does.

    Without the first, a few clusters, or noise, could win by luck. A rival's estimate is its error
    less the claimed shape's, as a share of what that gap would be if the states held exactly the
    claimed shape. So it is 1 for that shape, 0 for a tie, and about −1 if the rival is the truth.

    Args:
        groups: Items that are held out and resampled together, if not the decoder's own groups.

    Example:
        >>> Finding(contest(atlas, 32, sphere_rivals(atlas.places)))
    """
    labels = decoder.groups if groups is None else numbered(groups)
    subject = decoder.subject
    positions = decoder.decoding(components, labels).positions
    folds = decoder.folds(labels, _FOLDS)
    bootstrap = decoder.bootstrap_of(labels)

    def error(shape: Rival) -> Array:
        # A held-out error alone charges a flexible rival for fitting noise, so that a weak cylinder
        # would lose to a sphere. The in-sample error is too low by as much, and the mean is fair.
        found = subject.remember(shape.errors, positions=positions, folds=folds, **shape.arguments)
        return np.asarray((found["held_out"] + found["in_sample"]) / 2)

    def lead(rival: Rival) -> Check:
        given, *_ = rival.arguments.values()
        if given.shape[-2] != len(labels) or not np.isfinite(given).all():
            raise RefuteError(f"The rival {rival.name!r} needs finite values for each item.")
        no_folds = np.full(len(labels), -1)
        misfit = subject.remember(rival.errors, positions=ideal, folds=no_folds, **rival.arguments)
        scale = np.maximum(misfit["in_sample"].mean(axis=1), floor)
        gap = weighted_mean(bootstrap.weights, (error(rival) - own).T)
        return Check(_PREFIX + rival.name, bootstrap.estimate(gap / scale), _LEAD)

    design = np.column_stack([decoder.coordinates, np.ones(len(labels))])
    ideal = design @ (np.linalg.pinv(design) @ positions)
    # Where a rival can mimic the claimed shape on these items, the lead is noise, and stays wide.
    floor = 1e-6 * positions.var(axis=1).sum(axis=-1) + 1e-12
    own = error(Rival.linear("the claimed shape", decoder.coordinates))
    leads = [
        subject.once((decoder, components, labels.tobytes(), rival), lambda r=rival: lead(r))  # type: ignore[misc]
        for rival in (rivals.values() if isinstance(rivals, Mapping) else rivals)
    ]
    return [decoder.all_axes(components), *leads]


def describe_contest(headlines: Sequence[Result], shape: str) -> str:
    """For a pack's `summarise`: name the shape if it won, and otherwise the rivals that remain.

    `headlines` are those of a contest, one for each width. It is empty if none was measured.
    """
    measured = [result for result in headlines if result.checks]
    if not measured:
        return ""
    best = min(measured, key=lambda result: (result.verdict != "holds", len(_remaining(result))))
    width = best.params.get("components")
    place = f"at layer {best.at_layer}" + (f", in the top {width} components" if width else "")
    if best.verdict == "holds":
        return f"A {shape} is there: it beats every rival shape {place}."
    return f"The shape is not established {place}, since {why_not_established(best)}."


def why_not_established(result: Result) -> str:
    """The rivals that a contest has not beaten, or else the check that it has not met."""
    if rivals := _remaining(result):
        opening = "this rival remains" if len(rivals) == 1 else "these rivals remain"
        return f"{opening}: {'; '.join(rivals)}"
    weakest = result.deciding_check or result.checks[0]
    return f"{weakest.name} is only {weakest.estimate:z.2f}"


def _remaining(result: Result) -> list[str]:
    leads = [check for check in result.checks if check.name.startswith(_PREFIX)]
    return [check.name.removeprefix(_PREFIX) for check in leads if check.verdict != "holds"]
