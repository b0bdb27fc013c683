"""The authors' PCA feature files, as a subject in place of a model."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from refute.claims.sphere import published
from refute.claims.sphere.feature_file import FeatureFile
from refute.harness import (
    Array,
    Atlas,
    NotApplicable,
    RefuteError,
    Settings,
    Subject,
    Template,
    digest,
    download,
    file_digest,
)

_SUFFIX = r"_pca\d+\.npz$"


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
        return digest(file_digest(self._fetched(self._path)))

    def file(self, *, chat: bool = False) -> FeatureFile:
        return self.once(("file", chat), lambda: self._open(chat))

    def _fetched(self, path: Path) -> Path:
        if self.settings.options["features"] != "paper":
            return path
        if path.name not in published.FEATURE_FILES:
            raise NotApplicable("the authors published no chat-format features for this model")
        url, blob = f"{published.FEATURES_URL}/{path.name}", published.FEATURE_FILES[path.name]
        return download(url, blob, self.settings, instead="--features=FOLDER")

    def _open(self, chat: bool) -> FeatureFile:
        path = self._fetched(self._harmony if chat else self._path)
        if chat and (path.name == self._path.name or not path.exists()):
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

    def principal_scores(self, layer: int) -> Array:
        return np.asarray(self._file.scores[layer], dtype=np.float32)


def feature_subjects(settings: Settings) -> list[Subject]:
    if "objects" in settings.options:
        raise RefuteError("A features file has its own objects, so leave out --objects.")
    if settings.options["features"] == "paper":
        paths = list(map(Path, published.FEATURE_FILES))
    else:
        given = Path(settings.options["features"]).expanduser()
        paths = sorted(given.glob("[!.]*.npz")) if given.is_dir() else [given]
        if not given.exists() or not paths:
            raise RefuteError(f"--features={given} is not an .npz file or a folder that has one.")
    # A harmony file is the chat format of the file that it is named after, if that is here.
    companions = {_harmony_of(path): path for path in paths}
    return [Features(path, settings) for path in paths if companions.get(path, path) == path]


def _harmony_of(path: Path) -> Path:
    return path.with_name(re.sub(f"(?={_SUFFIX})", "_harmony", path.name))
