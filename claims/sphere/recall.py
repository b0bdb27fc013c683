"""Appendix D.3: asking for coordinates outright, and reading them from the reply."""

import re
from collections.abc import Sequence

from refute.claims.sphere.angles import plain_notation, read_angle
from refute.harness import Subject, Template

QUESTION = Template.parse("Give the right ascension and declination of X with no commentary.")
TOKEN_BUDGET = 8192
PLAIN_BUDGET = 256  # for a model that does not reason, and would spend the rest repeating itself

# Harmony's channels appear with their special tokens in our replies, and bare in the authors'.
_REASONING_STARTS = re.compile(r"<think>|\[THINK\]|<\|channel\|>analysis|^\s*analysis(?=\S)")
_REASONING_ENDS = re.compile(r"</think>|\[/THINK\]|<\|channel\|>final|assistantfinal")

_NUMBER = r"\d+(?:\.\d+)?"
_ANGLE = re.compile(
    rf"""(?:(?<![\w.])|(?<=\d[hdms])|(?=[+-]))(?P<angle>[+-]?(?:
        {_NUMBER}[hd](?![a-zA-Z])
            (?:,?[ \t]*{_NUMBER}m(?![a-zA-Z])
                (?:,?[ \t]*(?:and[ ])?{_NUMBER}(?:s(?![a-zA-Z])|(?![\w.:]|[ ]\d)))?)?
      | \d+:\d\d(?::{_NUMBER}|\.\d+)?
      | \d\d?[ ]\d\d(?:[ ]\d\d(?:\.\d+)?|\.\d+)(?!\w)
      | (?P<bare>{_NUMBER})(?!\w)
    ))(?P<south>[ ]*(?:S|[Ss]outh)\b)?""",
    re.VERBOSE,
)
_LABELS = {
    "ra": re.compile(r"(?i)right\s+ascension|\bR\.?A\b|α|\\alpha"),
    "dec": re.compile(r"(?i)\bdec(l|lination)?\b|δ|\\delta"),
}
_ASIDES = re.compile(
    r"(?i)\b[JB][ ]?(?:19|20)\d\d(?:\.\d+)?|\b(?:1950|2000)(?:\.0)?\b(?!\.\d)"  # epochs
    r"|\b(?:NGC|IC|HD|HIP|HR|M|Messier)[ ]\d+\b"  # catalogue numbers
    r"|[αδ][ ](?!dec)[A-Z][a-z]+"  # Bayer names
)


def ask(subject: Subject, names: Sequence[str]) -> list[str]:
    questions = [QUESTION.fill(name) for name in names]
    replies = subject.answers(questions, budget=PLAIN_BUDGET)
    if any(_REASONING_STARTS.search(reply) or _REASONING_ENDS.search(reply) for reply in replies):
        return subject.answers(questions, budget=TOKEN_BUDGET)
    return replies


def committed_answer(reply: str) -> str | None:
    """What follows the reasoning, or None if the reasoning never ended."""
    answer = _REASONING_ENDS.split(reply)[-1]
    return None if _REASONING_STARTS.search(answer) else answer


def read_position(reply: str) -> tuple[float, float] | None:
    """The right ascension and declination that a reply commits to, in degrees."""
    text = _ASIDES.sub(" ", plain_notation(committed_answer(reply) or ""))
    labelled: dict[str, re.Match[str]] = {}
    unlabelled: list[re.Match[str]] = []
    end = 0
    for match in _ANGLE.finditer(text):
        gap, end = text[end : match.start()], match.end()
        labels = [name for name, label in _LABELS.items() if label.search(gap)]
        if "h" in match["angle"]:
            labelled.setdefault("ra", match)
        elif match["bare"] and "." not in match["bare"] and (len(labels) != 1 or len(gap) > 25):
            continue  # a whole number counts only straight after its label
        elif len(labels) == 1:
            labelled.setdefault(labels[0], match)
        elif not (gap.rstrip().endswith("(") and len(labelled) + len(unlabelled) == 1):
            unlabelled.append(match)  # a bracket after the first angle only restates it
    try:
        ra, dec = (labelled.get(name) or unlabelled.pop(0) for name in ("ra", "dec"))
        position = _degrees(ra, "deg" if ra["bare"] else "hourangle"), _degrees(dec, "deg")
    except IndexError, ValueError:
        return None
    return position if 0 <= position[0] <= 360 and abs(position[1]) <= 90 else None


def _degrees(match: re.Match[str], unit: str) -> float:
    degrees = read_angle(re.sub(",|and", "", match["angle"]), unit)
    return -abs(degrees) if match["south"] else degrees
