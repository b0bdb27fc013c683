"""Closed forms against refits, and the invariances that our numerics must have."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refute.claims.beliefs import interpolation
from refute.claims.beliefs.field import directions
from refute.claims.beliefs.outputs import Outputs
from refute.claims.beliefs.protocol import INTEGERS, Normal
from refute.claims.beliefs.test_geometry import arc_over_chord
from refute.harness import Bootstrap, Estimate, Jackknife
from refute.harness.analysis.crossnobis import Crossnobis, classical_mds
from refute.harness.analysis.layer_fits import permuted_r2
from refute.harness.analysis.regression import LeaveGroupOut, LeaveOneOut, held_out_fit
from refute.harness.manifolds.decoding import Decoding
from refute.harness.manifolds.globe import separation, to_angles, to_vectors
from refute.harness.stats.estimates import weighted_correlation, weighted_median
from refute.harness.stats.permutations import familywise_p
from refute.harness.stats.selection import highest
from refute.harness.subjects.planted import rotation
from refute.harness.support.arrays import unit

randoms = st.integers(0, 10**6).map(np.random.default_rng)


def problem(random, objects=24, rows=3, width=5):
    targets = unit(random.standard_normal((objects, 3)))
    signal = targets @ random.standard_normal((3, width))
    return signal[:, None] + random.standard_normal((objects, rows, width)), targets


def refits(features, targets, groups):
    from sklearn.linear_model import LinearRegression

    rows, width = features.shape[1:]
    found = np.zeros((*features.shape[:2], 3))
    for group in np.unique(groups):
        out = groups == group
        fit = LinearRegression().fit(
            features[~out].reshape(-1, width), targets[~out].repeat(rows, 0)
        )
        found[out] = fit.predict(features[out].reshape(-1, width)).reshape(-1, rows, 3)
    return found


@given(randoms, st.integers(1, 4))
def test_leave_one_out_equals_scikit_learns_refits(random, rows):
    features, targets = problem(random, rows=rows)
    expected, fit = refits(features, targets, np.arange(24)), LeaveOneOut(features)
    np.testing.assert_allclose(fit.predict(targets), expected, atol=1e-9)
    errors = np.square(expected - targets[:, None]).mean(axis=(0, 1))
    np.testing.assert_allclose(fit.squared_error(targets), errors)


def test_leave_one_out_survives_constant_and_repeated_features():
    features, targets = problem(np.random.default_rng(0))
    padded = np.concatenate([features, features[..., :1], np.ones((24, 3, 1))], axis=2)
    np.testing.assert_allclose(
        LeaveOneOut(padded).predict(targets), LeaveOneOut(features).predict(targets)
    )
    others = (targets.sum(axis=0) - targets) / 23
    np.testing.assert_allclose(LeaveOneOut(0 * features).predict(targets)[:, 0], others)


def test_a_feature_that_names_one_object_cannot_leak_its_position():
    features, targets = problem(np.random.default_rng(0))
    named = np.concatenate([features, np.eye(24)[:, None, :1].repeat(3, axis=1)], axis=2)
    moved = targets.copy()
    moved[0] *= -1
    fit = held_out_fit(named, np.arange(24))
    np.testing.assert_allclose(fit.predict(targets)[0], fit.predict(moved)[0], atol=1e-4)


def test_rounding_error_in_such_a_feature_is_not_extrapolated():
    """As at GPT-2's layer 0, where only the longest name reaches some position."""
    random = np.random.default_rng(0)
    features, targets = problem(random)
    own = np.eye(24)[:, None, :1] + 1e-5 * random.standard_normal((24, 3, 1))
    fit = held_out_fit(np.concatenate([features, own], axis=2), np.arange(24))
    assert np.abs(fit.predict(targets)).max() < 2


def test_the_tuned_ridge_equals_scikit_learns_nested_search():
    from sklearn.linear_model import Ridge

    from refute.harness.analysis import ridge

    (features, targets), folds = problem(np.random.default_rng(0), width=4), np.arange(24) % 4
    penalties = ridge._PENALTIES * features[..., 0].var()

    def predict(penalty, train, test):
        rows = features[train].reshape(-1, 4)
        fit = Ridge(penalty * len(rows)).fit(rows, targets[train].repeat(3, 0))
        return fit.predict(features[test].reshape(-1, 4))

    def inner_error(penalty):
        splits = [((folds != 0) & (folds != inner), folds == inner) for inner in (1, 2, 3)]
        return sum(
            np.square(predict(penalty, *s) - targets[s[1]].repeat(3, 0)).sum() for s in splits
        )

    expected = predict(min(penalties, key=inner_error), folds != 0, folds == 0)
    found = ridge.tuned_ridge(features, targets, folds)["predictions"][folds == 0]
    np.testing.assert_allclose(found.reshape(-1, 3), expected, atol=1e-8)


@given(randoms)
def test_leaving_groups_out_equals_refits(random):
    (features, targets), groups = problem(random), np.arange(24) % 5
    expected, fit = refits(features, targets, groups), LeaveGroupOut(features, groups)
    np.testing.assert_allclose(fit.predict(targets), expected, atol=1e-9)
    errors = np.square(expected - targets[:, None]).mean(axis=(0, 1))
    np.testing.assert_allclose(fit.squared_error(targets), errors)


@given(randoms)
def test_decoding_ignores_rotation_scale_and_labels(random):
    from sklearn.metrics import r2_score

    def decode(features, targets):
        predictions = LeaveOneOut(features).predict(targets)[None]
        return Decoding(predictions, targets, np.ones((1, 24)), np.zeros((1, 24, 3, 3)))

    features, targets = problem(random)
    order, first = random.permutation(24), decode(features, targets)
    mixed = decode(7 * features[order] @ rotation(random, 5, 5) + 3, targets[order])
    turned = decode(features, targets @ rotation(random, 3, 3))
    assert first.r2 == pytest.approx(
        r2_score(targets.repeat(3, 0), first.predictions.reshape(-1, 3))
    )
    assert mixed.r2 == pytest.approx(first.r2, abs=1e-5)
    assert turned.worst_r2 == pytest.approx(first.worst_r2, abs=1e-5)
    assert turned.median_angle == pytest.approx(first.median_angle, abs=1e-3)
    assert first.worst_r2 <= first.axis_r2.min() + 1e-12
    null = permuted_r2(LeaveOneOut(features), targets, np.arange(24), order[None])
    assert null == pytest.approx(decode(features, targets[order]).r2[0])


@pytest.mark.parametrize(("rows", "width"), [(2100, 600), (600, 2100)])
def test_pca_taken_in_parts_equals_the_whole(rows, width):
    from refute.harness.analysis.pca import principal_scores

    random = np.random.default_rng(0)
    states = random.standard_normal((rows, 4)) * [8, 4, 2, 1] @ random.standard_normal((4, width))
    states += random.standard_normal((rows, width))
    left, values, _ = np.linalg.svd((states - states.mean(0)) / states.std(0), full_matrices=False)
    found = principal_scores(states.astype(np.float32), 4)["scores"]
    np.testing.assert_allclose(np.abs(found), np.abs(left * values)[:, :4], atol=2e-3)


@pytest.mark.parametrize("shape", [(80, 12), (12, 80)])
def test_pca_equals_scikit_learns(shape):
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    from refute.harness.analysis.pca import principal_scores

    states = np.random.default_rng(0).standard_normal(shape) * np.arange(1, shape[1] + 1) + 1000
    expected = PCA(4, svd_solver="full").fit_transform(scale(states))
    found = principal_scores(states.astype(np.float32), 4)["scores"]
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=5e-3)


def test_constant_states_have_no_components():
    from refute.harness.analysis.pca import principal_scores

    assert not principal_scores(np.full((50, 6), 0.1, np.float32), 4)["scores"].any()


def test_a_held_out_pca_never_sees_its_fold():
    from sklearn.decomposition import PCA
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from refute.harness.analysis.pca import held_out_scores

    random, folds = np.random.default_rng(0), np.arange(200) % 2
    states = random.standard_normal((200, 60)) * 0.9 ** np.arange(60) @ rotation(random, 60, 60)
    states[folds == 0] += 5 * random.standard_normal(60)
    expected = make_pipeline(StandardScaler(), PCA(3)).fit(states[folds == 1]).transform(states)
    found = held_out_scores(states.astype(np.float32), folds, 3)["scores"][0]
    np.testing.assert_allclose(np.abs(found), np.abs(expected), atol=0.02)


@pytest.mark.parametrize("size", [1, 4])
def test_the_distance_regression_equals_refits_without_each_group(size, settings):
    from scipy.spatial.distance import pdist

    from refute.claims.sphere.study import Sky
    from refute.claims.sphere.worlds import PAPER
    from refute.harness import DistanceRegression

    atlas = Sky(PAPER.subject(settings)).proximity
    atlas.groups = np.arange(188) // size
    places, points = atlas.places, atlas.scores(8).mean(axis=2)[-1:]
    fit = DistanceRegression(atlas, points, np.ones(188, bool))
    coordinates = np.column_stack([places.vectors, places.latitude, places.longitude])
    coordinates /= coordinates.std(axis=0)
    for row, kept in ((0, np.arange(188)), (1, np.arange(size, 188))):
        columns = [pdist(column[kept, None], "sqeuclidean") for column in coordinates.T]
        design = np.column_stack([*columns, np.ones(len(columns[0]))])
        expected = np.linalg.lstsq(design, pdist(points[0, kept], "sqeuclidean"))[0][:5]
        np.testing.assert_allclose(
            [beta[row, 0] for beta in fit.beta.values()], expected, rtol=1e-6
        )


@given(randoms, st.integers(1, 4))
def test_weighted_statistics_equal_those_of_the_resample(random, rows):
    values, weights = random.standard_normal((15, rows)), Bootstrap(15, 0, 10).weights
    resamples = [values.repeat(counts.astype(int), axis=0) for counts in weights]
    np.testing.assert_allclose(weighted_median(weights, values), [np.median(r) for r in resamples])
    found = weighted_correlation(weights, values[:, 0], values[:, -1] ** 2)
    np.testing.assert_allclose(
        found, [np.corrcoef(r[:, 0], r[:, -1] ** 2)[0, 1] for r in resamples]
    )


def test_intervals_equal_the_textbook_ones():
    from scipy import stats

    values = np.array([1.0, 4, 2, 8, 5])
    mean, share = Estimate.of_mean(values), Estimate.proportion(54, 100)
    assert (mean.low, mean.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    wilson = stats.binomtest(54, 100).proportion_ci(method="wilson")
    assert (share.low, share.high) == pytest.approx(wilson)


def test_the_best_of_many_equal_layers_is_not_flattered():
    random, weights = np.random.default_rng(0), Jackknife(40)
    bests = [
        highest(weights.estimate(weights.weights @ random.standard_normal((40, 20)) / 40))
        for _ in range(200)
    ]
    assert np.mean([best.low > 0 for best in bests]) < 0.06  # uncorrected, 40%


def test_the_permutation_p_is_corrected_over_layers():
    random = np.random.default_rng(0)
    draws = random.standard_normal((300, 200, 10)) * np.arange(1, 11) - np.arange(10)
    assert 0.02 < np.mean([familywise_p(d[0], d[1:]).min() <= 0.05 for d in draws]) < 0.08


@given(st.floats(0.001, 359.9), st.floats(-89, 89))
def test_angles_round_trip(longitude, latitude):
    vector = to_vectors(longitude, latitude)
    assert to_angles(3 * vector) == pytest.approx((longitude, latitude), abs=1e-6)
    assert separation(vector, np.array([1, 0, 0])) == pytest.approx(90 - latitude)


def test_noise_does_not_bend_a_straight_line():
    line = np.outer(np.arange(9), np.eye(200)[0])[None, :, None]
    samples = line + 0.15 * np.random.default_rng(0).standard_normal((1, 9, 10, 200))
    naive = np.linalg.norm(np.diff(samples.mean(axis=2), axis=1), axis=-1).sum() / 8
    assert naive > 1.3
    corrected = arc_over_chord(Crossnobis(samples, np.ones((1, 10))).distances)
    assert corrected == pytest.approx(1, abs=0.05)


@given(st.integers(400, 600), st.integers(10, 80), st.floats(0.01, 1))
def test_outputs_are_normalised_before_they_are_described(mu, sigma, mass):
    density = np.exp(-0.5 * np.square((INTEGERS - mu) / sigma))
    outputs = Outputs(mass * density / density.sum())
    assert outputs.distribution.sum() == pytest.approx(1)
    assert (outputs.mass, outputs.mean, outputs.sd) == pytest.approx((mass, mu, sigma), rel=1e-3)
    assert outputs.divergence(Normal(mu + sigma, sigma)) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("scheme", interpolation.SCHEMES.values())
def test_interpolation_rebuilds_a_circle_and_not_a_simplex(scheme):
    angles = np.linspace(0, 2.5, 9)
    circle = np.column_stack([np.cos(angles), np.sin(angles), np.zeros((9, 7))])
    assert interpolation.cosines(circle[None], scheme) == pytest.approx(1, abs=1e-3)
    assert (interpolation.cosines(directions(np.eye(9))[None], scheme) < 0.01).all()


def test_classical_scaling_keeps_distances_and_survives_a_missing_dimension():
    from scipy.spatial.distance import cdist

    points = np.random.default_rng(0).standard_normal((9, 2))
    found = classical_mds(cdist(points, points), 3)
    np.testing.assert_allclose(cdist(found, found), cdist(points, points), atol=1e-6)
