"""A derived result is cached only where its key covers all that decides it."""

import functools
import importlib
from pathlib import Path

import numpy as np
import pytest

import tiny
from refute.harness import ModelSubject
from refute.harness.support.fingerprints import fingerprint


@pytest.fixture
def tested(llama, settings):
    return ModelSubject(str(llama), settings)


@pytest.fixture
def states(tested):
    return tested.states(["a", "b"])


def stored(tested):
    return len(list(tested.runner.cache.folder.glob("*.safetensors")))


def cell(source, namespace=None):
    """As a notebook runs code: in a namespace that has no file."""
    namespace = {"__name__": "__main__", "np": np} if namespace is None else namespace
    exec(source, namespace)
    return namespace


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda x: {'v': VALUE}",
        "f = (lambda k: lambda x: {'v': k})(VALUE)",
        "def f(x, k=VALUE): return {'v': k}",
        "def f(x, *, k=VALUE): return {'v': k}",
        "K = VALUE\ndef f(x): return {'v': K}",
        "K = {'a': [np.array(VALUE)]}\ndef f(x): return {'v': sum(K[n][0] for n in K)}",
        "def g(n): return g(n - 1) if n else VALUE\ndef f(x): return {'v': g(2)}",
        "class C:\n  k = VALUE\ndef f(x): return {'v': C.k}",
        "class C:\n  k: int = VALUE\ndef f(x): return {'v': C.k}",
        "K = frozendict(a=VALUE)\ndef f(x): return {'v': K['a']}",
        "lazy from math import floor\ndef f(x): return {'v': floor(VALUE)}",
        "import functools\nf = functools.partial(lambda x, k: {'v': k}, k=VALUE)",
        "def f(x): return {'v': f.k}\nf.k = VALUE",
    ],
)
def test_a_function_is_cached_under_all_that_it_reads(source, tested, states):
    before = stored(tested)
    for value in (1, 2, 1):
        assert states.derive(cell(source.replace("VALUE", str(value)))["f"], 1)["v"] == value
    assert stored(tested) == before + 2


@pytest.mark.parametrize(
    "source",
    [
        "def f(x): return {'v': np.loadtxt('value.txt')}",
        "from numpy import loadtxt as get\ndef f(x): return {'v': get('value.txt')}",
        "def f(x): return {'v': int(open('value.txt').read())}",
        "from pathlib import Path\ndef f(x): return {'v': int(Path('value.txt').read_text())}",
        "import os\ndef f(x): return {'v': int(os.getenv('VALUE_FOR_TEST'))}",
        "def f(x):\n  import os\n  return {'v': int(os.getenv('VALUE_FOR_TEST'))}",
        "lazy from os import getenv\ndef f(x): return {'v': int(getenv('VALUE_FOR_TEST'))}",
        "lazy import absent\ndef f(x): return {'v': NOW if len(x) else absent.value}",
        "class C:\n  def get(self, x): return {'v': self.k}\nc = C(); c.k = NOW; f = c.get",
        "get = {0: NOW}.get\ndef f(x): return {'v': get(0)}",
        "g = np.vectorize(lambda _: NOW)\ndef f(x): return {'v': g(0)}",
        "def f(x): return {'v': NOW, 'label': 'text', 'table': {}}",
    ],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_what_cannot_be_keyed_is_just_computed(source, tested, states, monkeypatch):
    before = stored(tested)
    for value in "12":
        Path("value.txt").write_text(value)
        monkeypatch.setenv("VALUE_FOR_TEST", value)
        assert states.derive(cell(source.replace("NOW", value))["f"], 1)["v"] == int(value)
    assert stored(tested) == before


def test_a_global_seed_is_obeyed(states):
    import torch

    for seed, draw in ((np.random.seed, "np.random.rand()"), (torch.manual_seed, "torch.rand(1)")):
        function = cell(f"import torch\ndef f(x): return {{'v': float({draw})}}")["f"]
        found = []
        for value in (0, 1, 0):
            seed(value)
            found.append(states.derive(function, 1)["v"])
        assert found[0] == found[2] != found[1]


def test_a_global_that_changes_under_one_function_is_noticed(states):
    notebook = cell("K = np.ones(1)\ndef g(): return K[0]\ndef f(x): return {'v': g()}")
    found = [states.derive(notebook["f"], 1)["v"]]
    for change in ("K[0] = 2", "def g(): return 3"):
        found.append(states.derive(cell(change, notebook)["f"], 1)["v"])
    assert found == [1, 2, 3]


def test_an_edited_helper_module_is_noticed(states, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("sys.dont_write_bytecode", True)
    for value in (1, 2):
        Path("edited_helper.py").write_text(f"K = {value}\ndef g(): return K")
        importlib.reload(importlib.import_module("edited_helper"))
        function = cell("import edited_helper\ndef f(x): return {'v': edited_helper.g()}")["f"]
        assert states.derive(function, 1)["v"] == value


def test_remember_tells_models_and_arguments_apart(tested, settings):
    other = ModelSubject(str(tiny.save("other", seed=1)), settings)
    for own in (tested, other):
        found = own.remember(lambda own=own: {"v": own.states(["a"])[2]})
        np.testing.assert_array_equal(found["v"], own.states(["a"])[2])
    arguments = [(1,), [1], [1.0], [True], {1: 0}, {"1": 0}, np.ma.array([1], mask=True), object]
    for argument in arguments:
        found = tested.remember(lambda device: {"v": len(repr(device))}, device=argument)
        assert found["v"] == len(repr(argument))


def test_a_hit_does_not_compute(tested, monkeypatch):
    calls, real = [], np.cumsum
    monkeypatch.setattr(np, "cumsum", functools.wraps(real)(lambda v: calls.append(v) or real(v)))
    for count in (2, 3, 2):
        tested.remember(lambda values: {"v": np.cumsum(values)}, values=np.arange(count))
    assert list(map(len, calls)) == [2, 3]


def test_our_own_dear_functions_can_all_be_keyed():
    from refute.harness.analysis import (
        adamw,
        layer_fits,
        lbfgs,
        pca,
        ridge,
        shape_fits,
        stock_lbfgs,
    )

    fits = pca.principal_scores, pca.held_out_scores, adamw.fit_adamw, lbfgs.fit_lbfgs
    fits += (
        layer_fits.leave_each_out,
        layer_fits.leave_folds_out,
        layer_fits.null_r2,
        ridge.tuned_ridge,
    )
    fits += shape_fits.linear_errors, shape_fits.region_errors, stock_lbfgs.fit_stock_lbfgs
    assert len({fingerprint(function) for function in fits}) == len(fits)
