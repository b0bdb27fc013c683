"""Finding right ascension and declination among a catalogue's columns, and reading them."""

import math
import re
from dataclasses import dataclass, replace

from refute.claims.sphere.angles import is_bare_number, join_angle, read_angle, split_position
from refute.harness import RefuteError, Table

_AXES = {
    "RA": r"(?:l_)?(?:ra|r_a|right_?ascension|alpha(?=_?j)|α)",
    "Dec": r"(?:a_)?(?:declination|decl|dec|de|delta(?=_?j)|δ)",
    "both": r"coord\d?|coords|coordinates|ra_?dec",
}
_UNITS = {
    "hourangle": r"h|hh|hrs?|hours?|h_?m(?:_?s)?|hh_?mm(?:_?ss)?(?:_s+)?",
    "deg": r"d|dd|degs?|degrees?|d_?m(?:_?s)?|dd_?mm(?:_?ss)?(?:_s+)?",
    "rad": r"rad|radians?",
    "minutes": r"m|mm|am|(?:arc_?)?min(?:s|utes?)?",
    "seconds": r"s|ss|as|(?:arc_?)?sec(?:s|onds?)?",
    "sign": r"sign|sgn",
}
UNIT = "|".join(_UNITS.values())
# Gaia's positions are ICRS at the epochs 2015.5 and 2016.
_J2000 = r"(?:j_?)?(?:2000(?:_0)?|2016(?:_0)?|2015_5)|icrs|fk5"
_OTHER_FRAME = r"[bj]?1[89]\d\d(?:_0)?|fk4|gal|galactic|ecl|ecliptic"
_TAG = rf"{_J2000}|{_OTHER_FRAME}|{UNIT}|str|decimal|epoch|sexagesimal"
_TAGS = rf"(?:_?(?:{_TAG})){{0,5}}"
_NOT_EQUATORIAL = r"(?:[ge]_?(?:lon|lat)|gal(?:actic)?_?(?:l|b|lon\w*|lat\w*)|l|b)(?:_deg)?"

# What a header must have. It admits other frames, so that they are refused by name.
HEADINGS = {
    axis: rf"(?:{_AXES[axis]}|{_AXES['both']}){_TAGS}|{_NOT_EQUATORIAL}" for axis in ("RA", "Dec")
}
_WHOLE = re.compile(r"[-+−]?\s*\d+([.,]0*)?[h°d]?")
_AGREEMENT = 1  # degrees, between two columns for one coordinate


@dataclass(frozen=True)
class _Column:
    heading: str
    index: int
    unit: str | None  # a key of _UNITS
    says_j2000: bool
    cells: dict[int, str]


def read_coordinate(table: Table, axis: str, usual_unit: str | None = None) -> list[float]:
    """The "RA" or "Dec" of each row, in degrees.

    `usual_unit` is the catalogue's own unit for RA, and applies where neither the heading nor the
    values tell hours from degrees.
    """
    _check_equinox(table)
    columns = _joined(table, axis) or _halves(table, axis)
    if not columns:
        raise table.error(
            table.header_line,
            f"no column holds {axis} for J2000 or ICRS. B1950, galactic and ecliptic positions "
            "are not read, so convert them and name the columns ra_deg and dec_deg",
        )
    readings: list[tuple[_Column, list[float]]] = []
    errors = []
    for column in sorted(columns, key=lambda column: not column.says_j2000):
        try:
            readings.append((column, _degrees(table, axis, column, usual_unit)))
        except RefuteError as error:  # another column may be complete, or name its unit
            errors.append(error)
    if not readings:
        raise errors[0]
    (best, degrees), *others = readings
    for other, other_degrees in others:
        for line, one, two in zip(table.rows, degrees, other_degrees, strict=True):
            if (
                other.says_j2000 == best.says_j2000
                and _AGREEMENT < abs(one - two) < 360 - _AGREEMENT
            ):
                raise table.error(
                    line,
                    f"{axis} is {best.cells[line]} under {best.heading!r} but {other.cells[line]} "
                    f"under {other.heading!r}. Rename the column that should not be read",
                )
    return degrees


def _check_equinox(table: Table) -> None:
    for index in table.find(r"equinox|epoch|frame"):
        for line, cell in table.column(index).items():
            if re.fullmatch(r"b\d+\w*|(?:1855|1875|1900|1950)(?:_0)?|fk4|gal\w*", Table.key(cell)):
                raise table.error(line, f"the position is for {cell}. Convert it to J2000")


def _unit(words: str) -> str | None:
    """The first unit in the words, which is the largest: "deg_min_sec" is in degrees."""
    found = (unit for unit, name in _UNITS.items() if re.fullmatch(rf"(?:{name})(?:_.*)?", words))
    return next(found, None)


def _key(heading: str) -> str:
    """The heading's key, with its marks spelled out. VizieR heads a column of signs "DE-"."""
    for mark, word in [(r"[-±]$", " sign"), (r"[″\"]|′′|''", " s "), (r"[′']", " m ")]:
        heading = re.sub(mark, word, heading)
    return Table.key(heading)


def _columns(table: Table, axis: str) -> list[_Column]:
    found = []
    for index, heading in enumerate(table.headings):
        match = re.fullmatch(rf"(?:{_AXES[axis]})({_TAGS})", _key(heading))
        is_radius = heading.startswith(("rad", "Rad", "RAD")) and axis == "RA"
        if match and not is_radius and not re.search(_OTHER_FRAME, match[1]):
            words = re.sub(rf"{_J2000}|str|decimal|epoch|sexagesimal", "", match[1]).strip("_")
            unit = _unit(words) or _unit(_key(table.units[index]))
            says_j2000 = bool(re.search(_J2000, match[1]))
            found.append(_Column(heading, index, unit, says_j2000, table.column(index)))
    return found


def _halves(table: Table, axis: str) -> list[_Column]:
    """This axis's half of each column that holds both coordinates, as SIMBAD's does."""
    return [
        replace(
            column,
            unit="deg" if column.unit == "deg" else None,
            cells={
                line: split_position(cell)[axis == "Dec"] for line, cell in column.cells.items()
            },
        )
        for column in _columns(table, "both")
    ]


def _joined(table: Table, axis: str) -> list[_Column]:
    """The axis's columns, with any that hold its minutes, seconds and sign joined into one."""
    columns = _columns(table, axis)
    wholes = [column for column in columns if column.unit not in ("minutes", "seconds", "sign")]
    parts = {column.unit: column.index for column in columns if column not in wholes}
    if table.find(rf"{_AXES[axis]}_?max"):  # then "min" is a bound
        parts.pop("minutes", None)
    for column in wholes:
        parts = _unnamed_parts(table, axis, column) | parts
    if not wholes or not parts.keys() & {"minutes", "sign"}:
        return wholes
    anchor = parts["minutes"] if "minutes" in parts else parts["sign"] + 2
    first = min(wholes, key=lambda column: abs(column.index + 1 - anchor))
    cells = {}
    for line, row in table.rows.items():
        given = {part: row[index] for part, index in parts.items() if part}
        try:
            cells[line] = join_angle(row[first.index], **given) if row[first.index] else ""
        except ValueError as error:
            raise table.error(line, f"{axis} is split over columns, and {error}") from error
    return [replace(first, cells=cells), *(column for column in wholes if column is not first)]


def _unnamed_parts(table: Table, axis: str, column: _Column) -> dict[str | None, int]:
    """The parts beside a column that do not repeat its name, as in "RA, m, s, ±, Dec, m, s"."""
    keys = ["?", *map(_key, table.headings), "?", "?"]
    before, _, after, last = keys[column.index : column.index + 4]
    parts: dict[str | None, int] = {}
    if axis == "Dec" and re.fullmatch(_UNITS["sign"], before):
        parts["sign"] = column.index - 1
    if not all(_WHOLE.fullmatch(cell) for cell in column.cells.values()):
        return parts
    is_sibling = re.fullmatch(rf"{_AXES[axis]}_(?:\d|(?!err|max|sig|unc)\w*m\w*)", after)
    if is_sibling and not re.fullmatch(HEADINGS[axis], after):
        raise table.error(
            table.header_line,
            f"{column.heading!r} holds whole numbers, so {table.headings[column.index + 1]!r} "
            f"may hold its minutes. If it does, name it {axis}_m; otherwise delete it",
        )
    # A heading that spans merged cells leaves the others blank, and pandas numbers repeated ones.
    has_minutes, has_seconds = (
        re.fullmatch(rf"(?:{_UNITS[unit]})(?:_\d)?|unnamed_\d+|", key)
        for unit, key in [("minutes", after), ("seconds", last)]
    )
    is_magnitude = after == "m" and not has_seconds and len(table.find(r"m(_\d)?")) == 1
    if has_minutes and not is_magnitude and any(table.column(column.index + 1).values()):
        parts["minutes"] = column.index + 1
        if has_seconds:
            parts["seconds"] = column.index + 2
    return parts


def _degrees(table: Table, axis: str, column: _Column, usual_unit: str | None) -> list[float]:
    if axis == "Dec":
        unit = bare_unit = "rad" if column.unit == "rad" else "deg"
    else:
        bare_unit = column.unit or _unit_of_bare_numbers(table, column, usual_unit)
        unit = column.unit or "hourangle"  # by convention, for sexagesimal right ascension
    degrees = []
    for line, cell in column.cells.items():
        if not re.search(r"\d", cell):
            raise table.error(
                line, f"{cell!r} is not an angle, so the row has no {axis}. Fill it in or delete it"
            )
        try:
            angle = read_angle(cell, bare_unit if is_bare_number(cell) else unit)
        except ValueError as error:
            raise table.error(line, error) from error
        if axis == "RA" and not 0 <= angle <= 360:
            raise table.error(line, f"RA {cell} is outside 0 to 360° (0 to 24 h)")
        if axis == "Dec" and not -90 <= angle <= 90:
            raise table.error(line, f"Dec {cell} is outside −90° to 90°")
        degrees.append(angle % 360 if axis == "RA" else angle)
    return degrees


def _unit_of_bare_numbers(table: Table, column: _Column, usual_unit: str | None) -> str:
    bare = {line: cell for line, cell in column.cells.items() if is_bare_number(cell)}
    largest = max((read_angle(cell, "deg") for cell in bare.values()), default=math.inf)
    if largest > 24:
        return "deg"
    if usual_unit:
        return usual_unit
    line, cell = next(iter(bare.items()))
    radians = " For radians, name the two ra_rad and dec_rad." * (largest <= math.tau)
    raise table.error(
        line,
        f"RA {cell} may be hours or degrees, since none is above 24.{radians} "
        "Name the column ra_hours or ra_deg",
    )
