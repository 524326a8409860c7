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
CHECKS = (named_subjects, drifting_date, unnamed_subjects, drifting_order, copied_rows)
"""From the firmest evidence down. The first that finds something settles the split."""


def find_dependence(data: Examples) -> Dependence | None:
    if len(data) < MIN_ROWS:
        return None
    with one_thread():
        sample = Sample(data)
        return next(filter(None, (check(sample) for check in CHECKS)), None)
