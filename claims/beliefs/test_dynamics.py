"""How beliefs change when the input does (Mayner, Figure 6)."""

import numpy as np

from refute.claims.beliefs import figures
from refute.claims.beliefs.pack import BELIEFS
from refute.claims.beliefs.published import on_llama
from refute.claims.beliefs.study import Beliefs
from refute.claims.beliefs.switch import Switch
from refute.harness import RATIO, SHARE, Check, Finding, Requirement, Where, highest, ratio


@BELIEFS.claim(
    "After N(300, 100) gives way to N(700, 100), the output's mean settles before its σ, which "
    "spikes, and the state moves from one attractor to the other.",
    source="Mayner, Figure 6",
    rule="σ's settling time less the mean's, over their sum, is above 0 (smallest effect 0.05, "
    "which is 10%); σ peaks above its steady value (10%); the state moves (5% of the way).",
    where=Where.LAST,
    published=on_llama("the mean settles within 50 numbers; σ peaks near 250, 114 after 200–300"),
)
def test_switch_dynamics(beliefs: Beliefs) -> Finding:
    switch = Switch(beliefs)
    of_mean, of_sd = switch.settling_times()
    lag = beliefs.estimate(ratio(of_sd - of_mean, np.abs(of_sd) + np.abs(of_mean)))
    spike = highest(beliefs.estimate(switch.sd / switch.steady_sd))
    progress = beliefs.average(switch.progress)
    moved = beliefs.estimate(progress[..., -3:].mean(axis=-1) - progress[..., 0])
    follows = beliefs.estimate(np.diff(switch.steady_mean)).low > 0
    each_layer = [0] * len(beliefs.layers)
    return Finding(
        [
            Check("how much later σ settles", lag[each_layer], SHARE),
            Check("σ's peak over its steady value", spike[each_layer], RATIO, "×"),
            Check("the state's move between attractors", moved, SHARE),
        ],
        requires=Requirement(follows[each_layer], "the output's mean does not follow the input's"),
        details={"settling_time_mean": of_mean[0], "settling_time_sd": of_sd[0]},
        layers=beliefs.layers,
        figures=lambda: figures.switch(switch),
    )
