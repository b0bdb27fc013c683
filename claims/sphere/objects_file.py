"""Reading `--objects`: a table of names and positions, as catalogues publish it."""

import re
from collections import Counter
from pathlib import Path

import numpy as np

from refute.claims.sphere.catalogue import MAX_OBJECTS, MIN_OBJECTS, Catalogue
from refute.claims.sphere.coordinate_columns import HEADINGS, UNIT, read_coordinate
from refute.claims.sphere.object_types import object_type
from refute.harness import RefuteError, Table, open_table

_SIMBAD_NAMES = r"main_id|identifier"
# Headings of names, best first, each with what goes before a cell that is only a number.
_NAMES = {
    r"names?": "",
    r"(object|obj|star|target|source|iau)_?name|proper(_?names?)?|name_diacritics": "",
    r"name_ascii|common_?names?|typed_id(ent)?|user_specified_id|pl_name|planet_name": "",
    r"object|target|star|host_?name": "",
    _SIMBAD_NAMES: "",
    r"(m|messier)(_?(no|number|id))?": "M",
    r"designation|bf|simbad_?name": "",
    r"ngc": "NGC ",
    r"ic": "IC ",
    r"hr|harvard_ref": "HR ",
    r"hd": "HD ",
    r"hip": "HIP ",
    r"gl": "Gliese ",
    r"source(_id)?": "Gaia ",
}
_ID = r"(object_)?id"  # often a row number, so it is the name only in a file with no other
_TYPES = (r"type|kind|obj(ect)?_?type", r"otype(_\w+)?|main_type|typ")
# A heading that marks a catalogue, and that catalogue's unit for decimal RA.
_USUAL_UNITS = {
    r"proper": "hourangle",  # HYG
    rf"{_SIMBAD_NAMES}|source_id|pl_name|hostname|name_ascii": "deg",
}
_BLANK = re.compile(r"[-–—_~?]*|nan|NaN|N/?A|n/a|null|NULL|None|#N/A")


def read_objects(path: Path) -> Catalogue:
    """The catalogue in a file. Every row becomes an object, or the file is refused."""
    table = open_table(path, {"name": "|".join([*_NAMES, _ID])} | HEADINGS, units=UNIT)
    if not MIN_OBJECTS <= len(table.rows) <= MAX_OBJECTS:
        fix = (
            f"Leaving one out needs at least {MIN_OBJECTS}"
            if len(table.rows) < MIN_OBJECTS
            else f"Keep the best known, since at most {MAX_OBJECTS:,} are accepted"
        )
        raise RefuteError(f"{path} has {len(table.rows):,} objects. {fix}.")
    names = _names(table)
    usual_unit = next((unit for mark, unit in _USUAL_UNITS.items() if table.find(mark)), None)
    ra, dec = read_coordinate(table, "RA", usual_unit), read_coordinate(table, "Dec")
    for line, name, *position in zip(table.rows, names, ra, dec, strict=True):
        if name in ("Sol", "Sun") and not any(position):  # HYG's first row
            raise table.error(line, f"{name} has no fixed position in the sky. Delete the row")
    catalogue = Catalogue(names, np.array(ra), np.array(dec), np.array(_types(table)))
    if np.linalg.eigvalsh(np.cov(catalogue.vectors.T))[0] < 1e-9:
        raise RefuteError(
            f"{path}: the objects lie on one circle or in one small field, so they span no "
            "sphere. Add objects from other parts of the sky."
        )
    return catalogue


def _names(table: Table) -> list[str]:
    """Each row's best name. Catalogues give few objects a proper name, and the rest a number."""
    if len(table.find("name")) > 1:
        raise table.error(table.header_line, "two columns are name. Rename one of them")
    columns = [(index, pattern) for pattern in _NAMES for index in table.find(pattern)]
    columns = columns or [(index, _ID) for index in table.find(_ID)]
    choices = {
        line: [name for index, pattern in columns if (name := _name(cells[index], pattern))] or [""]
        for line, cells in table.rows.items()
    }
    uses = Counter(best.casefold() for best, *_ in choices.values())
    # The two stars of a pair share a name, and differ in their numbers.
    return table.names(
        {
            line: others[0] if others and uses[best.casefold()] > 1 else best
            for line, (best, *others) in choices.items()
        }
    )


def _name(cell: str, heading_pattern: str) -> str:
    """The name in a cell, or "" if it has none."""
    name = "" if _BLANK.fullmatch(cell) else re.sub(" +", " ", cell)  # SIMBAD pads, as in "M  31"
    if heading_pattern == _SIMBAD_NAMES:
        return re.sub(r"^(NAME|V?\*|\*\*) ", "", name)  # these say which kind of name follows
    if not (prefix := _NAMES.get(heading_pattern)):
        return name
    if number := re.fullmatch(r"(\d+)(\.0)?", name):
        return prefix + number[1].lstrip("0")
    # A column headed M or Source may hold magnitudes or credits instead.
    return name if re.match(r"[A-Za-z][A-Za-z ]{0,10}\d", name) else ""


def _types(table: Table) -> list[str]:
    columns = [index for pattern in _TYPES for index in table.find(pattern)]
    return [object_type(cells[columns[0]] if columns else "") for cells in table.rows.values()]
