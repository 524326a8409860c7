"""The rows of a file that are data: not notes, rules, repeated headers or totals."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import polars as pl

from rownet.errors import RownetError
from rownet.tables.header import Header
from rownet.tables.shape import PROSE, RULE, Row
from rownet.tables.source import TAIL_ROWS, Block, Intent, name_key, rows_in_words
from rownet.tables.totals import Totals

Blocks = Callable[[], Iterable[Block]]


class Body:
    """Leaves out the rows under a header that do not agree with the table's shape."""

    def __init__(self, header: Header, intent: Intent, everything: Blocks) -> None:
        """`everything` gives all the rows under the header, from the first, on each call."""
        self._header, self._shape, self._intent = header, header.shape, intent
        self._header_rows = {_key(row) for row in header.above}
        self._notes: list[str] = []

        def without_notes() -> Iterator[tuple[Block, bool]]:
            for _, filled, left_out, tail in self._judged(everything()):
                yield from ((block.without(left_out), tail is not None) for block in filled)

        self._totals = Totals(without_notes, header.shape, intent)

    @property
    def notes(self) -> list[str]:
        """What was left out or assumed. It is complete once all the rows have been read."""
        return self._header.notes + self._notes

    def data(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """One or more blocks, with only the rows that are data."""
        remarks: dict[int, Row] = {}
        is_empty, has_blank_cases = True, False
        self._notes = []
        for held, filled, left_out, tail in self._judged(blocks):
            remarks |= left_out
            totals = self._totals.among(filled, tail or ())
            kept = held if self._intent.every_row else filled
            if self._intent.every_row and tail is None:
                has_blank_cases |= len(held[0].rows) > len(filled[0].rows)
            elif self._intent.every_row:
                last = max((r.number for r in tail or () if r.number not in totals), default=0)
                kept = self._without_padding(held, filled, last, has_blank_cases)
            for block in (each.without(left_out | totals) for each in kept):
                if len(block.rows):
                    is_empty = False
                    yield block
        if is_empty:
            yield block
        if worded := [row for row in remarks.values() if _is_worth_a_note(row)]:
            where = rows_in_words([row.number for row in worded])
            self._notes.append(f"Left out {where}, unlike the data: {worded[0].quoted()}.")
        if totals:
            self._notes.append(
                f"Left out {rows_in_words(list(totals))}, a summary of other rows: "
                f"{next(iter(totals.values())).quoted()}. To keep it, give --totals keep."
            )

    def _without_padding(
        self, held: list[Block], filled: list[Block], last: int, has_blank_cases: bool
    ) -> list[Block]:
        """Spreadsheets pad a table with blank rows after its `last` row of data.

        They are cases instead if there is only one, or if others stand among the data.
        """

        def n_blank(keep: Callable[[pl.Series], pl.Series]) -> int:
            pairs = zip(held, filled, strict=True)
            return sum(int(keep(a.rows).sum()) - int(keep(b.rows).sum()) for a, b in pairs)

        n_after = n_blank(lambda rows: rows > last)
        if not any((block.rows > last).any() or block.ragged for block in filled):
            if n_after < 2 or not last or has_blank_cases or n_blank(lambda rows: rows < last):
                return held
            self._notes.append(f"Left out the {n_after:,} blank rows under the table.")
        return held if len(self._shape.kinds) == 1 else [b.where(b.rows <= last) for b in held]

    def _judged(
        self, blocks: Iterable[Block]
    ) -> Iterator[tuple[list[Block], list[Block], dict[int, Row], list[Row] | None]]:
        """Runs of blocks, the same without blank rows, and their rows that are not data.

        The last run also has the last rows of data.
        """
        previous = self._header.last_row
        for held, filled, is_last in _holding_the_tail(blocks):
            left_out: dict[int, Row] = {}
            tail = None
            if is_last:
                rows = [row for block in filled for row in (*block.last_rows(), *block.ragged)]
                rows = sorted(row for row in rows if any(row.cells))[-TAIL_ROWS:]
                end = self._end_of_table(rows)
                left_out = {row.number: row for row in rows[end:]}
            for block in filled:
                for row in (*block.ragged, *self._suspects(block)):
                    if row.number not in left_out and self._is_foreign(row, block, previous):
                        left_out[row.number] = row
                previous = block.rows[-1] if len(block.rows) else previous
            if is_last:
                tail = [row for row in rows if row.number not in left_out]
            yield held, filled, dict(sorted(left_out.items())), tail

    def _end_of_table(self, rows: Sequence[Row]) -> int:
        """How many of the file's last rows come before the notes under the table."""
        shape, end = self._shape, len(rows)
        if len(shape.kinds) == 1:
            return end
        steps = [after.number - before.number for before, after in pairwise(rows)]
        usual = sorted(steps)[len(steps) // 3] if steps else 1
        starts = [at for at, step in enumerate(steps, 1) if step > usual]
        n_filled = min((len(row.filled) for row in shape.rows[:-TAIL_ROWS] or rows[:3]), default=0)

        def is_odd(row: Row) -> bool:
            return len(row.cells) != len(shape.kinds) or bool(shape.disagreeing(row))

        def is_outside(part: Sequence[Row]) -> bool:
            """For rows that a blank row sets apart."""
            are_sparse = all(len(row.filled) < n_filled for row in part)
            if self._is_new_heading(part[0]) or (are_sparse and any(map(is_odd, part))):
                return len(part) < len(rows) / 2 or not any(map(shape.fits, part))
            return (are_sparse or all(map(is_odd, part))) and not any(
                shape.fits(row) or row.is_blank for row in part
            )

        while end > 1:
            start = max((at for at in starts if at < end), default=end)
            if start < end and is_outside(rows[start:end]):
                end = start
            elif shape.is_note(rows[end - 1]) or self._is_remark(rows[end - 1]):
                end -= 1
            else:
                break
        return end

    def _is_remark(self, row: Row) -> bool:
        """Whether a row is words alone, and has the wrong width or one word in place of a value."""
        shape = self._shape
        if row.has_values or not shape.value_columns:
            return False
        is_stray = len(row.filled) == 1 and any(
            a in shape.value_columns for a in shape.disagreeing(row)
        )
        return len(row.cells) != len(shape.kinds) or (is_stray and not self._intent.every_row)

    def _is_new_heading(self, row: Row) -> bool:
        return self._shape.is_heading(row) and _key(row) not in self._header_rows

    def _is_foreign(self, row: Row, block: Block, previous: int) -> bool:
        """Whether a row among the data is to be left out. One that may be data is refused."""
        shape, width = self._shape, len(self._shape.kinds)
        is_comment = row.cells[0].startswith(("# ", "```")) and not shape.agreeing(row)
        if _key(row) in self._header_rows or row.is_rule:
            return width > 1 or bool(shape.value_columns)
        if shape.is_note(row):  # if it has a row's width, it may be a case with one cell filled
            return len(row.cells) != width or not self._intent.every_row
        if len(row.cells) == 1 < width and self._is_remark(row):  # such as a page number
            return True
        if is_comment and (len(row.cells) != width or shape.disagreeing(row)):
            return True
        if shape.is_heading(row):
            n_names = len(set(_key(row)) & set(map(name_key, self._header.names)))
            is_apart = row.number - 1 != previous and row.number - 1 not in block.rows
            if 2 * n_names > width or (is_apart and len(row.filled) > width // 2):
                raise RownetError(
                    f"Row {row.number:,} looks like the header of another table: {row.quoted()}. "
                    "Put each table in its own file, with the same names in each."
                )
        if len(row.cells) != width:
            raise RownetError(
                f"Row {row.number:,} has {len(row.cells):,} cell{'s' * (len(row.cells) > 1)}, but "
                f"the header has {width:,}: {row.quoted()}. Mend the row (quote a cell that holds "
                "the delimiter), or give --delimiter or --header-row."
            )
        return False

    def _suspects(self, block: Block) -> Iterator[Row]:
        """The few rows that are worth a closer look: those with words, and with no value."""
        names = [name_key(name) for name in self._header.cells]
        # A parsed column with no blanks rules out every row at once.
        for at in sorted(self._shape.value_columns, key=lambda at: block.is_text(at)):
            cells = block.cells[at]
            if not re.match(r"\W*\d", names[at]):
                if not (block.is_text(at) or cells.has_nulls()):
                    return
                is_value = (
                    cells.str.contains(r"^\W*\d") if block.is_text(at) else cells.is_not_null()
                )
                is_note = cells.str.contains(PROSE) if at == 0 and block.is_text(at) else False
                if not len((block := block.where(~is_value.fill_null(False) | is_note)).rows):
                    return
        texts = [at for at in range(len(names)) if block.is_text(at)]
        if not texts:
            return
        first = block.cells[texts[0]].str.strip_chars().str.strip_prefix("\ufeff")
        starts = [row.cells[texts[0]] for row in self._header.above if row.cells[texts[0] :]]
        is_suspect = first.str.to_lowercase().is_in([cell.lower() for cell in starts])
        is_suspect |= first.str.contains(RULE)
        if len(names) > 1:
            is_suspect |= block.cells[-1].is_null() & first.str.contains(PROSE)
        worded = [block.cells[at] for at in self._shape.value_columns if at in texts][:2]
        if len(worded) > 1:
            is_suspect |= (worded[0] != worded[1]).fill_null(False)
        yield from block.where(is_suspect.fill_null(False)).text_rows()


def _key(row: Row) -> tuple[str, ...]:
    return tuple(name_key(cell.lstrip("\ufeff").strip('"')) for cell in row.filled)


def _is_worth_a_note(row: Row) -> bool:
    return not row.is_rule and not row.filled[0].startswith(("# ", "```"))


def _holding_the_tail(blocks: Iterable[Block]) -> Iterator[tuple[list[Block], list[Block], bool]]:
    """Runs of blocks, the same without blank rows, and whether the run holds the last rows."""
    held: list[Block] = []
    filled: list[Block] = []
    n_filled = 0
    for block in blocks:
        held.append(block)
        filled.append(block.without_blank_rows())
        n_filled += len(filled[-1].rows)
        while n_filled - len(filled[0].rows) >= TAIL_ROWS:
            n_filled -= len(filled[0].rows)
            yield [held.pop(0)], [filled.pop(0)], False
    yield held, filled, True
