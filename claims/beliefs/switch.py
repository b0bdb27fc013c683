"""Sequences whose distribution changes half-way."""

from functools import cached_property

import numpy as np

from refute.claims.beliefs.outputs import Outputs
from refute.claims.beliefs.protocol import AFTER_SWITCH, BEFORE_SWITCH, NUMBERS
from refute.claims.beliefs.study import Beliefs
from refute.harness import Array, ratio


class Switch:
    """`lags` counts the numbers seen since the switch. Curves are [resamples, lags]."""

    def __init__(self, beliefs: Beliefs) -> None:
        self._beliefs = beliefs
        side = beliefs.longest("each side of the switch", beliefs.sizes.switch, self._sequences)
        self.lags = np.unique(np.geomspace(1, side + 1, 24).round().astype(int)) - 1
        at = side + self.lags
        prompts = [beliefs.prompt(numbers, lags=at) for numbers in self._sequences(side)]
        self._output = beliefs.subject.forward(
            prompts, states_at="lags", candidates=NUMBERS, read_at="lags"
        )
        outputs = Outputs(self._output.probabilities)
        self.mean, self.sd = beliefs.average(outputs.mean), beliefs.average(outputs.sd)
        # Where each ends up is taken from sequences that never switched.
        steady = beliefs.outputs([BEFORE_SWITCH, AFTER_SWITCH])
        self.steady_mean = beliefs.average(steady.mean.mean(axis=-1))
        self.steady_sd = beliefs.average(steady.sd.mean(axis=-1))[:, 1:]

    def _sequences(self, side: int) -> list[Array]:
        before = self._beliefs.sequences(BEFORE_SWITCH, side, part=1)
        after = self._beliefs.sequences(AFTER_SWITCH, side, part=2)
        return [np.concatenate(pair) for pair in zip(before, after, strict=True)]

    def settling_times(self) -> tuple[Array, Array]:
        """For the mean and for σ, in numbers."""
        return (
            _settling_time(self.steady_mean[:, 1:] - self.mean, self.lags),
            _settling_time(self.sd - self.steady_sd, self.lags),
        )

    @cached_property
    def progress(self) -> Array:
        """[sequences, layers, lags]: the state, from 0 at the old attractor to 1 at the new."""
        beliefs = self._beliefs
        old, new = beliefs.means([BEFORE_SWITCH, AFTER_SWITCH]).mean(axis=2).swapaxes(0, 1)
        along = ratio(new - old, np.square(new - old).sum(axis=1, keepdims=True))
        shares = [
            (self._output.states[layer] - old[index]) @ along[index]
            for index, layer in enumerate(beliefs.layers)
        ]
        return np.stack(shares, axis=1)


def _settling_time(departure: Array, lags: Array) -> Array:
    """The area under a departure [resamples, lags], over its height, until it first dies down.

    Unlike the time at which a noisy curve crosses a line, an area changes smoothly with the data,
    so it can have an interval. The last tenth of the height is left out, or a slow drift over a
    long context would outweigh the switch itself.
    """
    excess = np.maximum(departure - 0.1 * departure.max(axis=1, keepdims=True), 0)
    past_peak = np.arange(len(lags)) > excess.argmax(axis=1)[:, None]
    over = np.cumsum(past_peak & (excess == 0), axis=1) > 0
    return ratio(np.asarray(np.trapezoid(excess * ~over, lags)), excess.max(axis=1))
