"""Numbers and dates as people spell them."""

import subprocess
import sys
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from rownet.errors import RownetError
from rownet.tables.evidence import parse, parse_dates, parse_numbers
from rownet.tables.spelling import MISSING_MARKERS, looks_numeric

seeded = settings(derandomize=True, deadline=None, max_examples=100, database=None)


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[(" 12 ", 12), ("+.5", 0.5), ("1e-3", 0.001), ("007", 7), ("-inf", -np.inf)],
        *[("1.234", 1.234), ("12,5", 12.5), ("0,125", 0.125), ("1,5E+03", 1500)],
        *[("1,234.5", 1234.5), ("1.234,5", 1234.5), ("1.234.567", 1234567), ("1'234.5", 1234.5)],
        *[("1\u00a0234,5", 1234.5), ("1\u202f234", 1234), ("12,34,567", 1234567)],
        *[("\u22123.5", -3.5), ("(3.5)", -3.5), ("3.5-", -3.5), ("\uff11\uff12", 12)],
        *[("$1,200.50", 1200.5), ("-$5", -5), ("($5)", -5), ("5,20 €", 5.2), ("12.5%", 0.125)],
        *[("70 kg", 70), ("36.6°C", 36.6), ("80 m²", 80)],
    ],
)
def test_number_spellings(cell, value):
    assert looks_numeric(cell)
    assert parse_numbers([cell], "x").tolist() == [value]


@pytest.mark.parametrize(
    "cell",
    [
        *["<0.5", "about 3", "1_000", "1.2.3", "1,2,3", "12-15", "--5", "(5", "3+", "5A", "e5"],
        *["10²", "½", "$", ",", "1 2", "2024-01-31", "0x10", *sorted(MISSING_MARKERS)],
    ],
)
def test_other_cells_are_not_numbers(cell):
    assert not looks_numeric(cell)
    np.testing.assert_array_equal(parse_numbers([cell, "2"], "x"), [np.nan, 2])


def test_other_cells_settle_the_decimal_mark():
    assert parse_numbers(["1,234", "2,5"], "x").tolist() == [1.234, 2.5]
    assert parse_numbers(["1,234", "2.5"], "x").tolist() == [1234, 2.5]
    assert parse_numbers(["1.234", "2,5"], "x").tolist() == [1234, 2.5]


@pytest.mark.parametrize("cells", [["1,234", "950"], ["1.234", "2,5", "2.5"], ["1.234", "1,234"]])
def test_a_doubtful_decimal_mark_is_refused(cells):
    with pytest.raises(RownetError, match=r"'price'.*decimals or thousands"):
        parse_numbers(cells, "price")


@pytest.mark.parametrize("cells", [["$5", "5 €"], ["5 kg", "5 g"], ["12%", "12"]])
def test_mixed_units_are_refused(cells):
    with pytest.raises(RownetError, match="'x' mixes the units"):
        parse_numbers(cells, "x")


@seeded
@given(st.lists(st.integers(-(10**12), 10**12), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_grouped_numbers_round_trip(cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert parse_numbers(cells, "x").tolist() == [n / 100 for n in cents]


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "31.01.2024", "31-01-24"],
        *["31 Jan 2024", "31-JAN-24", "January 31st, 2024", "Wed, 31 Jan 2024", "2024年1月31日"],
        *["2024-01-31T00:00:00Z", "2024-01-31 01:30+01:30", "2024-01-30T19:00:00-0500"],
        *["1/31/2024 12:00 AM", "Jan 31, 2024 at 0:00"],
    ],
)
def test_date_spellings(cell):
    np.testing.assert_array_equal(parse_dates([cell, "NA"], "x"), [seconds(2024, 1, 31), np.nan])


@pytest.mark.parametrize(
    "cell", ["May", "1.2.10", "2024", "20240131", "2024-02-30", "31/31/2024", "10:30", "", "3-4"]
)
def test_other_cells_are_not_dates(cell):
    assert parse_dates([cell], "x") is None


def test_day_and_month_order():
    assert parse_dates(["03/04/2024", "13/04/2024"], "x")[0] == seconds(2024, 4, 3)
    assert parse_dates(["03/04/2024", "04/13/2024"], "x")[0] == seconds(2024, 3, 4)
    assert parse_dates(["03.04.2024"], "x")[0] == seconds(2024, 4, 3)
    assert parse_dates(["04/04/2024"], "x")[0] == seconds(2024, 4, 4)
    for cells in (["03/04/2024"], ["03/04/2024", "13/04/2024", "04/13/2024"]):
        with pytest.raises(RownetError, match="'seen' holds '03/04/2024'"):
            parse_dates(cells, "seen")


def test_expected_dates_survive_a_bad_cell():
    parsed = parse(["03/04/2024", "soon", "13/04/2024", "45322"], "date", "x")
    days = [seconds(2024, 4, 3), np.nan, seconds(2024, 4, 13), seconds(2024, 1, 31)]
    np.testing.assert_array_equal(parsed, days)


@seeded
@given(
    st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)),
    st.sampled_from(["%Y-%m-%dT%H:%M:%S", "%d %B %Y %I:%M:%S %p", "%d.%m.%Y %H:%M:%S"]),
)
def test_times_round_trip(moment, layout):
    assert parse_dates([moment.strftime(layout)], "x")[0] == seconds(*moment.timetuple()[:6])


@seeded
@given(st.text("0123456789.,-+eE()$% :/'T\u0663", max_size=14) | st.text(max_size=8))
@example("FALSE")
def test_any_cell_is_read_or_refused_cleanly(cell):
    has_value = looks_numeric(cell) or cell.strip().lower() in ("true", "false")
    try:
        assert np.isnan(parse_numbers([cell], "x")[0]) != has_value
        dates = parse_dates([cell], "x")
        assert dates is None or np.isfinite(dates).all()
    except RownetError as error:
        assert repr(cell) in str(error)


def test_spelling_needs_no_polars():
    code = "import sys, rownet.tables.spelling; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
