"""The error rates of a manifold study, for each shape and at several numbers of items.

Usage: python tools/calibrate_study.py WORLDS ITEMS...
"""

import sys
from collections import Counter
from dataclasses import replace

from refute.claims.study import test_items
from refute.harness import Claim, ItemWorld, Settings, evaluate
from refute.reports.markdown import table

RIVALS = {
    "circle": ["open arc", "open curve", "four clusters", "four steps"],
    "line": ["closed loop", "four clusters", "four steps"],
    "plane": ["one line", "four clusters"],
    "sphere": ["cylinder", "labels"],
}


def cases(shape: str) -> list[tuple[str, ItemWorld, list[Claim]]]:
    clean = ItemWorld(shape)
    there, is_shape, used = test_items.test_decodable, test_items.test_shape, test_items.test_used
    every = [there, is_shape, used]
    return [
        ("clean", clean, every),
        ("noisy", replace(clean, r2=0.85), every),
        ("weak", replace(clean, r2=0.5, spread=1.8), every),
        ("shuffled", replace(clean, rival="shuffled", unshape=1), every),
        *((name, replace(clean, rival=name, unshape=1), [is_shape]) for name in RIVALS[shape]),
        ("unused", replace(clean, use=0), [used]),
        ("unused and brittle", replace(clean, use=0, brittle=2), [used]),
        ("memorised", replace(clean, memorised=True), [used]),
    ]


def rates(world: ItemWorld, claims: list[Claim], worlds: int) -> list[str]:
    """For each of the three claims, how often it holds and how often it is refuted."""
    counts: Counter[tuple[str, str]] = Counter()
    for seed in range(worlds):
        found = evaluate(claims, world.subject(Settings(seed=seed, device="cpu")))
        if found.error:
            raise found.error
        counts.update((claim.name, part.headline.verdict) for claim, part in found.parts)
    return [
        " / ".join(
            f"{100 * counts[name, verdict] / worlds:.3g}" for verdict in ("holds", "refuted")
        )
        if name in [claim.name for claim in claims]
        else ""
        for name in ("decodable", "shape", "used")
    ]


if __name__ == "__main__":
    worlds, *sizes = map(int, sys.argv[1:])
    rows = [
        [shape, str(size), name, *rates(replace(world, items=size), claims, worlds)]
        for size in sizes
        for shape in RIVALS
        if size >= 20 or shape != "sphere"
        for name, world, claims in cases(shape)
    ]
    print(table(["shape", "items", "world", "decodable", "shape", "used"], rows))
