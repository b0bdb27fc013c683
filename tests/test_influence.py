"""Intervals allow for the PCA having been fitted on the same objects."""

import numpy as np
import pytest

from refute.claims.sphere.study import Sky
from refute.claims.sphere.worlds import PAPER
from refute.harness import Settings
from refute.harness.analysis.influence import PCAInfluence
from refute.harness.manifolds import decoder


def test_an_objects_pull_is_what_refitting_the_pca_gives():
    random = np.random.default_rng(0)
    states = random.standard_normal((4000, 3, 6)) * [8, 6, 4, 2.5, 1.5, 1]
    states -= states.mean(axis=(0, 1))
    targets = states.mean(axis=1) @ random.standard_normal((6, 2))
    second = states.mT @ states / 3

    def axes(weights):
        return np.linalg.eigh(np.tensordot(weights, second, 1))[1][:, ::-1]

    def explained(weights):
        kept = axes(weights)[:, :3]
        moments = kept.T @ states.mean(axis=1).T @ targets / 4000
        return moments.T @ np.linalg.solve(kept.T @ second.mean(axis=0) @ kept, moments)

    even = np.full(4000, 1 / 4000)
    pulls = PCAInfluence(states @ axes(even), 3).on_explained(targets)
    for index in range(5):
        refitted = (explained(even + 1e-7 * (np.arange(4000) == index)) - explained(even)) / 1e-7
        np.testing.assert_allclose(pulls[index], refitted, atol=0.01 * np.abs(refitted).max())


def test_constant_states_and_a_cut_after_the_last_component_pull_nothing():
    targets = np.random.default_rng(0).standard_normal((30, 3))
    assert not PCAInfluence(np.zeros((30, 2, 6)), 4).on_explained(targets).any()
    assert not PCAInfluence(targets[:, None], 3).on_explained(targets).any()


def test_top_8_intervals_are_as_wide_as_the_estimates_vary():
    """Holding the PCA fixed makes these ratios about 0.8."""
    found = []
    for seed in range(100):
        sky = Sky(PAPER.subject(Settings(layers="last", seed=seed, device="cpu")))
        decoding = sky.proximity.decoding(8)
        found.append([decoding.r2[:, 0], decoding.median_angle[:, 0]])
    found = np.array(found)
    claimed, real = found[..., 1:].std(axis=-1).mean(axis=0), found[..., 0].std(axis=0)
    assert claimed / real == pytest.approx(1.05, abs=0.15)


def test_scores_that_do_not_fit_in_memory_give_the_same_results(monkeypatch):
    def measure():
        return Sky(PAPER.subject(Settings(device="cpu"))).proximity.r2(8).low

    expected = measure()
    monkeypatch.setattr(decoder, "_IN_MEMORY", 1)
    np.testing.assert_array_equal(measure(), expected)
