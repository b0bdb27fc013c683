"""The authors' PCA feature files, as a subject in place of a model."""

import hashlib
import re
import urllib.request
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from refute.claims.sphere import published
from refute.claims.sphere.feature_file import FeatureFile
from refute.harness import NotApplicable, RefuteError, Settings, Subject
from refute.harness.cache.store import ActivationCache
from refute.harness.manifolds.atlas import Atlas
from refute.harness.support.arrays import Array
from refute.harness.support.digests import digest, file_digest
from refute.harness.support.files import atomic
from refute.harness.support.progress import announce
from refute.harness.support.templates import Template

_SUFFIX = r"_pca\d+\.npz$"
_MAX_DOWNLOAD = 200 * 10**6  # bytes; each published file is far smaller


class Features(Subject):
    source = "features"

    def __init__(self, path: Path, settings: Settings) -> None:
        stem = re.sub(_SUFFIX, "", path.name).removesuffix(".npz")
        self._model = published.BY_FILE_NAME.get(stem)
        super().__init__(self._model.repo if self._model else stem, settings)
        self._path = path
        self._harmony = _harmony_of(path)

    @cached_property
    def depth(self) -> int:
        return self._model.depth if self._model else len(self.file().scores) - 1

    @cached_property
    def revision(self) -> str:
        self.file()
        return digest(file_digest(self._path))

    def file(self, *, chat: bool = False) -> FeatureFile:
        return self.once(("file", chat), lambda: self._open(chat))

    def _open(self, chat: bool) -> FeatureFile:
        path = self._harmony if chat else self._path
        if self.settings.features == "paper" and path.name in published.FEATURE_FILES:
            _download(path)
        if chat and (path == self._path or not path.exists()):
            raise NotApplicable("it needs features of the chat format too, in a *_harmony_* file")
        file = FeatureFile(path)
        if (self._model or chat) and len(file.scores) != self.depth + 1:
            raise RefuteError(
                f"{path} has {len(file.scores)} layers, but is named for {self.name}, which has "
                f"{self.depth + 1}. Rename it if it comes from another model."
            )
        if chat and file.catalogue.names != self.file().catalogue.names:
            raise RefuteError(f"{path} does not hold the same objects as {self._path.name}.")
        return file


class RecordedAtlas(Atlas):
    """An atlas whose principal components were computed by someone else."""

    def __init__(self, subject: Features, templates: Sequence[Template], *, chat: bool) -> None:
        if subject.settings.choice == "unstandardised":
            raise NotApplicable("the file holds standardised features only")
        self._file = subject.file(chat=chat)
        if self._file.templates != len(templates):
            raise RefuteError(
                f"The features of {subject.name} have {self._file.templates} templates, not "
                f"{len(templates)}. Pass the ones that they were made with as --prompts=FILE."
            )
        super().__init__(subject, self._file.catalogue, templates, chat=chat)

    def _layer_scores(self, layer: int) -> Array:
        return np.asarray(self._file.scores[layer], dtype=np.float32)


def feature_subjects(settings: Settings) -> list[Subject]:
    if settings.features is None:
        return []
    if settings.objects:
        raise RefuteError("A features file has its own objects, so leave out --objects.")
    if settings.features == "paper":
        folder = ActivationCache(settings.activation_cache).folder / "downloads"
        paths = [folder / name for name in published.FEATURE_FILES]
    else:
        given = Path(settings.features).expanduser()
        paths = sorted(given.glob("[!.]*.npz")) if given.is_dir() else [given]
        if not given.exists() or not paths:
            raise RefuteError(f"--features={given} is not an .npz file or a folder that has one.")
    # A harmony file is the chat format of the file that it is named after, if that is here.
    companions = {_harmony_of(path): path for path in paths}
    return [Features(path, settings) for path in paths if companions.get(path, path) == path]


def _harmony_of(path: Path) -> Path:
    return path.with_name(re.sub(f"(?={_SUFFIX})", "_harmony", path.name))


def _download(path: Path) -> None:
    def intact(content: bytes) -> bool:
        blob = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
        return blob == published.FEATURE_FILES[path.name]

    if path.exists() and intact(path.read_bytes()):
        return
    url = f"{published.FEATURES_URL}/{path.name}"
    announce(f"downloading the authors' {path.name} (their eight files total about 70 MB)")
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content = response.read(_MAX_DOWNLOAD)
    except OSError as error:
        raise RefuteError(
            f"The authors' features could not be downloaded ({error}). Check the network, or "
            f"fetch the files in {published.FEATURES_URL} yourself and pass --features=FOLDER."
        ) from error
    if not intact(content):
        raise RefuteError(f"{url} does not match its published hash, so it was not kept.")
    with atomic(path) as temporary:
        temporary.write_bytes(content)
