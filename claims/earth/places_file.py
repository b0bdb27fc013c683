"""Reading `--places`: a table of names, positions and countries."""

import re
import zlib
from pathlib import Path

import numpy as np

from refute.claims.earth.gazetteer import Gazetteer
from refute.harness import Array, RefuteError, Table, open_table

MIN_PLACES, MIN_EACH_SIDE = 200, 20
_MAX_BYTES, _MAX_NAME = 20_000_000, 200

_COLUMNS = {
    "name": r"(place_?)?name",
    "latitude": r"lat(itude)?(_deg(rees)?)?",
    "longitude": r"(lon|long|lng|longitude)(_deg(rees)?)?",
    "country": r"country(_?(name|code))?",
}
_TRUTHS = dict.fromkeys(["true", "1", "yes", "t", "y"], True)
_TRUTHS |= dict.fromkeys(["false", "0", "no", "f", "n"], False)
_DEGREES = re.compile(r"([+-]?)((?:\d+[.,]?\d*|[.,]\d+)(?:E[+-]?\d+)?) *°? *([NSEW]?)")


def read_places(path: Path) -> Gazetteer:
    """The places in a file. Every row becomes a place, or the file is refused."""
    table = open_table(path, _COLUMNS, _MAX_BYTES)
    names, latitude, longitude, countries = (
        _cells(table, name, pattern) for name, pattern in _COLUMNS.items()
    )
    for line, name in names.items():
        if len(name) > _MAX_NAME:
            raise table.error(line, f"the name has over {_MAX_NAME} characters. Shorten it")
        if control := re.search(r"[\x00-\x1f]", name):
            raise table.error(line, f"the name has the control character {control[0]!r}. Delete it")
    east = _degrees(table, longitude, "longitude", "EW", (-180, 360))
    places = Gazetteer(
        np.array(list(names.values())),
        _degrees(table, latitude, "latitude", "NS", (-90, 90)),
        np.where(east > 180, east - 360, east),
        np.array(list(countries.values())),
        _held_out(table, list(names.values())),
    )
    _check_enough(path, places)
    return places


def _cells(table: Table, name: str, pattern: str) -> dict[int, str]:
    index, *others = table.find(pattern)
    if others:
        raise table.error(table.header_line, f"two columns are {name}. Rename one of them")
    cells = table.column(index)
    for line, cell in cells.items():
        if not cell:
            raise table.error(line, f"the row has no {name}. Fill it in or delete the row")
    return cells


def _degrees(
    table: Table, cells: dict[int, str], name: str, sides: str, limits: tuple[int, int]
) -> Array:
    """No angle has thousands, so a comma can only be the decimal mark."""
    values = []
    for line, cell in cells.items():
        match = _DEGREES.fullmatch(cell.upper().replace("−", "-"))
        sign, digits, side = match.groups() if match else ("", "nan", "")
        value = float(digits.replace(",", ".")) * (-1 if sign == "-" or side == sides[1] else 1)
        if (side and (sign or side not in sides)) or not limits[0] <= value <= limits[1]:
            raise table.error(
                line,
                f"{cell[:40]!r} is not a {name}. Write decimal degrees, from {limits[0]} to "
                f"{limits[1]}",
            )
        values.append(value + 0.0)  # -0 is 0
    return np.array(values)


def _held_out(table: Table, names: list[str]) -> Array:
    """The file's `is_test`, or else a fifth of the names, chosen by their hash."""
    if not table.find("is_?test"):
        return np.array([zlib.crc32(name.encode()) % 5 == 0 for name in names])
    cells = _cells(table, "is_test", "is_?test")
    for line, cell in cells.items():
        if cell.lower() not in _TRUTHS:
            raise table.error(line, f"is_test is {cell[:40]!r}. Write True or False")
    return np.array([_TRUTHS[cell.lower()] for cell in cells.values()])


def _check_enough(path: Path, places: Gazetteer) -> None:
    if len(places.names) < MIN_PLACES:
        raise RefuteError(f"{path} has {len(places.names)} places. The probe needs {MIN_PLACES}.")
    for side, own in (("test", places.is_test), ("training", ~places.is_test)):
        if own.sum() < MIN_EACH_SIDE:
            raise RefuteError(
                f"{path} has {own.sum()} {side} places, and needs {MIN_EACH_SIDE}. Change its "
                "is_test column, or delete that to have a fifth held out."
            )
        if not np.ptp(places.chart[own], axis=0).all():
            raise RefuteError(
                f"{path}: the {side} places all have one latitude or one longitude, so they make "
                "no map. Add places from elsewhere."
            )
