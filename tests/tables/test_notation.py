"""Later rows are read as the training table was, from a file or a frame, alone or in company."""

import json
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from rownet import RownetError, read_table
from rownet.features.roles import decide_roles
from rownet.features.schema import Schema, read_column
from rownet.tables.frames import as_table
from rownet.tables.read import ReadOptions, scan_table


def seconds(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


@pytest.fixture
def written(tmp_path):
    def write(cells):
        path = tmp_path / "table.tsv"
        path.write_text("x\tn\n" + "".join(f"{cell}\t{at % 3}\n" for at, cell in enumerate(cells)))
        return path

    return write


@pytest.fixture(params=["file", "frame"])
def trained(request, written):
    """A schema, as it comes back from a model file."""

    def train(cells, **options):
        table = as_table({"x": cells})
        if request.param == "file" or options:
            with scan_table(written(cells), ReadOptions(**options), columns=["x"]) as scan:
                table = scan.table()
        saved = Schema.fit(table, decide_roles(table)).as_json()
        return Schema.from_json(json.loads(json.dumps(saved)))

    return train


@pytest.fixture(params=["file", "frame"])
def later(request, written):
    def read(schema, cells):
        table = as_table({"x": cells})
        if request.param == "file":
            with scan_table(written(cells), **schema.reading()) as scan:
                table = scan.table()
        return read_column(schema.roles[0], table["x"])[0].tolist()

    return read


@pytest.mark.parametrize(
    ("training", "options", "cells", "expected"),
    [
        (["0,5", "1,25"], {}, ["3,125", "4.000"], [3.125, 4000]),
        (["1.5", "2,300.25"], {}, ["3,125"], [3125]),
        (["1.200", "3.450"], {"decimal": "comma"}, ["7.500"], [7500]),
        (["61 kg", "80.5 kg"], {}, ["100 lb", "500 g", "70"], [45.359237, 0.5, 70]),
        (["1.5 km", "900 m", "2 km"], {}, ["250 m", "3 kg"], [0.25, np.nan]),
        (["20°C", "31°C"], {}, ["212°F"], [100]),
        (["$5", "$7"], {}, ["$1.2K", "9 €"], [1200, np.nan]),
        (["5%", "40%"], {}, ["90%", "0.2"], [0.9, 0.2]),
        (["1:02:10", "59:30"], {}, ["12:30"], [750]),
        (["25/03/2024", "01/02/2024"], {}, ["04/05/2024"], [seconds(2024, 5, 4)]),
        (["03/25/2024", "01/02/2024"], {}, ["04/05/2024"], [seconds(2024, 4, 5)]),
        (["03/04/2024", "01/02/2024"], {"date_order": "mdy"}, ["04/05/24"], [seconds(2024, 4, 5)]),
        ([f"21-06-{n:02}" for n in range(1, 31)], {}, ["22-01-05"], [seconds(2022, 1, 5)]),
        ([f"20/01/{n}" for n in range(40, 80)], {}, ["02/01/45"], [seconds(1945, 1, 2)]),
        (["3", "5", "-7"], {"missing": ["-7", "tbd"]}, ["-7.0", "tbd", "4"], [np.nan, np.nan, 4]),
    ],
)
def test_a_cell_means_what_it_meant_in_training(trained, later, training, options, cells, expected):
    schema = trained(training, **options)
    np.testing.assert_allclose(later(schema, cells), expected)
    np.testing.assert_allclose([later(schema, [cell])[0] for cell in cells], expected)


@pytest.mark.parametrize(
    ("training", "cells", "cause"),
    [
        (["25/03/2024", "01/02/2024"], ["04/05/2024", "05/30/2024"], "order of day and month"),
        (["0,5", "1,25"], ["2.500", "2.5"], "decimal mark"),
        (["5%", "40%"], ["12"], "percent sign"),
        (["5", "40.5"], ["12%"], "percent sign"),
        (["2024-01-01 09:00+09:00", "2024-01-02 10:00+09:00"], ["2024-03-01 09:00"], "time zone"),
        (["2024-01-01 09:00", "2024-01-02 10:00"], ["2024-03-01T09:00:00Z"], "time zone"),
    ],
)
def test_cells_that_training_would_misread_are_refused(trained, later, training, cells, cause):
    schema = trained(training)
    with pytest.raises(RownetError, match=f"'x'.*{cause}"):
        later(schema, cells)


def test_a_file_that_is_all_in_the_other_decimal_mark_is_followed(trained, written):
    schema = trained(["0,5", "1,25"])
    with scan_table(written(["0.5", "2.125", "1.25", "3.75"]), **schema.reading()) as scan:
        assert schema.coerce(scan.table())["x"].tolist() == [0.5, 2.125, 1.25, 3.75]


def test_one_column_of_dates_in_another_order_puts_the_others_in_doubt(tmp_path):
    days = ["25/03/2024", "01/02/2024"]
    table = as_table({"a": days, "b": days})
    (path := tmp_path / "new.csv").write_text("a,b\n03/25/2024,04/05/2024\n")
    with pytest.raises(RownetError, match="'b', the order of day and month"):
        read_table(path, **Schema.fit(table, decide_roles(table)).reading())


def test_a_zone_survives_read_table(trained, written):
    cells = ["2024-01-01 09:00+09:00", "2024-01-02 10:00+09:00"]
    schema = trained(cells)
    values = schema.coerce(as_table(read_table(written(cells))))["x"]
    assert values.tolist() == [seconds(2024, 1, 1), seconds(2024, 1, 2, 1)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["03MAR2021", "30NOV2022"], [datetime(2021, 3, 3), datetime(2022, 11, 30)]),
        (["Mar 2021", "2022-W02"], [datetime(2021, 3, 1), datetime(2022, 1, 10)]),
        (["€2.5M", "€40K"], [2_500_000, 40_000]),
        (["12cm", "\u200b7cm"], [12, 7]),
        (["0:01:30", "1 day, 0:00:05"], [90, 86_405]),
        (["10.100.200.101", "10.100.200.102"], None),
        (["v", "2.9", "2.10", "2.1"], None),
        (['="00123"', '="00456"'], ["00123", "00456"]),
    ],
)
def test_spellings_in_a_file(written, cells, expected):
    assert read_table(written(cells))["x"].to_list() == (expected or cells)


def test_many_repeated_cells_in_mixed_layouts(written):
    noon, day = datetime(2024, 3, 1, 12), datetime(2024, 3, 1)
    times = ["2024-03-01T12:00", " 2024-03-01 12:00:00.0", "2024-03-01", "NA", "1 Mar 2024", ""]
    for cells, expected in (
        (times, [noon, noon, day, None, day, None]),
        ([" a", "b", "", "e\u0301"], ["a", "b", None, "\xe9"]),
    ):
        assert read_table(written(cells * 1100))["x"].to_list() == expected * 1100


@pytest.mark.parametrize("frequency", ["Y", "Y-JUN", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h"])
def test_periods_start_when_pandas_says_in_every_form(tmp_path, frequency):
    frame = pd.DataFrame({"x": [*pd.period_range("1969-10-20", periods=5, freq=frequency), None]})
    frame.to_parquet(path := tmp_path / "periods.parquet")
    expected = as_table({"x": frame["x"].dt.start_time})["x"].seconds
    for source in (frame, pa.Table.from_pandas(frame), read_table(path), frame.to_dict("records")):
        np.testing.assert_array_equal(as_table(source)["x"].seconds, expected)


def test_times_of_day_and_durations_are_seconds_in_a_file_too(tmp_path):
    frame = pl.DataFrame({"at": [time(1, 30)], "took": [timedelta(1)], "on": [date(2024, 1, 2)]})
    frame.write_parquet(path := tmp_path / "times.parquet")
    assert read_table(path).row(0) == (5400, 86_400, datetime(2024, 1, 2))
