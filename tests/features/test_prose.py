import uuid

import numpy as np
import pytest
from sample_texts import reviews

from rownet.features.roles import decide_roles
from rownet.tables.frames import as_table

RNG = np.random.default_rng(0)
PARTS = ["red", "blue", "tall", "oak", "steel", "desk", "chair", "lamp", "shelf", "stool", "bed"]


def made(write):
    return [write(*RNG.choice(PARTS, 3), RNG.integers(10**6)) for _ in range(400)]


@pytest.mark.parametrize(
    ("cells", "role"),
    [
        (list(reviews(400)[0]["review"]), "text"),
        (made(lambda a, b, c, n: f"{a} {b} {c}"), "text"),
        (made(lambda a, b, c, n: f"{a}_{b}_{c}"), "text"),
        (made(lambda a, b, c, n: f"https://example.com/{a}/{b}-{c}?item={n}"), "text"),
        (made(lambda a, b, c, n: f"{a} {n % 64}GB"), "text"),
        (made(lambda a, b, c, n: f"{n % 64}GB RAM, {n % 999}GB SSD"), "text"),
        (made(lambda a, b, c, n: f"+44 20 {n} {n % 99}"), "drop"),
        (made(lambda a, b, c, n: f"very {a}"), "category"),
        (made(lambda a, b, c, n: f"Town {n % 90}"), "category"),
        (made(lambda a, b, c, n: f"{a.upper()}-{n}"), "drop"),
        (made(lambda a, b, c, n: f"{a}.{b}{n}@{c}.example"), "drop"),
        ([str(uuid.UUID(bytes=RNG.bytes(16))) for _ in range(400)], "drop"),
    ],
)
def test_words_that_recur_make_a_column_text(cells, role):
    assert decide_roles(as_table({"cell": cells, "size": RNG.random(400)}))[0].role == role
