"""The commands that users call, each in its own process, on small and large inputs."""

import csv
import os
import subprocess
import sys
import time
from heapq import nlargest
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from benchmarks.shapes import LLAMA_1B
from refute.claims.earth.pack import CITIES
from refute.claims.sphere.catalogue import paper_catalogue
from refute.harness.verdicts.results import read_results

ROOT = Path(__file__).parents[2]
SMALL = "--model=HuggingFaceTB/SmolLM2-135M"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("commands")


@pytest.fixture
def timed(row, folder):
    def run(label, program, *arguments):
        command = [Path(sys.executable).with_name(program), *arguments]
        environment = os.environ | {"REFUTE_CACHE": str(folder / "cache")}
        with (folder / "log").open("w") as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=ROOT, env=environment, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        row(label, time.perf_counter() - start, memory=peak)
        assert process.returncode == 0, (folder / "log").read_text()[-3000:]

    return run


@pytest.fixture
def claims(timed, row, device, folder):
    """Times a run, and lists the claims that took longest."""

    def run(label, name, *arguments, command=("pytest", "claims/")):
        outputs = [f"--report-dir={folder / name}", f"--ledger={folder / 'ledger.json'}"]
        timed(label, *command, "-q", f"--device={device}", "--record", *outputs, *arguments)
        for result in nlargest(4, read_results(folder / name).headlines, lambda r: r.seconds or 0):
            row(f"  {result.title}", result.seconds)

    return run


def test_the_default_run(claims, timed):
    timed("pytest claims/ --collect-only", "pytest", "claims/", "--collect-only", "-qq")
    for pack in ("sphere", "beliefs", "earth", "calendar"):
        claims(f"pytest claims/ -k {pack}, from an empty cache", pack, "-k", pack)
    claims("pytest claims/, a second time", "all")
    timed("refute cache ls", "refute", "cache", "ls")


@pytest.mark.gpu
@pytest.mark.parametrize("pack", ["sphere", "beliefs", "earth", "calendar"])
def test_a_pack_on_a_gpu(pack, claims, checkpoint):
    """Random weights hold no claim, so those that rest on another are not measured."""
    claims(f"-k {pack}, {LLAMA_1B}", pack, "-k", pack, f"--model={checkpoint(LLAMA_1B)}")


@pytest.mark.parametrize("count", [25, 1000])
def test_a_study(count, claims, folder):
    path, prompts = folder / f"cities-{count}.csv", folder / "prompts.txt"
    with path.open("w", newline="", encoding="utf-8") as file:
        cities = list(zip(CITIES.names, CITIES.longitude, CITIES.latitude, strict=True))
        csv.writer(file).writerows([("name", "lon", "lat"), *cities[:: len(cities) // count]])
    prompts.write_text("A city close to X is\nWe flew to X\nThe weather in X\nShe was born in X\n")
    options = ["--shape=sphere:lon,lat", f"--prompts={prompts}"]
    for when in ("empty cache", "second time"):
        label = f"refute study, SmolLM2-360M, {count} cities, {when}"
        claims(label, f"study-{count}", *options, command=("refute", "study", path))


def test_offloading(claims, folder):
    curves = []
    for limit in ("8GB", "300MB"):
        options = ["--model=HuggingFaceTB/SmolLM2-360M", f"--max-memory={limit}", "--recapture"]
        claims(f"-k test_r2, SmolLM2-360M, --max-memory={limit}", limit, "-k", "test_r2", *options)
        curves.append([result.estimate for result in read_results(folder / limit).results])
    np.testing.assert_allclose(*curves, atol=0.005)


@pytest.mark.parametrize("times", [1, 10])
def test_a_larger_catalogue(times, claims, folder):
    """The names are real ones after a letter, and the positions are random."""
    sky, random, path = paper_catalogue(), np.random.default_rng(0), folder / f"{times}.csv"
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(
            [("name", "type", "ra_deg", "dec_deg")]
            + [
                (f"{letter} {name}", kind, 360 * random.random(), random.uniform(-80, 80))
                for letter, (name, kind) in product(
                    "ABCDEFGHIJ"[:times], zip(sky.names, sky.kinds, strict=True)
                )
            ]
        )
    for when in ("empty cache", "second time"):
        label = f"-k sphere, SmolLM2-135M, {188 * times} objects, {when}"
        claims(label, f"larger-{times}", "-k", "sphere", SMALL, f"--objects={path}")


@pytest.mark.parametrize("count", [5, 50])
def test_a_report_of_many_models(count, claims, timed, row, folder):
    """One model's sky results under many names, for timing only."""
    if not (folder / "sphere").exists():
        claims("pytest claims/ -k sphere", "sphere", "-k", "sphere")
    text, parts = read_results(folder / "sphere").model_dump_json(), []
    for index in range(count):
        parts.append(folder / f"part-{index}.json")
        parts[-1].write_text(text.replace("SmolLM2-1.7B", f"copy-{index}"), encoding="utf-8")
    merged = folder / f"merged-{count}"
    timed(f"refute report, {count} models", "refute", "report", *parts, "-o", merged)
    row(f"  index.html: {(merged / 'index.html').stat().st_size / 1e6:.1f} MB")
    timed(f"refute diff, {count} models", "refute", "diff", merged, merged)
    assert len(read_results(merged).subjects) == count
