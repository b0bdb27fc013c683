"""The paper's protocol (§2): 188 objects in 25 templates, read at the last token."""

from functools import cached_property

import numpy as np

from refute.claims.sphere.catalogue import DATA, Catalogue, paper_catalogue
from refute.claims.sphere.features import Features, RecordedAtlas
from refute.claims.sphere.objects_file import read_objects
from refute.harness import (
    Array,
    Atlas,
    NotApplicable,
    Requirement,
    Rival,
    Sample,
    Steering,
    Subject,
    Subspace,
    Template,
    digest,
    holds_somewhere,
    read_templates,
    sphere_rivals,
)

WIDTHS = (4, 8, 32, 128)
CAUSAL_WIDTH = 32  # a layer is edited if position is decodable from so many components


def at_widths(*widths: int) -> dict[str, dict[str, int]]:
    return {f"top{width}": {"components": width} for width in widths}


# The paper's 8 components, and 32, where small models keep their sphere.
BOTH_WIDTHS = at_widths(8, 32)


class Sky:
    def __init__(self, subject: Subject) -> None:
        self.subject = subject

    @property
    def layers(self) -> Array:
        return np.array(self.subject.layers)

    @property
    def early(self) -> Array:
        """A mask over `layers`: the first third of the blocks."""
        return (self.layers > 0) & (self.layers <= max(self.subject.depth // 3, 1))

    @property
    def late(self) -> Array:
        return self.layers > self.subject.depth - max(self.subject.depth // 3, 1)

    @cached_property
    def catalogue(self) -> Catalogue:
        if isinstance(self.subject, Features):
            return self.subject.file().catalogue
        path = self.subject.settings.path("objects")
        return read_objects(path) if path else paper_catalogue()

    @cached_property
    def templates(self) -> list[Template]:
        return read_templates(self.subject.settings.path("prompts") or DATA / "proximity.txt")

    @cached_property
    def proximity(self) -> Atlas:
        """Table 3's prompts, which ask what lies near the object."""
        return self._atlas(chat=False)

    @cached_property
    def chat(self) -> Atlas:
        """The same prompts, as the start of the assistant's answer."""
        return self._atlas(chat=True)

    @cached_property
    def generic(self) -> Atlas:
        """Table 4's prompts, which do not."""
        if isinstance(self.subject, Features):
            raise NotApplicable("it needs the generic prompts' states, which the file lacks")
        return Atlas(self.subject, self.catalogue, read_templates(DATA / "generic.txt"))

    def _atlas(self, chat: bool) -> Atlas:
        if isinstance(self.subject, Features):
            return RecordedAtlas(self.subject, self.templates, chat=chat)
        return Atlas(self.subject, self.catalogue, self.templates, chat=chat)

    @property
    def is_the_papers(self) -> bool:
        """Whether the objects and templates are the published ones, and not the user's."""
        own = self.subject.settings.options.keys() & {"objects", "prompts"}
        return self.catalogue.is_the_papers and not own

    @property
    def sample(self) -> Sample:
        whose = "the paper's" if self.catalogue.is_the_papers else "your"
        return Sample(len(self.catalogue.names), "objects", fixed_by=f"{whose} catalogue")

    def reproduces(self, model: str) -> bool:
        """Whether this is that published model on the paper's inputs, with its own rule."""
        is_trained = self.subject.source != "untrained"
        return self.subject.name == model and is_trained and self.is_the_papers

    @cached_property
    def rivals(self) -> dict[str, Rival]:
        return sphere_rivals(self.catalogue)

    @cached_property
    def subspace(self) -> Subspace:
        """Fitted beside the objects' type, and without each one's constellation and neighbours."""
        if isinstance(self.subject, Features):
            raise NotApplicable("it needs the model itself, not just its recorded features")
        vectors, regions = self.catalogue.vectors, self.catalogue.regions
        near = (vectors @ vectors.T > np.cos(np.radians(15))) | np.equal.outer(regions, regions)
        if (~near).sum(axis=1).min() < 10:
            raise NotApplicable("too few objects are left once an object's neighbours are held out")
        return Subspace(self.proximity, near, covariates=self.catalogue.constellations)

    @cached_property
    def answers(self) -> dict[int, str]:
        """What the model may name, by index: the constellations, or all objects if they are few."""
        named = self.catalogue.constellations | (self.catalogue.constellations.sum() < 12)
        names = self.catalogue.names
        return {i: name.removesuffix(" constellation") for i, name in enumerate(names) if named[i]}

    @cached_property
    def steering(self) -> Steering:
        return Steering(self.subspace, CAUSAL_WIDTH, self.answers)

    def has_three_axes(self, components: int) -> Requirement:
        reason = f"the top {components} components are not shown to hold all three axes"
        return Requirement(self.proximity.all_axes(components).holds, reason)

    def has_position(self, components: int) -> Requirement:
        reason = f"position is not shown to be decodable from the top {components} components"
        return Requirement(self.proximity.is_decodable(components), reason)

    def need_signal(self) -> None:
        """Where nothing is decodable, every absence would pass."""
        if not self._has_signal:
            raise NotApplicable("position is not decodable above chance at any width")

    @cached_property
    def _has_signal(self) -> bool:
        widths = [width for width in WIDTHS if width <= self.proximity.width]
        return any(holds_somewhere(self.proximity.above_chance(width)) for width in widths)

    def need_kinds(self, *kinds: Array) -> None:
        if min(kind.sum() for kind in kinds) < 10:
            raise NotApplicable("the catalogue has fewer than ten objects of a kind that it needs")

    def sharpest_layer(self, components: int) -> int:
        """The layer of least median error."""
        return int(self.layers[self.proximity.decoding(components).median_angle[0].argmin()])


def describe_inputs(subject: Subject) -> str:
    sky = Sky(subject)
    catalogue = sky.catalogue
    if sky.is_the_papers:
        return "paper"
    places = [list(catalogue.names), catalogue.kinds.tolist(), catalogue.vectors.round(6) + 0.0]
    return f"custom-{digest([places, [(t.before, t.after) for t in sky.templates]])[:12]}"
