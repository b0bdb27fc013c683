"""Splitting the lines of a table into cells, at a separator or under aligned headings."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_RULE = re.compile(r"(?=.*[-=]{3})[-=+|:;,\s]+")


def is_rule(line: str) -> bool:
    """Whether a line is only drawn, like the dashes under a header."""
    return bool(_RULE.fullmatch(line))


def separated(text: str, separator: str) -> Iterator[tuple[str, list[str]]]:
    """Each record of the text, as written and as cells.

    Quotes enclose a cell only if the second one ends it. Any other quote is part of the text,
    whereas the csv module would run on from it and swallow the rows below.
    """
    mark = re.escape(separator)
    cell = re.compile(rf'(?: *+"((?:[^"]++|"")*+)" *+|([^{mark}\n]*+))({mark}|\n|\Z)')
    start, cells = 0, []
    for match in cell.finditer(text):
        quoted, plain, end = match.groups()
        cells.append((plain if quoted is None else quoted.replace('""', '"')).strip())
        if end != separator:
            yield text[start : match.start(3)], cells
            start, cells = match.end(), []


def heading_spans(header: str) -> list[Span]:
    """Where each heading of an aligned table stands. A unit in brackets is part of its heading."""
    return [match.span() for match in re.finditer(r"(?:#\s*)??[^\s#]\S*(?: [(\[]\S+)*|#", header)]


def aligned(line: str, spans: list[Span]) -> list[str]:
    """The words of a line, each under the heading that it stands below or else nearest to."""
    cells: list[list[str]] = [[] for _ in spans]
    column, previous_end = 0, -2
    for word in re.finditer(r"\S+", line):
        overlaps = [min(end, word.end()) - max(start, word.start()) for start, end in spans]
        headings_above = sum(overlap > 0 for overlap in overlaps)
        if headings_above > 1:
            raise ValueError(
                f"{word[0]!r} stands under two headings. Separate the columns with commas or tabs"
            )
        if headings_above or word.start() > previous_end + 1:
            column = overlaps.index(max(overlaps))
        cells[column].append(word[0])
        previous_end = word.end()
    return [" ".join(words) for words in cells]
