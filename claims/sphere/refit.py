"""The variant of Appendix E.1 in the authors' released script."""

from contextlib import suppress

import numpy as np

from refute.claims.sphere.study import Sky
from refute.harness import Array, DistanceRegression, NotApplicable, ratio


def without_constellations(sky: Sky, components: int) -> dict[str, Array]:
    """β at each layer with all constellations dropped, and the PCA refitted without them."""
    if sky.subject.verdicts_only:
        return {}
    kept = ~sky.catalogue.constellations
    with suppress(NotApplicable):
        sky.need_kinds(kept)
        points = np.stack([_refit(scores[kept], components) for scores in sky.proximity.by_layer()])
        betas = DistanceRegression(sky.proximity, points, kept).beta
        return {f"no_constellations_beta_{name}": beta[0] for name, beta in betas.items()}
    return {}


def _refit(scores: Array, components: int) -> Array:
    centred = scores - scores.mean(axis=(0, 1), dtype=np.float64)
    rows = centred.reshape(-1, centred.shape[-1])
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    return ratio(centred.mean(axis=1) @ axes[:, -components:], np.sqrt(variances[-1]))
