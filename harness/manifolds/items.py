"""The items of a study, and the table that they are read from."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.errors import RefuteError
from refute.harness.manifolds.shapes import Circle, Line, Plane, Shape, Sphere
from refute.harness.support.arrays import Array
from refute.harness.support.numbers import read_number
from refute.harness.support.tables import Table, open_table

MAX_ITEMS = 2500
SHAPE_FORMS = "line:COLUMN, circle:COLUMN:PERIOD, plane:X,Y or sphere:LONGITUDE,LATITUDE"

_FEWEST_GROUPS = 7
_SUMMARY = re.compile(r"((grand )?totals?|sum|mean|average):?", re.I)
_SHAPE = re.compile(r"(line):(.+)|(circle):(.+):([^:]+)|(plane|sphere):([^,]+),([^,]+)", re.I)


class Items:
    """Named things, with the shape that they are claimed to lie on.

    Args:
        names: As they should stand in a prompt.
        shape: A `Line`, `Circle`, `Plane` or `Sphere`, with a place for each name.
        groups: A label for each item. Items with one label are held out and resampled together.
        labels: A label for each item, as one more rival: the states may hold only these.

    Example:
        >>> Items(MONTHS, Circle(range(12), period=12), labels=SEASONS)
    """

    def __init__(
        self,
        names: Sequence[str],
        shape: Shape,
        groups: ArrayLike | None = None,
        labels: ArrayLike | None = None,
    ) -> None:
        if not isinstance(shape, Shape):
            raise RefuteError("The items' shape must be a Line, Circle, Plane or Sphere.")
        self.names, self.shape = [str(name) for name in names], shape
        count = len(shape.values)
        if len(self.names) != count or not all(self.names):
            raise RefuteError(f"Give one name for each of the {shape.name}'s {count} places.")
        if count > MAX_ITEMS:
            raise RefuteError(f"There are {count:,} items. A study takes at most {MAX_ITEMS:,}.")
        if repeated := [name for name, uses in Counter(self.names).items() if uses > 1]:
            raise RefuteError(f"Two items are named {repeated[0]!r}. Rename or delete one.")
        self.groups, self.labels = self._per_item(groups, "group"), self._per_item(labels, "label")
        if self.groups is not None and len(set(self.groups)) < _FEWEST_GROUPS:
            raise RefuteError(
                f"The items fall in {len(set(self.groups))} groups, and an interval over groups "
                f"needs at least {_FEWEST_GROUPS}. Give a few classes as labels instead."
            )
        if self.labels is not None and not 2 <= len(set(self.labels)) <= count / 2:
            raise RefuteError(
                f"The items have {len(set(self.labels))} different labels. As a rival, they need "
                f"from 2 to {count // 2}, which is half the number of items."
            )

    def _per_item(self, given: ArrayLike | None, what: str) -> Array | None:
        if given is not None and np.shape(given) != (len(self.names),):
            raise RefuteError(f"Give one {what} for each of the {len(self.names)} items.")
        return None if given is None else np.asarray(given).astype(str)


def read_items(
    path: str | Path, shape: str, group: str | None = None, labels: str | None = None
) -> Items:
    """The items in a table that has a `name` column. Every row is one, or the file is refused.

    Args:
        shape: "line:COLUMN", "circle:COLUMN:PERIOD", "plane:X,Y" or "sphere:LONGITUDE,LATITUDE".
        group, labels: The columns that hold the `groups` and the `labels` of `Items`.

    Example:
        >>> read_items("months.csv", "circle:number:12", labels="season")
    """
    if not (match := _SHAPE.fullmatch(shape.strip())):
        raise RefuteError(f"The shape {shape!r} cannot be read. Write it as {SHAPE_FORMS}.")
    kind, *headings = (part.strip() for part in match.groups() if part)
    period = headings.pop() if kind.lower() == "circle" else ""
    wanted = ["name", *headings, *filter(None, [group, labels])]
    table = open_table(Path(path).expanduser(), {name: _pattern(name) for name in wanted})

    def column(heading: str) -> int:
        return table.only(heading, _pattern(heading))

    names = table.names(table.column(column("name")))
    if names and _SUMMARY.fullmatch(names[-1]):
        problem = f"{names[-1]!r} looks like a summary of the rows above"
        raise table.error(max(table.rows), f"{problem}. Delete it, or move it up if it is an item")
    numbers = [table.numbers(column(heading)) for heading in headings]
    classes = [table.labels(column(heading)) if heading else None for heading in (group, labels)]
    try:
        return Items(names, _shape(kind.lower(), numbers, headings, period), *classes)
    except RefuteError as error:
        raise RefuteError(f"{path}: {error}") from error


def _pattern(heading: str) -> str:
    return re.escape(Table.key(heading)) or "(?!)"


def _shape(kind: str, numbers: list[list[float]], headings: list[str], period: str) -> Shape:
    if kind == "line":
        return Line(numbers[0], headings[0])
    if kind == "plane":
        return Plane(numbers[0], numbers[1], (headings[0], headings[1]))
    if kind == "sphere":
        return Sphere(*numbers)
    if (turn := read_number(period, ".")) is None:
        raise RefuteError(f"The circle's period is {period!r}. Write a number, such as 12.")
    return Circle(numbers[0], turn, headings[0])
