"""Sentences that name settings, kept in parts so that the command can spell them as flags."""

import json
from collections.abc import Callable
from typing import Any, NamedTuple, Self


class Setting(NamedTuple):
    name: str
    value: Any = None
    """None names the setting alone."""

    def __str__(self) -> str:
        if self.value is None:
            return self.name
        value = self.value
        return f"{self.name}={json.dumps(value) if isinstance(value, str) else value}"


class Advice(str):
    """As text, it spells each setting as Python does."""

    parts: tuple[str | Setting, ...]

    def __new__(cls, *parts: str | Setting) -> Self:
        advice = super().__new__(cls, "".join(map(str, parts)))
        advice.parts = parts
        return advice


def worded(text: str, spell: Callable[[Setting], str]) -> str:
    """`text`, with any settings in it spelled another way."""
    if not isinstance(text, Advice):
        return text
    return "".join(spell(p) if isinstance(p, Setting) else worded(p, spell) for p in text.parts)
