"""One check, layer by layer: the figure that any claim gets from its numbers alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from refute.harness.verdicts import plots
from refute.harness.verdicts.results import CheckResult, Result
from refute.reports import wording

INK = "#57606a"


@dataclass(frozen=True)
class Curve:
    """`checks` has the one check at each layer that was measured."""

    checks: dict[int, CheckResult]
    null: dict[int, Any]  # what 95% of permutations lie below, at the layers that have it

    @classmethod
    def of(cls, layers: Sequence[Result], name: str) -> Curve | None:
        """The check of this name, if it has more than one point."""
        checks, null = {}, {}
        for result in layers:
            if result.layer is not None and (check := named_check(result, name)):
                checks[result.layer] = check
                # The null is that of the claim's first check.
                if "null" in result.measures and check.name == _checks(result)[0].name:
                    null[result.layer] = result.measures["null"]
        return cls(dict(sorted(checks.items())), null) if len(checks) > 1 else None

    @property
    def estimates(self) -> list[float]:
        return [check.estimate for check in self.checks.values()]

    @property
    def limits(self) -> list[float]:
        """Out along the lower limits, and back along the upper ones."""
        lows, highs = zip(*(check.interval for check in self.checks.values()), strict=True)
        return [*lows, *highs[::-1]]

    def traces(self, name: str, x: Sequence[float], colour: str, **line: Any) -> list[plots.Trace]:
        """The estimates as a line, within their intervals as a band."""
        band = {"fill": "toself", "fillcolor": colour, "opacity": 0.12, "line": {"width": 0}}
        unlisted = {"showlegend": False, "hoverinfo": "skip", "legendgroup": name}
        return [
            plots.line("", [*x, *x[::-1]], self.limits, **band, **unlisted),
            plots.line(name, x, self.estimates, line={"color": colour, **line}, legendgroup=name),
        ]


def _checks(result: Result) -> list[CheckResult]:
    return result.checks or [check for check in [wording.quantity(result)] if check]


def named_check(result: Result, name: str) -> CheckResult | None:
    return next((check for check in _checks(result) if check.name == name), None)


def check_names(headline: Result) -> list[str]:
    """The deciding check first."""
    deciding = wording.quantity(headline)
    return [check.name for check in ([deciding] if deciding else []) + headline.checks]


def axis_label(check: CheckResult) -> str:
    return f"{check.name} ({check.unit.strip()})" if check.unit else check.name


def level(name: str, x: Sequence[float], y: Sequence[float | None]) -> plots.Trace:
    """One of a rule's levels."""
    dash = "dot" if name == "no effect" else "dash"
    return plots.line(name, x, y, line={"color": INK, "dash": dash, "width": 1.2}, hoverinfo="skip")


def by_layer(headline: Result, layers: Sequence[Result]) -> list[plots.Figure]:
    """Of the check that decided the headline, or of the first if that one has no layers."""
    names = check_names(headline) + [name for result in layers for name in check_names(result)]
    curve = next(filter(None, (Curve.of(layers, name) for name in dict.fromkeys(names))), None)
    if curve is None:
        return []
    x, checks = list(curve.checks), list(curve.checks.values())
    traces = curve.traces("estimate, with its 95% interval", x, plots.PALETTE[0])
    traces += [level(name, x, [c.marks.get(name) for c in checks]) for name in checks[0].marks]
    if curve.null:
        name, style = "95% of permutations lie below", {"color": plots.PALETTE[1], "width": 1}
        traces.append(plots.line(name, [*curve.null], [*curve.null.values()], line=style))
    if (layer := headline.at_layer) in curve.checks:
        dot = {"mode": "markers", "marker": {"size": 9, "color": plots.PALETTE[0]}}
        name = f"judged at layer {layer}"
        traces.append(plots.line(name, [layer], [curve.checks[layer].estimate], **dot))
    caption = "Each layer's interval is its own, with no allowance for picking one."
    whole_ticks = {"dtick": 1} if x[-1] - x[0] < 8 else {}
    label = axis_label(checks[0])
    return [plots.figure("By layer", traces, "layer", label, caption, xaxis=whole_ticks)]
