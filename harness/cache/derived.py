"""Results of pure functions, cached only where the key covers all that decides them."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np

from refute.harness.cache.store import ActivationCache, Arrays, Provenance
from refute.harness.support.digests import digest
from refute.harness.support.fingerprints import Opaque, fingerprint

_own_fingerprint = cache(fingerprint)  # our own functions do not change while we run


class _NotStorable(Exception):
    """Carries a result that would not come back from the disk as it went."""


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

    try:
        key = digest(["derived", states and states[0], _call_key(function, arguments)])
    except Opaque:
        return compute()
    try:
        return store.fetch(key, lambda: _storable(compute()), {**provenance, "kind": "derived"})
    except _NotStorable as result:
        return result.args[0]  # type: ignore[no-any-return]


def _call_key(function: Callable[..., Arrays], arguments: Mapping[str, Any]) -> list[str]:
    if not str(getattr(function, "__module__", "")).startswith("refute.harness."):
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
