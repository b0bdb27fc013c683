"""What a run was made with. Reports get sent around, so no folder, user or host is named."""

import os
import platform
import re
import shutil
import subprocess
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path, PureWindowsPath
from typing import Any

from refute.harness.settings import Settings
from refute.harness.subjects.subject import Subject
from refute.harness.verdicts.results import Result

_PACKAGES = ("refute", "torch", "transformers", "numpy", "scipy", "pytest")


def conditions(settings: Settings) -> dict[str, str]:
    """The options that can change a verdict on the same weights, where they are not the default."""
    given, defaults = shown_options(settings), shown_options(Settings())
    names = ("tokenizer", "seed", "dtype")
    changed = {name: str(given[name]) for name in names if given[name] != defaults[name]}
    return changed | ({} if settings.until_decided is None else {"sampling": "until decided"})


def describe_subject(subject: Subject, result: Result) -> dict[str, Any]:
    step = re.search(r"(?i)(?:step|checkpoint|ckpt|iter)[-_=]?(\d+)\D*$", result.model)
    return {
        "revision": result.revision,
        "depth": None if result.verdict == "error" else subject.depth,
        "step": int(step[1]) if step else None,
        **(subject.provenance or subject.under(dtype="float32").provenance),  # as a paper may ask
    }


def shown_options(settings: Settings) -> dict[str, Any]:
    """The run's options, the packs' among them, with each path cut to its last part."""
    options = asdict(settings)
    del options["activation_cache"], options["choice"], options["look"]
    of_packs = options.pop("options")
    paths = {
        name: value for name, value in of_packs.items() if re.search(r"[/\\]|^\.+$", str(value))
    }
    if settings.tokenizer and is_path(settings.tokenizer):
        paths["tokenizer"] = settings.tokenizer
    # A Windows path is cut at either kind of slash.
    cut = {name: PureWindowsPath(Path(path).absolute()).name for name, path in paths.items()}
    return options | {name: str(value) for name, value in of_packs.items()} | cut


def is_path(name: str) -> bool:
    """Whether a model's name is a folder's, even a mistyped one, and so cannot be a hub id."""
    repo = name.partition("@")[0]
    shaped_so = name.startswith((".", "/", "~")) or repo.count("/") > 1 or "\\" in repo
    return shaped_so or (" " in repo and "/" in repo) or Path(name).is_dir()


def describe_run(settings: Settings, start: float, end: float, *, partial: bool) -> dict[str, Any]:
    return {
        "started": datetime.fromtimestamp(start, UTC).isoformat(timespec="seconds"),
        "seconds": round(end - start, 1),
        "partial": partial,
        "commit": _commit(),
        "versions": {"python": platform.python_version()} | {p: version(p) for p in _PACKAGES},
        "hardware": f"{platform.system()} {platform.machine()}, {os.process_cpu_count()} cores",
        "options": shown_options(settings),
    }


def _commit() -> str | None:
    checkout = Path(__file__).resolve().parents[1]
    if not (checkout / ".git").exists() or not shutil.which("git"):
        return None
    command = ["git", "describe", "--always", "--dirty", "--abbrev=12"]
    return subprocess.run(command, cwd=checkout, capture_output=True, text=True).stdout.strip()
