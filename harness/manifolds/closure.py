"""Whether a curve of states closes on itself.

A decoder can bend a long open curve into a perfect circle, and no contest between decoded
positions would then notice. So this test reads the distances between the states themselves.
"""

import numpy as np

from refute.harness.errors import NotApplicable
from refute.harness.manifolds.shapes import TURN
from refute.harness.stats.estimates import Estimate, numbered
from refute.harness.stats.rules import Check, Effect
from refute.harness.stats.selection import lowest
from refute.harness.support.arrays import Array

_MOST_PLACES = 24  # beyond that, the items of each sector are averaged
_CLOSED = Effect(0.25)


def closure(states: Array, angles: Array) -> Check:
    """Neighbours across the weakest seam are drawn together, as other neighbours are.

    For each cut, squared distances are regressed on how near two places are, with one slope for
    the pairs that cross the cut and one for the others. Each place has its own offset, so an odd
    item makes no seam. The ratio of the slopes is 1 on a ring, and 0 or less at an open end.

    `states` is [layers, items, k], and `angles` is [items], in radians.
    """
    sectors = numbered(angles)
    if sectors.max() >= _MOST_PLACES:
        sectors = numbered(angles // (TURN / _MOST_PLACES))
    members = np.eye(sectors.max() + 1)[sectors].T
    members /= members.sum(axis=1, keepdims=True)
    places, centres = members @ angles, members @ states
    if len(places) < 6 or np.diff(places, append=places[0] + TURN).max() > TURN / 4:
        raise NotApplicable(
            "a circle needs items at six places or more, with no gap above a quarter of a turn"
        )
    first, second = np.triu_indices(len(places), 1)
    distances = np.square(centres[:, first] - centres[:, second]).sum(axis=-1).T
    offsets = np.eye(len(places))[first] + np.eye(len(places))[second]
    apart = places[second] - places[first]
    near = np.cos(0.75 * np.minimum(apart, TURN - apart)).clip(0)  # 0 from a third of a turn
    df, ratios, errors = len(first) - len(places) - 2, [], []
    for cut in range(len(places)):
        crosses = ((first < cut) & (cut <= second)) != (apart > TURN / 2)
        design = np.column_stack([-near * crosses, -near * ~crosses, offsets])
        solver = np.linalg.pinv(design)
        fit = solver @ distances
        spread = np.sqrt(np.square(distances - design @ fit).sum(axis=0) / df)
        across_error, within_error = np.outer(np.linalg.norm(solver[:2], axis=1), spread)
        within = np.maximum(fit[1], within_error + 1e-12)  # where no neighbours are close at all
        ratios.append(fit[0] / within)
        errors.append(across_error / within)
    by_layer = zip(np.transpose(ratios), np.transpose(errors), strict=True)
    weakest = Estimate.join([lowest(Estimate.student(*own, df)) for own in by_layer])
    return Check("closure at the weakest seam", weakest, _CLOSED)
