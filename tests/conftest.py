import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

import tiny
from refute.fixtures import cli
from refute.harness import Settings

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """No test sees the user's cache, or writes into the checkout."""
    monkeypatch.setenv("REFUTE_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def settings():
    return Settings(device="cpu")


@pytest.fixture(scope="session")
def llama(tmp_path_factory):
    return tiny.save(tmp_path_factory.mktemp("models") / "tiny-llama")


@pytest.fixture
def loads(monkeypatch):
    """The names of the models whose weights get loaded, in order."""
    from refute.harness.models import loading

    names, real = [], loading.load_model

    def counting(checkpoint, settings):
        names.append(checkpoint.name)
        return real(checkpoint, settings)

    monkeypatch.setattr("refute.harness.inference.runner.load_model", counting)
    return names


@pytest.fixture
def small_sky(tmp_path):
    """Options for a sky of 32 objects and 3 templates."""
    from refute.claims.sphere.catalogue import DATA

    lines = (DATA / "objects.csv").read_text(encoding="utf-8").splitlines()
    (tmp_path / "objects.csv").write_text("\n".join([lines[0], *lines[1::6]]))
    (tmp_path / "prompts.txt").write_text("next to X is\nX is near\nin the sky X is by\n")
    return [f"--objects={tmp_path / 'objects.csv'}", f"--prompts={tmp_path / 'prompts.txt'}"]


@dataclass
class Outcome:
    status: int
    output: str

    @property
    def results(self):
        return json.loads(Path("reports/latest/results.json").read_bytes())

    @property
    def headlines(self):
        return [result for result in self.results["results"] if result["layer"] is None]


@pytest.fixture
def refute(capfd):
    """The `refute` command, in this process."""

    def call(*arguments):
        extra = ["-s", "-p", "no:benchmark", "-p", "no:hypothesispytest"] * (arguments[0] == "run")
        status = cli.main([*map(str, arguments), *extra])
        return Outcome(status, "".join(capfd.readouterr()))

    return call
