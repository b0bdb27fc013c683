"""The range of an axis on which several models are compared."""

from collections.abc import Iterable, Sequence

import numpy as np

from refute.harness.verdicts.results import CheckResult

_PADDING = 0.07


def readable_range(
    checks: Sequence[CheckResult], keep: Iterable[float], more: Iterable[float] = ()
) -> tuple[float, float]:
    """A range for the checks' intervals, short of any so far out that it would flatten the rest.

    The levels in `keep`, such as thresholds, always show. Those in `more` do if they are near.
    """
    levels = list(keep)
    lows, highs = np.sort([check.interval for check in checks], axis=0).T
    dropped = (len(checks) + 2) // 5  # one model of three to seven, two of eight to twelve
    bulk = [lows[dropped], highs[-1 - dropped], *levels]
    width = max(bulk) - min(bulk)
    # Shares and correlations differ by less than 1, and the one model with an effect must show.
    reach = max(2 * width, min(1, 20 * width)) or np.inf
    values = np.array([*lows, *highs, *(check.estimate for check in checks), *levels, *more])
    shown = values[(values >= min(bulk) - reach) & (values <= max(bulk) + reach)]
    padding = _PADDING * (np.ptp(shown) or abs(shown[0]) or 1)
    return float(shown.min() - padding), float(shown.max() + padding)
