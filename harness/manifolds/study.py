"""The three questions about items on a shape: is it there, is it that shape, and is it used?"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from refute.harness.errors import NotApplicable, RefuteError
from refute.harness.manifolds.closure import closure
from refute.harness.manifolds.contest import Rival, contest
from refute.harness.manifolds.decoder import ATLAS_CHOICES, Decoder
from refute.harness.manifolds.items import Items
from refute.harness.manifolds.mean_decoder import MeanDecoder
from refute.harness.manifolds.shapes import Circle
from refute.harness.manifolds.steering import Steering
from refute.harness.manifolds.study_figures import study_figures
from refute.harness.manifolds.subspace import Subspace
from refute.harness.subjects.saved import SavedStates
from refute.harness.subjects.subject import Subject
from refute.harness.support.templates import Template
from refute.harness.verdicts.findings import Finding, Requirement
from refute.harness.verdicts.headlines import holds_somewhere
from refute.harness.verdicts.samples import Sample

STUDY_CHOICES = {name: words for name, words in ATLAS_CHOICES.items() if name != "pca_in_fold"}
_TEMPLATES = (
    "The one that is closest to X is",
    "This page is about X",
    "We were talking about X",
    "Today's topic is X",
)
_STRENGTHS = (1, 2)
_ITEMS_A_COMPONENT, _WIDEST = 4, 64


class ManifoldStudy:
    """Some items, put to one subject. Each of its three methods returns a claim's `Finding`.

    An item's state is its mean over the templates. A ridge regression decodes it, from as many
    principal components as serve best inside the folds.

    Args:
        subject: A model, or saved states with their rows in the items' order.
        items: The names, and the shape that they should lie on.
        templates: Each name goes into every one of them. `used` asks the first that goes on after
            the name, which should ask for a nearby item. By default there are four neutral ones.
        token: Where to read and edit: "slot" is the name's last token, and "last" the prompt's.

    Example:
        >>> ManifoldStudy(subject, read_items("months.csv", "circle:number:12")).shape()
    """

    def __init__(
        self,
        subject: Subject,
        items: Items,
        templates: Sequence[Template | str] | None = None,
        token: str = "slot",
    ) -> None:
        if token not in ("slot", "last"):
            raise RefuteError(f"The token to read is {token!r}. Choose 'slot' or 'last'.")
        self.subject, self.items = subject, items
        self._templates, self._token = _TEMPLATES if templates is None else templates, token

    @cached_property
    def decoder(self) -> Decoder:
        subject, items, templates = self.subject, self.items, self._templates
        if isinstance(subject, SavedStates) and not subject.knows_prompts:
            count = subject.rows_for_each(len(items.names))
            templates = [Template(f"{index}: ", "") for index in range(count)]
        names, places = items.names, items.shape.coordinates
        return MeanDecoder(subject, names, places, templates, groups=items.groups, at=self._token)

    @cached_property
    def components(self) -> int:
        """For least squares and a circle's closure: one for every four items in a fit."""
        groups, dimensions = self.decoder.groups, self.items.shape.coordinates.shape[1]
        fitted = len(groups) - np.bincount(groups).max()
        wanted = np.clip((fitted + 1) // _ITEMS_A_COMPONENT, dimensions + 1, _WIDEST)
        return min(int(wanted), self.decoder.width)

    def decodable(self) -> Finding:
        """For a `Where.SOME` claim: held-out R² is above 0, and beats relabellings of the items."""
        decoder, components = self.decoder, self.components
        return Finding(
            decoder.above_chance(components),
            measures=decoder.decoding(components).curves,
            details=self._details,
            sample=self._sample,
            figures_at=lambda layer: study_figures(decoder, self.items, components, layer),
        )

    def shape(self) -> Finding:
        """For a `Where.BEST` claim: the shape beats each rival, at the layer of highest R²."""
        decoder, components, shape = self.decoder, self.components, self.items.shape
        unmet = "the coordinates are not shown to be decodable"
        if not holds_somewhere(decoder.above_chance(components)):
            raise NotApplicable(unmet)
        rivals = shape.rivals()
        if self.items.labels is not None:
            rivals.append(Rival.labels("the items' labels", self.items.labels))
        all_axes, *checks = contest(decoder, components, rivals)
        if isinstance(shape, Circle):
            checks.append(closure(decoder.scores(components)[:, :, 0], shape.angles))
        decodable = decoder.is_decodable(components)
        best = np.where(decodable, decoder.decoding(components).r2[0], -np.inf).argmax()
        return Finding(
            [*checks, all_axes],
            requires=Requirement(decodable, unmet),
            at=self.subject.layers[best],
            details=self._details,
            sample=self._sample,
        )

    def used(self) -> Finding:
        """For a `Where.SOME` claim: moving the state inside the subspace moves the answer."""
        if isinstance(self.subject, SavedStates):
            raise NotApplicable("it needs a model to steer, not just saved states")
        return Steering(Subspace(self.decoder), self.components).moves_answer(_STRENGTHS)

    @property
    def _sample(self) -> Sample:
        units = "items" if self.items.groups is None else "groups"
        return Sample(int(self.decoder.groups.max()) + 1, units, fixed_by="the study")

    @property
    def _details(self) -> dict[str, object]:
        shape, names = self.items.shape, self.items.names
        return {"shape": shape.name, "items": len(names)}
