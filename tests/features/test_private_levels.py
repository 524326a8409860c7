"""What a saved schema tells a stranger about the cells that it was fitted on."""

import json

import numpy as np
import pytest

from rownet.features.roles import decide_roles
from rownet.features.schema import Schema
from rownet.tables.frames import as_table


def saved_and_loaded(columns, **roles):
    table = as_table(columns)
    text = json.dumps(Schema.fit(table, decide_roles(table, roles)).as_json(), ensure_ascii=False)
    return text, Schema.from_json(json.loads(text))


def codes_of(schema, name, cells):
    return schema.coerce(as_table({name: cells}))[name].tolist()


def test_a_level_in_one_or_two_rows_is_not_kept():
    text, schema = saved_and_loaded({"job": ["clerk"] * 9 + ["cook"] * 3 + ["mayor", "spy", "spy"]})
    assert "mayor" not in text
    assert "spy" not in text
    assert codes_of(schema, "job", ["clerk", "cook", "mayor", "spy", "vet"]) == [1, 2, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("a", "user{}@example.org"),
        ("a", "{} Mill Road, Leeds"),
        ("a", "Hauptstraße {}"),
        ("a", "+44 20 7946 01{}"),
        ("a", "https://example.org/people/{}"),
        ("a", "10.0.3.{}"),
        ("a", "She says that her son in room {} is not well"),
        ("last_name", "Okafor{}"),
    ],
)
def test_levels_that_may_name_a_person_are_hashed_and_still_found(name, form):
    levels = [form.format(n) for n in range(10, 40)]
    text, schema = saved_and_loaded({name: levels * 4})
    assert not any(level in text for level in levels)
    assert sorted(codes_of(schema, name, [f" {each.upper()}" for each in levels])) == [
        *range(1, 31)
    ]
    assert codes_of(schema, name, [form.format(99)]) == [0]


def test_a_text_column_keeps_only_its_stock_phrases_in_clear():
    text, _ = saved_and_loaded({"note": ["No remarks"] * 50 + ["Owes Bob"] * 3}, note="text")
    assert ("No remarks" in text, "Bob" in text) == (True, False)


def test_one_private_level_among_ordinary_ones_needs_no_hash():
    text, schema = saved_and_loaded({"via": ["web", "shop"] * 200 + ["ann@example.org"] * 3})
    assert "ann@" not in text
    assert not schema.levels["via"].salt


def test_a_reason_that_quotes_cells_is_saved_without_them():
    columns = {
        "dose": [*map(str, np.arange(50) / 4), "ask Maria"],
        "town": ["Lyon"] * 25 + ["Nice"] * 24 + ["Quimper", "QUIMPER"],
    }
    shown = " ".join(each.reason for each in decide_roles(as_table(columns)))
    text, _ = saved_and_loaded(columns)
    for word in ("Maria", "Quimper"):
        assert (word in shown, word in text) == (True, False)
