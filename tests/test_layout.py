"""Rules about the repository itself."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import refute.harness

ROOT = Path(__file__).parents[1]
TOP_DOWN = ["claims", "fixtures", "reports", "harness"]
HARNESS = ["errors", "settings", "support", "stats", "cache", "backend", "analysis", "models"]
HARNESS += ["inference", "subjects", "verdicts", "manifolds"]


def imports(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((alias.name, None) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((node.module, alias.name) for alias in node.names)


@pytest.mark.parametrize("folder", TOP_DOWN)
def test_a_folder_imports_only_those_below_it(folder):
    used = {module.split(".")[1] for module, _ in imports(folder) if module.startswith("refute.")}
    assert used <= set(TOP_DOWN[TOP_DOWN.index(folder) :])


@pytest.mark.parametrize(
    "package", [path.parent.name for path in ROOT.glob("harness/*/__init__.py")]
)
def test_a_package_of_the_harness_imports_only_those_before_it(package):
    ours = [module for module, _ in imports(f"harness/{package}") if module.startswith("refute")]
    allowed = HARNESS[: HARNESS.index(package) + 1]
    assert {module.removeprefix("refute.harness.").split(".")[0] for module in ours} <= set(allowed)


def test_the_harness_knows_no_pytest():
    assert not [module for module, _ in imports("harness") if "pytest" in module]


@pytest.mark.parametrize("pack", [path.parent.name for path in ROOT.glob("claims/*/pack.py")])
def test_a_pack_uses_only_the_public_api(pack):
    for module, name in imports(f"claims/{pack}"):
        if module.startswith("refute") and not module.startswith(f"refute.claims.{pack}"):
            assert (module, name in refute.harness.__all__) == ("refute.harness", True), name


@pytest.mark.parametrize("arguments", ["--help", "--co", "claims --co --model=small --model=paper"])
def test_collection_and_help_need_neither_torch_nor_the_network(arguments, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", "empty")
    script = (
        "import sys, pytest; status = pytest.main(sys.argv[1:]);"
        "print(int(status), {'torch', 'transformers'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, "-q", *arguments.split()]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert output.splitlines()[-1] == "0 set()"
    if "paper" in arguments:
        assert "test_r2[Qwen3-235B-A22B-Thinking-2507-FP8-L94]" in output
        assert "test_spline_preserves_sigma[Llama-3.2-1B-L16]" in output


def test_ci_calls_the_readmes_test_command():
    (command,) = [
        line for line in (ROOT / "README.md").read_text("utf-8").splitlines() if "[dev]" in line
    ]
    assert command in (ROOT / ".ci/run").read_text()
