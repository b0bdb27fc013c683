"""Where steering takes the output's mean and σ, and the rules for judging that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from refute.harness import (
    RATIO,
    Array,
    Bound,
    Check,
    Effect,
    Estimate,
    Jackknife,
    Requirement,
    highest,
    ratio,
)


@dataclass(frozen=True)
class Trajectory:
    """Each array is [resamples, points]. The first point is unsteered.

    `natural_mean` and `natural_sd` are the model's unsteered outputs, over the range of μ that
    the steering is meant to cover.
    """

    mean: Array
    sd: Array
    natural_mean: Array
    natural_sd: Array
    jackknife: Jackknife
    is_whole: bool = True  # its last point is the full move, which all paths to μ = 700 share

    @property
    def inflation(self) -> Array:
        """σ over the model's own σ at the same output mean."""
        natural = [
            np.interp(mean, np.sort(known), sd[np.argsort(known)])
            for mean, known, sd in zip(self.mean, self.natural_mean, self.natural_sd, strict=True)
        ]
        return ratio(self.sd, np.array(natural))

    @property
    def peak(self) -> Estimate:
        return highest(self.jackknife.estimate(self.inflation))

    @property
    def peak_on_the_way(self) -> Array:
        """Without the ends, at which two paths are the same and so cannot be compared."""
        return np.asarray(self.inflation[:, 1 : -1 if self.is_whole else None].max(axis=1))

    @property
    def arrives(self) -> bool:
        """Whether the full move gives the model's own last output, to within 20%."""
        miss = abs(self.mean[0, -1] - self.natural_mean[0, -1])
        widening = self.sd[0, -1] / self.natural_sd[0, -1]
        follows = self.jackknife.estimate(self.span).low[0] > 0
        return bool(follows and miss <= 0.2 * self.span[0] and abs(widening - 1) <= 0.2)

    @property
    def worst_change(self) -> Estimate:
        return highest(self.jackknife.estimate(np.abs(self.inflation - 1)))

    @property
    def span(self) -> Array:
        return np.asarray(self.natural_mean[:, -1] - self.natural_mean[:, 0])

    @property
    def coverage(self) -> Estimate:
        return self.jackknife.estimate(self._covered)

    @property
    def _covered(self) -> Array:
        return ratio(self.mean.max(axis=1) - self.mean[:, 0], self.span)

    @property
    def departures(self) -> Array:
        """The ways to miss the model's own outputs: σ at each point, and the range not covered."""
        return np.column_stack([np.abs(self.inflation - 1), 1 - self._covered])

    def within(self, classes: int) -> Trajectory:
        """For only the first few values of μ: the path stops where its mean passes the last."""
        natural = {
            name: getattr(self, name)[:, :classes] for name in ("natural_mean", "natural_sd")
        }
        limit = self.natural_mean[0, classes - 1]
        beyond = np.flatnonzero(self.mean[0, 1:] > limit)
        if not len(beyond) or self.mean[0, 0] >= limit:
            return replace(self, **natural)
        last = beyond[0]
        share = (limit - self.mean[0, last]) / (self.mean[0, last + 1] - self.mean[0, last])
        mean, sd = (
            np.column_stack([v[:, : last + 1], (1 - share) * v[:, last] + share * v[:, last + 1]])
            for v in (self.mean, self.sd)
        )
        return replace(self, mean=mean, sd=sd, is_whole=False, **natural)


def inflates(straight: Sequence[Trajectory]) -> Check:
    peaks = Estimate.join([path.peak for path in straight])
    return Check("peak σ over unsteered σ", peaks, Bound(at_least=1.2), "×")


def preserves(curved: Sequence[Trajectory], straight: Sequence[Trajectory]) -> list[Check]:
    """One trajectory of each kind for each layer."""
    gains = [
        path.jackknife.estimate(ratio(line.peak_on_the_way, path.peak_on_the_way))
        for path, line in zip(curved, straight, strict=True)
    ]
    change = Estimate.join([path.worst_change for path in curved])
    coverage = Estimate.join([path.coverage for path in curved])
    return [
        Check("the largest relative change in σ", change, Bound(at_most=0.2)),
        Check("the share of the range of μ covered", coverage, Bound(at_least=0.8)),
        Check("the straight path's peak σ over this one's", Estimate.join(gains), RATIO, "×"),
    ]


def strays(paths: Sequence[Trajectory], splines: Sequence[Trajectory]) -> Check:
    excess = [
        highest(path.jackknife.estimate(path.departures - spline.departures.max(1, keepdims=True)))
        for path, spline in zip(paths, splines, strict=True)
    ]
    return Check(
        "the probe's worst departure minus the spline's", Estimate.join(excess), Effect(0.2)
    )


def is_steerable(chords: Sequence[Trajectory]) -> Requirement:
    """The control. If the full move fails, the fault is in our steering and not in the path."""
    reason = "the full move does not reproduce the model's own output at μ = 700"
    return Requirement([chord.arrives for chord in chords], reason)


def curves(paths: Mapping[str, Sequence[Trajectory]]) -> dict[str, list[Array]]:
    """Each path's mean and σ, and σ's interval, as measures for each layer."""
    measures = {}
    for name, layers in paths.items():
        sds = [path.jackknife.estimate(path.sd) for path in layers]
        measures[f"{name}_mean"] = [path.mean[0] for path in layers]
        measures[f"{name}_sd"] = [sd.value for sd in sds]
        measures[f"{name}_sd_interval"] = [np.column_stack([sd.low, sd.high]) for sd in sds]
    return measures


def peak_note(paths: Mapping[str, Sequence[Trajectory]]) -> str:
    """For the last layer that was steered."""
    peaks = []
    for name, layers in paths.items():
        sd = layers[-1].jackknife.estimate(layers[-1].sd)
        top = sd.value.argmax()
        peaks.append(
            f"{sd.value[top]:.0f} [{sd.low[top]:.0f}, {sd.high[top]:.0f}] on the {name} path"
        )
    return f"σ starts at {sd.value[0]:.0f} and peaks at {' and '.join(peaks)}."


def reach_note(paths: Mapping[str, Sequence[Trajectory]]) -> str:
    """For the last layer that was steered."""
    means = {name: layers[-1].mean[0] for name, layers in paths.items()}
    ends = " and ".join(f"{mean[-1]:.0f} on the {name} path" for name, mean in means.items())
    return f"The mean goes from {next(iter(means.values()))[0]:.0f} to {ends}."
