"""Angles as people and models write them, brought to the forms that astropy reads."""

import re
import unicodedata
import warnings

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


def plain_notation(text: str) -> str:
    """Typography, LaTeX and unit words reduced to ASCII, with units h, d, m and s."""
    text = unicodedata.normalize("NFKC", text.replace("º", "°").replace("˚", "°"))
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text


def read_angle(text: str, unit: str) -> float:
    """Degrees. `unit` ("deg" or "hourangle") applies if the text names none."""
    written = plain_notation(text).strip().replace(",", ".")
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", written):
        return float(written) * (15 if unit == "hourangle" else 1)
    from astropy.coordinates import Angle

    try:
        with warnings.catch_warnings(action="ignore"):  # 60 seconds, from rounding, is fine
            return float(Angle(written, unit=unit).degree)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{text!r} is not an angle such as 101.29 or 06:45:08.9") from error
