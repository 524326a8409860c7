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
    words_of,
)
from rownet.tables.table import Array, Column, Dates, Numbers, Text, sort_keys

SUBJECTS = frozenset(
    [
        "subject",
        "subj",
        "sub",
        "usubjid",
        "subjid",
        "participant",
        "patient",
        "pat",
        "person",
        "people",
        "individual",
        "respondent",
        "volunteer",
        "donor",
        "child",
        "infant",
        "baby",
        "twin",
        "student",
        "pupil",
        "employee",
        "worker",
        "customer",
        "cust",
        "client",
        "user",
        "account",
        "household",
        "family",
        "speaker",
        "athlete",
        "player",
        "driver",
        "animal",
        "mouse",
        "rat",
        "dog",
        "cow",
        "pig",
        "bird",
        "fish",
        "specimen",
        "sample",
        "biopsy",
        "plot",
        "tree",
        "plant",
        "machine",
        "engine",
        "device",
        "unit",
        "case",
        "cluster",
        "batch",
        "session",
        "pid",
        "uid",
        "mrn",
        "ptid",
        "rid",
    ]
)
LABELS = frozenset(
    ["id", "ids", "no", "nr", "num", "number", "code", "name", "key", "ref", "identifier", "uuid"]
)
MIN_SUBJECTS, MIN_UNNAMED_SUBJECTS = 6, 15
MIN_REPEATED = 0.2
"""The fraction of rows whose value must recur."""
ALIKE, VERY_ALIKE, ALL_BUT_EQUAL = 0.1, 0.25, 0.99
EVEN_SIZES = 0.8
"""The most that sizes may vary, against their mean. Those of ordinary categories vary far more."""
FINGERPRINT = 0.5
MAX_FEATURES_COMPARED = 40


def named_subjects(sample: Sample) -> Dependence | None:
    named = [name for name in sample.data.table.columns if _names_a_subject(name)]
    for name, sets, groups in _repeating(sample, named, MIN_SUBJECTS):
        if sample.target_likeness(sets) >= ALIKE:
            return _found(name, groups)
    return None


def unnamed_subjects(sample: Sample) -> Dependence | None:
    names = [
        e.name for e in sample.whole.roles if e.role != "text" and not _names_a_subject(e.name)
    ]
    for name, sets, groups in _repeating(sample, names, MIN_UNNAMED_SUBJECTS, even=True):
        if sample.target_likeness(sets) < VERY_ALIKE:
            continue
        in_runs = np.count_nonzero(np.diff(groups)) < 1.1 * len(np.unique(groups))
        if _is_measured(sample.data.table[name], sets, sample):
            continue
        one_label = (
            sample.data.targets.task != "regression"
            and likeness(sets, sample.target) > ALL_BUT_EQUAL
        )
        if in_runs or one_label or _has_fingerprint(sample, name, sets):
            return _found(name, groups)
    return None


def _names_a_subject(name: str) -> bool:
    """`patient`, `mouse no` and a bare `id` do; `patient age` and `store id` do not."""
    words = [word for word in words_of(name) if word not in LABELS]
    if not words:
        return "id" in words_of(name)
    stems = {words[-1], *(words[-1].removesuffix(ending) for ending in ("s", "id", "no"))}
    return bool(stems & SUBJECTS) and (len(words) == 1 or len(words) < len(words_of(name)))


def _repeating(
    sample: Sample, names: list[str], fewest: int, even: bool = False
) -> Iterator[tuple[str, Array, Array]]:
    """Columns of recurring text or whole numbers, with their codes in the sample and in all rows.

    The one with the fewest values comes first: visits may lie within subjects, but not the reverse.
    """
    found = []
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
        enough = len(sizes) >= fewest and repeated >= MIN_REPEATED * len(sample) / len(sample.whole)
        if enough and (not even or sizes.std() <= EVEN_SIZES * sizes.mean()):
            found.append((len(sizes), name))
    for _, name in sorted(found):
        sets = codes_of(sample.data.table[name])
        if sample.target_likeness(sets) >= ALIKE:  # before the cost of coding every row
            yield name, sets, codes_of(sample.whole.table[name])


def _is_measured(column: Column, sets: Array, sample: Sample) -> bool:
    """An age or a dose acts smoothly, so rows with the next value are alike too."""
    if isinstance(column, Text):
        return False
    means = np.stack([np.bincount(sets, each) for each in sample.target.T], axis=1)
    means /= np.maximum(np.bincount(sets), 1)[:, None]
    means -= means.mean(axis=0)
    return bool((means[1:] * means[:-1]).sum() > 0.5 * np.square(means).sum())


def _has_fingerprint(sample: Sample, name: str, sets: Array) -> bool:
    """Whether most other numbers stay much the same within a value, as a person's traits do."""
    others = [
        np.nan_to_num(column.values.astype(np.float64), posinf=0, neginf=0)[:, None]
        for other, column in sample.features.columns.items()
        if other != name and isinstance(column, Numbers)
    ][:MAX_FEATURES_COMPARED]
    steady = sum(likeness(sets, standardised(values)) >= FINGERPRINT for values in others)
    return steady > 0 and steady >= len(others) / 2


def _found(name: str, groups: Array) -> Dependence:
    n_subjects = np.count_nonzero(np.bincount(groups))
    evidence = f"The column {name!r} seems to name {n_subjects:,} subjects, whose rows are alike"
    return Dependence("subjects", evidence, name, groups=groups)
