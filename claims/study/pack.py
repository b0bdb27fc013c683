"""`refute study`: the three questions of a manifold study, about the items in a user's file."""

from refute.harness import (
    ManifoldStudy,
    NotApplicable,
    Option,
    PlantedItems,
    RefuteError,
    SavedStates,
    Settings,
    Subject,
    read_items,
    read_templates,
    study_pack,
)


def study(subject: Subject) -> ManifoldStudy:
    if isinstance(subject, PlantedItems):
        return ManifoldStudy(subject, subject.items)
    given = {name: str(value) for name, value in subject.settings.options.items()}
    if "items" not in given:
        raise NotApplicable("it needs a file of items; see `refute study --help`")
    if "shape" not in given:
        raise RefuteError("--items needs a --shape, such as --shape=line:atomic_number.")
    items = read_items(given["items"], given["shape"], given.get("group"), given.get("labels"))
    prompts = subject.settings.path("prompts")
    templates = read_templates(prompts) if prompts else None
    return ManifoldStudy(subject, items, templates, given.get("token", "slot"))


def saved_states(settings: Settings) -> list[Subject]:
    path = settings.path("states")
    return [SavedStates(path, name=path.stem, settings=settings)] if path else []


STUDY = study_pack(
    "study",
    study,
    options=[
        Option("items", "the table of a manifold study; see `refute study --help`"),
        Option("shape", "the shape that those items should lie on", "SHAPE"),
        Option("group", "their column of groups to hold out together", "COLUMN"),
        Option("labels", "their column of labels, as a rival to the shape", "COLUMN"),
        Option("prompts", "your own templates, one a line"),
        Option("token", "where a study reads and edits: slot or last", "PLACE"),
        Option(
            "states", "the items' saved states (.npy), in place of a model", "FILE", saved_states
        ),
    ],
)
