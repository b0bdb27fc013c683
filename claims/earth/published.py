"""The world map's data, models and published figures. Nothing in this file was measured by us."""

from refute.harness import GPT2, PYTHIA_410M, KnownModel, Published, PublishedValue

# Gurnee & Tegmark's places (arXiv:2310.02207), with git's hash of the file.
PLACES_URL = (
    "https://raw.githubusercontent.com/wesg52/world-models/"
    "a572f162948ee185e9c842eb5fa15e23aad3d218/data/entity_datasets/world_place.csv"
)
PLACES_BLOB = "9711e7849ea28726d8a0beb3bd523c4dd95920d5"
# `Gazetteer.digest` of that file, by which a copy is known however it was saved.
PLACES_DIGEST = "c2e573738a27605fe6e134d22fd8db9d3181f5f7"

# Godey et al. (arXiv:2402.19406) give no revisions, so these are the hub's main branches.
PYTHIA_1B = KnownModel("EleutherAI/pythia-1b", "f73d7dcc545c8bd326d8559c8ef84ffe92fea6b2", 16)
MODELS = (GPT2, PYTHIA_410M, PYTHIA_1B)

# Even a printed figure is matched only this closely, since the paper leaves the split open.
_PRECISION = 0.02

R2 = Published(
    "test R² 0.56 to 0.68 at the best layer",
    MODELS,
    {
        GPT2.repo: PublishedValue(0.557, _PRECISION, "read off Figure 2a"),
        PYTHIA_410M.repo: PublishedValue(0.62, _PRECISION, "read off Figure 2a"),
        PYTHIA_1B.repo: PublishedValue(0.6794, _PRECISION, "printed in Figure 1"),
    },
)
ERROR_WITH_LATITUDE = Published(
    "r −0.28 to −0.29",
    (PYTHIA_410M, PYTHIA_1B),
    {
        PYTHIA_410M.repo: PublishedValue(-0.29, _PRECISION, "Figure 6"),
        PYTHIA_1B.repo: PublishedValue(-0.28, _PRECISION, "Figure 6"),
    },
)
