"""The package as it is installed, used from outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """A wheel in a new environment. It borrows our dependencies, and not our editable install."""
    folder = tmp_path_factory.mktemp("installed")
    ignored = shutil.ignore_patterns(".*", "build", "*.egg-info", "latest")
    source = shutil.copytree(ROOT, folder / "source", ignore=ignored)
    venv.create(folder / "env", symlinks=os.name != "nt")
    python = folder / "env/bin/python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "-q",
        "--no-deps",
        source,
    ]
    subprocess.run(install, check=True)
    (site,) = (folder / "env").glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return site


def call(site, program, *arguments):
    command = [site.parents[2] / "bin" / program, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def snapshot(site):
    return {
        path: path.stat().st_mtime
        for path in site.rglob("*")
        if "__pycache__" not in path.parts and path.is_file()
    }


def test_the_wheel_has_one_top_level_name(environment):
    assert {path.name.partition("-")[0] for path in environment.iterdir()} == {
        "refute",
        "borrowed.pth",
    }
    assert (environment / "refute/reports/ledger.json").read_bytes() == (
        ROOT / "reports/ledger.json"
    ).read_bytes()


def test_a_run_writes_only_in_the_current_folder(environment, llama, small_sky):
    before = snapshot(environment)
    run = call(
        environment,
        "refute",
        "run",
        "-k",
        "sphere and r2",
        f"--model={llama}",
        *small_sky,
        "--record",
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert str(environment) in run.stdout
    assert Path("reports/latest/index.html").exists()
    assert len(json.loads(Path("reports/ledger.json").read_text())["entries"]) == 1
    assert snapshot(environment) == before


def test_other_projects_pytest_is_unaffected(environment):
    run = call(environment, "python", "-m", "pytest", "--help")
    assert (run.returncode, "--activation-cache" in run.stdout) == (0, False)


def test_the_tutorial(environment, llama):
    page = (ROOT / "docs/writing-claims.md").read_text(encoding="utf-8")
    blocks = (re.findall(f"```{kind}\n(.*?)```", page, re.S) for kind in ("python", "sh"))
    code, commands = blocks
    Path("test_months.py").write_text("\n".join(code[:2]), encoding="utf-8")
    run = call(environment, *commands[0].split(), f"--model={llama}", "--record", "-v")
    assert run.returncode == 0, run.stdout + run.stderr
    assert "test_months.py::test_patching[tiny-llama-headline]" in run.stdout
    headline = json.loads(Path("reports/latest/results.json").read_bytes())["results"][0]
    assert (headline["claim"], len(headline["checks"])) == ("year.ordered", 2)
    assert headline["rerun"].startswith("refute run test_months.py -k 'test_ordered['")
    assert "close in the year" in Path("reports/latest/index.html").read_text(encoding="utf-8")
