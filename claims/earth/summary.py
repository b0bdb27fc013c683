"""One model's Earth verdicts, in plain words."""

from collections.abc import Sequence

from refute.harness import Result, describe_contest

_FLAT = {
    "holds": "The places lie mainly on a flat map.",
    "refuted": "The places do not lie mainly on a flat map.",
}
_SOUTH = {
    "holds": "The south's errors are larger than shrinkage toward the mean explains.",
    "refuted": "Shrinkage toward the mean explains the south's errors.",
}


def summarise(headlines: Sequence[Result]) -> str:
    contests = [result for result in headlines if result.claim == "earth.beats_rivals"]
    measured = {result.claim: result for result in headlines if result.checks}
    sentences = [describe_contest(contests, "globe")]
    if found := measured.get("earth.world_map"):
        sentences.append(f"The world map has R² {found.estimate:.2f}, at layer {found.at_layer}.")
    for claim, words in (
        ("earth.flat_map", _FLAT),
        ("earth.south_beyond_shrinkage", _SOUTH),
    ):
        if claim in measured:
            sentences.append(words.get(measured[claim].verdict, ""))
    return " ".join(filter(None, sentences))
