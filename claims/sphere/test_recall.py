"""Appendix D.3: what the model knows when it is simply asked."""

import numpy as np

from refute.claims.sphere import figures
from refute.claims.sphere.pack import SPHERE
from refute.claims.sphere.published import GPT_OSS, RECALL
from refute.claims.sphere.recall import ask, read_position
from refute.claims.sphere.study import Sky
from refute.harness import (
    Bound,
    Check,
    Estimate,
    Finding,
    NotApplicable,
    Published,
    Where,
    separation,
    to_vectors,
)


@SPHERE.claim(
    "Asked outright, the model places most point objects within 1°.",
    source="§3.1, Appendix D.3, Figure 8a",
    rule="More than 50% are within 1°; for gpt-oss, more than 70%. No final answer counts as 90°.",
    threshold="paper",
    where=Where.OUTPUT,
    published=Published(
        "54–89% within 1°", list(RECALL), {m.repo: f"{share:.0%}" for m, share in RECALL.items()}
    ),
)
def test_recall(sky: Sky) -> Finding:
    if sky.subject.source == "model" and sky.subject.settings.profile != "paper":
        raise NotApplicable("generating answers is slow, so it runs only with --profile=paper")
    points = ~sky.catalogue.constellations
    sky.need_kinds(points)
    names = np.array(sky.catalogue.names)[points]
    positions = [read_position(reply) for reply in ask(sky.subject, names.tolist())]
    given = np.array([to_vectors(*np.array(p)) if p else np.zeros(3) for p in positions])
    errors = separation(given, sky.catalogue.vectors[points])
    share = Estimate.proportion(int((errors <= 1).sum()), len(errors))
    most = 0.7 if sky.subject.name == GPT_OSS.repo else 0.5
    return Finding(
        [Check("the share within 1°", share, Bound(at_least=np.nextafter(most, 1)))],
        as_published=bool(share.value[0] > most),
        details={
            "errors": dict(zip(names, errors, strict=True)),
            "unanswered": positions.count(None),
        },
        figures=lambda: figures.recall(names, errors),
    )
