"""Writing a report folder: whole or not at all, and keeping the results that were there."""

import shutil
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from refute.harness.errors import RefuteError
from refute.harness.support.digests import file_digest
from refute.harness.support.files import atomic, write_text
from refute.harness.verdicts.results import Results
from refute.reports.markdown import render_markdown
from refute.reports.ownership import DIGESTS, present, refuse_foreign_files, vouch_for
from refute.reports.page import render_page
from refute.reports.spreadsheet import render_csv

_LOCK = ".refute-lock"


def check_folder(folder: Path) -> None:
    """Refuse before the work starts what `publish` would refuse after it."""
    with suppress(OSError):  # the folder may yet become writable, and results are rescued if not
        if (folder / _LOCK).exists():
            with FileLock(folder / _LOCK):  # another run may be halfway through its report
                refuse_foreign_files(folder)
        else:
            refuse_foreign_files(folder)


def publish(results: Results, folder: Path) -> None:
    """Replace the folder's report. The results that were there go under `earlier/`."""
    texts = {
        "results.json": results.model_dump_json() + "\n",
        "results.csv": render_csv(results),
        "summary.md": render_markdown(results),
        "index.html": render_page(results),
    }
    check_folder(folder)  # so that a refusal leaves not even a lock behind
    folder.mkdir(parents=True, exist_ok=True)
    staging = folder / ".refute-staging"
    with FileLock(folder / _LOCK):
        refuse_foreign_files(folder)
        try:
            shutil.rmtree(staging, ignore_errors=True)  # a killed run's
            for name, text in texts.items():
                write_text(staging / name, text)
            _keep_earlier(folder)
            _swap(staging, folder)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def publish_or_rescue(results: Results, folder: Path) -> None:
    """For a run's only copy of its results: if the report fails, save them somewhere else."""
    try:
        publish(results, folder)
    except Exception as error:
        problem = f"The report could not be written: {str(error).rstrip('.')}."
        try:
            rescued = Path(tempfile.mkdtemp(prefix="refute-")) / "results.json"
            write_text(rescued, results.model_dump_json() + "\n")
            advice = f"The results are safe: run `refute report {rescued} -o DIR`."
        except OSError:
            advice = "The states are cached, so run again with another --report-dir."
        raise RefuteError(f"{problem} {advice}") from error


def _keep_earlier(folder: Path) -> None:
    results = folder / "results.json"
    if not results.is_file():
        return
    written = datetime.fromtimestamp(results.stat().st_mtime, UTC)
    kept = folder / "earlier" / f"{written:%Y%m%d-%H%M%S}-{file_digest(results)[:8]}"
    # The other files can be made again, unless they have edits, which only digests would show.
    for path in [results] if (folder / DIGESTS).exists() else present(folder):
        if not (kept / path.name).exists():
            with atomic(kept / path.name) as temporary:
                shutil.copy2(path, temporary)


def _swap(staging: Path, folder: Path) -> None:
    """Everything that needs room on the disk comes before the first file is replaced."""
    new, old = present(staging), present(folder)
    for path in old:
        shutil.copy2(path, staging / f"{path.name}.old")
    vouch_for(folder, old + new)  # both, so that a kill between two renames blocks no later run
    try:
        for path in new:
            path.replace(folder / path.name)
    except BaseException:
        for path in new:
            if path.exists():
                continue  # it has not been moved
            if folder / path.name in old:
                (staging / f"{path.name}.old").replace(folder / path.name)
            else:
                (folder / path.name).unlink()
        raise
