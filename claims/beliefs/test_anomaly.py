"""The field's dimension over layers: the model's, or the optimizer's? (Mayner, Figure 5)"""

import numpy as np

from refute.claims.beliefs import probe_figures
from refute.claims.beliefs.anomaly import OPTIMIZERS, Curve, sensitivity
from refute.claims.beliefs.field import grams, probes, spectrum
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.study import Beliefs
from refute.harness import (
    SHARE,
    Absence,
    Check,
    Estimate,
    Finding,
    Requirement,
    Where,
    classical_mds,
    highest,
)


@BELIEFS.claim(
    "Under AdamW, the field's dimension rises with depth and then drops at the last layer.",
    source="Mayner, Figure 5",
    rule="The Gram matrix's top-3 share jumps from the last block but one to the last, after "
    "falling from the first third of the blocks to the last third (smallest effects 0.05).",
    where=Where.LAST,
    published=on_llama("reproduced by Mayner, under AdamW"),
)
def test_late_layer_anomaly(beliefs: Beliefs) -> Finding:
    curve = Curve.of(beliefs, "adamw")
    jump, rise = curve.checks
    gram = grams(probes(beliefs, beliefs.layers))
    field = classical_mds(np.sqrt(np.maximum(2 - 2 * gram[:, -1].mean(axis=0), 0)))
    return Finding(
        [jump],
        overall=[rise],
        measures={"top_three": curve.share.mean(axis=0), "spectrum": spectrum(gram).mean(axis=0)},
        details={"kernel_pca": field},
        layers=beliefs.layers,
        figures=lambda: probe_figures.field(beliefs, field),
    )


@BELIEFS.claim(
    "Under L-BFGS the anomaly is gone and the dimension is low at every layer. StandardScaler "
    "partly restores it.",
    source="Mayner, Appendix",
    rule="Given an anomaly under AdamW: its jump exceeds L-BFGS's, and so does the scaled fit's "
    "(smallest effects 0.05); L-BFGS's jump is at most 0.05; and at no block is its top-3 share "
    "more than 0.05 below AdamW's at the last.",
    where=Where.LAST,
    published=on_llama("a high top-3 share at every layer under L-BFGS"),
)
def test_late_layer_optimizer(beliefs: Beliefs) -> Finding:
    curves = {optimizer: Curve.of(beliefs, optimizer) for optimizer in OPTIMIZERS}
    adamw, lbfgs, scaled = curves.values()
    anomaly = all(check.holds[-1] for check in adamw.checks)
    estimate, none = Estimate.of_folds, Absence(0.05, one_sided=True)
    shortfall = highest(estimate(adamw.share[:, -1:] - lbfgs.share))
    shares = {name: curve.share.mean(axis=0) for name, curve in curves.items()}
    sweep = sensitivity(beliefs)
    failed = sorted({*lbfgs.unconverged, *(set(scaled.unconverged) & set(beliefs.layers[-2:]))})
    return Finding(
        [
            Check(
                "last-layer jump, AdamW minus L-BFGS", estimate(adamw.jumps - lbfgs.jumps), SHARE
            ),
            Check("last-layer jump under L-BFGS", estimate(lbfgs.jumps), none),
            Check(
                "last-layer jump, scaled minus unscaled L-BFGS",
                estimate(scaled.jumps - lbfgs.jumps),
                SHARE,
            ),
        ],
        overall=[Check("L-BFGS's worst shortfall in top-3 share", shortfall, none)],
        requires=Requirement([anomaly] * len(beliefs.layers), "AdamW shows no anomaly to explain"),
        measures={f"top_three_{name}": share for name, share in shares.items()},
        details={
            "unconverged": {name: curve.unconverged for name, curve in curves.items()},
            "sensitivity": sweep,
        },
        inconclusive_because=f"L-BFGS did not converge at layers {failed}." if failed else "",
        layers=beliefs.layers,
        figures=lambda: probe_figures.optimizers(beliefs, shares, sweep),
    )
