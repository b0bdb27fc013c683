"""Writing a report folder."""

from pathlib import Path

from refute.harness.support.files import write_text
from refute.harness.verdicts.results import Results
from refute.reports.markdown import render_markdown
from refute.reports.page import render_page
from refute.reports.spreadsheet import render_csv


def publish(results: Results, folder: Path) -> None:
    """The results go first: everything else can be made from them again."""
    write_text(folder / "results.json", results.model_dump_json() + "\n")
    write_text(folder / "results.csv", render_csv(results))
    write_text(folder / "summary.md", render_markdown(results))
    write_text(folder / "index.html", render_page(results))
