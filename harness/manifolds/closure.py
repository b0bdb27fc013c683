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

    For each cut, the squared distances of near pairs are compared with those of far ones, once for
    the near pairs that cross the cut and once for the others. The ratio of the two is 1 on a ring,
    and 0 or less at an open end.

    `states` is [layers, items, k], and `angles` is [items], in radians.
    """
    sectors = numbered(angles)
    if averaged := sectors.max() >= _MOST_PLACES:
        sectors = numbered(angles // (TURN / _MOST_PLACES))
    members = np.eye(sectors.max() + 1)[sectors].T
    members /= members.sum(axis=1, keepdims=True)
    places, centres = members @ angles, members @ states
    if len(places) < 7 or np.diff(places, append=places[0] + TURN).max() > TURN / 4:
        raise NotApplicable(
            "a circle needs items at seven places or more, with no gap above a quarter of a turn"
        )
    seams = []
    for cut in range(len(places)):
        # A sector of several items may have the seam inside it, so the one at the cut is left out.
        order = np.roll(np.arange(len(places)), -cut)[int(averaged) :]
        seams.append(_across_the_ends(centres[:, order], (places[order] - places[cut]) % TURN))
    by_layer = [Estimate.join([seam[layer] for seam in seams]) for layer in range(len(states))]
    return Check("closure at the weakest seam", Estimate.join([*map(lowest, by_layer)]), _CLOSED)


def _across_the_ends(centres: Array, places: Array) -> Estimate:
    """By least squares over all pairs.

    Each place has its own offset, so an odd item is no seam. Two more terms allow for an ellipse,
    whose neighbours are closer at its tips.
    """
    first, second = np.triu_indices(len(places), 1)
    distances = np.square(centres[:, first] - centres[:, second]).sum(axis=-1).T
    apart = places[second] - places[first]
    crosses, gap = apart > TURN / 2, np.minimum(apart, TURN - apart) - 1e-6
    near = gap <= max(TURN / 6, TURN - np.ptp(places))
    kinds = np.column_stack([near & crosses, near & ~crosses, ~near & (gap < TURN / 3)])
    offsets = np.eye(len(places))[first] + np.eye(len(places))[second]
    sums = places[first] + places[second]
    ellipse = np.column_stack([np.cos(sums), np.sin(sums)])
    design = np.hstack([kinds * -(1 + np.cos(gap))[:, None], offsets, ellipse])
    solver, df = np.linalg.pinv(design), max(len(design) - design.shape[1], 1)
    fit = solver @ distances
    spread = np.sqrt(np.square(distances - design @ fit).sum(axis=0) / df)
    across_error, within_error = np.outer(np.linalg.norm(solver[:2], axis=1), spread)
    within = np.maximum(fit[1], within_error + 1e-12)  # for where no neighbours are close at all
    return Estimate.student(fit[0] / within, across_error / within, df)
