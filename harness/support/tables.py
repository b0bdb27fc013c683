"""Reading a user's table by its column headings, as people, spreadsheets and archives save it."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from refute.harness.errors import RefuteError
from refute.harness.support.cells import aligned, column_spans, heading_spans, is_rule, separated
from refute.harness.support.files import read_text
from refute.harness.support.numbers import read_number

MAX_ROWS, MAX_COLUMNS = 100_000, 1000

_ALIGNED = " "  # in place of a separator: the cells stand under their headings
_SEPARATORS = ",;\t|" + _ALIGNED
_LINES_ABOVE_HEADER = 1000  # archives describe every column there, in comments
_TITLE_LINES = 100  # of those, lines that are not comments
_SAMPLE_LINES = 500  # from which the widths of aligned columns are learnt
_MAX_LINE = 20_000  # characters, in a header or an aligned row
_MAX_NAME = 200  # characters
_COLOUR = re.compile(r"#[0-9a-fA-F]{6}")

Rows = dict[int, dict[str, str]]  # by line number


@dataclass(frozen=True)
class Table:
    """Each row has one cell for each heading, and is kept under the number of its first line."""

    path: Path
    header_line: int
    headings: list[str]
    units: list[str]  # blank, unless a row of units follows the header
    rows: dict[int, list[str]]

    @staticmethod
    def key(heading: str) -> str:
        """A heading in lower case, with `_` between its words: "Angle (°)" is "angle_deg"."""
        return "_".join(re.findall(r"[^\W_]+", re.sub("[°º]", " deg ", heading).lower()))

    def find(self, pattern: str) -> list[int]:
        """The columns whose `Table.key` matches the pattern."""
        keys = map(Table.key, self.headings)
        return [index for index, key in enumerate(keys) if re.fullmatch(pattern, key)]

    def column(self, index: int) -> dict[int, str]:
        return {line: cells[index] for line, cells in self.rows.items()}

    def only(self, name: str, pattern: str) -> int:
        """The one column that matches the pattern. `name` is what a message calls it."""
        index, *others = self.find(pattern)
        if others:
            raise self.error(self.header_line, f"two columns are {name}. Rename one of them")
        return index

    def names(self, cells: Mapping[int, str]) -> list[str]:
        """The names in these cells, by line. Each row must have one of its own."""
        lines: dict[str, int] = {}
        names = [re.sub(" +", " ", cell) for cell in cells.values()]
        for line, name in zip(cells, names, strict=True):
            if not name:
                raise self.error(line, "the row has no name. Fill it in or delete it")
            if not re.fullmatch(rf"[^\x00-\x1f]{{1,{_MAX_NAME}}}", name):
                raise self.error(line, f"the name must be one line of 1 to {_MAX_NAME} characters")
            if name.count('"') % 2:
                raise self.error(line, f"the name {name!r} has a stray quote. Delete the quote")
            if re.match(r"#\D", first := self.rows[line][0]) and not _COLOUR.fullmatch(first):
                raise self.error(line, f"{first!r} looks commented out. Delete the row or the #")
            if (earlier := lines.setdefault(name.casefold(), line)) != line:
                raise self.error(
                    line, f"{name!r} is already on line {earlier}. Rename or delete one"
                )
        return names

    def labels(self, index: int) -> list[str]:
        """A column of classes. Case, spacing and a full stop do not tell two classes apart."""
        for line, cell in self.column(index).items():
            if not cell:
                raise self.error(line, f"the row has no {self.headings[index]}. Fill it in")
        plain = (unicodedata.normalize("NFKC", cell) for cell in self.column(index).values())
        return [" ".join(cell.casefold().split()).rstrip(".") for cell in plain]

    def numbers(self, index: int) -> list[float]:
        """A column of numbers, with whichever decimal mark reads all of it."""
        cells, heading = self.column(index), self.headings[index]
        points, commas = ({n: read_number(c, mark) for n, c in cells.items()} for mark in ".,")
        found = min(points, commas, key=lambda own: [*own.values()].count(None))
        for line, number in found.items():
            if number is None:
                problem = f"{heading} is {cells[line]!r}, which is not a number like the others"
                raise self.error(line, f"{problem}. Correct it, or delete the row")
            # A point is a decimal point, unless the file has shown that it uses commas for that.
            doubtful = "," in cells[line] or self._has_decimal_commas
            if doubtful and number != commas[line] and None not in commas.values():
                raise self.error(
                    line,
                    f"{heading} is {cells[line]}, which may be {number:g} or {commas[line]:g}. "
                    "Write the column with no separator for thousands, and not with three decimals",
                )
        return [number for number in found.values() if number is not None]

    @cached_property
    def _has_decimal_commas(self) -> bool:
        cells = (cell for row in self.rows.values() for cell in row if "," in cell)
        return any(read_number(c, ".") is None and read_number(c, ",") is not None for c in cells)

    def error(self, line: int, problem: object) -> RefuteError:
        return RefuteError(f"{self.path}, line {line}: {problem}.")


def read_table(
    path: Path, columns: Mapping[str, str], limit: int = 5_000_000, *, prose: bool = False
) -> tuple[dict[str, str], Rows]:
    """The heading keys and the rows of the wanted columns, each of which must be there once.

    The arguments are those of `open_table`.
    """
    table = open_table(path, columns, limit, prose=prose)
    places = {name: table.only(name, pattern) for name, pattern in columns.items()}
    keys = {name: Table.key(table.headings[index]) for name, index in places.items()}
    return keys, {
        line: {name: cells[index] for name, index in places.items()}
        for line, cells in table.rows.items()
    }


def open_table(
    path: Path,
    columns: Mapping[str, str],
    limit: int = 5_000_000,
    *,
    prose: bool = False,
    units: str | None = None,
) -> Table:
    """Every column of a table. Titles, comments, rules and empty rows are left out.

    Args:
        columns: For each column that must be there, its name in messages and a pattern for its
            `Table.key`. The first line that has them all is the header, and settles the
            separator.
        limit: The largest file accepted, in bytes.
        prose: Whether cells hold paragraphs, whose lines may look like rows of their own.
        units: A pattern for a unit, by which a row of units is known if no rule is under it.
    """
    lines = read_text(path, limit).split("\n", _LINES_ABOVE_HEADER)
    header_line, separator = _find_header(path, lines[:_LINES_ABOVE_HEADER], columns)
    header = lines[header_line - 1]
    headings = _headings(header, separator)
    table = Table(path, header_line, headings, [""] * len(headings), {})
    if len(headings) > MAX_COLUMNS:
        raise table.error(header_line, f"a table may have at most {MAX_COLUMNS:,} columns")
    width = max(index for index, heading in enumerate(headings) if heading) + 1
    needed = max(table.find(pattern)[0] for pattern in columns.values()) + 1
    rules = set()
    for line, written, cells in _records(table, header, "\n".join(lines[header_line:]), separator):
        if is_rule(written):
            rules.add(line)
        elif "".join(cells).strip("-") and cells != headings:  # joined files repeat the header
            _check_quotes(table, line, written, cells, separator, needed, prose)
            table.rows[line] = _fitted(table, line, cells, needed, width)
        if len(table.rows) > MAX_ROWS:
            raise RefuteError(f"{path} has more than {MAX_ROWS:,} rows.")
    if first := table.rows.get(header_line + 1):
        wanted = [first[index] for pattern in columns.values() for index in table.find(pattern)]
        names_a_unit = units and any(re.fullmatch(units, Table.key(cell)) for cell in wanted)
        if (names_a_unit or header_line + 2 in rules) and not re.search(r"\d", "".join(wanted)):
            return replace(table, units=table.rows.pop(header_line + 1))
    return table


def _headings(header: str, separator: str) -> list[str]:
    if separator == _ALIGNED:
        return [header[start:end] for start, end in heading_spans(header)] if "  " in header else []
    cells = next(separated(header, separator))[1]
    headings = cells[:1]
    for cell in cells[1:]:
        # A separator between brackets, as in "size (width,height)", is part of the heading.
        if re.search(r"\([^)]*$", headings[-1][-100:]) and re.match(r"[^(]*\)", cell):
            headings[-1] += separator + cell
        else:
            headings.append(cell)
    return headings


def _find_header(path: Path, lines: list[str], columns: Mapping[str, str]) -> tuple[int, str]:
    closest = list(columns)
    # A comment is the header only if no other line is.
    filled = [(number, line) for number, line in enumerate(lines, 1) if line.strip()]
    comments = [(number, line) for number, line in filled if line.startswith("#")]
    others = [(number, line) for number, line in filled if not line.startswith("#")]
    for number, line in others[:_TITLE_LINES] + comments:
        for separator in _SEPARATORS if len(line) <= _MAX_LINE else "":
            if separator == _ALIGNED and re.search(r"[,;\t|]", line):
                continue
            keys = [Table.key(heading) for heading in _headings(line, separator)]
            lacking = [
                name
                for name, pattern in columns.items()
                if not any(re.fullmatch(pattern, key) for key in keys)
            ]
            if not lacking:
                return number, separator
            closest = min(closest, lacking, key=len)
    raise RefuteError(
        f"{path} needs a header row with the columns {', '.join(columns)}, separated by commas, "
        f"semicolons, tabs or bars. None of its first lines has {' and '.join(closest)}."
    )


def _records(
    table: Table, header: str, body: str, separator: str
) -> Iterator[tuple[int, str, list[str]]]:
    """The line number, text and cells of each record below the header that is not a comment."""
    line = table.header_line + 1
    if separator != _ALIGNED:
        for written, cells in separated(body, separator):
            # A whole row may begin with #, as a colour or a rank does.
            is_comment = (
                written.startswith("#")
                and "\n" not in written
                and (len(cells) < len(table.headings) or not any(cells[1:]))
            )
            if written and not is_comment:
                yield line, written, cells
            line += written.count("\n") + 1
        return
    numbered = enumerate(body.split("\n"), line)
    lines = {n: text for n, text in numbered if text.strip() and not text.startswith("#")}
    if long := [number for number, text in lines.items() if len(text) > _MAX_LINE]:
        raise table.error(long[0], f"it is longer than {_MAX_LINE:,} characters")
    headings = heading_spans(header)
    sample = [text for text in list(lines.values())[:_SAMPLE_LINES] if not is_rule(text)]
    columns = column_spans(headings, sample)
    for number, text in lines.items():
        try:
            yield number, text, [] if is_rule(text) else aligned(text, headings, columns)
        except ValueError as error:
            raise table.error(number, error) from error


def _check_quotes(
    table: Table,
    line: int,
    written: str,
    cells: list[str],
    separator: str,
    needed: int,
    prose: bool,
) -> None:
    """Refuse a stray quote wherever it may have changed which cells the row has."""
    if '"' not in written:
        return
    unclosed = written.count('"') % 2 and any(cell.startswith('"') for cell in cells)
    if unclosed and (prose or len(cells) != len(table.headings)):
        raise table.error(line, "a quote opens a cell and is never closed. Close or delete it")
    parts = [] if prose else written.split("\n")
    if sum(part.count(separator) >= max(needed - 1, 1) for part in parts) > 1:
        raise table.error(
            line,
            f"a quote opens a cell that runs on to line {line + len(parts) - 1}, over what look "
            "like other rows. Delete the quote, or put the cell on one line",
        )


def _fitted(table: Table, line: int, cells: list[str], needed: int, width: int) -> list[str]:
    """One cell for each heading. Spreadsheets both add and drop empty cells at the end."""
    if len(cells) < needed or any(cells[width:]):
        fix = (
            "Complete the row or delete it"
            if len(cells) < needed
            else "Put quotes around any cell that holds the separator"
        )
        raise table.error(line, f"{len(cells)} cells, where the header has {width}. {fix}")
    return (cells + [""] * len(table.headings))[: len(table.headings)]
