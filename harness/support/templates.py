"""Prompt templates: text with one slot for a name."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from refute.harness.errors import RefuteError
from refute.harness.support.files import read_text
from refute.harness.support.prompts import Prompt

MAX_TEMPLATES = 200
MAX_LENGTH = 1000  # characters

_LONE_X = re.compile(r"(?<![\w{])(?<!\w-)X(?![\w}]|-\w)")


@dataclass(frozen=True)
class Template:
    """The text before and after one slot.

    Example:
        >>> Template.parse("After {name} comes").prompt("Monday")
        'After Monday comes'
    """

    before: str
    after: str

    @classmethod
    def parse(cls, text: str) -> Template:
        """The slot is `{name}` if the text has that, and otherwise an X that stands alone."""
        parts = text.split("{name}") if "{name}" in text else _LONE_X.split(text)
        if len(parts) != 2:
            problem = "no slot" if len(parts) == 1 else "more than one slot"
            raise ValueError(f"{text!r} has {problem}. Write {{name}} once, where the name goes")
        return cls(*parts)

    @classmethod
    def all_of(cls, given: Sequence[Template | str] | Template) -> list[Template]:
        """One or several, as templates or as their texts."""
        listed = [given] if isinstance(given, str | Template) else given
        try:
            return [cls.parse(one) if isinstance(one, str) else one for one in listed]
        except ValueError as error:
            raise RefuteError(f"The template {error}.") from error

    def fill(self, name: str) -> str:
        return f"{self.before}{name}{self.after}"

    def prompt(self, name: str) -> Prompt:
        """The filled text, which remembers where the name is."""
        return Prompt(self.fill(name), slot=(len(self.before), len(self.before) + len(name)))


def read_templates(path: Path) -> list[Template]:
    """One template a line. Blank lines, and a spreadsheet's quotes around a line, are ignored."""
    templates: dict[Template, int] = {}
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = line.strip()
        if re.fullmatch(r'"([^"]|"")*"', text):
            text = text[1:-1].replace('""', '"').strip()
        if not text:
            continue
        try:
            if len(text) > MAX_LENGTH:
                raise ValueError(f"a template may have at most {MAX_LENGTH} characters")
            if re.search(r"[\x00-\x1f]", text):
                raise ValueError(f"{text!r} has a control character in it")
            template = Template.parse(text)
            if template in templates:
                raise ValueError(f"it repeats line {templates[template]}")
        except ValueError as error:
            raise RefuteError(f"{path}, line {number}: {error}.") from error
        templates[template] = number
    if not 1 <= len(templates) <= MAX_TEMPLATES:
        raise RefuteError(f"{path} has {len(templates)} templates; it needs 1 to {MAX_TEMPLATES}.")
    return list(templates)
