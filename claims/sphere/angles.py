"""Angles as people and models write them, in decimal or sexagesimal notation."""

import math
import re
import unicodedata

_REWRITES = [
    (r"[−–—‑‒‐﹣]", "-"),
    (r"\\(?:text|mathrm|rm|textbf|mathbf|boxed)\b|\\[,;:! ()\[\]]|\\q?quad|[{}*$`~^≈]", " "),
    (r"(?i)(?<=[\d\s])(?:hours?|hrs?)\b", "h"),
    (r"(?i)\\circ|[°˚]|(?<=[\d\s])deg(?:rees?)?\b", "d"),
    (r"(?i)′′|''|’’|[\"”]|(?<=[\d\s])(?:arc ?)?sec(?:onds?|s)?\b", "s"),
    (r"(?i)[′'’]|(?<=[\d\s])(?:arc ?)?min(?:utes?|s)?\b", "m"),
    (r"(?<=\d)[ \t]+(?=[hdms](?![a-zA-Z]))", ""),
    (r"(?<=\d)([hdms])[ \t]*\.(\d+)", r".\2\1"),  # 08s.9
    (r"(?<=[+-])[ \t]+(?=\d)(?<!^- )(?<!\n- )", ""),  # but not a list's bullet
]
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")
# astropy's Angle is not used, since it reads all of -16 42 58" as seconds of arc.
_SEXAGESIMAL = re.compile(
    r"""(?P<sign>[+-]?)\s*+(?P<whole>[\d.]++)(?P<unit>[hd]?)
    (?:(?:\s*+:)?\s*+(?P<minutes>[\d.]++)m?
        (?:(?:\s*+:)?\s*+(?P<seconds>[\d.]++)s?)?)?
    \s*+(?P<side>[NS]?)""",
    re.VERBOSE,
)
_DEGREES_IN = {"deg": 1, "hourangle": 15, "rad": 180 / math.pi}
_MAX_LENGTH = 200  # characters
_SIGNS = {"": "", "+": "", "1": "", "+1": "", "n": "", "-": "-", "-1": "-", "s": "-"}


def plain_notation(text: str) -> str:
    """Typography, LaTeX and unit words reduced to ASCII, with units h, d, m and s."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°"))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def _written(text: str) -> str:
    # A spreadsheet's user types an apostrophe first, to keep a signed angle as text.
    return plain_notation(text.strip().removeprefix("'")).strip().replace(",", ".")


def is_bare_number(text: str) -> bool:
    """Whether the text is one number with no unit."""
    return len(text) <= _MAX_LENGTH and bool(_NUMBER.fullmatch(_written(text)))


def read_angle(text: str, unit: str) -> float:
    """Degrees, or a ValueError. `unit` ("deg", "hourangle" or "rad") applies if none is written."""
    if len(text) > _MAX_LENGTH:
        raise ValueError(f"{text[:20]!r}… is too long to be an angle")
    if is_bare_number(text):
        return float(_written(text)) * _DEGREES_IN[unit]
    refusal = ValueError(f"{text!r} is not an angle such as 101.29 or 06:45:08.9")
    match = _SEXAGESIMAL.fullmatch(_written(text))
    parts = [part for part in match.group("whole", "minutes", "seconds") if part] if match else []
    if not match or not all(map(str.isdecimal, parts[:-1])) or not _NUMBER.fullmatch(parts[-1]):
        raise refusal
    if any(float(part) > 60 for part in parts[1:]):  # exactly 60 comes from rounding
        raise refusal
    size = sum(float(part) / 60**place for place, part in enumerate(parts))
    sign = -1 if match["sign"] == "-" or match["side"] == "S" else 1
    return sign * size * _DEGREES_IN[{"h": "hourangle", "d": "deg"}.get(match["unit"], unit)]


def join_angle(whole: str, minutes: str | None = None, seconds: str = "", sign: str = "") -> str:
    """One angle from its parts, or a ValueError.

    A minus on any part is the whole angle's: −0° 18′ is saved as "-00, 18" and as "0, -18".
    """
    prefix = _SIGNS.get(_written(sign[:_MAX_LENGTH]).lower())
    if prefix is None:
        raise ValueError(f"{sign!r} is not a sign. Write + or -")
    if minutes is None:
        return prefix + whole.lstrip("+-−") if prefix else whole
    given = [whole, minutes, seconds] if seconds else [whole, minutes]
    parts = [_written(part[:_MAX_LENGTH]).rstrip("hdms") for part in given]
    for text, part, is_last in zip(given, parts, [False, not seconds, True], strict=False):
        if not re.fullmatch(r"[+-]? *\d+(\.\d*)?" if is_last else r"[+-]? *\d+(\.0*)?", part):
            raise ValueError(f"{text!r} should be a {'number' if is_last else 'whole number'}")
    if any(part.startswith("-") for part in parts):
        prefix = "-"
    *leading, last = (part.lstrip("+- ") for part in parts)
    return prefix + ":".join([*(part.partition(".")[0] for part in leading), last])


def split_position(text: str) -> tuple[str, str]:
    """The right ascension and the declination, from a text that has one after the other."""
    text = re.sub("[−–]", "-", text.strip("()[] "))
    if signed := re.fullmatch(r"(.*[^\s,;eE])[\s,;]*([+-].*)", text[: 2 * _MAX_LENGTH]):
        return signed[1], signed[2]
    words = re.split(r"[,;]?\s+", text) if " " in text else re.split("[,;]", text)
    if len(words) % 2:
        return text, ""
    return " ".join(words[: len(words) // 2]), " ".join(words[len(words) // 2 :])
