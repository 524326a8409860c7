"""The errors that a user can cause, and the phrases that their messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class RownetError(ValueError):
    """A mistake in the data, the settings or a file. The message says how to mend it."""


class DivergenceError(RownetError):
    """Training produced a loss that is not a finite number."""


class KeywordError(RownetError, TypeError):
    """A call has a keyword that it does not take."""


class MissingExtraError(RownetError, ImportError):
    """A feature needs an optional dependency."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the {extra} extra ({error.name} is missing). "
            f'In a clone of rownet, run: pip install ".[{extra}]"'
        ) from None


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few items, quoted, and how many more there are."""
    shown = [repr(item) for item in items]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def nearest(name: object, known: Iterable[str]) -> str | None:
    """The known name that `name` may be a mistake for."""
    by_spelling = {option.casefold(): option for option in known}
    matches = get_close_matches(str(name).casefold(), by_spelling, n=1)
    return by_spelling[matches[0]] if matches else None


def did_you_mean(name: object, known: Iterable[str]) -> str:
    """The nearest known name or, if none is near, the known names."""
    known = list(known)
    if (near := nearest(name, known)) is not None:
        return f"Did you mean {near!r}?"
    return f"Choose from {listed(known, most=15)}."
