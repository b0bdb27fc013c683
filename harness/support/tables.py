"""Reading a user's CSV by its column headings."""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path

from refute.harness.errors import RefuteError
from refute.harness.support.files import read_text

_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20

Rows = dict[int, dict[str, str]]  # by line number


def read_table(
    path: Path, columns: Mapping[str, str], limit: int = 5_000_000
) -> tuple[dict[str, str], Rows]:
    """The headings and rows of the wanted columns; `columns` maps a name to its heading's pattern.

    Headings are matched in lower case, with `_` between words. The header is the first row that
    has them all, which also settles the delimiter.
    """
    text = read_text(path, limit)
    csv.field_size_limit(max(limit, csv.field_size_limit()))
    closest = list(columns)
    for delimiter in _DELIMITERS:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for _, header in zip(range(_TITLE_ROWS), reader, strict=False):
            words = [
                "_".join(re.findall(r"[^\W_]+", c.replace("°", " deg").lower())) for c in header
            ]
            found = {
                name: [index for index, word in enumerate(words) if re.fullmatch(pattern, word)]
                for name, pattern in columns.items()
            }
            closest = min(closest, [name for name in found if not found[name]], key=len)
            if closest:
                continue
            if twice := [name for name in found if len(found[name]) > 1]:
                raise RefuteError(f"{path}, line {reader.line_num}: two columns are {twice[0]}.")
            numbered = ((reader.line_num, cells) for cells in reader)
            rows = {line: cells for line, cells in numbered if "".join(cells).strip()}
            places = {name: indices[0] for name, indices in found.items()}
            headings = {name: words[index] for name, index in places.items()}
            return headings, _cells(path, header, rows, places)
    raise RefuteError(
        f"{path} needs a header row with the columns {', '.join(columns)}. "
        f"None of its first lines has {' and '.join(closest)}."
    )


def _cells(
    path: Path, header: list[str], rows: dict[int, list[str]], places: dict[str, int]
) -> Rows:
    width = max(index for index, cell in enumerate(header) if cell.strip()) + 1
    for line, cells in rows.items():
        if len(cells) <= max(places.values()) or "".join(cells[width:]).strip():
            raise RefuteError(
                f"{path}, line {line}: {len(cells)} cells, where the header has {width}. "
                "Put quotes around any cell that holds the separator."
            )
    return {
        line: {name: cells[index].strip() for name, index in places.items()}
        for line, cells in rows.items()
        if cells != header  # files that were joined repeat it
    }
