"""The settings that settle what a file leaves open."""

from dataclasses import dataclass
from typing import Literal, get_args, get_origin, get_type_hints

from rownet.docstrings import with_parameters
from rownet.errors import RownetError, listed


@with_parameters
@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. Whatever is left at None is worked out from the file itself.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> table = read_table("survey.csv", ReadOptions(decimal="comma"))  # doctest: +SKIP
    """

    sheet: str | None = None
    """The sheet of an Excel workbook: its name, or its position from 1."""

    delimiter: str | None = None
    """The character between the cells of a text file, or "tab"."""

    decimal: Literal["point", "comma"] | None = None
    """The decimal mark, for numbers such as 1,234 that could be read either way."""

    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    """The order of day, month and year, for dates such as 03/04/2024."""

    header_row: int | None = None
    """The row that holds the column names, counted from 1, or 0 if the file has none."""

    totals: Literal["drop", "keep"] | None = None
    """What to do with rows that are labelled Total, Mean or the like."""

    encoding: str | None = None
    """The encoding of a text file that is not in UTF-8, UTF-16 or Windows-1252."""

    missing: tuple | None = None  # type: ignore[type-arg]
    """Cells that stand for a missing value in any column, such as -200 or "not done"."""

    def __post_init__(self) -> None:
        if self.missing is not None:
            codes = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
            object.__setattr__(self, "missing", tuple(str(code).strip() for code in codes))
        for name, hint in get_type_hints(ReadOptions).items():
            kind, value = get_args(hint)[0], getattr(self, name)
            if get_origin(kind) is Literal and value not in (None, *get_args(kind)):
                flag = name.replace("_", "-")
                raise RownetError(f"--{flag} is {value!r}. Choose from {listed(get_args(kind))}.")
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        if self.delimiter is not None and (
            len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'
        ):
            raise RownetError(f"--delimiter is {self.delimiter!r}. Give one character, or tab.")
        if self.header_row is not None and self.header_row < 0:
            raise RownetError(
                f"--header-row is {self.header_row}. Rows are counted from 1; 0 is none."
            )
        try:
            "".encode(self.encoding or "utf-8").decode(self.encoding or "utf-8")
        except LookupError, ValueError:
            raise RownetError(
                f"--encoding is {self.encoding!r}. Give a name such as utf-8, cp1251 or shift_jis."
            ) from None
