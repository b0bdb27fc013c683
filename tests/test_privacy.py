"""No folder's name reaches a report, and what is not a path stays as it is."""

from pathlib import Path

import pytest

from claim_files import MODEL, write
from refute.reports.ownership import FILES
from refute.reports.privacy import Privacy


@pytest.mark.parametrize(
    ("message", "cut"),
    [
        ("/srv/me/m: gone", "m: gone"),
        ("No such file: '/srv/my secret runs/final'", "No such file: 'final'"),
        ("/srv/my secret/runs/o.csv cannot be read", "o.csv cannot be read"),
        ("/srv/o.csv has 3/4 of its rows", "o.csv has 3/4 of its rows"),
        ("see ../secret/o.csv and ~/secret/p", "see o.csv and p"),
        ("secret/more/o.csv, line 3", "o.csv, line 3"),
        ("in on disk/inner/final now", "in final now"),
        ("no folder not there/yet/typo.", "no folder typo."),
        (r"C:\Users\Ann Lee\runs\o.csv is bad", "o.csv is bad"),
        (r"'C:\\Users\\Ann Lee\\o.csv'", "'o.csv'"),
        (r"\\server\share\o.csv, D:/secret/p, secret\q.txt", "o.csv, p, q.txt"),
        (f"in {Path.home()}.", "in ~."),
        ("--objects=/srv/me/o.csv", "--objects=o.csv"),
    ],
)
def test_paths_are_cut_from_messages(message, cut):
    Path("on disk/inner").mkdir(parents=True)
    assert Privacy(["not there/yet/typo"]).text(message) == cut


@pytest.mark.parametrize(
    "text",
    [
        "a/b, 3/4 and https://huggingface.co/a/b/config.json",
        "meta-llama/Llama-3.2-1B on 1/2/2026, in km/s/Mpc",
        "</script><b>Sirius</b> %{x}/%{y}/z",
        r"\beta\gamma is (a)/b/c, or x / y / z",
    ],
)
def test_other_text_is_kept(text):
    assert Privacy().text(text) == text


def report():
    return " ".join(Path("reports/latest", name).read_text(encoding="utf-8") for name in FILES)


def test_no_field_of_a_result_names_a_folder(refute):
    Path("zq zq").mkdir()
    file = write(
        more="import pathlib; P = str(pathlib.Path('zq zq/o.csv').absolute())",
        pack="deviations=lambda study: P, summarise=lambda results: P, inputs=lambda s: P",
        a="return near(0.9, name=P, explanation=P, details={P: [P]})",
        b="raise NotApplicable(P)",
        c="open(P)",
    )
    assert len(refute("run", file, MODEL).headlines) == 3
    assert ("zq zq" in report(), Path.cwd().name in report()) == (False, False)


@pytest.mark.parametrize(
    "option",
    [
        "--model=zq zq/typo",
        "--model=zq_zq/a/typo",
        "--tokenizer=zq_zq/a/typo",
        r"--model=C:\zq_zq\m",
    ],
)
def test_a_mistyped_path_names_no_folder(option, refute):
    models = [MODEL] * option.startswith("--tok")
    run = refute("run", write(a="s.states(['a'])"), option, *models)
    assert run.headlines[0]["verdict"] == "error"
    assert not [name for name in ("zq zq", "zq_zq", Path.cwd().name) if name in report()]
