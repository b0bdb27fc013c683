"""One model's sky results in plain words. A report opens with the first two sentences."""

from collections.abc import Sequence

from refute.harness import Result, describe_contest


def summarise(headlines: Sequence[Result]) -> str:
    by_title = {result.title.removeprefix("sphere."): result for result in headlines}
    contests = [result for result in headlines if result.claim == "sphere.beats_rivals"]
    sentences = [
        _presence(by_title),
        describe_contest(contests, "sphere"),
        _use(by_title.get("steering_moves_answer")),
        _comparison(by_title.get("r2")),
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _presence(results: dict[str, Result]) -> str:
    def measured(name: str) -> list[Result]:
        return [r for title, r in results.items() if title.split()[0] == name and r.checks]

    def best(name: str) -> Result | None:
        held = [result for result in measured(name) if result.verdict == "holds"]
        return max(held, key=lambda result: result.measures["r2"], default=None)

    if found := best("all_axes"):
        return f"Position is decodable along all three axes {_place(found)}."
    axes = " Not all three axes are shown to be." if measured("all_axes") else ""
    if found := best("above_chance"):
        return f"Position is decodable {_place(found)}.{axes}"
    if measured("above_chance"):
        return "Position is not shown to be decodable."
    return "Position is not shown to be decodable along all three axes." if axes else ""


def _place(result: Result) -> str:
    return f"in the top {result.params['components']} principal components: {_strength(result)}"


def _strength(result: Result) -> str:
    r2, angle = result.measures["r2"], result.measures["median_angle"]
    return f"R² {r2:.2f} and a median error of {angle:.0f}° at layer {result.at_layer}"


def _use(steering: Result | None) -> str:
    if steering is None or not steering.checks:
        return ""
    moves = {"holds": "moves", "refuted": "does not move"}.get(
        steering.verdict, "is not shown to move"
    )
    return f"Steering the decoded position {moves} the constellation that the model names."


def _comparison(r2: Result | None) -> str:
    if r2 is None or not r2.checks:
        return ""
    found = _strength(r2) if r2.measures["r2"] > 0 else "no R² above 0"
    ours = f"The top 8 components, which the paper uses, give {found}."
    if r2.role == "reproduction":
        return f"{ours} For this model the paper reports {r2.published}."
    return f"{ours} The paper reports 0.65–0.85 and 12°–21° on models of 32–235 billion parameters."
