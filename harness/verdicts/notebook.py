"""Claims without pytest: evaluating them, and showing the outcome in a notebook."""

import html
import textwrap
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

lazy from plotly.graph_objects import Figure

from refute.harness.errors import RefuteError
from refute.harness.subjects.model_subject import ModelSubject
from refute.harness.subjects.subject import Subject
from refute.harness.verdicts.claims import Claim
from refute.harness.verdicts.evaluation import Evaluation
from refute.harness.verdicts.results import Result
from refute.harness.verdicts.sequential import measure_all


def evaluate(
    claims: Claim | Sequence[Claim], subject: Subject, variant: str | None = None
) -> Evaluations:
    """Measure one or more claims on a subject, in every variant or in the one that is named.

    A claim that fails gives an `error` verdict, and its exception is in the result's `error`.
    A hub model that a claim's paper used is pinned to the paper's commit, as on the command line.

    Example:
        >>> evaluate(test_number_line, ModelSubject("openai-community/gpt2")).headline.verdict
    """
    listed = list(claims) if isinstance(claims, Sequence) else [claims]
    if not listed or not all(isinstance(claim, Claim) for claim in listed):
        raise RefuteError("evaluate takes functions that were declared with @pack.claim(...).")
    if not isinstance(subject, Subject):
        raise RefuteError("evaluate takes a subject, such as ModelSubject(model).")
    if len({claim.id for claim in listed}) < len(listed):
        raise RefuteError("Two of the claims have one name. Rename one of their functions.")
    wanted = [(c, name) for c in listed for name in c.variants if variant in (None, name)]
    if not wanted:
        raise RefuteError(f"There is no variant {variant!r}, only {list(listed[0].variants)}.")
    declared = {option.name for claim in listed for option in claim.pack.options}
    if unread := sorted(subject.settings.options.keys() - declared):
        raise RefuteError(
            f"These claims have no option {unread[0]!r}. Take it out of the Settings."
        )
    if isinstance(subject, ModelSubject):
        subject.pin([model for claim in listed for model in claim.pack.paper.models])
    subject.refresh()
    start = time.time()
    parts = [(claim, found) for (claim, _), found in measure_all(wanted, subject).items()]
    return Evaluations(subject, parts, (start, time.time()))


@dataclass(frozen=True, repr=False)
class Evaluations:
    """What `evaluate` returns. A notebook shows it as a table of verdicts, with the figures.

    `headline` and `layers` are those of the first variant. Index it by a variant, a claim's name
    or both, as in `found["all_axes top32"].headline`, for any other.
    """

    subject: Subject
    parts: list[tuple[Claim, Evaluation]]
    period: tuple[float, float]  # when the measuring started and ended

    @property
    def headlines(self) -> list[Result]:
        """The verdict over all layers, for each claim and variant."""
        return [evaluation.headline for _, evaluation in self.parts]

    @property
    def headline(self) -> Result:
        return self.headlines[0]

    @property
    def layers(self) -> dict[int, Result]:
        return self.parts[0][1].layers

    @property
    def error(self) -> Exception | None:
        """The first exception that stopped a claim, if any did."""
        return next((part.error for _, part in self.parts if part.error), None)

    @property
    def figures(self) -> list[Any]:
        """Every claim's figures, as `plotly.graph_objects.Figure`s."""
        return [
            Figure(drawn["data"], {"title": {"text": drawn["title"]}, **drawn["layout"]})
            for headline in self.headlines
            for drawn in headline.figures
        ]

    def write_report(self, folder: str | Path = "reports/latest") -> Path:
        """Write the report that `refute run` would, and return the path of its page."""
        # Reports build on the harness, so they are looked up only when one is asked for.
        write = import_module("refute.reports.standalone").write_report
        return Path(write(self, Path(folder).expanduser()))

    def __getitem__(self, name: str) -> Evaluation:
        for claim, evaluation in self.parts:
            variant = evaluation.headline.variant
            if name in (variant, claim.name, f"{claim.name} {variant}"):
                return evaluation
        raise KeyError(f"{name!r} is none of {[row[0] for row in self._rows()]}")

    def __iter__(self) -> Iterator[Evaluation]:
        return (evaluation for _, evaluation in self.parts)

    def __repr__(self) -> str:
        lines = [f"On {self.headline.subject}:"]
        for name, statement, verdict, reason in self._rows():
            text = f"{name}: {verdict}. {reason} The claim: {statement}"
            lines += textwrap.wrap(text, 100, subsequent_indent="    ")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        def row(tag: str, cells: Sequence[str]) -> str:
            start = f'<{tag} style="text-align: left">'
            return f"<tr>{''.join(f'{start}{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        head = row("th", ["name", "claim", f"on {self.headline.subject}", "evidence"])
        return f"<table>{head}{''.join(row('td', cells) for cells in self._rows())}</table>"

    def _ipython_display_(self) -> None:
        display = import_module("IPython.display").display
        display({"text/plain": repr(self), "text/html": self._repr_html_()}, raw=True)
        for drawn in self.figures:
            title = f"Figure: {drawn.layout.title.text}"
            display({"text/plain": title, _PLOTLY: drawn.to_dict()}, raw=True)

    def _rows(self) -> Iterator[tuple[str, str, str, str]]:
        for claim, evaluation in self.parts:
            result = evaluation.headline
            name, verdict = result.title.partition(".")[2], result.verdict.replace("_", " ")
            yield name, claim.info.statement, verdict, f"{result.reason} {result.note}".strip()


_PLOTLY = "application/vnd.plotly.v1+json"  # which Jupyter and VS Code draw with no network
