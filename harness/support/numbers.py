"""Numbers as people and spreadsheets write them."""

import math
import re
import unicodedata

_MAX_LENGTH = 100  # characters


def read_number(text: str, decimal_mark: str) -> float | None:
    """The number in a text, or None if it has no reading with that mark, "." or ",".

    The other mark, a space or an apostrophe may separate thousands.
    """
    # A spreadsheet's user types an apostrophe first, to keep a number as text.
    plain = re.sub("[−–—‑]", "-", text.strip().removeprefix("'").rstrip("°º"))
    plain = "".join(" " if unicodedata.category(c) == "Zs" else c for c in plain[:_MAX_LENGTH])
    point, comma = re.escape(decimal_mark), ",."[decimal_mark == ","]
    match = re.fullmatch(
        rf"([+-]?) ?([1-9]\d{{0,2}}(?:[{comma} '’]\d{{3}})+|\d*)(?:{point}(\d*))?([eE][+-]?\d+)? ?",
        plain,
    )
    if len(text) > _MAX_LENGTH or not match or not (match[2] or match[3]):
        return None
    whole = re.sub(r"\D", "", match[2])
    number = float(f"{match[1]}{whole}.{match[3] or 0}{match[4] or ''}")
    return number if math.isfinite(number) else None
