"""Results of pure functions, cached only where the key covers all that decides them."""

import pickle
import sys
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from refute.harness.cache.store import ActivationCache, Arrays, Provenance
from refute.harness.support.digests import digest
from refute.harness.support.fingerprints import Opaque, fingerprint

_own_fingerprint = cache(fingerprint)  # our own functions do not change while we run


class _NotStorable(Exception):
    """Carries a result that must not be stored, or would not come back from the disk as it went."""


def derived(
    store: ActivationCache,
    function: Callable[..., Arrays],
    arguments: Mapping[str, Any],
    provenance: Provenance,
    states: tuple[object, Callable[[], Any]] | None = None,
) -> Arrays:
    """Call `function(**arguments)` through the cache, or plainly if it cannot be keyed.

    `states` is a further, first argument, as its key and a function that reads it.
    """

    def compute() -> Arrays:
        return function(states[1](), **arguments) if states else function(**arguments)

    def compute_to_store() -> Arrays:
        before, result = _global_random_state(), compute()
        if not _is_ours(function) and _global_random_state() != before:
            raise _NotStorable(result)  # it depends on a seed that the key does not cover
        return _storable(result)

    try:
        key = digest(["derived", states and states[0], _call_key(function, arguments)])
    except Opaque:
        return compute()
    try:
        return store.fetch(key, compute_to_store, {**provenance, "kind": "derived"})
    except _NotStorable as result:
        return result.args[0]  # type: ignore[no-any-return]


def _is_ours(function: Callable[..., Arrays]) -> bool:
    return str(getattr(function, "__module__", "")).startswith("refute.harness.")


def _global_random_state() -> bytes:
    states: list[object] = [np.random.get_state()]  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        on_gpus = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        states += [state.numpy() for state in (torch.get_rng_state(), *on_gpus)]
    return pickle.dumps(states)


def _call_key(function: Callable[..., Arrays], arguments: Mapping[str, Any]) -> list[str]:
    if not _is_ours(function):
        return [fingerprint(function), fingerprint(dict(arguments))]
    # Our functions give the same result on any device, so what a GPU derived serves a laptop.
    chosen = {name: arguments[name] for name in sorted(arguments) if name != "device"}
    return [_own_fingerprint(function), fingerprint(chosen)]


def _storable(result: Any) -> Arrays:
    def is_numeric(value: Any) -> bool:
        plain = type(value) is np.ndarray or isinstance(value, np.generic | int | float)
        return plain and np.asarray(value).dtype.char in "?bhilqBHILQefd"

    named = type(result) is dict and all(type(n) is str and n != "__metadata__" for n in result)
    if not (named and all(map(is_numeric, result.values()))):
        raise _NotStorable(result)
    return {name: np.asarray(value) for name, value in result.items()}
