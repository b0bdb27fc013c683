"""The field's dimension over layers: the model's, or the optimizer's? (Mayner, Figure 5)"""

from dataclasses import replace

import numpy as np

from refute.claims.beliefs import probe_figures
from refute.claims.beliefs.anomaly import (
    NAMES,
    SCALED,
    Curve,
    not_converged,
    sensitivity,
)
from refute.claims.beliefs.field import grams, probes
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.study import Beliefs
from refute.harness import (
    SHARE,
    Absence,
    Array,
    Bound,
    Check,
    Effect,
    Estimate,
    Finding,
    Optimizer,
    Where,
    classical_mds,
    lowest,
)

# Mayner does not say whether his L-BFGS reached the optimum, so both readings are tested.
SOLVERS = {"converged": {"solver": "lbfgs"}, "stock": {"solver": "stock_lbfgs"}}
# What the paper calls low is its last layer's top-3 share, which is 0.64 in its Gram matrix.
LOW_DIMENSION = Bound(at_least=0.6)


def of_folds(
    beliefs: Beliefs, name: str, values: Array, rule: Bound | Effect | Absence = SHARE
) -> Check:
    return Check(name, Estimate.of_folds(values), rule, cannot_refute=beliefs.too_small)


def across(checks: list[Check], *curves: Curve) -> Finding:
    return Finding(
        overall=checks,
        details={
            f"top_three_{c.optimizer}": dict(
                zip(map(str, c.layers), c.share.mean(axis=0), strict=True)
            )
            for c in curves
        },
        inconclusive_because=not_converged(*curves),
        figures=lambda: probe_figures.optimizers(curves),
    )


@BELIEFS.claim(
    "Under AdamW, the field's dimension rises with depth.",
    source="Mayner, Figure 5",
    rule="The Gram matrix's top-3 share falls from the first third of the blocks to the last "
    "third before the last block (smallest effect 0.05).",
    where=Where.ACROSS,
    published=on_llama("reproduced by Mayner"),
)
def test_dimension_rises_with_depth(beliefs: Beliefs) -> Finding:
    adamw = Curve.of(beliefs, "adamw", beliefs.probed)
    return across([of_folds(beliefs, "the fall in top-3 share", adamw.fall)], adamw)


@BELIEFS.claim(
    "Under AdamW, the field's dimension drops at the last layer.",
    source="Mayner, Figure 5",
    rule="The top-3 share jumps from the last block but one to the last (smallest effect 0.05).",
    where=Where.ACROSS,
    published=on_llama("reproduced by Mayner"),
)
def test_dimension_drops_at_last_layer(beliefs: Beliefs) -> Finding:
    adamw = Curve.at_the_end(beliefs, "adamw")
    return across([of_folds(beliefs, "the last-layer jump in top-3 share", adamw.jump)], adamw)


@BELIEFS.claim(
    "The late-layer anomaly: the dimension rises with depth, and then drops at the last layer.",
    source="Mayner, Figure 5",
    rule="Both `dimension_rises_with_depth` and `dimension_drops_at_last_layer` hold.",
    where=Where.ACROSS,
    published=on_llama("reproduced by Mayner, under AdamW"),
)
def test_late_layer_anomaly(beliefs: Beliefs) -> Finding:
    drop = test_dimension_drops_at_last_layer.measure(beliefs)
    rise = test_dimension_rises_with_depth.measure(beliefs)
    adamw = Curve.of(beliefs, "adamw", beliefs.probed)
    gram = grams(probes(beliefs, beliefs.layers[-1:])).mean(axis=(0, 1))
    field = classical_mds(np.sqrt(np.maximum(2 - 2 * gram, 0)))
    return Finding(
        overall=[*drop.overall, *rise.overall],
        details={**rise.details, "kernel_pca": field},
        figures=lambda: probe_figures.optimizers([adamw]) + probe_figures.field(adamw, field),
    )


@BELIEFS.claim(
    "The field's dimension depends on the optimizer.",
    source="Mayner, Appendix",
    rule="Over eight blocks, the top-3 shares under L-BFGS and AdamW differ, in either direction "
    "(smallest effect 0.05, in the mean size of the gap).",
    where=Where.ACROSS,
    published=on_llama("a lower dimension under L-BFGS"),
    variants=SOLVERS,
)
def test_optimizer_changes_dimension(beliefs: Beliefs, solver: Optimizer) -> Finding:
    adamw, lbfgs = (Curve.of(beliefs, name, beliefs.surveyed) for name in ("adamw", solver))
    gaps = lbfgs.share - adamw.share
    sizes = (gaps * np.sign(gaps.mean(axis=0))).mean(axis=1)
    check = of_folds(beliefs, "the mean gap in top-3 share", sizes)
    lower = f"{(gaps.mean(axis=0) > 0).sum()} of {len(adamw.layers)}"
    explanation = f"The dimension is lower under {NAMES[solver]} at {lower} blocks."
    return replace(across([check], adamw, lbfgs), explanation=explanation)


@BELIEFS.claim(
    "Under L-BFGS, the field's dimension is low at every layer.",
    source="Mayner, Appendix",
    rule="The top-3 share is at least 0.6, which is about that of the paper's own last layer.",
    where=Where.EVERY,
    published=on_llama("a high top-3 share at every layer"),
    variants=SOLVERS,
)
def test_lbfgs_dimension_is_low(beliefs: Beliefs, solver: Optimizer) -> Finding:
    def is_low(layers: list[int]) -> Check:
        share = Curve.of(beliefs, solver, layers).share
        return of_folds(beliefs, "the top-3 share", share, LOW_DIMENSION)

    check, layers = beliefs.at_every_layer(is_low, beliefs.surveyed)
    lbfgs = Curve.of(beliefs, solver, layers)
    return Finding(
        [check],
        inconclusive_because=not_converged(lbfgs),
        layers=layers,
        figures=lambda: [*probe_figures.optimizers([lbfgs]), probe_figures.spectra(lbfgs)],
    )


@BELIEFS.claim(
    "Under L-BFGS, StandardScaler partly restores the drop at the last layer.",
    source="Mayner, Appendix",
    rule="The last-layer jump in top-3 share is larger with scaling (smallest effect 0.05).",
    where=Where.ACROSS,
    published=on_llama("the top-3 share falls at the last layer but one"),
    variants=SOLVERS,
)
def test_scaling_restores_drop(beliefs: Beliefs, solver: Optimizer) -> Finding:
    plain, scaled = (Curve.at_the_end(beliefs, name) for name in (solver, SCALED[solver]))
    name = "the last-layer jump, scaled minus unscaled L-BFGS"
    return across([of_folds(beliefs, name, scaled.jump - plain.jump)], plain, scaled)


@BELIEFS.claim(
    "The late-layer anomaly is AdamW's doing: L-BFGS removes it, and scaling partly restores it.",
    source="Mayner, Appendix",
    rule="`late_layer_anomaly`, `lbfgs_dimension_is_low` and `scaling_restores_drop` all hold. "
    "L-BFGS's last-layer jump is at most 0.05, and AdamW's exceeds it (smallest effect 0.05). A "
    "miss by converged L-BFGS refutes only if the stock solver misses too.",
    where=Where.ACROSS,
    published=on_llama("no anomaly under L-BFGS, and a high top-3 share at every layer"),
)
def test_late_layer_optimizer(beliefs: Beliefs) -> Finding:
    anomaly, sweep = test_late_layer_anomaly.measure(beliefs), sensitivity(beliefs)
    converged, stock = under_lbfgs(beliefs, "lbfgs"), under_lbfgs(beliefs, "stock_lbfgs")
    seconded = [
        check.seconded(other, "the same for the stock solver")
        for check, other in zip(converged, stock, strict=True)
    ]
    curves = [
        Curve.of(beliefs, "adamw", beliefs.probed),
        *(Curve.of(beliefs, solver, beliefs.surveyed) for solver in SCALED),
        *(Curve.at_the_end(beliefs, scaled) for scaled in SCALED.values()),
    ]
    found = across([*anomaly.overall, *seconded], *curves)
    return replace(
        found,
        details={**found.details, "sensitivity": sweep},
        figures=lambda: probe_figures.optimizers(curves, sweep),
    )


def under_lbfgs(beliefs: Beliefs, solver: Optimizer) -> list[Check]:
    adamw, lbfgs = (Curve.at_the_end(beliefs, name) for name in ("adamw", solver))
    (low,) = test_lbfgs_dimension_is_low.measure(beliefs, solver).checks
    return [
        of_folds(beliefs, "the last-layer jump, AdamW minus L-BFGS", adamw.jump - lbfgs.jump),
        of_folds(
            beliefs, "the last-layer jump under L-BFGS", lbfgs.jump, Absence(0.05, one_sided=True)
        ),
        replace(low, name="L-BFGS's lowest top-3 share", estimate=lowest(low.estimate)),
        *test_scaling_restores_drop.measure(beliefs, solver).overall,
    ]


@BELIEFS.claim(
    "L-BFGS gives a lower dimension when it stops at scikit-learn's default of 100 iterations.",
    source="ours, after Mayner's Appendix",
    rule="Over eight blocks, the stock solver's top-3 share exceeds the optimum's (smallest "
    "effect 0.05).",
    where=Where.ACROSS,
)
def test_early_stopping_lowers_dimension(beliefs: Beliefs) -> Finding:
    converged, stock = (Curve.of(beliefs, solver, beliefs.surveyed) for solver in SCALED)
    excess = (stock.share - converged.share).mean(axis=1)
    check = of_folds(beliefs, "the top-3 share, stock minus converged L-BFGS", excess)
    return across([check], converged, stock)
