"""The world map's probe and places, against scikit-learn and against cases worked by hand."""

import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import r2_score

from refute.claims.earth.gazetteer import Gazetteer, possessive
from refute.claims.earth.map_worlds import EVEN
from refute.claims.earth.places_file import read_places
from refute.claims.earth.probe import PENALTIES, predict_each_group, predict_test
from refute.claims.earth.world_map import WorldMap
from refute.harness import RefuteError, States


def problem(rows, width):
    """Like a model's states, these have a mean far from 0, and one massive feature."""
    random = np.random.default_rng(0)
    states = random.standard_normal((rows, width))
    targets = states[:, :2] * 30 + random.normal(10, 30, (rows, 2))
    return (states * np.r_[np.ones(width - 1), 3000] + 50).astype(np.float32), targets


@pytest.mark.parametrize(("rows", "width"), [(5000, 40), (100, 300)])
def test_the_probe_is_ridge_cv_at_any_scale(rows, width):
    states, targets = problem(rows, width)
    train, test = np.arange(20, rows), np.arange(20)
    wide = states.astype(float)
    penalties = PENALTIES * np.median(wide[train].var(axis=0))
    expected = RidgeCV(penalties).fit(wide[train], targets[train]).predict(wide[test])
    for scale in (1, 2**-12, 2**12):
        found = predict_test(states * scale, targets, train, test, None)["predictions"]
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_a_constant_layer_predicts_the_mean():
    targets, rows = problem(50, 4)[1], np.arange(50)
    found = predict_test(np.ones((50, 4), np.float32), targets, rows, rows[:1], None)
    np.testing.assert_allclose(found["predictions"][0], targets.mean(axis=0))


def test_each_group_is_predicted_as_by_a_refit_without_it():
    (states, targets), rows = problem(400, 30), np.arange(100, 400)
    groups = rows % 7 * (rows % 3)
    found = predict_each_group(states, targets, rows, groups, 20.0)["predictions"]
    for group in np.unique(groups):
        own, rest = rows[groups == group], rows[groups != group]
        fit = Ridge(20).fit(states[rest].astype(float), targets[rest])
        np.testing.assert_allclose(found[groups == group], fit.predict(states[own]), atol=1e-3)


@pytest.mark.parametrize(
    ("choice", "average"), [(None, "uniform_average"), ("pooled", "variance_weighted")]
)
def test_r2_is_scikit_learns(choice, average, settings):
    world = WorldMap(replace(EVEN, flat=0).subject(replace(settings, choice=choice)))
    truth, found = world.places.chart[world.probe.rows], world.probe.predictions[-1]
    expected = r2_score(truth, found, multioutput=average)
    assert world.r2(world.probe, np.ones((1, len(truth))))[0, -1] == pytest.approx(expected)


def test_the_layers_are_never_in_memory_together(settings):
    class Fresh(States):
        def __getitem__(self, layer):
            return np.random.default_rng(layer).random((self._layers, 128), np.float32)

    subject = EVEN.subject(settings)
    subject.depth, subject.states = 19, lambda texts: Fresh(len(texts))
    tracemalloc.start()
    layers = len(WorldMap(subject).probe.predictions)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert layers == 20
    assert peak < 5 * len(subject.places.names) * 128 * 4


def gazetteer(names, latitude, countries):
    zeros = np.zeros(len(names))
    return Gazetteer(np.array(names), np.array(latitude), zeros, np.array(countries), zeros > 0)


def test_labels_that_share_their_ground_are_one_country():
    labels = ["UK"] * 6 + ["England"] * 3 + ["Kent"] + ["France"] * 4
    latitude = [50, 51, 52, 53, 54, 55, 51.1, 52.1, 53.1, 51.11, 46, 47, 48, 49.2]
    countries = gazetteer(labels, latitude, labels).countries
    assert (len(set(countries[:10])), len(set(countries[10:])), len(set(countries))) == (1, 1, 2)


def test_which_names_have_a_region_in_them():
    regional = ["Salina, Kansas", "Hays, Kansas", "Iola (Kansas)", "Kansas City", "Bank of Chile"]
    regional += ["A (lake)", "B (lake)", "C (lake)", "Tour (Rare)"]
    plain = ["Arkansas River", "Crater Lake", "Rare Island", "Lyon"]
    names = regional + plain
    found = gazetteer(names, range(len(names)), ["Chile_(country)"] * len(names)).names_a_region
    assert found.tolist() == [True] * len(regional) + [False] * len(plain)


def test_names_are_rewritten_as_gurnee_and_tegmark_do():
    names = ["Paris, Texas", "Dome (Saint John, Canada)", "A, B, C", "Lyon", "(Lyon)"]
    expected = ["Texas's Paris", "Saint John, Canada's Dome", "C's A, B", "Lyon", "(Lyon)"]
    assert list(map(possessive, names)) == expected


HEADER = "name,country,latitude,longitude,is_test"


def saved(first_row, header=HEADER, separator=",", rows=250):
    others = [f"P{i},C{i % 9},{i % 80},{i % 170},{i % 5 == 0}" for i in range(rows)]
    lines = [header, first_row, *(row.replace(",", separator) for row in others)]
    Path("places.csv").write_text("\n".join(lines), encoding="utf-8")
    return Path("places.csv")


@pytest.mark.parametrize(
    ("row", "header", "separator"),
    [
        ('"Lima, Peru",PE,-12.5,-77.25,TRUE', HEADER, ","),
        ("Lima, Peru;PE;-12,5;-77,25;1", "Name;Country;Lat;Lng;Is test", ";"),
        ("Lima, Peru\tPE\t12.5° S\t77.25 w\tyes", HEADER.replace(",", "\t"), "\t"),
        ('"Lima, Peru",PE,−12.5,282.75,true', "name,country,Latitude (°),lon_deg,is_test", ","),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(row, header, separator):
    expected = read_places(saved('"Lima, Peru",PE,-12.5,-77.25,True'))
    assert (expected.names[0], *expected.chart[0]) == ("Lima, Peru", -12.5, -77.25)
    assert read_places(saved(row, header, separator)).digest == expected.digest


def test_without_is_test_a_fifth_is_held_out():
    places = read_places(saved("A,B,1,2,x", HEADER.replace("is_test", "note"), rows=1000))
    assert places.is_test.mean() == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("A,B,91,0,True", {}, "line 2: '91' is not a latitude"),
        ("A,B,nan,0,True", {}, "line 2: 'nan' is not a latitude"),
        ("A,B,5 E,0,True", {}, "line 2: '5 E' is not a latitude"),
        ("A,B,0,-5 W,True", {}, "line 2: '-5 W' is not a longitude"),
        ("A,,0,0,True", {}, "line 2: the row has no country"),
        ("A,B,0,0,maybe", {}, "line 2: is_test is 'maybe'"),
        ("A" * 201 + ",B,0,0,True", {}, "line 2: the name has over 200 characters"),
        ("A\tB,B,0,0,True", {}, "line 2: the name has the control character"),
        ("A,B,0,0,True", {"header": "name,country,latitude,longitude,lat"}, "two columns are lat"),
        ("A,B,0,0,True", {"header": "name,land,latitude,longitude,is_test"}, "has country"),
        ("A,B,0,0,True", {"rows": 50}, "has 51 places"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(row, options, message):
    with pytest.raises(RefuteError, match=message):
        read_places(saved(row, **options))


@pytest.mark.parametrize(
    ("row", "message"), [("P{0},C,{0},5,True", "one longitude"), ("P{0},C,{0},{0},0", "0 test")]
)
def test_places_that_make_no_map_or_no_test_are_refused(row, message):
    Path("places.csv").write_text("\n".join([HEADER, *(row.format(i % 80) for i in range(300))]))
    with pytest.raises(RefuteError, match=message):
        read_places(Path("places.csv"))
