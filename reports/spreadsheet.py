"""`results.csv`: one row for each result."""

import csv
import io
import re

from refute.harness.verdicts.results import Results

_COLUMNS = (
    *("claim", "variant", "model", "source", "revision", "role", "profile", "inputs", "layer"),
    *("at_layer", "verdict", "estimate", "low", "high", "as_published", "reason", "check"),
)


def render_csv(results: Results) -> str:
    output = io.StringIO()
    output.write("\N{BYTE ORDER MARK}")  # without it, Excel garbles R² and σ
    writer = csv.writer(output)
    writer.writerow(_COLUMNS)
    for result in results.results:
        # Earlier releases gave a result its first check's numbers, whichever check decided it.
        decisive = result.deciding_check or result
        low, high = decisive.interval or (None, None)
        values = vars(result) | {"estimate": decisive.estimate, "low": low, "high": high}
        values["check"] = getattr(decisive, "name", None)
        writer.writerow(_inert(values[column]) for column in _COLUMNS)
    return output.getvalue()


def _inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]", value) else value
