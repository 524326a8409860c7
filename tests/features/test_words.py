import zlib

import numpy as np
import pytest

from rownet.features import words
from rownet.features.words import Terms, in_chunks, split_words


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Don't BUY it!", ["don", "t", "buy", "it", "!"]),
        ("Café\xa0STRASSE, Straße", ["cafe", "strasse", "strasse"]),
        ("8GB 1.6 TDI, 1,200 sq.ft.", ["8", "gb", "1.6", "tdi", "1,200", "sq", "ft"]),
        ("８ＧＢ", ["8", "gb"]),  # noqa: RUF001
        ("质量很好。", ["质", "量", "很", "好"]),
        ("カメラが良い", ["カメラ", "が", "良", "い"]),
        ("बहुत अच्छा।", ["बहुत", "अच्छा"]),
        ("정말 좋아요👍", ["정말", "좋아요", "👍"]),
        ("broken \ud800 \x00 bytes", ["broken", "bytes"]),
        (" -- ", []),
    ],
)
def test_words_of_any_script(cell, expected):
    assert split_words(cell) == expected


def test_a_cell_has_its_words_their_pairs_and_their_pieces():
    terms = Terms.of(["not good not", "", "good"])
    pairs = [(terms.words[a], terms.words[b]) for a, b in zip(*terms.pairs, strict=True)]
    names = [*terms.words, *pairs]
    found = [{} for _ in range(terms.n_cells)]
    for cell, term, count in zip(*terms.counts, strict=True):
        found[cell][names[term]] = count
    once = dict.fromkeys(["good", ("", "not"), ("not", "good"), ("good", "not")], 1)
    assert found == [
        {"not": pytest.approx(1 + np.log(2)), **once},
        {},
        {"good": 1, ("", "good"): 1},
    ]
    # Itself; " go", "goo", "ood", "od "; " goo", "good", "ood ".
    assert np.bincount(terms.features.row)[names.index("good")] == 1 + 4 + 3


def test_hashes_stay_as_model_files_have_them():
    terms = Terms.of(["ab 7"])
    assert terms.hashes[1] == zlib.crc32(b"ab")
    assert zlib.crc32(terms.features.column.astype("<u4").tobytes()) == 3583914026
    assert zlib.crc32(terms.amounts.column.astype("<u4").tobytes()) == 1548657589


def test_a_number_is_known_by_the_words_around_it():
    cells = ["8GB RAM, 1,024 GB SSD", "fast: 2,5 gb ssd and 32 gb ram", "no numbers", "v 1.2.3"]
    row, column, value = Terms.of(cells).amounts
    by_hash = {}
    for cell, hashed, amount in zip(row, column, np.sinh(value).round(1), strict=True):
        by_hash.setdefault(hashed, {})[cell] = amount
    listed = list(by_hash.values())
    assert {0: 8, 1: 32} in listed
    assert {0: 1024, 1: 2.5} in listed
    assert {0: 1024, 1: 32} in listed
    assert [each for each in listed if 2 in each or 3 in each] == [{0: 6, 1: 8, 2: 2, 3: 2}]


def test_chunks_hold_every_cell_once(monkeypatch):
    monkeypatch.setattr(words, "CHARACTERS_PER_CHUNK", 50)
    chunks = list(in_chunks([f"cell {at}" for at in range(20)]))
    assert len(chunks) > 3
    assert [word for each in chunks for word in each.words[2:]] == list(map(str, range(20)))
    assert [each.n_cells for each in in_chunks([])] == [0]
