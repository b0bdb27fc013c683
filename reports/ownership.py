"""Telling a report's files from a user's own files of the same names."""

from collections.abc import Iterable
from pathlib import Path

from refute.harness.errors import RefuteError
from refute.harness.support.digests import file_digest
from refute.harness.support.files import read_text, write_text
from refute.harness.verdicts.results import read_results

FILES = ("results.json", "results.csv", "summary.md", "index.html")
DIGESTS = ".refute-digests"  # of the files as we wrote them

# A report may have come without its digests. Then we go by how each file starts.
_OPENINGS = {
    "results.json": b'{"format":1,"run":{',
    "results.csv": "\N{BYTE ORDER MARK}claim,variant,model,source,revision,role,".encode(),
    "summary.md": b"# Reproduction report\n\n",
    "index.html": b'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n',
}


def present(folder: Path) -> list[Path]:
    return [folder / name for name in FILES if (folder / name).is_file()]


def vouch_for(folder: Path, paths: Iterable[Path]) -> None:
    """Note these files' contents as ours."""
    write_text(folder / DIGESTS, "".join(f"{_line(path)}\n" for path in paths))


def refuse_foreign_files(folder: Path) -> None:
    """Raise if a report in this folder would replace a file that we did not write."""
    if (folder / DIGESTS).exists():
        ours = read_text(folder / DIGESTS).splitlines()
        foreign = [path for path in present(folder) if _line(path) not in ours]
    else:
        is_report = _has_results(folder)
        foreign = [path for path in present(folder) if not (is_report and _starts_as_ours(path))]
    foreign += [folder / name for name in FILES if (folder / name).is_symlink()]
    if foreign:
        raise RefuteError(
            f"The report would replace {foreign[0]}, which refute did not write, or which has been "
            "edited since. Move that file, or choose another folder for the report."
        )


def _line(path: Path) -> str:
    return f"{file_digest(path)}  {path.name}"


def _has_results(folder: Path) -> bool:
    try:
        read_results(folder)
    except RefuteError:
        return False
    return True


def _starts_as_ours(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(1000)
    titled = path.suffix != ".html" or b"<title>Reproduction report</title>" in start
    return titled and start.startswith(_OPENINGS[path.name])
