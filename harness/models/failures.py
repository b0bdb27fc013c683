"""What a library raises about a user's files, as one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from refute.harness.errors import NotApplicable, RefuteError

_LONGEST = 300  # characters; some errors list every architecture or every tensor


@contextmanager
def explained(what: str, folder: Path | None = None) -> Iterator[None]:
    """Turn any error into `what`, followed by its cause. A folder appears by name alone.

    transformers, tokenizers and peft answer a bad file with errors of almost every type.
    """
    try:
        yield
    except RefuteError, NotApplicable:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())
        if folder:
            cause = cause.replace(str(folder), folder.name)
        if "trust_remote_code" in cause:
            raise RefuteError(
                f"{what}: it brings its own Python code. "
                "Read that code, then pass --trust-remote-code."
            ) from error
        short = cause if len(cause) <= _LONGEST else f"{cause[:_LONGEST]}..."
        raise RefuteError(f"{what} ({type(error).__name__}: {short})") from error
