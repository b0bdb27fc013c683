"""The spherical case of the decoder: named places with a longitude and a latitude."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from numpy.typing import ArrayLike

from refute.harness.manifolds.decoder import Decoder
from refute.harness.manifolds.globe import to_vectors
from refute.harness.subjects.subject import Subject
from refute.harness.support.arrays import Array
from refute.harness.support.templates import Template
from refute.harness.verdicts.findings import Requirement


@dataclass(frozen=True)
class Places:
    """Names with positions in degrees. Longitude is 0 to 360, and a flat chart is cut at 0.

    Example:
        >>> Places(["Sirius", "Vega"], np.array([101.3, 279.2]), np.array([-16.7, 38.8]))
    """

    names: Sequence[str]
    longitude: Array
    latitude: Array

    @cached_property
    def vectors(self) -> Array:
        """[places, 3], on the unit sphere."""
        return to_vectors(self.longitude, self.latitude)


class Atlas(Decoder):
    """A `Decoder` whose coordinates are the places' unit vectors. It takes the same options.

    Example:
        >>> Atlas(subject, cities, templates, groups=countries).r2(components=32)
    """

    def __init__(
        self,
        subject: Subject,
        places: Places,
        templates: Sequence[Template],
        *,
        groups: ArrayLike | None = None,
        at: str = "last",
        chat: bool = False,
    ) -> None:
        names, vectors = places.names, places.vectors
        super().__init__(subject, names, vectors, templates, groups=groups, at=at, chat=chat)
        self.places = places

    def has_longitude(self, components: int) -> Requirement:
        """Either equatorial axis is decoded, with an interval above 0."""
        axes = self.decoding(components).axis_r2
        y, z = (self.bootstrap.estimate(axes[..., axis]).low > 0 for axis in (1, 2))
        reason = f"the top {components} components are not shown to hold east and west"
        return Requirement(y | z, reason)
