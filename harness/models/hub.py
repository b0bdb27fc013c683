"""Fetching a model's files from Hugging Face, with failures put in the user's terms."""

import difflib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import ModelInfo, constants, errors, model_info, snapshot_download
from huggingface_hub.utils.tqdm import tqdm as HubBar

from refute.harness.errors import RefuteError
from refute.harness.support.progress import announce, size
from refute.harness.support.retries import with_retries

# Config, tokenizer and chat template; none of the exports that repositories keep in folders.
_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken", "*.py"]
_FAILURES = (errors.HfHubHTTPError, errors.EntryNotFoundError, errors.DryRunError)


class _NoBar(HubBar):
    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(*args, **{**kwargs, "disable": True})  # type: ignore[no-untyped-call]


def fetch_metadata(repo: str, revision: str | None, known: Sequence[str] = ()) -> Path:
    """The snapshot's folder, named for its commit, with everything but the weights."""
    revision = _spelt_out(repo, revision)
    fetch = partial(
        snapshot_download,
        repo,
        revision=revision,
        allow_patterns=_SMALL_FILES,
        ignore_patterns=["*/*"],
        tqdm_class=_NoBar,
    )
    with _explained(repo, revision, known):
        if revision and re.fullmatch("[0-9a-f]{40}", revision):  # a commit cannot change
            with suppress(errors.EntryNotFoundError):
                return Path(fetch(local_files_only=True))
            _knock(repo, revision)
        return Path(_patiently(fetch))


def list_files(repo: str, commit: str) -> set[str]:
    with _explained(repo, commit, ()):
        return {file.rfilename for file in _knock(repo, commit).siblings or ()}


def fetch_weights(repo: str, commit: str, names: list[str]) -> None:
    """Say how large the files are, then download them."""
    with _explained(repo, commit, ()):
        fetch = partial(snapshot_download, repo, revision=commit, allow_patterns=names)
        files: Any = _patiently(lambda: fetch(dry_run=True, tqdm_class=_NoBar))
        if files:
            total = sum(file.file_size or 0 for file in files if file.will_download)
            announce(f"downloading {size(total)} of weights for {repo}")
            _patiently(fetch)


def _spelt_out(repo: str, revision: str | None) -> str | None:
    """The hub's client finds a downloaded commit only by its whole hash."""
    if not re.fullmatch("[0-9a-f]{7,39}", revision or ""):
        return revision
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "snapshots")
    commits = [folder.name for folder in snapshots.glob(f"{revision}*")]
    return commits[0] if len(commits) == 1 else revision


def _patiently[T](call: Callable[[], T]) -> T:
    """The hub's client waits out a rate limit for only some requests."""
    return with_retries(call, "Hugging Face", _status)


def _cause(error: Exception) -> BaseException | None:
    return error if isinstance(error, errors.HfHubHTTPError) else error.__cause__


def _status(error: Exception) -> int | None:
    cause = _cause(error)
    return cause.response.status_code if isinstance(cause, errors.HfHubHTTPError) else None


def _knock(repo: str, commit: str) -> ModelInfo:
    """With no network this fails at once, where a download would retry for minutes."""
    try:
        return _patiently(lambda: model_info(repo, revision=commit, timeout=30))
    except errors.HfHubHTTPError:
        raise
    except Exception as error:  # whatever the hub's HTTP library raises
        raise errors.LocalEntryNotFoundError(repo) from error


@contextmanager
def _explained(repo: str, revision: str | None, known: Sequence[str]) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError as error:
        raise RefuteError(
            f"{repo!r} is neither a folder nor a Hugging Face id such as owner/name. "
            "Check the value of --model."
        ) from error
    except _FAILURES as error:
        raise RefuteError(_advice(error, repo, revision, known)) from error


def _advice(error: Exception, repo: str, revision: str | None, known: Sequence[str]) -> str:
    log_in = f"accept its terms at https://huggingface.co/{repo}, then run `hf auth login`"
    cause, status = _cause(error), _status(error)
    if status == 429:
        return f"Hugging Face keeps limiting requests for {repo}. Run `hf auth login`, or wait."
    if isinstance(cause, errors.GatedRepoError):
        return f"{repo} is gated: {log_in} or set HF_TOKEN."
    if isinstance(cause, errors.RevisionNotFoundError):
        return f"{repo} has no revision {revision!r}. Name a branch, tag or commit that it has."
    if status in (401, 403, 404):
        close = difflib.get_close_matches(repo, [name for name in known if name != repo], 1, 0.8)
        return (
            f"Hugging Face did not serve {repo}{f'@{revision}' if revision else ''} (HTTP {status})"
            f", and no folder has that name. "
            f"{f'Did you mean {close[0]}?' if close else 'Check the spelling.'} "
            f"If it is gated or private, {log_in}."
        )
    return (
        f"Hugging Face cannot be reached{f' (HTTP {status})' if status else ''}, and {repo} is not "
        "downloaded yet. Check the network and HF_HUB_OFFLINE, or pass --model=FOLDER."
    )
