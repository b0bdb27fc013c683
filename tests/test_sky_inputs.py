"""Catalogues, templates, feature files and answers, as people and models really write them."""

import functools
import hashlib
import threading
from dataclasses import replace
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from refute.claims.sphere import published
from refute.claims.sphere.catalogue import DATA, paper_catalogue
from refute.claims.sphere.feature_file import FeatureFile
from refute.claims.sphere.objects_file import read_objects
from refute.claims.sphere.recall import ask, read_position
from refute.claims.sphere.study import Sky
from refute.claims.sphere.worlds import PAPER
from refute.harness import RefuteError, Settings, Template
from refute.harness.support.templates import read_templates

ROWS = [[f"Boötes {n}", "star", f"{n * 15 + 0.5}", f"{n * 7 - 80.5}"] for n in range(22)]
HEADER = ["name", "type", "ra", "dec"]


def write(rows, delimiter=",", end="\n", start=""):
    Path("o.csv").write_bytes((start + end.join(delimiter.join(row) for row in rows)).encode())
    return Path("o.csv")


def sixty(value, marks):
    whole, minutes = divmod(abs(value) * 60, 60)
    sign = "−" if value < 0 else ""
    return f"{sign}{whole:02.0f}{marks[0]}{minutes:02.0f}{marks[1]}00.0{marks[2]}"


def test_the_shipped_catalogue():
    catalogue = paper_catalogue()
    assert (catalogue.stars.sum(), catalogue.constellations.sum(), len(catalogue.names)) == (
        85,
        88,
        188,
    )
    assert (catalogue.longitude[0], catalogue.latitude[0]) == pytest.approx(
        (101.287, -16.716), abs=0.01
    )
    assert catalogue.column("distance_pc")[0] == pytest.approx(2.64, abs=0.01)  # Sirius
    assert len(set(catalogue.regions)) == 88
    assert [len(read_templates(DATA / name)) for name in ("proximity.txt", "generic.txt")] == [
        25,
        25,
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda: write([HEADER, *ROWS], end="\r\n", start="\ufeff"),
        lambda: write([HEADER, *[[cell.replace(".", ",") for cell in row] for row in ROWS]], ";"),
        lambda: write([[" Name", "TYPE ", "RA (deg)", "Dec (°)"], *ROWS], "\t"),
        lambda: write([["My stars, 2026"], [], HEADER, *ROWS[:5], ["", "", "", ""], *ROWS[5:], []]),
        lambda: write(
            [HEADER, *[[n.replace("ö", "o\u0308"), "Double Star.", a, d] for n, _, a, d in ROWS]]
        ),
        lambda: write(
            [["name", "type", "a_dec_deg", "l_ra_deg"], *[[n, t, d, a] for n, t, a, d in ROWS]]
        ),
        lambda: write(
            [
                ["name", "type", "RA hours", "dec"],
                *[[n, t, str(float(a) / 15), d] for n, t, a, d in ROWS],
            ]
        ),
        *(
            lambda h=h, g=g: write(
                [
                    HEADER,
                    *[[n, t, sixty(float(a) / 15, h), sixty(float(d), g)] for n, t, a, d in ROWS],
                ]
            )
            for h, g in [(":: ", ":: "), ("   ", "   "), ("hms", "°′″")]
        ),
    ],
)
def test_a_catalogue_reads_the_same_however_it_was_saved(save):
    catalogue = read_objects(save())
    assert catalogue.names == [row[0] for row in ROWS]
    assert catalogue.stars.all()
    expected = np.array([row[2:] for row in ROWS], float).T
    np.testing.assert_allclose([catalogue.longitude, catalogue.latitude], expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*ROWS, ["New", "star", "10", "95"]], "line 24: Dec 95 is outside"),
        ([*ROWS, ["New", "star", "400", "5"]], "line 24: RA 400 is outside"),
        ([*ROWS, ["New", "star", "nan", "5"]], "line 24: 'nan' is not an angle"),
        ([*ROWS, ["New", "star", "10", "5", "3", "2"]], "line 24: 6 cells"),
        ([*ROWS, ROWS[0]], "line 24: 'Boötes 0' is already on line 2"),
        ([[n, t, str(float(a) / 15), d] for n, t, a, d in ROWS], "line 2: RA .* may be hours"),
        (ROWS[:5], "has 5 objects"),
        ([[str(n), "star", "30", "5"] for n in range(3000)], "at most 2,500"),
        ([[n, t, a, "0"] for n, t, a, _ in ROWS], "one circle"),
    ],
)
def test_a_wrong_catalogue_names_the_line_and_the_cause(rows, message):
    with pytest.raises(RefuteError, match=f"o.csv.*{message}"):
        read_objects(write([HEADER, *rows]))


@pytest.mark.parametrize(
    ("text", "filled"),
    [
        ("the X-ray source X is", "the X-ray source {X} 1 is"),
        ("XMM saw X, {0} and {X}", "XMM saw {X} 1, {0} and {X}"),
        ("Planet X is near {name}", "Planet X is near {X} 1"),
    ],
)
def test_letters_and_braces_stay_whole(text, filled):
    assert Template.parse(text).fill("{X} 1") == filled


def test_templates_as_saved():
    Path("t.txt").write_bytes('\ufeff"near X, is" \r\n\r\nX\xa0is by\r\n'.encode())
    assert read_templates(Path("t.txt")) == [Template("near ", ", is"), Template("", " is by")]
    for text, message in [
        ("X\nnone", "line 2.*no slot"),
        ("X or X", "more than one"),
        ("X\nX", "repeats"),
    ]:
        Path("t.txt").write_text(text)
        with pytest.raises(RefuteError, match=message):
            read_templates(Path("t.txt"))


@pytest.mark.parametrize(
    "reply",
    [
        "06h 45m 08.9s −16° 42′ 58″",
        "<think>01h 00m, +10°</think>\n**RA (J2000)** 6h45m09s\n**Dec (J2000):** -16°42'58\"",
        "analysis1h 2°assistantfinalRA\u202f=\u202f06\u202fh 45 m 09 s, ‑16°\u202f43′",
        "<|channel|>analysis<|message|>1h 2°<|channel|>final<|message|>06:45:09 -16:42:58",
        "06 45 08.9 -16 42 58",
        "Declination: -16.716, right ascension: 101.287",
        "The RA and declination of α Canis Majoris (HD 48915) are 101.29° and -16.72°.",
        r"\( \alpha=06^{\text{h}}\,45^{\text{m}}\,09^{s},\ \delta = -16^\circ 42' 58'' \)",
        "6ʰ45ᵐ08ˢ.9 (101.287°), 16° 43′ S",
        "RA is 6 hours, 45 minutes and 9 seconds; Dec is -16 degrees, 43 minutes",
        "- RA: 6.7525 h\n- Dec: − 16.716°",
    ],
)
def test_coordinates_in_any_notation(reply):
    assert read_position(reply) == pytest.approx((101.287, -16.716), abs=0.01)


def test_a_declination_of_minus_zero_keeps_its_sign():
    assert read_position("05h 32m 00s, -00° 18′ 00″") == pytest.approx((83, -0.3))


@pytest.mark.parametrize(
    "reply",
    [
        "<think>06h 45m, -16° 42′, I think",
        "analysisIt is 06h 45m, -16°",
        "No idea.",
        "RA 6h",
        "6h, 95°",
    ],
)
def test_no_committed_answer_is_no_position(reply):
    assert read_position(reply) is None


def save_features(path, depth=6, **changes):
    """A planted sky in the authors' format: rows by template, then by object."""
    scores = Sky(PAPER.subject(Settings(device="cpu"))).proximity.scores(16)
    scores = scores[np.linspace(0, 6, depth + 1).round().astype(int)]
    catalogue = paper_catalogue()
    arrays = {
        "pca": scores.transpose(2, 1, 0, 3).reshape(4700, depth + 1, 16).astype(np.float16),
        "obj_ids": np.tile(np.arange(188), 25),
        "pr_ids": np.repeat(np.arange(25), 188),
        "Yunit": catalogue.vectors,
        "types": catalogue.kinds,
        "names": np.array(catalogue.names),
    }
    np.savez(path, **arrays | changes)
    return Path(path)


def test_every_top_8_claim_runs_on_16_components(refute, settings):
    run = refute("run", f"--features={save_features('mine_pca128.npz')}", "-k", "headline")
    results = {f"{r['claim'][7:]} {r['variant']}".strip(): r for r in run.headlines}
    lacking = {name for name, result in results.items() if result["verdict"] == "not_applicable"}
    narrow = {name for name in lacking if not name.endswith(("32", "128"))}
    assert narrow == {
        "strict_holdout top8",
        "generic_prompts",
        "generic_decay",
        "chat_format top8",
        "recall",
        "steering_moves_answer",
        "ablation_hurts",
        "unembedding",
    }
    assert results["all_axes top32"]["reason"] == "it needs 32 components, and there are 16"
    direct = Sky(PAPER.subject(settings)).proximity.r2(8).value.max()
    assert results["r2"]["estimate"] == pytest.approx(direct, abs=1e-3)
    assert results["r2"]["role"] == "generalisation"


@pytest.mark.parametrize(
    "changes",
    [
        {"names": np.array([{}] * 188)},
        {"pr_ids": np.zeros(4700, int)},
        {"Yunit": np.ones((188, 3))},
        None,
    ],
    ids=["pickled", "not a grid", "not unit", "truncated"],
)
def test_a_damaged_features_file_is_refused(changes):
    path = save_features("f.npz", **changes or {})
    if changes is None:
        path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(RefuteError, match=r"f\.npz is not a usable features file"):
        FeatureFile(path)


def test_only_a_file_with_a_published_hash_is_unpickled(monkeypatch):
    names = paper_catalogue().names
    path = save_features("f.npz", names=np.array(names, dtype=object))
    with pytest.raises(RefuteError, match="names must hold text"):
        FeatureFile(path)
    content = path.read_bytes()
    blob = hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()
    monkeypatch.setattr(published, "FEATURE_FILES", {"theirs.npz": blob})
    assert list(FeatureFile(path).catalogue.names) == list(names)
    path.write_bytes(content + b" ")
    with pytest.raises(RefuteError, match="names must hold text"):
        FeatureFile(path)


def test_the_published_features_are_downloaded_checked_and_judged_as_reproductions(
    refute, monkeypatch
):
    Path("site").mkdir()
    hashes = {}
    for name in ("gptoss120b_pca128.npz", "gptoss120b_harmony_pca128.npz"):
        content = save_features(f"site/{name}", depth=36).read_bytes()
        hashes[name] = hashlib.sha1(f"blob {len(content)}\0".encode() + content).hexdigest()
    handler = functools.partial(SimpleHTTPRequestHandler, directory="site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(published, "FEATURES_URL", f"http://127.0.0.1:{server.server_port}")
        arguments = "run", "--features=paper", "-k", "chat_format_top8 and headline"
        monkeypatch.setattr(published, "FEATURE_FILES", dict.fromkeys(hashes, "0" * 40))
        tampered = refute(*arguments)
        assert not list(Path("cache").rglob("*.npz"))
        monkeypatch.setattr(published, "FEATURE_FILES", hashes)
        refute(*arguments)
        server.shutdown()
    assert (tampered.status, "does not match its published hash" in tampered.output) == (1, True)
    (result,) = refute(*arguments).headlines  # with the server gone
    assert (result["model"], result["role"], result["verdict"]) == (
        "openai/gpt-oss-120b",
        "reproduction",
        "holds",
    )


def test_recorded_answers_are_scored(refute, settings):
    catalogue, replies = (
        paper_catalogue(),
        replace(PAPER, recall=1).subject(settings).answers([], budget=0),
    )
    replies[:40] = ["<think>never finished"] * 40
    rows = [[name, f'"{reply}"'] for name, reply in zip(catalogue.names, replies, strict=False)]
    write([["name", "answer"], *rows]).rename("radec_answers_qwen32b.csv")
    (result,) = refute("run", "--answers=.").headlines
    assert (result["estimate"], result["verdict"], result["role"]) == (0.6, "holds", "reproduction")
    assert result["measures"]["unanswered"] == 40


@pytest.mark.parametrize(("reply", "budgets"), [("6h, 10°", [256]), ("<think>So", [256, 8192])])
def test_only_a_model_that_reasons_gets_the_long_budget(reply, budgets):
    asked = []
    ask(SimpleNamespace(answers=lambda _, budget: asked.append(budget) or [reply]), ["Vega"])
    assert asked == budgets
