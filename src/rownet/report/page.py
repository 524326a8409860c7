"""A page as data. All of its text is plain; the template escapes it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from rownet.inspection.results import Note, Provenance

Tone = Literal["good", "neutral", "caution"]

MAX_ROWS_LISTED = 1000
MAX_COLUMNS_ON_A_PHONE = 4
LONGEST_NAME = 80
NOTE_HEADINGS: dict[str, tuple[str, Tone]] = {
    "training rows": ("Not new rows", "caution"),
    "split": ("The split", "caution"),
    "wild targets": ("Wild targets", "caution"),
    "leak": ("Possible leak", "caution"),
    "twins": ("Twin rows", "caution"),
    "time": ("Time limit", "caution"),
    "classes": ("Classes", "caution"),
}


@dataclass(frozen=True)
class Card:
    label: str
    value: str
    detail: str = ""
    aside: str = ""
    """The same figure, measured another way."""


@dataclass(frozen=True)
class Finding:
    heading: str
    tone: Tone
    text: str

    @classmethod
    def of(cls, note: Note) -> Finding:
        return cls(*NOTE_HEADINGS.get(note.kind, (note.kind.capitalize(), "neutral")), note.text)


@dataclass(frozen=True)
class Cell:
    text: str = ""
    detail: str = ""
    span: tuple[float, float, float] | None = None
    """An interval and its point, as percentages of the cell's width."""
    bars: tuple[int, ...] = ()
    """A small histogram's heights, from 0 to 20."""


@dataclass(frozen=True)
class Grid:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    align: str
    """A letter for each column: l for text, r for numbers."""
    caption: str = ""
    stress_first: bool = False
    most_open: int = 18
    """A longer table starts folded."""

    @property
    def folded(self) -> bool:
        return len(self.rows) > self.most_open

    @property
    def stacks(self) -> bool:
        """Whether a phone shows each row as a block, since the columns would not fit."""
        return len(self.header) > MAX_COLUMNS_ON_A_PHONE - (self.align.count("l") > 1)

    @property
    def listed(self) -> Sequence[Sequence[Cell]]:
        return self.rows[:MAX_ROWS_LISTED]


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    draw: Callable[..., object]
    """Takes `ax`, as the functions of `rownet.plot` do."""
    wide: bool = False
    """Whether it has too much in it for half a page."""


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    pictures: Sequence[Picture] = ()
    grids: Sequence[Grid] = ()
    in_notebook: bool = False


@dataclass(frozen=True)
class Page:
    kind: str
    title: str
    lead: str
    basis: str = ""
    cards: Sequence[Card] = ()
    findings: Sequence[Finding] = ()
    sections: Sequence[Section] = ()
    """One without a picture or a table is left out."""
    details: dict[str, dict[str, str]] = field(default_factory=dict)


def picture(
    title: str, caption: str, plot: Callable[..., object], *arguments: Any, **options: Any
) -> Picture:
    return Picture(title, caption, partial(plot, *arguments, **options))


def cells(*texts: object) -> list[Cell]:
    return [Cell(short(text)) for text in texts]


def short(text: object) -> str:
    whole = str(text)
    return whole if len(whole) <= LONGEST_NAME else f"{whole[: LONGEST_NAME - 1]}…"


def in_words(names: Iterable[object], most: int = 3) -> str:
    """Such as "a, b and c"."""
    shown = [short(name) for name in names]
    if len(shown) > most + 1:
        shown[most:] = [f"{len(shown) - most:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def details_of(provenance: Provenance) -> dict[str, dict[str, str]]:
    plain: dict[str, Any] = provenance.as_dict()
    groups = {
        "Settings": plain["settings"],
        "Options": plain["options"],
        "Versions": plain["versions"],
        "Data": {"SHA-256": plain["data_hash"]},
    }
    shown = {
        title: {name: _typed(value) for name, value in group.items() if value not in (None, [], {})}
        for title, group in groups.items()
    }
    return {title: group for title, group in shown.items() if group}


def _typed(value: object) -> str:
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
