"""The table of headlines that ends a run."""

import textwrap

from refute.harness.verdicts.results import Result, Results
from refute.reports.wording import PARTIAL, evidence, grouped, summary, verdict_words


def lines(results: Results, width: int) -> list[str]:
    width = min(max(width, 80), 120)
    output = [PARTIAL, ""] if results.run.get("partial") else []
    for pack, subjects in grouped(results).items():
        for subject, headlines in subjects.items():
            output.append(f"{pack} on {subject}")
            output += textwrap.wrap(summary(results, headlines), width)
            output += ["", *_table(headlines, width), ""]
    if any(result.checks for result in results.headlines):
        output.append(
            "Intervals are 95%. Where the best or worst layer was picked, they allow for that."
        )
    return output


def _table(headlines: list[Result], width: int) -> list[str]:
    rows = [
        (result.title.partition(".")[2], verdict_words(result), evidence(result))
        for result in headlines
        if result.verdict != "error"
    ]
    table = []
    if errors := [result for result in headlines if result.verdict == "error"]:
        table.append(f"  {len(errors)} not measured, because of the error above.")
    widths = [max((len(row[column]) for row in rows), default=0) for column in (0, 1)]
    for name, verdict, text in rows:
        start = f"  {name:{widths[0]}}  {verdict:{widths[1]}}  "
        table += textwrap.wrap(
            text,
            max(width, len(start) + 50),
            initial_indent=start,
            subsequent_indent=" " * len(start),
        )
    return table
