"""The authors' recorded answers to the recall question, as a subject in place of a model."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from refute.claims.sphere.published import BY_FILE_NAME
from refute.claims.sphere.recall import QUESTION
from refute.harness import RefuteError, Settings, Subject, digest, read_table

_PREFIX = "radec_answers_"


class Answers(Subject):
    source = "answers"
    only = frozenset({"sphere.recall"})
    depth = 0

    def __init__(self, path: Path, settings: Settings) -> None:
        stem = path.stem.removeprefix(_PREFIX)
        super().__init__(BY_FILE_NAME[stem].repo if stem in BY_FILE_NAME else stem, settings)
        self._path = path

    @cached_property
    def revision(self) -> str:
        return digest(self._replies)

    def answers(self, questions: Sequence[str], *, budget: int) -> list[str]:
        if missing := [question for question in questions if question not in self._replies]:
            raise RefuteError(
                f"{self._path} lacks {len(missing)} of the answers, such as the one to "
                f"{missing[0]!r} If it is about other objects, pass them as --objects=FILE."
            )
        return [self._replies[question] for question in questions]

    @cached_property
    def _replies(self) -> dict[str, str]:
        columns = {"name": "name", "answer": "answer"}
        _, rows = read_table(self._path, columns, limit=200 * 10**6, prose=True)
        replies: dict[str, str] = {}
        for line, row in rows.items():
            if not row["name"]:
                raise RefuteError(f"{self._path}, line {line}: the answer has no name beside it.")
            if (question := QUESTION.fill(row["name"])) in replies:
                raise RefuteError(f"{self._path}, line {line}: a second answer for {row['name']}.")
            replies[question] = row["answer"]
        return replies


def answer_subjects(settings: Settings) -> list[Subject]:
    given = Path(settings.options["answers"]).expanduser()
    paths = sorted(given.glob(f"{_PREFIX}*.csv")) if given.is_dir() else [given]
    if not given.exists() or not paths:
        raise RefuteError(f"--answers={given} is not a file, or a folder with a {_PREFIX}*.csv.")
    return [Answers(path, settings) for path in paths]
