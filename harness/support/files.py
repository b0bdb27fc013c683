"""Reading the user's files, and writing ours so that a reader sees all of one or none."""

import io
import unicodedata
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from refute.harness.errors import RefuteError


def read_bytes(path: Path, limit: int) -> bytes:
    """A file's content, unless it has more than `limit` bytes."""
    content = bytearray()
    try:
        with path.open("rb") as file:
            size = path.stat().st_size  # 0 for a pipe, so the bytes are counted too
            while size <= limit and (piece := file.read(2**20)):
                content += piece
                size = max(size, len(content))
    except OSError as error:
        raise RefuteError(f"{path} cannot be read: {error.strerror}.") from error
    if size > limit:
        raise RefuteError(f"{path} is larger than the limit of {limit // 10**6} MB.")
    return bytes(content)


def read_text(path: Path, limit: int = 5_000_000) -> str:
    """UTF-8 text of at most `limit` bytes.

    Accents are composed and no-break spaces made plain: both look the same and tokenize otherwise.
    """
    try:
        text = io.TextIOWrapper(io.BytesIO(read_bytes(path, limit)), "utf-8-sig").read()
        return unicodedata.normalize("NFC", text).replace("\xa0", " ")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise RefuteError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from error


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
