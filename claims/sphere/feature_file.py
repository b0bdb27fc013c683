"""Reading one of the authors' PCA feature files. Sizes are checked before any array is read."""

import hashlib
import io
import math
import tokenize
import zipfile
import zlib
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from refute.claims.sphere import published
from refute.claims.sphere.catalogue import MAX_OBJECTS, MIN_OBJECTS, Catalogue
from refute.harness import Array, RefuteError, to_angles

_MAX_BYTES = 4 * 10**9  # the whole file, unpacked
_MAX_LABEL_BYTES = 20 * 10**6  # each array but pca
_MAX_PUBLISHED_BYTES = 100 * 10**6  # the most that GitHub serves
_MAX_TEMPLATES = 200
_MAX_LAYERS = 1000
_MAX_HEADER_BYTES = 10_000
# The kinds of dtype that each array may have.
_ARRAYS = {
    "pca": "fiu",
    "obj_ids": "fiu",
    "pr_ids": "fiu",
    "Yunit": "fiu",
    "types": "US",
    "names": "US",
}
# What zipfile and NumPy raise for a damaged, encrypted or foreign file.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    TypeError,
    RuntimeError,
    SyntaxError,
    tokenize.TokenError,
    zipfile.BadZipFile,
    zlib.error,
)


class FeatureFile:
    """`scores` is [layers, objects × templates, components], with an object's rows together."""

    def __init__(self, path: Path) -> None:
        try:
            known = _published_content(path)
            self._unpickles = known is not None
            with zipfile.ZipFile(known or path) as archive:
                if sum(member.file_size for member in archive.infolist()) > _MAX_BYTES:
                    raise ValueError("it unpacks to more than 4 GB")
                _check_shapes({key: _shape(archive, key, self._unpickles) for key in _ARRAYS})
                self._read(archive)
        except MemoryError as error:
            raise RefuteError(
                f"{path} does not fit in memory. Save fewer components in it."
            ) from error
        except _DAMAGE as error:
            reason = str(error).partition("\n")[0] or "it ends early"
            raise RefuteError(f"{path} is not a usable features file: {reason}") from error

    def _read(self, archive: zipfile.ZipFile) -> None:
        def array(key: str) -> Array:
            with archive.open(f"{key}.npy") as member:
                return np.asarray(npy.read_array(member, allow_pickle=self._unpickles))

        names, vectors = array("names"), array("Yunit").astype(float)
        objects, prompts = array("obj_ids").astype(float), array("pr_ids").astype(float)
        self.templates = len(np.unique(prompts))
        cells = objects * self.templates + prompts
        is_grid = len(cells) == len(names) * self.templates
        if not is_grid or not np.array_equal(np.sort(cells), np.arange(len(cells))):
            raise ValueError("it must have exactly one row for each object and template")
        if not np.allclose(np.linalg.norm(vectors, axis=1), 1, 0.01):
            raise ValueError("Yunit must hold unit vectors")
        pca = array("pca")
        if not np.isfinite(pca).all():
            raise ValueError("pca must be finite")
        self.scores: Array = pca[np.argsort(cells)].swapaxes(0, 1)
        ra, dec = to_angles(vectors)
        self.catalogue = Catalogue(names.astype(str).tolist(), ra, dec, array("types").astype(str))


def _published_content(path: Path) -> io.BytesIO | None:
    """The bytes of a file that has the hash of one of the authors' own.

    Their readers allow pickled arrays, so theirs may hold some. Unpickling can run code, so it is
    done for no other file, and only on the very bytes that were hashed.
    """
    if path.stat().st_size > _MAX_PUBLISHED_BYTES:
        return None
    content = path.read_bytes()
    blob = hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()
    return io.BytesIO(content) if blob in published.FEATURE_FILES.values() else None


def _shape(archive: zipfile.ZipFile, key: str, unpickles: bool) -> tuple[int, ...]:
    """The shape in an array's header. NumPy would allocate it before finding the data short."""
    if f"{key}.npy" not in archive.namelist():
        raise ValueError(f"it has no array named {key}")
    with archive.open(f"{key}.npy") as member:
        start = io.BytesIO(member.read(_MAX_HEADER_BYTES))
    is_first_version = npy.read_magic(start) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(start)
    if dtype.hasobject and unpickles:
        return tuple(shape)
    if dtype.kind not in _ARRAYS[key]:
        raise ValueError(f"{key} must hold {'text' if 'U' in _ARRAYS[key] else 'numbers'}")
    size = archive.getinfo(f"{key}.npy").file_size - start.tell()
    if not 0 < math.prod(shape) * dtype.itemsize == size:
        raise ValueError(f"{key} claims the shape {shape}, but holds {size:,} bytes")
    if key != "pca" and size > _MAX_LABEL_BYTES:
        raise ValueError(f"{key} is larger than {_MAX_LABEL_BYTES // 10**6} MB")
    return tuple(shape)


def _check_shapes(shapes: dict[str, tuple[int, ...]]) -> None:
    objects, pca = shapes["names"], shapes["pca"]
    if len(objects) != 1 or not MIN_OBJECTS <= objects[0] <= MAX_OBJECTS:
        raise ValueError(f"it must have {MIN_OBJECTS} to {MAX_OBJECTS} objects")
    if len(pca) != 3 or shapes["Yunit"] != (*objects, 3) or shapes["types"] != objects:
        raise ValueError("pca must be rows × layers × components, and Yunit objects × 3")
    if not shapes["obj_ids"] == shapes["pr_ids"] == pca[:1]:
        raise ValueError("obj_ids and pr_ids must have one entry for each row of pca")
    if pca[0] > objects[0] * _MAX_TEMPLATES or pca[1] > _MAX_LAYERS:
        raise ValueError(f"it may have at most {_MAX_TEMPLATES} templates and {_MAX_LAYERS} layers")
