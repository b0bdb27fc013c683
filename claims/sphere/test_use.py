"""§4's open questions: does the model use its sphere?"""

import numpy as np

from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.study import CAUSAL_WIDTH, Sky
from refute.harness import (
    CORRELATION,
    Check,
    Finding,
    Jackknife,
    NotApplicable,
    Sample,
    Where,
    weighted_mean,
)

SOURCE = "our addition, for an open question in §4"
SUBSPACE = (
    " The subspace is fitted without the object, its constellation, and all within 15° of it. It "
    "is judged where position is decodable from the top 32 components."
)


@SPHERE.claim(
    "Moving the state over the sphere moves the constellation that the model names.",
    source=SOURCE,
    rule="A move toward another object moves the answer farther than a shuffled move of the same "
    "length. The smallest effect is a tenth of what changing the object itself does." + SUBSPACE,
    where=Where.SOME,
)
def test_steering_moves_answer(sky: Sky) -> Finding:
    return sky.steering.moves_answer((1, 2) if sky.subject.settings.profile == "paper" else (1,))


@SPHERE.claim(
    "Removing the sphere's subspace costs more than removing a shuffled one.",
    source=SOURCE,
    rule="With the subspace set to its mean, the answer follows the object less than after a "
    "shuffled removal of the same length. The smallest effect is a tenth of how far it follows "
    "unedited." + SUBSPACE,
    where=Where.SOME,
)
def test_ablation_hurts(sky: Sky) -> Finding:
    return sky.steering.ablation_hurts()


@SPHERE.claim(
    "The sphere's directions line up with the output vectors of the constellations' names.",
    source=SOURCE,
    rule="Each name's output vector, projected on the subspace, points to that constellation's "
    "position (smallest correlation 0.2). Names that share a first token are left out." + SUBSPACE,
    where=Where.SOME,
)
def test_unembedding(sky: Sky) -> Finding:
    vectors = sky.subject.unembedding([f" {name}" for name in sky.answers.values()])
    _, token, uses = np.unique(vectors, axis=0, return_inverse=True, return_counts=True)
    own = uses[token] == 1
    if own.sum() < 12:
        raise NotApplicable("fewer than twelve names have a first token of their own")
    named, vectors = np.array(list(sky.answers))[own], vectors[own] - vectors[own].mean(axis=0)
    true = sky.catalogue.vectors[named] - sky.catalogue.vectors[named].mean(axis=0)
    # The logit lens: how each name's logit changes as the state moves along each axis.
    lens = [sky.subspace.axes(layer, named) @ vectors[..., None] for layer in sky.subject.layers]
    found = np.moveaxis(np.array(lens)[..., 0], 2, 0)  # [names, layers, true and shuffled, 3]
    found, true = found - found.mean(axis=0), true[:, None, None]
    jackknife = Jackknife(len(named))
    xy, xx, yy = (
        weighted_mean(jackknife.weights, (a * b).sum(axis=-1))
        for a, b in ((found, true), (found, found), (true, true))
    )
    r = xy / np.sqrt(xx * yy + 1e-30)
    return Finding(
        [Check("the correlation with position", jackknife.estimate(r[..., 0]), CORRELATION)],
        requires=sky.has_position(CAUSAL_WIDTH),
        measures={"shuffled_correlation": r[0, :, 1]},
        sample=Sample(len(named), "names", fixed_by="the catalogue"),
    )
