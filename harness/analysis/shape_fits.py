"""How well a shape's coordinates predict the items' decoded positions.

Positions are [layers, items, d], and errors are squared, [layers, items]. Each function gives
`held_out`, with everything fitted without the item's fold, and `in_sample`, from one fit to all.
"""

from collections.abc import Callable, Sequence

import numpy as np

from refute.harness.support.arrays import Array


def linear_errors(positions: Array, folds: Array, designs: Array) -> dict[str, Array]:
    """For a family of linear fits, [variants, items, p], of which each fit takes the best one."""
    layers, items, d = positions.shape
    designs = np.concatenate([designs, np.ones((len(designs), items, 1))], axis=-1)
    targets = positions.swapaxes(0, 1).reshape(items, -1)
    gram, moments = designs.mT @ designs, designs.mT @ targets

    def predict(out: Array) -> Array:
        left = designs[:, out]
        kept = moments - left.mT @ targets[out]
        fits = np.linalg.pinv(gram - left.mT @ left, rtol=1e-10, hermitian=True) @ kept
        fits, kept = (part.reshape(len(designs), -1, layers, d) for part in (fits, kept))
        best = np.einsum("vpld,vpld->vl", fits, kept).argmax(axis=0)
        return np.asarray(designs[best] @ fits[best, :, np.arange(layers)])

    return _errors(positions, folds, predict)


def region_errors(
    positions: Array, folds: Array, features: Array, counts: Sequence[int]
) -> dict[str, Array]:
    """For a constant in each of a few regions, cut by a regression tree (Breiman et al., 1984).

    `features` is [items, p]. Each layer gets whichever of the `counts` of regions serves it best.
    """
    from sklearn.tree import DecisionTreeRegressor

    def errors(regions: int) -> dict[str, Array]:
        def predict(out: Array) -> Array:
            tree = DecisionTreeRegressor(max_leaf_nodes=regions, min_samples_leaf=2, random_state=0)
            found = [tree.fit(features[~out], layer[~out]).predict(features) for layer in positions]
            return np.reshape(found, positions.shape)

        return _errors(positions, folds, predict)

    tried = [errors(regions) for regions in counts]
    best = np.argmin([(each["held_out"] + each["in_sample"]).sum(axis=1) for each in tried], axis=0)
    layers = np.arange(len(positions))
    return {name: np.stack([each[name] for each in tried])[best, layers] for name in tried[0]}


def _errors(positions: Array, folds: Array, predict: Callable[[Array], Array]) -> dict[str, Array]:
    """`predict` takes a mask of the items to leave out, and predicts all items."""
    in_sample = predict(np.zeros(len(folds), bool))
    held_out = in_sample.copy()
    for fold in range(folds.max() + 1):
        held_out[:, folds == fold] = predict(folds == fold)[:, folds == fold]
    predictions = {"held_out": held_out, "in_sample": in_sample}
    return {name: np.square(found - positions).sum(axis=-1) for name, found in predictions.items()}
