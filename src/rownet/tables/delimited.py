"""CSV and the like as blocks of rows. Polars reads regular text, and the csv module the rest."""

import io
import re
from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain

import polars as pl

from rownet.limits import MAX_CELL_LENGTH
from rownet.tables import source
from rownet.tables.body import Body
from rownet.tables.decoding import TextFile
from rownet.tables.dialect import Dialect, Record, arff_header, choose_delimiter
from rownet.tables.formulas import restored
from rownet.tables.header import Header, find_header
from rownet.tables.overlap import one_ahead
from rownet.tables.regular import RegularText, count, with_plain_numbers
from rownet.tables.shape import Row, Shape, kind_of
from rownet.tables.source import SAMPLE_ROWS, Block, Intent, check_width

_SAMPLE_CELLS, _MIN_SAMPLE_ROWS = 20_000, 12
_DEFUSED = re.compile(rb"'[\s=+@\xef-]")
_FORMS = {"\t": "TSV", " ": "text"}


class Delimited(source.Source):
    """A text file, with its delimiter and header settled from its first lines."""

    def __init__(self, text: TextFile, intent: Intent) -> None:
        self._text, options = text, intent.options
        if arff := arff_header(self._lines(1)):
            self._form, self._dialect = "ARFF", Dialect(options.delimiter or ",", "'", "%")
            sample = self._sample(arff[1] + 1)
            header = Header(arff[0], arff[1], Shape(list(map(_row, sample)), len(arff[0])))
        else:
            first = options.header_row or 1
            delimiter = options.delimiter or choose_delimiter(self._lines(first))
            self._form, self._dialect = _FORMS.get(delimiter, "CSV"), Dialect(delimiter)
            sample = self._sample(first)
            header = find_header(self._with_row_names(self._marked(sample)), intent)
        self.names = restored(pl.Series(header.names)).to_list()
        self.unnamed, self.repeated = header.unnamed, header.repeated
        self.is_typed = False
        self.points_are_usual = self._dialect.delimiter != ";"  # these come with decimal commas
        self._shape = header.shape
        above = [record.last for record in sample if record.first <= header.last_row]
        self._first_line = max(above, default=header.last_row) + 1
        self._n_named = max((at for at, name in enumerate(header.cells, 1) if name), default=0)
        self._n_named = self._n_named or len(self.names)
        self._omits_last_blanks = _omits_last_blanks(header.shape.rows, len(self.names))
        self._regular = RegularText(self.names, header.shape.columns, self._dialect, options)
        self.proven_marks = self._regular.proven_marks
        self._body = Body(header, intent, lambda: self._blocks(set()))

    @property
    def form(self) -> str:  # type: ignore[override]
        return f"{self._form} in {self._text.encoding}"

    @property
    def notes(self) -> list[str]:  # type: ignore[override]
        return self._text.notes + self._body.notes

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows, with plain numbers already parsed except in the columns named."""
        return self._body.data(self._blocks(as_text))

    def _lines(self, first: int) -> Iterator[str]:
        return self._text.reader(first).lines()

    def _sample(self, first: int) -> list[Record]:
        """The first rows. Comments and blank lines, of which there may be many, do not count."""
        sample: list[Record] = []
        n_rows = n_cells = 0

        def is_row(cells: list[str]) -> bool:
            return any(len(cells) == len(each.cells) > 1 for each in sample[-1:]) and (
                self._dialect.delimiter == "\t" or any(kind_of(c) == "number" for c in cells)
            )

        for record in self._dialect.records(self._lines(first), first, is_row):
            check_width(len(record.cells))
            sample.append(record)
            if any(record.cells) and not record.cells[0].startswith("#"):
                n_rows, n_cells = n_rows + 1, n_cells + len(record.cells)
            if n_rows >= (_MIN_SAMPLE_ROWS if n_cells > _SAMPLE_CELLS else SAMPLE_ROWS):
                break
            if len(sample) >= 50 * SAMPLE_ROWS:
                break
        return sample

    def _marked(self, sample: list[Record]) -> list[Row]:
        """The sample's rows, with those that are punctuated like a sentence marked."""
        if not sample:
            return []
        first, last = sample[0].first, sample[-1].first
        lines = dict(zip(range(first, last + 1), self._lines(first), strict=False))
        spaced = {at for at, line in lines.items() if 0 < line.count(", ") == line.count(",")}
        spaced = (
            spaced if self._dialect.delimiter == "," and 2 * len(spaced) < len(lines) else set()
        )
        return [_row(each)._replace(is_spaced=each.first in spaced) for each in sample]

    def _with_row_names(self, rows: list[Row]) -> list[Row]:
        """R writes no header cell over its row names, and NumPy writes a `#` before its names."""
        if len(rows) < 2 or not rows[0].cells:
            return rows
        names, data = rows[0].cells, [row.cells for row in rows[1:] if row.cells]
        if self._dialect.delimiter == " " and names[0] == "#":
            names = names[1:]
        is_short = all(len(cells) == len(names) + 1 for cells in data) and any(c[-1] for c in data)
        if is_short and len({cells[0] for cells in data}) == len(data):
            # Otherwise a decimal comma could pass for one more column.
            line = next(self._lines(rows[1].number))
            if self._dialect.delimiter != "," or line.startswith('"'):
                names = ["", *names]
        return [rows[0]._replace(cells=names), *rows[1:]]

    def _texts(self, as_text: Set[str]) -> Iterator[tuple[bytes, dict[int, pl.DataType]]]:
        """Runs of lines that end outside quotes if they can, each with the types to parse it in."""
        reader = self._text.reader(self._first_line)
        while data := reader.read(source.BLOCK_SIZE):
            is_open, rest = b'"' in data and count(data, '"') % 2, bytearray()
            while is_open and len(rest) < MAX_CELL_LENGTH and (more := reader.read(0)):
                rest += more
                is_open = not more.count(b'"') % 2
            data = data + rest if rest else data
            yield data, self._regular.plain_columns(data, as_text)

    def _blocks(self, as_text: Set[str]) -> Iterator[Block]:
        texts, line = one_ahead(self._texts(as_text)), self._first_line
        for data, plain in texts:
            block = self._regular.block(data, line, plain)
            if block is None:
                records = self._records(data, (more for more, _ in texts), line)
                block, line = self._tidied(records), records[-1].last + 1
                # The rows may have run on into lines that have not been looked at.
                plain = plain if line - records[0].first == count(data, "\n") else {}
            elif len(block.rows) and b'"' not in data and not data.endswith(b"\n\n"):
                line = block.rows[-1] + 1
            else:
                line += count(data, "\n")
            if b"'" in data and _DEFUSED.search(data):
                block = block._replace(cells=list(map(restored, block.cells)))
            yield with_plain_numbers(block, plain)
        if line == self._first_line:
            yield self._tidied([])

    def _records(self, data: bytes, later: Iterator[bytes], line: int) -> list[Record]:
        """The rows of `data`, and of as much `later` text as it takes to end with a whole row."""
        last = line - 1

        def lines() -> Iterator[str]:
            nonlocal last
            for text in chain([data], later):
                last += count(text, "\n")
                yield from io.StringIO(text.decode())

        records = []
        for record in self._dialect.records(lines(), line, self._is_row):
            records.append(record)
            if record.last == last:
                break
        return records

    def _is_row(self, cells: list[str]) -> bool:
        if len(cells) != len(self.names) or len(cells) == 1:
            return False
        values = [kind_of(cells[at].strip()) for at in self._shape.value_columns]
        return self._dialect.delimiter == "\t" or (bool(values) and "word" not in values)

    def _tidied(self, records: Iterable[Record]) -> Block:
        width = len(self.names)
        lines, rows, ragged = [], [], []
        for record in records:
            cells = record.cells
            if len(cells) != width:
                row = _row(record)
                if width > 1 and not row.filled and len(cells) < 2:
                    continue
                if row.filled and (any(row.cells[width:]) or self._lacks_cells(row)):
                    ragged.append(row)
                    continue
                cells = (cells + [""] * width)[:width]
            lines.append(record.first)
            rows.append(cells)
        columns = zip(*rows, strict=True) if rows else [()] * width
        series = [pl.Series([cell or None for cell in cells], dtype=pl.String) for cells in columns]
        return Block(self.names, series, pl.Series(lines, dtype=pl.Int64), ragged)

    def _lacks_cells(self, row: Row) -> bool:
        """Whether a short row may have lost a cell anywhere, and not just its last blanks."""
        shape = self._shape
        if len(row.cells) >= self._n_named:
            return False
        if len(row.cells) == 1 and not shape.agreeing(row):
            return not self._omits_last_blanks or shape.is_note(row)
        lacks_values = any(at >= len(row.cells) for at in shape.value_columns)
        return bool(shape.disagreeing(row)) or (lacks_values and not self._omits_last_blanks)


def _row(record: Record) -> Row:
    return Row(record.first, [cell.strip() for cell in record.cells])


def _omits_last_blanks(rows: Sequence[Row], width: int) -> bool:
    """Whether the file's writer does so as a habit."""
    n_short = sum(len(row.cells) < width for row in rows)
    return n_short > 1 and all(row.cells[-1] for row in rows)
