"""Properties of our parsers: what was written is read back, and bad text gets the stated error."""

import csv
import io
import math
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from refute.claims.sphere.angles import join_angle, read_angle, split_position
from refute.claims.sphere.feature_file import FeatureFile
from refute.claims.sphere.objects_file import read_objects
from refute.claims.sphere.recall import read_position
from refute.harness import RefuteError, Template
from refute.harness.settings import choose_layers
from refute.harness.support.tables import read_table
from refute.harness.support.templates import read_templates

# Every example writes its file afresh, so the folder that they share carries nothing over.
thorough = settings(max_examples=100, suppress_health_check=[HealthCheck.function_scoped_fixture])


def soup(*pieces, size=20):
    """Text made of a parser's own vocabulary, which reaches further into it than random text."""
    piece = st.one_of(st.sampled_from(pieces), st.sampled_from(pieces), st.text(max_size=2))
    return st.lists(piece, max_size=size).map("".join)


def saved(text):
    Path("file").write_bytes(text.encode())
    return Path("file")


def in_sixtieths(seconds):
    return f"{seconds // 3600:02}", f"{seconds // 60 % 60:02}", f"{seconds % 60:02}"


ANGLE_SOUP = soup(*"0159 .,:+-−hdms°′″'\"eNS", "60", "24", "9" * 400, "1e999", "rad", "nan", size=8)
POSITIONS = st.tuples(st.integers(0, 86399), st.sampled_from("+-"), st.integers(0, 90 * 3600))
NOTATIONS = st.sampled_from(
    [
        ("{}:{}:{}", "{}{}:{}:{}"),
        ("{} {} {}", "{}{} {} {}"),
        ("{}h{}m{}s", "{}{}d{}m{}s"),
        ("{}h {}m {}.0s", "{}{}° {}′ {}″"),
        ("{}ʰ{}ᵐ{}ˢ.0", "{}{}°{}'{}\""),
    ]
)


def written(position, notation):
    ra, sign, dec = position
    return notation[0].format(*in_sixtieths(ra)), notation[1].format(sign, *in_sixtieths(dec))


def degrees(position):
    ra, sign, dec = position
    return pytest.approx((ra / 240, int(f"{sign}{dec}") / 3600), abs=1e-9)


@thorough
@given(POSITIONS, NOTATIONS, st.sampled_from([" ", ", ", ""]))
@example((0, "-", 1080), ("{} {} {}", "{}{} {} {}"), " ")
def test_a_position_reads_back_in_any_notation(position, notation, gap):
    ra, dec = split_position(gap.join(written(position, notation)))
    assert (read_angle(ra, "hourangle"), read_angle(dec, "deg")) == degrees(position)


@thorough
@given(POSITIONS, st.booleans())
def test_an_angle_reads_back_from_its_parts(position, sign_apart):
    ra, sign, dec = position
    whole, *rest = in_sixtieths(dec)
    joined = join_angle(whole, *rest, sign) if sign_apart else join_angle(sign + whole, *rest)
    hours = join_angle(*in_sixtieths(ra))
    assert (read_angle(hours, "hourangle"), read_angle(joined, "deg")) == degrees(position)


@pytest.mark.parametrize(
    "text", ['-16 42 58"', "-16:42:58s", "16°42'58\"S", "'-16 42 58", "- 16 42 58"]
)
def test_a_mark_on_the_seconds_alone_is_not_the_whole_angles_unit(text):
    assert read_angle(text, "deg") == pytest.approx(-16.71611, abs=1e-5)


@thorough
@given(st.floats(-360, 360), st.sampled_from(".,"))
def test_a_decimal_angle_reads_back(angle, point):
    assert read_angle(repr(angle).replace(".", point), "deg") == angle


@thorough
@given(ANGLE_SOUP, st.sampled_from(["deg", "hourangle", "rad"]))
def test_any_text_is_an_angle_or_a_value_error(text, unit):
    with suppress(ValueError):
        assert not math.isnan(read_angle(text, unit))


@thorough
@given(POSITIONS, NOTATIONS, st.sampled_from(["{}, {}", "RA: {}\nDec: {}", "Dec {1}; RA {0}."]))
def test_a_reply_reads_back(position, notation, reply):
    answer = reply.format(*written(position, notation))
    assert read_position(f"<think>1h 2m, +3°?</think>{answer}") == degrees(position)


@thorough
@given(st.lists(st.one_of(ANGLE_SOUP, st.sampled_from(["RA ", " Dec ", "6h", "</think>"]))))
def test_any_reply_is_a_position_on_the_sky_or_none(pieces):
    ra, dec = read_position("".join(pieces)) or (0, 0)
    assert 0 <= ra <= 360 and -90 <= dec <= 90


CELLS = st.text("ab1 ,;|\t\"'\n#-é", max_size=8).map(lambda text: f"x{text}".strip())


@thorough
@given(
    st.lists(st.tuples(CELLS, CELLS), max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["", "\ufeff", "A title\n\n", "# name, later\n"]),
)
def test_a_table_reads_back(rows, separator, quoting, start):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("Name", "Value"), *rows])
    columns = {"name": "name", "value": "value"}
    _, found = read_table(saved(start + text.getvalue()), columns, prose=True)
    assert [(row["name"], row["value"]) for row in found.values()] == rows


@thorough
@given(st.sampled_from(["", "a,b\n", "a|b\n", "#a  b\n"]), soup(*'ab1,|"#\n\r\0 (', "---"))
def test_any_text_is_a_table_or_a_refusal(header, body):
    with suppress(RefuteError):
        _, rows = read_table(saved(header + body), {"a": "a", "b": "b"})
        assert all(row.keys() == {"a", "b"} for row in rows.values())


def sky(first=None):
    """Lines of a catalogue, in which only the first object's position may vary."""
    rows = [f"Obj {n},{n}:30,{n * 7 - 80},fine" for n in range(22)]
    return ["name,ra,dec,notes", first or rows[0], *rows[1:]]


@thorough
@given(POSITIONS, NOTATIONS)
def test_an_object_reads_back(position, notation):
    catalogue = read_objects(saved("\n".join(sky("A,{},{}".format(*written(position, notation))))))
    assert (catalogue.longitude[0], catalogue.latitude[0]) == degrees(position)


@thorough
@given(st.lists(st.integers(0, len("\n".join(sky()))), min_size=1, max_size=3))
def test_stray_quotes_anywhere_never_lose_or_move_an_object(places):
    text = "\n".join(sky())
    clean = read_objects(saved(text))
    for place in places:
        text = f'{text[:place]}"{text[place:]}'
    with suppress(RefuteError):
        np.testing.assert_array_equal(read_objects(saved(text)).vectors, clean.vectors)


HEADINGS = [
    "ra",
    "dec",
    "RAh",
    "RAm",
    "DE-",
    "DEd",
    "DEm",
    "m",
    "s",
    "",
    "coord",
    "type",
    "hr",
    "l",
]


@thorough
@given(st.lists(st.tuples(st.sampled_from(HEADINGS), st.one_of(st.just("7"), ANGLE_SOUP))))
def test_any_columns_are_a_catalogue_or_a_refusal(columns):
    header, *rows = sky()
    lines = [";".join(header.split(",") + [heading for heading, _ in columns])]
    lines += [";".join(row.split(",") + [cell for _, cell in columns]) for row in rows]
    with suppress(RefuteError):
        assert np.isfinite(read_objects(saved("\n".join(lines))).vectors).all()


WORDS = st.text("ab é,.'{}0-", max_size=10)


@thorough
@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=5, unique=True), st.booleans())
def test_templates_read_back(parts, braces):
    expected = [Template(f"a{before} ", f" {after}b") for before, after in parts]
    text = "\r\n".join(template.fill("{name}" if braces else "X") for template in expected)
    assert read_templates(saved(text)) == expected


@thorough
@given(soup("X", " X ", "{name}", '"', "\n", "\0", "-", "a"))
def test_any_text_is_templates_or_a_refusal(text):
    with suppress(RefuteError):
        assert all("<the name>" in t.fill("<the name>") for t in read_templates(saved(text)))


@thorough
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)).map(sorted), min_size=1))
def test_a_list_of_layers_reads_back(spans):
    spec = ", ".join(f"{a}-{b}" if a < b else f"{a}" for a, b in spans).replace("30", "last")
    expected = {layer for a, b in spans for layer in range(a, b + 1)}
    assert choose_layers(spec, 30, "m") == tuple(sorted(expected))


@thorough
@given(soup(*"019,- ", "last", "all", "²", size=6))
def test_any_text_is_layers_of_the_model_or_a_refusal(spec):
    with suppress(RefuteError):
        layers = choose_layers(spec, 30, "m")
        assert layers and set(layers) <= set(range(31))


def features(key, shape=None, dtype="<f4"):
    """A small, sound file, but for one array that has only a header."""
    arrays = {
        "pca": np.ones((20, 2, 3)),
        "obj_ids": np.arange(20),
        "pr_ids": np.zeros(20, int),
        "Yunit": np.eye(3)[np.arange(20) % 3],
        "types": np.full(20, "star"),
        "names": np.arange(20).astype(str),
    }
    np.savez("f.npz", **{name: array for name, array in arrays.items() if name != key})
    if shape is not None:
        with zipfile.ZipFile("f.npz", "a") as archive, archive.open(f"{key}.npy", "w") as member:
            header = {"descr": dtype, "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
    return Path("f.npz")


@pytest.mark.parametrize(
    ("key", "shape", "dtype", "message"),
    [
        ("pca", (20, 10**6, 10**6), "<f4", "pca claims the shape"),
        ("pca", (20, 10**12, 0), "<f4", "pca claims the shape"),
        ("names", (10**12,), "<U0", "names claims the shape"),
        ("obj_ids", (-1, 0), "<i8", "obj_ids claims the shape"),
        ("types", None, None, "it has no array named types"),
    ],
)
def test_an_array_is_refused_by_its_header(key, shape, dtype, message):
    with pytest.raises(RefuteError, match=message):
        FeatureFile(features(key, shape, dtype))


def test_a_features_file_that_unpacks_past_the_limit_is_refused():
    with zipfile.ZipFile(features(None), "a") as archive:
        archive.writestr("more", "")
        archive.getinfo("more").file_size = 5 * 10**9
    with pytest.raises(RefuteError, match="more than 4 GB"):
        FeatureFile(Path("f.npz"))


@thorough
@given(st.floats(0, 1, exclude_max=True), st.integers(0, 255))
def test_a_features_file_with_any_byte_changed_is_read_right_or_refused(place, byte):
    content = bytearray(features(None).read_bytes())
    content[int(place * len(content))] = byte
    Path("f.npz").write_bytes(content)
    with suppress(RefuteError):
        np.testing.assert_array_equal(FeatureFile(Path("f.npz")).scores, np.ones((2, 20, 3)))
