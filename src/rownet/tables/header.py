"""The top of a table: which row holds the names, if any does, and where the data starts."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise, takewhile

from rownet.errors import RownetError
from rownet.tables.shape import Row, Shape, kind_of
from rownet.tables.source import Intent, check_width, name_key, rows_in_words
from rownet.tables.units import UNIT

_TYPE = "numeric|number|int(?:eger)?|float|double|real|continuous|string|text|categorical|date"
_UNIT = re.compile(rf"{UNIT}|{_TYPE}|\[.+\]|\(.+\)|<[a-z]+>|[^\W\d]+/\w+|[^\w?]+")
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")
_MADE_UP_NAME = re.compile(r"column_[0-9]+")
_COMMENT = ("#", "%", "//", "; ")
_MAX_HEADER_ROWS = 4


@dataclass
class Header:
    """The column names, and what the rows under them are like."""

    cells: list[str]
    """The names as given, of which some may be blank or repeated."""
    last_row: int
    """The data starts after this row."""
    shape: Shape
    above: Sequence[Row] = ()
    """The rows before the data, which come again where files were joined or pages printed."""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.names = [name or f"column_{at}" for at, name in enumerate(self.cells, 1)]
        self.unnamed = frozenset(set(self.names) - set(self.cells))
        self.repeated = frozenset(n for n, count in Counter(self.names).items() if count > 1)


def find_header(sample: Sequence[Row], intent: Intent) -> Header:
    """Find the header among a file's first rows, or take it from the row that was given."""
    rows = [row for row in sample if any(row.cells)]
    if not rows:
        raise RownetError("It is empty. A table needs a row of column names.")
    check_width(max(len(row.cells) for row in rows))
    given = intent.options.header_row
    if given and given not in (row.number for row in rows):
        raise RownetError("--header-row names a row that is empty.")
    at = [row.number for row in rows].index(given) if given else _first_row(rows, intent.known)
    top, below = rows[at], rows[at + 1 :]
    shape = Shape([row for row in below if row.cells != top.cells], len(top.cells))
    has_none = given == 0 or (given is None and _is_data(top, shape, intent.known))
    while (
        has_none and at and len(rows[at - 1].cells) == len(top.cells) and shape.fits(rows[at - 1])
    ):
        at, top = at - 1, rows[at - 1]  # a row with many blanks passes for a title
    notes = []
    if skipped := [row.number for row in rows[:at] if not given and _is_worth_a_note(row)]:
        notes.append(f"Left out {rows_in_words(skipped)}, above the table.")
    if has_none:
        if given is None:
            notes.append(
                f"Row {top.number:,} looks like data, so the columns are called column_1, column_2 "
                f"and so on. If it holds their names, give --header-row {top.number}."
            )
        shape = Shape(rows[at:], len(top.cells))
        return Header([""] * len(top.cells), top.number - 1, shape, notes=notes)

    def is_more_header(row: Row) -> bool:
        return _continues(top, row, below, intent.every_row)

    under = list(takewhile(is_more_header, below[:_MAX_HEADER_ROWS]))
    if worded := [row for row in under if not row.is_rule]:
        numbers = [row.number for row in worded]
        notes.append(f"Took {rows_in_words(numbers)} for more of the header: {worded[0].quoted()}.")
    groups = [row for row in rows[max(at - 1, 0) : at] if row.number == top.number - 1]
    names = _joined_names([row for row in groups if any(row.cells[1:])], top, worded)
    if names[0].startswith("# ") and not names[0].startswith("# of "):  # as NumPy writes a header
        names[0] = names[0] if name_key(names[0]) in intent.known else names[0][2:]
    if given is None and all(kind_of(cell) == "number" for cell in top.filled):
        notes.append(f"Took row {top.number:,} for the header. If it is data, give --header-row 0.")
    above = rows[: at + 1 + len(under)]
    recurring = [] if _is_data(top, shape, frozenset()) else above  # data may repeat the names
    if under:
        shape = Shape([row for row in below[len(under) :] if row.cells != top.cells], len(names))
    return Header(names, above[-1].number, shape, recurring, notes)


def _is_worth_a_note(row: Row) -> bool:
    return not row.is_rule and not row.cells[0].startswith((*_COMMENT, "```", "sep="))


def _first_row(rows: list[Row], known: frozenset[str]) -> int:
    """The position of the table's first row, under any comments, titles and export details."""
    first = _count_comments(rows)
    plain = [at for at in range(first, len(rows)) if not rows[at].is_rule] or [first]
    return _under_details(rows, plain[_count_titles([rows[at] for at in plain])], known)


def _count_comments(rows: list[Row]) -> int:
    """A comment as wide as the table holds the names, unless the row after the comments does."""
    first = next((at for at, row in enumerate(rows) if not row.cells[0].startswith(_COMMENT)), 0)
    width = len(rows[first].cells)
    if not first or len(rows[first - 1].filled) <= width // 2:
        return first
    shape = Shape(rows[first + 1 :], width)
    if shape.value_columns and not (rows[first].has_values or shape.fits(rows[first])):
        return first
    wide = [at for at in range(first) if len(rows[at].cells) == width]
    return max(wide, key=lambda at: (not rows[at].has_values, at), default=first)


def _under_details(rows: list[Row], top: int, known: frozenset[str]) -> int:
    """Details such as "Date,2024-05-01" can be as wide as the table that follows them.

    So a later row is the header if it has more of the `known` names or, with little data before it,
    if it follows a blank row, a sentence or a row that holds values.
    """
    [(width, _)] = Counter(len(row.cells) for row in rows[top:]).most_common(1)
    shape = Shape(rows[top + 1 :], width)

    def n_known(row: Row) -> int:
        return len(known.intersection(map(name_key, row.cells)))

    n_fitting = 0
    for at in range(top + 1, len(rows) - 1):
        row = rows[at]
        if shape.fits(row):
            if 2 * (n_fitting := n_fitting + 1) > max(at - top, 4):
                break
        elif len(row.filled) > width // 2 and shape.disagreeing(row):
            gain = n_known(row) - n_known(rows[top])
            is_apart = row.number > rows[at - 1].number + 1 and not _is_double_spaced(rows)
            is_new = shape.is_heading(row) and row.cells != rows[top].cells and 2 * at < len(rows)
            is_detail = rows[top].is_spaced or rows[top].has_values
            is_better = is_detail and all(row.cells) and not all(map(_UNIT.fullmatch, row.cells))
            if gain > 0 or (gain == 0 and is_new and (is_apart or (is_better and not n_fitting))):
                top = at
    return top


def _is_double_spaced(rows: list[Row]) -> bool:
    return rows[-1].number - rows[0].number >= 2 * (len(rows) - 1)


def _count_titles(rows: list[Row]) -> int:
    """How many rows of titles, notes or group names come before the first full row."""
    counts = [len(row.filled) for row in rows]
    widths = Counter(len(row.cells) for row in rows if row.cells[1:])
    usual = max(widths, key=widths.__getitem__, default=1)
    width = max(n for n, row in zip(counts, rows, strict=True) if len(row.cells) <= usual)
    fullest = next(at for at, count in enumerate(counts) if count >= width)
    for at, row in enumerate(rows[:fullest]):
        if 2 * counts[at] < width:
            continue
        # A header with blank cells is told from a title by whether better names follow it.
        better = next(i for i in range(at + 1, fullest + 1) if counts[i] > counts[at])
        data_follows = any(each.has_values for each in rows[better + 1 : better + 3])
        is_lone_title = counts[at] == 1 and bool(row.cells[0])
        is_groups = counts[at] < width - 1 and data_follows
        is_apart = rows[better].number > row.number + 1 and not _is_double_spaced(rows)
        is_short = len(row.cells) < len(rows[better].cells) == usual
        if rows[better].has_values and not (is_short and is_apart):
            return at
        if not (is_lone_title or is_groups or is_apart or is_short):
            return at
    return fullest


def _is_data(top: Row, shape: Shape, known: frozenset[str]) -> bool:
    """Whether the table's first row is like the others, so that the file has no header."""
    if known.intersection(map(name_key, top.cells)):
        return False
    agreeing, disagreeing = shape.agreeing(top), shape.disagreeing(top)
    if known and all(map(_MADE_UP_NAME.fullmatch, known)) and all(top.cells) and not disagreeing:
        return True
    if not shape.rows:
        return all(kind_of(cell) != "word" for cell in top.cells) and top.has_values
    n_strays = sum(at in shape.value_columns for at in disagreeing)
    if len(agreeing) <= len(disagreeing) + 3 * n_strays:
        return False
    has_values = any(at in shape.value_columns for at in agreeing)
    return (has_values or len(agreeing) > 1) and not _are_numbered_names(top, shape)


def _are_numbered_names(row: Row, shape: Shape) -> bool:
    """Whether a row's numbers name their columns, as years, positions and wavelengths do."""
    numbers = {}
    for at in shape.value_columns:
        if (value := _float("".join(row.cells[at : at + 1]))) is not None:
            others = [each for each in map(_float, shape.columns[at]) if each is not None]
            numbers[at] = value, min(others, default=value), max(others, default=value)
    if not numbers:
        return False
    if all(_YEAR.fullmatch(row.cells[at]) for at in numbers):
        n_years = [sum(map(bool, map(_YEAR.fullmatch, shape.columns[at]))) for at in numbers]
        if not all(n_years):
            return True
    if all("." not in row.cells[at] for at in numbers) and all(
        "." in cell for at in numbers for cell in shape.columns[at] if cell
    ):
        return True
    values = [value for value, _, _ in numbers.values()]
    steps = {round(after - before, 6) for before, after in pairwise(values)}
    if not steps or min(steps) <= 0 <= max(steps):
        return False
    n_far = sum(not 2 * low - high <= v <= 2 * high - low for v, low, high in numbers.values())
    is_even = len(steps) == 1 and (len(values) > 2 or values == [0, 1])
    return is_even or (2 * n_far > len(values) > 2 and len(shape.rows) > 2)


def _float(cell: str) -> float | None:
    try:
        return float(cell.replace(",", ".")) if kind_of(cell) == "number" else None
    except ValueError:
        return None


def _continues(top: Row, row: Row, below: Sequence[Row], every_row: bool) -> bool:
    """Whether a row under the names holds units, descriptions or more names, or is a rule."""
    if row.is_rule:
        return True
    shape = Shape([each for each in below[:30] if each.number > row.number], len(top.cells))
    if not shape.rows:
        return False
    names = [*top.cells, *[""] * len(row.cells)]
    under_names = [bool(names[at]) for at, cell in enumerate(row.cells) if cell]
    has_no_label = shape.lacks_its_label(row)
    if has_no_label and any(at in shape.value_columns for at in shape.disagreeing(row)):
        return len(shape.agreeing(row)) <= len(shape.disagreeing(row))
    if row.has_values and shape.agreeing(row):
        return has_no_label and not all(under_names) and _are_numbered_names(row, shape)
    if all(map(_UNIT.fullmatch, row.filled)) and shape.value_columns and len(top.cells) > 1:
        # Dashes alone could be a row of blanks, which must get its prediction.
        return not every_row or not row.is_blank
    if shape.is_heading(row) or (not any(under_names) and len(row.cells) == len(top.cells)):
        return True
    # With one column of numbers, its word must tell more than "unknown" would.
    return not shape.agreeing(row) and any(
        _words(row.cells[at]) & _words(names[at])
        for at in shape.disagreeing(row)
        if at in shape.value_columns
    )


def _words(cell: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", cell.casefold()))


def _joined_names(over: list[Row], top: Row, under: list[Row]) -> list[str]:
    """The names in `top`. The header's other rows tell apart those that are blank or repeated."""
    width = len(top.cells)
    stack = [(row.cells + [""] * width)[:width] for row in (*over, top, *under)]
    counts = Counter(top.cells)
    has_text_under = [any(cells) for cells in zip(*stack[len(over) + 1 :], strict=True)]
    # A group's name stands over its first column only.
    spread = [list(accumulate(cells, _latest)) for cells in stack]
    names = list(top.cells)
    for at, name in enumerate(top.cells):
        leads_group = top.cells[at + 1 : at + 2] == [""] and any(has_text_under[at + 1 : at + 2])
        if name and counts[name] == 1 and not leads_group:
            continue
        last = max((row for row, cells in enumerate(stack) if cells[at]), default=0)
        parts = [*(cells[at] for cells in spread[:last]), stack[last][at]]
        names[at] = " ".join(dict.fromkeys(filter(None, parts)))
    return names


def _latest(last: str, cell: str) -> str:
    return cell or last
