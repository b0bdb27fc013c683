"""The figures of a page. Each is stored once, and the page refers to it by its number."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from refute.harness.verdicts.plots import Figure
from refute.harness.verdicts.results import Result, Results
from refute.harness.verdicts.storable import storable_figures
from refute.reports.comparisons import across_models
from refute.reports.curves import by_layer
from refute.reports.outline import Row, Section, grouped


@dataclass(frozen=True)
class Plate:
    """A figure, as a template places it."""

    number: int
    title: str
    caption: str


class Gallery:
    def __init__(self, results: Results) -> None:
        points = (result for result in results.results if result.layer is not None)
        self._layers = grouped(points, lambda result: (result.subject, result.title))
        self._numbers: dict[str, int] = {}  # by the figure's JSON
        self._plates: dict[tuple[str, str], list[Plate]] = {}
        self.figures: list[Figure] = []

    def of(self, headline: Result) -> list[Plate]:
        """The claim's own figures, and then its curve over layers."""
        key = headline.subject, headline.title
        if key not in self._plates:
            curve = storable_figures(by_layer(headline, self._layers.get(key, ())))
            self._plates[key] = self._add([*headline.figures, *curve])
        return self._plates[key]

    def across_models(self, section: Section, row: Row) -> list[Plate]:
        variants = grouped(row.results, lambda result: result.variant).values()
        drawn = [f for own in variants for f in across_models(section, own, self._layers)]
        return self._add(storable_figures(drawn))

    def main(self, section: Section, subject: str) -> list[tuple[Result, Plate]]:
        """For one model, the first figure of each main claim. The first is the main figure."""

        def shown(rows: Iterable[Row]) -> list[Result]:
            return [e.shown for row in rows for e in row.entries if e.shown.subject == subject]

        main, every = shown(section.main), shown(section.rows)
        # A pack's own figure says more than a curve, even if it is that of a lesser claim.
        drawn = [r for r in main if r.figures] or [r for r in every if r.figures][:1]
        chosen = drawn or [result for result in (*main, *every) if self.of(result)][:1]
        by_title: dict[str, tuple[Result, Plate]] = {}
        for result in chosen:
            by_title.setdefault(self.of(result)[0].title, (result, self.of(result)[0]))
        return list(by_title.values())

    def _add(self, figures: Iterable[Figure]) -> list[Plate]:
        plates = []
        for figure in figures:
            number = self._numbers.setdefault(json.dumps(figure), len(self.figures))
            if number == len(self.figures):
                self.figures.append(figure)
            # The page adds this hint itself, where the figure can be turned.
            caption = str(figure.get("caption", "")).removesuffix("Drag to turn it.").strip()
            plates.append(Plate(number, str(figure.get("title") or "Figure"), caption))
        return plates
