"""The shapes that items can be claimed to lie on, each with the rivals that could pass for it."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from refute.harness.errors import RefuteError
from refute.harness.manifolds.atlas import Places
from refute.harness.manifolds.contest import Rival
from refute.harness.manifolds.sphere_rivals import sphere_rivals
from refute.harness.support.arrays import Array

TURN = 2 * np.pi
_CUTS = 24  # tried around a circle, unless it has fewer places than that
_ARCS = (0.1, 0.5, 0.75)  # of a full turn; the first is almost a straight line
_MANY_ITEMS = 200  # with fewer, six clusters differ too little from a line to be told from it


class Shape:
    """Where each item should lie. Make one with `Line`, `Circle`, `Plane` or `Sphere`.

    Attributes:
        values: [items, columns], as they were given.
        coordinates: [items, dimensions], which are what is decoded.
        axes: What figures call the values.
    """

    name: ClassVar[str]
    fewest_items: ClassVar[int] = 7

    def __init__(self, columns: list[ArrayLike], axes: tuple[str, ...]) -> None:
        try:
            self.values: Array = np.stack([np.asarray(c, dtype=float) for c in columns], axis=-1)
        except (TypeError, ValueError) as error:
            raise RefuteError(f"A {self.name} needs one number an item in each list.") from error
        if self.values.ndim != 2 or not np.isfinite(self.values).all():
            raise RefuteError(f"A {self.name} needs one finite number an item in each list.")
        if len(self.values) < self.fewest_items:
            raise RefuteError(
                f"A study of a {self.name} needs at least {self.fewest_items} items, and there are "
                f"{len(self.values)}."
            )
        self.axes, self.coordinates = axes, self._embedded()
        dimensions = self.coordinates.shape[1]
        spread = np.linalg.eigvalsh(np.atleast_2d(np.cov(self.coordinates.T)))
        if spread[0] < 1e-9 or len(np.unique(self.coordinates.round(9), axis=0)) < dimensions + 2:
            raise RefuteError(
                f"The items' {' and '.join(axes)} vary too little to span a {self.name}. Add items "
                "from elsewhere on it, or choose another shape."
            )

    def _embedded(self) -> Array:
        """Each column in its own standard deviations, so that units do not matter."""
        spread = self.values.std(axis=0)
        return np.asarray((self.values - self.values.mean(axis=0)) / np.where(spread, spread, 1))

    def rivals(self) -> list[Rival]:
        raise NotImplementedError

    def _clusters(self, name: str, features: Array) -> Rival:
        counts = (2, 4, 6) if len(features) >= _MANY_ITEMS else (2, 3, 4)
        return Rival.regions(name, features, counts)


class Line(Shape):
    """Items in order along one number. Its rivals are a few clusters, and a closed loop.

    Example:
        >>> Line(range(1, 61), axis="atomic number")
    """

    name = "line"

    def __init__(self, values: ArrayLike, axis: str = "value") -> None:
        super().__init__([values], (axis,))

    def rivals(self) -> list[Rival]:
        places = np.unique(self.values)
        angles = TURN * self.values[:, 0] / (np.ptp(places) + np.diff(places).mean())
        loop = Rival.linear("a closed loop", _on_circle(angles))
        return [self._clusters("a few clusters", self.coordinates), loop]


class Circle(Shape):
    """Items around a cycle, on which `period` is one full turn. Its rivals are an open arc, cut
    anywhere, and a few clusters.

    Example:
        >>> Circle(range(1, 13), period=12, axis="month")
    """

    name = "circle"

    def __init__(self, values: ArrayLike, period: float, axis: str = "value") -> None:
        if not 0 < period < np.inf:
            raise RefuteError(f"A circle's period must be above 0, and it is {period:g}.")
        self.period = period
        super().__init__([values], (axis,))

    @property
    def angles(self) -> Array:
        """[items], in radians from 0 up to a full turn."""
        return np.asarray((self.values[:, 0] / self.period).round(9) % 1 * TURN)

    def _embedded(self) -> Array:
        return _on_circle(self.angles)

    def rivals(self) -> list[Rival]:
        places = np.unique(self.angles)
        cuts = places[np.unique(np.linspace(0, len(places), _CUTS, endpoint=False).astype(int))]
        unrolled = (self.angles - cuts[:, None]) % TURN
        arcs = np.concatenate([_on_circle(share * unrolled) for share in _ARCS])
        return [Rival.linear("an open arc", arcs), self._clusters("a few clusters", unrolled.T)]


class Plane(Shape):
    """Items at two numbers, in any units. Its rivals are one line, in any direction, and a few
    regions.

    Example:
        >>> Plane(periods, groups, axes=("period", "group"))
    """

    name = "plane"

    def __init__(self, x: ArrayLike, y: ArrayLike, axes: tuple[str, str] = ("x", "y")) -> None:
        super().__init__([x, y], axes)

    def rivals(self) -> list[Rival]:
        along = _on_circle(np.linspace(0, np.pi, 36, endpoint=False)) @ self.coordinates.T
        line = Rival.linear("one line", along[..., None])
        return [line, self._clusters("a few regions", along[::9].T)]


class Sphere(Shape):
    """Items at a longitude and a latitude, in degrees. Its rivals are those of `sphere_rivals`.

    Example:
        >>> Sphere(longitudes, latitudes)
    """

    name = "sphere"
    fewest_items = 20

    def __init__(self, longitude: ArrayLike, latitude: ArrayLike) -> None:
        super().__init__([longitude, latitude], ("longitude", "latitude"))

    def _embedded(self) -> Array:
        longitude, latitude = self.values.T
        if (farthest := np.abs(latitude).max()) > 90:
            raise RefuteError(
                f"A latitude of {farthest:g}° is beyond the pole. A sphere takes the longitude "
                "first and the latitude second, in degrees."
            )
        self._places = Places((), longitude % 360, latitude)
        return self._places.vectors

    def rivals(self) -> list[Rival]:
        return list(sphere_rivals(self._places).values())


def _on_circle(angles: Array) -> Array:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)
