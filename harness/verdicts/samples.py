"""How large a claim's sample is, and how much more of it would decide the claim."""

from dataclasses import dataclass
from math import ceil

_HOPELESS = 99  # times the sample


@dataclass(frozen=True)
class Sample:
    """The independent units behind a study's intervals.

    Args:
        size: How many there are.
        units: What they are, in the plural.
        fixed_by: What there is no more of, such as "the paper's catalogue". Leave it out if the
            study multiplies its sample by `subject.settings.sample_factor`, so that
            `--until-decided` can enlarge it.

    Example:
        >>> Sample(188, "objects", fixed_by="the paper's catalogue")
    """

    size: int
    units: str
    fixed_by: str = ""

    @property
    def can_grow(self) -> bool:
        return not self.fixed_by


def what_would_decide(factor: float, sample: Sample | None) -> str:
    """`factor` is how many times the sample it would take, if the estimate stayed where it is."""
    if factor >= _HOPELESS:
        return "That is too near the threshold for any practical sample to decide."
    factor = max(factor, 1.1)
    if sample is None:
        return f"At that estimate, about {factor:.2g} times the sample would decide it."
    more = max(ceil(float(f"{sample.size * (factor - 1):.2g}")), 2)
    needed = f"At that estimate, about {more:,} more {sample.units} would decide it"
    if sample.can_grow:
        return f"{needed}, beside these {sample.size:,}."
    return f"{needed}, and {sample.fixed_by} has only these {sample.size:,}."
