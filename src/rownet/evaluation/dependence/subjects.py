"""A repeating column that names a subject, told apart from an ordinary category.

Both make rows alike. But new rows will come from the towns or brands that the table holds, and
from people, animals or machines that it does not. The evidence for a subject is the column's name
or else the look of a study: a similar number of rows for each value, and one more sign.
"""

from collections.abc import Iterator

import numpy as np

from rownet.evaluation.dependence.sample import (
    Dependence,
    Sample,
    codes_of,
    likeness,
    standardised,
    word_set,
    words_of,
)
from rownet.tables.table import Array, Column, Dates, Numbers, Text, sort_keys

SUBJECTS = word_set(
    "subject subj sub usubjid subjid participant patient pat person people individual respondent "
    "volunteer donor child infant baby twin student pupil employee worker customer cust client "
    "user household speaker athlete player animal mouse rat cow pig specimen biopsy session pid "
    "uid mrn ptid rid"
)
SUBJECTS_IF_NUMBERED = word_set(
    "account family driver dog bird fish sample plot tree plant machine engine device unit case "
    "cluster batch member visitor"
)
"""Alone, these may as well name a kind: an engine may be a size, and a fish a species."""
CATEGORIES = word_set(
    "store shop branch town city country state region county district zip postcode brand make "
    "model product category type department species month year day week hour"
)
LABELS = word_set("id ids no nr num number code name key ref identifier uuid")
MIN_SUBJECTS, MIN_UNNAMED_SUBJECTS = 6, 15
MIN_REPEATED, MIN_UNNAMED_REPEATED = 0.2, 0.9
"""The fraction of rows whose value must recur."""
ALIKE, VERY_ALIKE, ALL_BUT_EQUAL = 0.1, 0.25, 0.99
EVEN_SIZES = 1.0
"""The most that sizes may vary, against their mean. Those of ordinary categories vary far more."""
FINGERPRINT = 0.5


def named_subjects(sample: Sample) -> Dependence | None:
    named = [name for name in sample.data.table.columns if _names_a_subject(name)]
    first = next(_repeating(sample, named, named=True), None)
    return first and _found(sample, first[0])


def unnamed_subjects(sample: Sample) -> Dependence | None:
    names = [
        each.name
        for each in sample.whole.roles
        if each.role in ("number", "category", "drop")
        and CATEGORIES.isdisjoint(words_of(each.name))
    ]
    for name, sets in _repeating(sample, names, named=False):
        if _is_measured(sample.data.table[name], sets, sample):
            continue
        in_runs = np.count_nonzero(np.diff(sets)) < 1.1 * len(np.unique(sets))
        classifies = sample.data.targets.task != "regression"
        one_label = classifies and likeness(sets, sample.target) > ALL_BUT_EQUAL
        if in_runs or one_label or _has_fingerprint(sample, name, sets):
            return _found(sample, name)
    return None


def _names_a_subject(name: str) -> bool:
    """`patient`, `mouse no` and a bare `id` do; `patient age` and `store id` do not."""
    words = [word for word in words_of(name) if word not in LABELS]
    if not words:
        return "id" in words_of(name)
    stems = {words[-1], *(words[-1].removesuffix(ending) for ending in ("s", "id", "no"))}
    numbered = len(words) < len(words_of(name))
    if stems & SUBJECTS:
        return numbered or len(words) == 1
    return numbered and bool(stems & SUBJECTS_IF_NUMBERED)


def _repeating(sample: Sample, names: list[str], named: bool) -> Iterator[tuple[str, Array]]:
    """Columns of recurring text or whole numbers whose rows are alike, with their codes.

    The one with the fewest values comes first: visits may lie within subjects, but not the reverse.
    """
    found, fewest = [], MIN_SUBJECTS if named else MIN_UNNAMED_SUBJECTS
    least = MIN_REPEATED if named else MIN_UNNAMED_REPEATED
    for name in names:
        column = sample.data.table[name]
        if isinstance(column, Dates) or isinstance(sample.features.columns.get(name), Dates):
            continue
        if (
            isinstance(column, Numbers)
            and (np.nan_to_num(column.values[:200], posinf=0, neginf=0) % 1).any()
        ):
            continue
        sizes = np.unique(sort_keys(column)[~column.blanks()], return_counts=True)[1]
        repeated = sizes[sizes > 1].sum() / len(sample)
        enough = len(sizes) >= fewest and repeated >= least * len(sample) / len(sample.whole)
        if enough and (named or sizes.std() <= EVEN_SIZES * sizes.mean()):
            found.append((len(sizes), name))
    for _, name in sorted(found):
        sets = codes_of(sample.data.table[name])
        if sample.target_likeness(sets) >= (ALIKE if named else VERY_ALIKE):
            yield name, sets


def _is_measured(column: Column, sets: Array, sample: Sample) -> bool:
    """An age or a dose acts smoothly, so rows with the next value are alike too."""
    if isinstance(column, Text):
        return False
    means = np.stack([np.bincount(sets, each) for each in sample.target.T], axis=1)
    means = standardised(means / np.maximum(np.bincount(sets), 1)[:, None])
    return bool((means[1:] * means[:-1]).sum() > 0.5 * np.square(means).sum())


def _has_fingerprint(sample: Sample, name: str, sets: Array) -> bool:
    """Whether most other numbers stay much the same within a value, as a person's traits do."""
    steady = [likeness(sets, v) >= FINGERPRINT for n, v in sample.numbers.items() if n != name]
    return 2 * sum(steady) >= len(steady) > 0


def _found(sample: Sample, name: str) -> Dependence:
    groups = codes_of(sample.whole.table[name])
    n_subjects = np.count_nonzero(np.bincount(groups))
    evidence = f"The column {name!r} seems to name {n_subjects:,} subjects, whose rows are alike"
    return Dependence("subjects", evidence, name, groups=groups)
