"""Splitting the lines of a table into cells, at a separator or under aligned headings."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_RULE = re.compile(r"(?=.*[-=]{3})[-=+|:;,\s]+|```\w*")


def is_rule(line: str) -> bool:
    """Whether a line is only drawn, like the dashes under a header or a Markdown fence."""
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


def column_spans(headings: list[Span], lines: list[str]) -> list[Span]:
    """Each heading's span, widened to take in the words that begin or end below it."""
    spans = list(headings)
    for line in lines:
        for word in re.finditer(r"\S+", line):
            for column, overlap in enumerate(_overlaps(word, headings)):
                if overlap > 0:
                    start, end = spans[column]
                    spans[column] = min(start, word.start()), max(end, word.end())
    return spans


def _overlaps(word: re.Match[str], spans: list[Span]) -> list[int]:
    """The characters that the word shares with each span, or minus the gap between them."""
    return [min(end, word.end()) - max(start, word.start()) for start, end in spans]


def aligned(line: str, headings: list[Span], columns: list[Span]) -> list[str]:
    """The words of a line, each in the column that it stands in or else nearest to."""
    cells: list[list[str]] = [[] for _ in headings]
    column, previous_end = 0, -2
    for word in re.finditer(r"\S+", line):
        overlaps = _overlaps(word, headings)
        headings_above = sum(overlap > 0 for overlap in overlaps)
        if headings_above > 1:
            raise ValueError(
                f"{word[0]!r} stands under two headings. Separate the columns with commas or tabs"
            )
        if not headings_above:
            overlaps = _overlaps(word, columns)
        # Otherwise it is one more word of the cell before it.
        if max(overlaps) > 0 or word.start() > previous_end + 1:
            column = overlaps.index(max(overlaps))
        cells[column].append(word[0])
        previous_end = word.end()
    return [" ".join(words) for words in cells]
