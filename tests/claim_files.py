"""A user's claim files, whose numbers are given and not measured, so that no weights are loaded."""

from pathlib import Path
from textwrap import dedent

MODEL = f"--model={Path(__file__).parent / 'data/released/model'}"  # it has layers 0 to 2

_OPENING = """\
import numpy as np
from refute.harness import *
PACK = Pack("mine", {title!r}, lambda subject: subject, "a/b", {pack})
claim = PACK.claim("So.", source="me", rule="See the check.", where=Where.{where})
def near(value, reach=0.01, rule=Bound(at_least=0.5), name="v", **more):
    value = np.asarray(value, dtype=float)
    return Finding([Check(name, Estimate(value, value - reach, value + reach), rule)], **more)
"""


def write(path="test_a.py", more="", *, title="Mine", pack="", where="OUTPUT", **claims):
    """Each keyword is a claim's name and the last line of its function. `s` is the subject."""
    functions = [f"@claim\ndef test_{name}(s): {line}\n" for name, line in claims.items()]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    opening = _OPENING.format(title=title, pack=pack, where=where)
    Path(path).write_text("\n".join([opening, dedent(more), *functions]), encoding="utf-8")
    return path


def verdicts(run):
    return {result["claim"].partition(".")[2]: result["verdict"] for result in run.headlines}
