"""What a reader must know about a table, in sentences."""

from collections.abc import Iterator, Sequence

from rownet.errors import listed
from rownet.inspection.results import Leak, Note

NOTABLE_SHARE_OF_TWINS = 0.01


def about_leaks(leaks: Sequence[Leak]) -> Iterator[Note]:
    if leaks:
        names = listed(leak.column for leak in leaks)
        subject = f"The column {names}" if len(leaks) == 1 else f"Each of the columns {names}"
        yield Note(
            "leak",
            f"{subject} all but gives the target away. If it is not known when a prediction is "
            "needed, drop it; if it identifies a subject, group the rows by subject.",
        )
