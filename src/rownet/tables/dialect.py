"""How a text file splits into cells: its delimiter and quotes, and its rows one by one."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from rownet.errors import RownetError
from rownet.tables.shape import RULE, kind_of
from rownet.tables.source import SAMPLE_ROWS, cell_too_long

NO_DELIMITER = "\x1f"

_DELIMITERS = "\t;,|"
_SAMPLE_SIZE = 200_000
_ARFF_NAME = re.compile(r"""@attribute\s+(?:'(.*?)(?<!\\)'|"(.*?)"|([^\s{]+))""", re.I)


class Record(NamedTuple):
    """A row, which a line break inside quotes can spread from its first line to its last."""

    first: int
    last: int
    cells: list[str]


class Dialect(NamedTuple):
    delimiter: str
    quote: str = '"'
    comment: str | None = None
    """What starts a line that is no row, where the format says so."""

    def records(
        self,
        lines: Iterable[str],
        first: int = 1,
        is_row: Callable[[list[str]], bool] = lambda _: False,
    ) -> Iterator[Record]:
        """Rows as a spreadsheet splits them, from line `first`.

        A stray quote seems to join many lines into one row. If each of them `is_row` when split
        on the delimiter alone, the quote is only a character.
        """
        taken: list[str] = []

        def take() -> Iterator[str]:
            for line in lines:
                taken.append(line)
                yield "\n" if self.comment and line.startswith(self.comment) else line

        try:
            for cells in self._reader(take()):
                if len(taken) == 1:
                    yield Record(first, first, cells)
                elif all(map(is_row, split := [self._split(line) for line in taken])):
                    yield from (Record(at, at, each) for at, each in enumerate(split, first))
                else:
                    next(self._reader(taken, strict=True))
                    yield Record(first, first + len(taken) - 1, cells)
                first += len(taken)
                taken.clear()
        except csv.Error as error:
            if "limit" in str(error):
                raise cell_too_long(f"Row {first:,}") from None
            raise RownetError(
                f"Row {first:,} opens a quote that is not closed: {taken[0].strip()[:60]!r}. "
                "Close it, or remove it."
            ) from None

    def _reader(self, lines: Iterable[str], strict: bool = False) -> Iterator[list[str]]:
        return csv.reader(
            (line.strip() + "\n" for line in lines) if self.delimiter == " " else lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            escapechar="\\" if self.quote == "'" else None,
            skipinitialspace=True,
            strict=strict,
        )

    def _split(self, line: str) -> list[str]:
        """One line's cells. Only a quote that wraps a whole cell is taken for one."""
        cells = line.rstrip("\n").split(self.delimiter)
        return [re.sub(rf"^{self.quote}(.*){self.quote}$", r"\1", cell) for cell in cells]


def choose_delimiter(all_lines: Iterable[str]) -> str:
    """The delimiter that gives the most rows of one width."""
    lines, size = [], 0
    for line in all_lines:
        if line.strip() and not line.startswith(("# ", "% ", "```", "sep=")):
            lines += [] if re.match(RULE, line) else [line]
        if len(lines) > 3 and ((size := size + len(line)) > _SAMPLE_SIZE or lines[SAMPLE_ROWS:]):
            break
    are_single_values = all(kind_of(line.strip()) != "word" for line in lines[1:])

    def rows_split_on(delimiter: str) -> list[list[str]]:
        rows: list[list[str]] = []
        with suppress(RownetError):  # a wrong delimiter, or the sample's end, can break a quote
            records = Dialect(delimiter).records(lines, is_row=lambda cells: delimiter == "\t")
            rows.extend(record.cells for record in records)
        return rows

    def steady_rows(delimiter: str) -> tuple[int, bool, int]:
        widths = list(map(len, rows_split_on(delimiter)))
        [(width, count)] = Counter(w for w in widths if w > 1).most_common(1) or [(0, 0)]
        if count and widths[0] == 1:  # a title, or the name of the only column?
            is_steady = 2 * count > len(widths) - widths.index(width) + 1
            count *= is_steady and not are_single_values
        return count, delimiter in "\t;", width  # in a tie, commas are likelier to be content

    scores = {delimiter: steady_rows(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    # Spaces are in any text, so they must give nearly every row one width, and a column of numbers.
    count, _, width = steady_rows(" ")
    if count > max(2 * scores[best][0], 0.8 * len(lines), 1) and not are_single_values:
        columns = zip(*(row for row in rows_split_on(" ") if len(row) == width), strict=True)
        if any(sum(kind_of(cell) == "number" for cell in each) >= count / 2 for each in columns):
            return " "
    return best if scores[best][0] else NO_DELIMITER


def arff_header(lines: Iterable[str]) -> tuple[list[str], int] | None:
    """The names that an ARFF file declares, and the line of `@data`. None for any other file."""
    names: list[str] = []
    numbered = ((at, line.strip()) for at, line in enumerate(lines, 1))
    statements = ((at, line) for at, line in numbered if line and not line.startswith("%"))
    if not any(line.lower().startswith("@relation") for _, line in islice(statements, 1)):
        return None
    for at, line in statements:
        if declared := _ARFF_NAME.match(line):
            names.append("".join(declared.groups("")))
        elif names and line.lower().startswith("@data"):
            if any(row.startswith("{") for _, row in islice(statements, 1)):
                raise RownetError("It is sparse ARFF. Save it as dense ARFF, or as CSV.")
            return names, at
    raise RownetError("It is ARFF with no @attribute or no @data line.")
