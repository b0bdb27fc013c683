"""Published data files that we do not ship, fetched once and checked against a known hash."""

import hashlib
import urllib.request
from functools import partial
from pathlib import Path

from refute.harness.cache.store import ActivationCache
from refute.harness.errors import RefuteError
from refute.harness.settings import Settings
from refute.harness.support.files import atomic
from refute.harness.support.progress import announce
from refute.harness.support.retries import with_retries

_LIMIT = 200 * 10**6  # bytes


def download(url: str, git_blob: str, settings: Settings, instead: str) -> Path:
    """Fetch a file of up to 200 MB into the cache folder, unless it is there, and return its path.

    Args:
        url: Its address, at a fixed commit.
        git_blob: Its hash, as `git hash-object` gives it.
        settings: They name the cache folder.
        instead: The option that takes a copy of the file, for a user who has no network.

    Example:
        >>> download(f"{COMMIT_URL}/places.csv", "9711e784…", subject.settings, "--places=FILE")
    """
    name = url.rpartition("/")[2]
    path = ActivationCache(settings.activation_cache).folder / "downloads" / name

    def intact(content: bytes) -> bool:
        return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest() == git_blob

    if path.exists() and intact(path.read_bytes()):
        return path
    announce(f"downloading {url}")
    try:
        request = partial(urllib.request.urlopen, url, timeout=60)
        with with_retries(request, "the server", lambda e: getattr(e, "code", None)) as response:
            content = response.read(_LIMIT)
    except OSError as error:
        raise RefuteError(
            f"{url} could not be downloaded ({error}). Check the network, or fetch it yourself "
            f"and pass {instead}."
        ) from error
    if not intact(content):
        raise RefuteError(f"{url} does not match its published hash, so it was not kept.")
    with atomic(path) as temporary:
        temporary.write_bytes(content)
    return path
