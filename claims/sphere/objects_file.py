"""Reading `--objects`: a CSV of name, type, RA and Dec, as people and spreadsheets save it."""

import re
import unicodedata
from pathlib import Path

import numpy as np

from refute.claims.sphere.angles import read_angle
from refute.claims.sphere.catalogue import MAX_OBJECTS, MIN_OBJECTS, Catalogue
from refute.harness.errors import RefuteError
from refute.harness.support.tables import read_table

_UNIT = r"(_?j?2000|_icrs)?(_?(deg|degrees|d|h|hr|hours?|hms|dms))?"
_COLUMNS = {
    "name": r"name|object|object_name",
    "type": r"type|kind|object_type",
    "RA": rf"(l_)?(ra|r_a|right_ascension){_UNIT}",
    "Dec": rf"(a_)?(dec?|decl|declination){_UNIT}",
}
_MAX_NAME = 200


def read_objects(path: Path) -> Catalogue:
    headings, rows = read_table(path, _COLUMNS)
    if not MIN_OBJECTS <= len(rows) <= MAX_OBJECTS:
        raise RefuteError(
            f"{path} has {len(rows)} objects. Leaving one out needs at least {MIN_OBJECTS}, "
            f"and at most {MAX_OBJECTS:,} are accepted."
        )
    declared = _declared_unit(headings["RA"])
    lines: dict[str, int] = {}
    positions, kinds = [], []
    for line, row in rows.items():
        try:
            if not re.fullmatch(rf"[^\x00-\x1f]{{1,{_MAX_NAME}}}", row["name"]):
                raise ValueError(f"the name must be one line of 1 to {_MAX_NAME} characters")
            kinds.append(_kind(row["type"]))
            if (first := lines.setdefault(row["name"].casefold(), line)) != line:
                raise ValueError(f"{row['name']!r} is already on line {first}")
            positions.append(_position(row["RA"], row["Dec"], declared))
        except ValueError as error:
            raise RefuteError(f"{path}, line {line}: {error}.") from error
    bare = {line: row["RA"] for line, row in rows.items() if _is_bare_number(row["RA"])}
    if bare and not declared and all(read_angle(text, "deg") <= 24 for text in bare.values()):
        line, text = next(iter(bare.items()))
        raise RefuteError(
            f"{path}, line {line}: RA {text} may be hours or degrees, since none is above 24. "
            "Name the column ra_hours or ra_deg."
        )
    ra, dec = np.array(positions).T
    catalogue = Catalogue(
        [row["name"] for row in rows.values()],
        ra,
        dec,
        np.array(kinds),
    )
    if np.linalg.eigvalsh(np.cov(catalogue.vectors.T))[0] < 1e-9:
        raise RefuteError(f"{path}: the objects lie on one circle, so they span no sphere.")
    return catalogue


def _kind(text: str) -> str:
    """By its last word, so that a double star is a star and a star cluster is not."""
    word: str = (re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()) or [""])[-1]
    if word.removesuffix("s") in ("star", "constellation"):
        return word.removesuffix("s")
    if word.startswith(("other", "galax", "nebula", "cluster")):
        return "other"
    raise ValueError(
        f"the type {text!r} is not star, constellation, galaxy, nebula, cluster or other"
    )


def _declared_unit(heading: str) -> str | None:
    if re.search(r"(h|hr|hours?|hms)$", heading):
        return "hourangle"
    return "deg" if re.search(r"(deg|degrees|d|dms)$", heading) else None


def _is_bare_number(text: str) -> bool:
    return bool(re.fullmatch(r"[+\-−]?[\d.,]+([eE][+-]?\d+)?", text))


def _position(ra_text: str, dec_text: str, declared: str | None) -> tuple[float, float]:
    # By convention, sexagesimal right ascension is in hours.
    ra = read_angle(ra_text, declared or ("deg" if _is_bare_number(ra_text) else "hourangle"))
    dec = read_angle(dec_text, "deg")
    if not 0 <= ra <= 360:
        raise ValueError(f"RA {ra_text} is outside 0 to 360° (0 to 24 h)")
    if not -90 <= dec <= 90:
        raise ValueError(f"Dec {dec_text} is outside −90° to 90°")
    return ra % 360, dec
