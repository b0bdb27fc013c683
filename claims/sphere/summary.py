"""One model's sky results in plain words."""

from collections.abc import Sequence

from refute.harness import Result


def summarise(headlines: Sequence[Result]) -> str:
    by_title = {result.title.removeprefix("sphere."): result for result in headlines}
    sentences = [_presence(by_title), _comparison(by_title.get("r2"))]
    return " ".join(sentence for sentence in sentences if sentence)


def _presence(results: dict[str, Result]) -> str:
    axes = [r for title, r in results.items() if title.startswith("all_axes") and r.checks]
    chance = [r for title, r in results.items() if title.startswith("above_chance") and r.checks]
    if sphere := next((result for result in axes if result.verdict == "holds"), None):
        width = sphere.params["components"]
        return f"A sphere is there, in the top {width} principal components: {_strength(sphere)}."
    widths = " or ".join(str(result.params["components"]) for result in axes)
    doubt = ""
    if axes:
        undecided = any(result.verdict == "inconclusive" for result in axes)
        opening = "The data do not settle whether there is a" if undecided else "There is no"
        doubt = f"{opening} full sphere in the top {widths} principal components. "
    if found := [result for result in chance if result.verdict == "holds"]:
        best = max(found, key=lambda result: result.estimate or 0)
        width = best.params["components"]
        return f"{doubt}Position is decodable from the top {width}: {_strength(best)}."
    return f"{doubt}Position is not shown to be decodable." if chance else doubt.strip()


def _strength(result: Result) -> str:
    r2, angle = result.measures["r2"], result.measures["median_angle"]
    return f"R² {r2:.2f} and a median error of {angle:.0f}° at layer {result.at_layer}"


def _comparison(r2: Result | None) -> str:
    if r2 is None or not r2.checks:
        return ""
    found = _strength(r2) if r2.measures["r2"] > 0 else "no R² above 0"
    ours = f"The top 8 components, which the paper uses, give {found}."
    if r2.role == "reproduction":
        return f"{ours} For this model the paper reports {r2.published}."
    return (
        f"{ours} The paper reports 0.65–0.85 and 12°–21° on models of 32–235 billion parameters. "
        "This run asks whether that generalises; it cannot disprove the paper."
    )
