"""Many files as one table, matched by column name."""

from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import AbstractContextManager
from pathlib import Path

import polars as pl

from rownet.errors import RownetError, listed
from rownet.tables.source import Block, Source, name_key

_MAX_NOTES = 5


class Parts(Source):
    """Files that are opened one at a time. Rows are numbered on from one file to the next."""

    def __init__(
        self,
        files: Mapping[Path, Mapping[str, str | None]],
        open_file: Callable[[Path], AbstractContextManager[Source]],
    ) -> None:
        """`files` gives each file's partition."""
        if not files:
            raise RownetError("No table file is there.")
        self._files, self._open = files, open_file
        self._first = next(iter(files))
        with open_file(self._first) as first:
            self.names = first.names and self._with_partition(first.names, self._first)
            self.unnamed, self.repeated = first.unnamed, first.repeated
            self.is_typed, self.points_are_usual = first.is_typed, first.points_are_usual
            self.form = first.form

    def blocks(self, as_text: Set[str], unread: Set[str]) -> Iterator[Block]:
        """The rows of each file in turn, under the first file's spelling of the names."""
        notes, n_before = [], 0
        forms: dict[str, None] = {}
        for path, partition in self._files.items():
            with self._open(path) as part:
                names = self._match(part, path)
                last_row = 0
                for block in part.blocks(*(_own(names, each) for each in (as_text, unread))):
                    columns = block.columns
                    for key in partition.keys() - columns.keys():
                        value = pl.Series([partition[key]], dtype=pl.String)
                        columns[key] = value.new_from_index(0, len(block.rows))
                    last_row = block.rows[-1] if len(block.rows) else last_row
                    shared = [names.get(name, name) for name in columns]
                    yield Block(shared, list(columns.values()), block.rows + n_before)
                n_before += last_row
                notes += [f"{path}: {note}" for note in part.notes]
                forms[part.form] = None
                self.proven_marks = self.proven_marks | part.proven_marks
                self.points_are_usual &= part.points_are_usual
        self.form = f"{len(self._files):,} file{'s' * (len(self._files) > 1)} of {', '.join(forms)}"
        if len(notes) > _MAX_NOTES:
            notes[_MAX_NOTES:] = [f"And {len(notes) - _MAX_NOTES:,} more notes on other files."]
        self.notes = notes

    def _with_partition(self, names: list[str], path: Path) -> list[str]:
        return [*names, *(key for key in self._files[path] if key not in names)]

    def _match(self, part: Source, path: Path) -> dict[str, str]:
        """The table's name for each of a file's columns. JSON Lines may have any keys."""
        if not (self.names and part.names):
            return {name: name for name in self.names}
        shared, own = set(self.names), self._with_partition(part.names, path)
        spellings = {name_key(name): name for name in shared.difference(own)}
        names = {n: n if n in shared else spellings.pop(name_key(n), n) for n in own}
        present = set(names.values())
        lacking = [name for name in self.names if name not in present]
        extra = [name for name in own if names[name] not in shared]
        differences = [f"lacks {listed(lacking)}"] * bool(lacking)
        differences += [f"also has {listed(extra)}"] * bool(extra)
        differences += [f"repeats {listed(part.repeated)}"] * (part.repeated != self.repeated)
        if differences:
            raise RownetError(
                f"Its columns differ from those of {self._first}: it {' and '.join(differences)}. "
                "Give every file the same columns, or use a pattern that leaves this one out."
            )
        return names


def _own(names: Mapping[str, str], shared: Set[str]) -> set[str]:
    return {own for own, name in names.items() if name in shared} if names else set(shared)
