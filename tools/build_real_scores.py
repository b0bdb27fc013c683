"""Rebuild tests/data/smollm3_layer35_pca32.npz, the real sphere that the tests must find.

python tools/build_real_scores.py

It holds SmolLM3-3B's top 32 components at layer 35, on the sky paper's prompts, in the layout of
the authors' feature files. That is the layer at which `sphere.beats_rivals` is judged.
"""

from pathlib import Path

import numpy as np

from refute.claims.sphere.study import Sky
from refute.harness import SMOLLM3_3B, ModelSubject, Settings

sky = Sky(ModelSubject(SMOLLM3_3B.repo, Settings(layers="35")))
(scores,) = sky.proximity.scores(32)
objects, templates = np.indices(scores.shape[:2], np.int16).reshape(2, -1)
np.savez_compressed(
    Path(__file__).parents[1] / "tests/data/smollm3_layer35_pca32.npz",
    pca=scores.reshape(-1, 1, 32).astype(np.float16),
    obj_ids=objects,
    pr_ids=templates,
    Yunit=sky.catalogue.vectors,
    types=sky.catalogue.kinds,
    names=np.array(sky.catalogue.names),
)
