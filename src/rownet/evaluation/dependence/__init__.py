"""Whether a table's rows are independent, judged cheaply on a sample before any split.

A random split flatters a model if rows share a subject, are copies, or drift with time. Each check
gives the split that would be honest instead. Whether it changes the score is for the fits to show.
"""

from rownet.data.examples import Examples
from rownet.evaluation.dependence.copies import copied_rows
from rownet.evaluation.dependence.drift import drifting_date, drifting_order
from rownet.evaluation.dependence.sample import Dependence, Sample
from rownet.evaluation.dependence.subjects import named_subjects, unnamed_subjects
from rownet.threads import one_thread

__all__ = ["Dependence", "find_dependence"]

MIN_ROWS = 30
CHECKS = ((named_subjects, unnamed_subjects, copied_rows), (drifting_date, drifting_order))
"""Those that keep rows together, and those that put them in order; each from the firmest down."""


def find_dependence(data: Examples) -> list[Dependence]:
    """The first finding of each set of checks."""
    if len(data) < MIN_ROWS:
        return []
    with one_thread():
        sample = Sample(data)
        found = [next(filter(None, (check(sample) for check in each)), None) for each in CHECKS]
    return [each for each in found if each is not None]
