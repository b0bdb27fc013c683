"""The range of an axis on which several models are compared."""

from collections.abc import Iterable, Sequence

import numpy as np

_PADDING = 0.07


def readable_range(series: Sequence[Sequence[float]], keep: Iterable[float]) -> tuple[float, float]:
    """A range for all the numbers, short of any so far out that the rest would be flattened.

    `series` has the numbers of each model. The levels in `keep`, such as thresholds, always show.
    """
    levels = list(keep)
    spans = np.array([np.quantile(own, [0.1, 0.9], method="nearest") for own in series])
    dropped = (len(series) + 2) // 5  # one model of three to seven, two of eight to twelve
    bulk = [np.sort(spans[:, 0])[dropped], np.sort(spans[:, 1])[-1 - dropped], *levels]
    width = max(bulk) - min(bulk)
    # Shares and correlations differ by less than 1, and the one model with an effect must show.
    reach = max(2 * width, min(1, 20 * width)) or np.inf
    values = np.concatenate([*series, levels])
    shown = values[(values >= min(bulk) - reach) & (values <= max(bulk) + reach)]
    padding = _PADDING * (np.ptp(shown) or abs(shown[0]) or 1)
    return float(shown.min() - padding), float(shown.max() + padding)
