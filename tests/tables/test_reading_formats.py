"""Parquet, Excel and JSON Lines come through the same entrance as text files."""

from datetime import date, datetime, timedelta
from decimal import Decimal

import openpyxl
import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

from rownet.errors import RownetError
from rownet.tables import source
from rownet.tables.read import ReadOptions, read_chunks, read_table

ROWS = [["n", "x"], [1, 0.5], [2, 1.5]]


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        path = tmp_path / "book.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                for index, row in enumerate(rows):
                    sheet.write_row(index, 1, row)
        return path

    return workbook


def test_a_sheet_as_people_lay_it_out(workbook):
    rows = [
        *[[], ["Results"], []],
        ["name", "small", "typed", "day", "code", 2020],
        ["None", 1.23456789e-12, "2,5", datetime(2024, 3, 4), "007", 1],
        [],
        ["NA", "?", 1.234, "25 Jan 2024", 120, 2],
        ["Total", None, None, None, None, 3],
    ]
    assert read_table(workbook(data=rows)).to_dict(as_series=False) == {
        "name": ["None", "NA"],
        "small": [1.23456789e-12, None],
        "typed": [2.5, 1.234],
        "day": [datetime(2024, 3, 4), datetime(2024, 1, 25)],
        "code": ["007", "120"],
        "2020": [1, 2],
    }


def test_messages_give_the_sheets_own_row_numbers(workbook):
    with pytest.raises(RownetError, match="'03/04/2024' in row 4"):
        read_table(workbook(data=[[], ["a", "b"], [], [1, "03/04/2024"]]))


def test_text_columns_of_a_sheet_keep_their_markers(workbook):
    path = workbook(data=[["rooms"], [1], ["None"], [None], [2]])
    assert read_table(path, text=["rooms"])["rooms"].to_list() == ["1", "None", None, "2"]
    assert read_table(workbook(data=ROWS[:1])).shape == (0, 2)


def test_choosing_a_sheet(workbook):
    assert read_table(workbook(notes=[["Read me"]], data=ROWS, empty=[])).shape == (2, 2)
    path = workbook(about=[["by", "me"]], data=ROWS)
    with pytest.raises(RownetError, match=r"'about', 'data'.*--sheet"):
        read_table(path)
    for sheet in ("data", "2"):
        assert read_table(path, ReadOptions(sheet=sheet)).rows() == [(1, 0.5), (2, 1.5)]
    with pytest.raises(RownetError, match="Did you mean 'data'"):
        read_table(path, ReadOptions(sheet="Date"))


def test_parquet_types(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 1)
    noon = pl.Series([datetime(2024, 1, 31, 12), None]).dt.replace_time_zone("Europe/Paris")
    frame = pl.DataFrame(
        {
            "big": [2**62 + 1, None],
            "money": [Decimal("1.50"), Decimal("2.00")],
            "zip": pl.Series(["10115", "20095"], dtype=pl.Categorical),
            "day": [date(2024, 1, 31), None],
            "noon": noon,
            "^list$": [[1], [2]],
        }
    )
    frame.write_parquet(path := tmp_path / "no suffix [1]")
    chunks = list(read_chunks(path, drop=["^list$"]))
    assert [chunk.row(0) for chunk in chunks] == [
        (2**62 + 1, 1.5, "10115", datetime(2024, 1, 31), noon[0]),
        (None, 2.0, "20095", None, None),
    ]
    assert chunks[0].schema == chunks[1].schema
    assert read_table(path, columns=["money"], text=["money"])["money"].to_list() == ["1.5", "2"]
    with pytest.raises(RownetError, match=r"list\$' holds values of type List.*--drop"):
        read_table(path)


@pytest.mark.parametrize("block_size", [4, source.BLOCK_SIZE])
def test_json_lines_whose_keys_and_types_vary(tmp_path, monkeypatch, block_size):
    monkeypatch.setattr(source, "BLOCK_SIZE", block_size)
    (path := tmp_path / "rows.jsonl").write_text(
        '{"x": 1, "s": 5}\n\n{"s": "five", "x": NaN}\n{}\n{"x": "2.5", "late": "2024-01-31"}\n'
    )
    expected = pl.DataFrame(
        {
            "x": [1.0, None, None, 2.5],
            "s": ["5", "five", None, None],
            "late": [None, None, None, datetime(2024, 1, 31)],
        }
    )
    assert_frame_equal(read_table(path), expected)
    assert_frame_equal(pl.concat(read_chunks(path, columns=["late"])), expected[["late"]])
    path.write_text('{"x": 1}\n\n{"x": \n')
    with pytest.raises(RownetError, match="Row 3 is not a JSON object"):
        read_table(path)
    for start in ("[\n", "# exported today\n", "```json\n"):
        path.write_text(start + '{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n')
        with pytest.raises(RownetError, match="Row 1 is not a JSON object"):
            read_table(path)


def test_damaged_files_are_refused(workbook, tmp_path):
    pl.DataFrame({"x": range(100)}).write_parquet(parquet := tmp_path / "t.parquet")
    for path, message in [(parquet, "damaged"), (workbook(data=ROWS), "damaged")]:
        path.write_bytes(path.read_bytes()[:-40])
        with pytest.raises(RownetError, match=f"{path.name}: .*{message}"):
            read_table(path)


def test_a_typed_thousands_point_differs_from_a_stored_number(workbook):
    def read(second, **options):
        rows = [["k", "x"], ["a", "3.811"], ["b", second], ["c", "1.539,2"], ["d", 0]]
        return read_table(workbook(data=rows), ReadOptions(**options))["x"].to_list()

    assert read("6.020") == [3811, 6020, 1539.2, 0]
    with pytest.raises(RownetError, match="--decimal"):  # the column now shows both marks
        read(3.811)
    assert read(3.811, decimal="comma") == [3811, 3.811, 1539.2, 0]


def test_a_key_that_first_comes_late_is_read(tmp_path):
    lines = ['{"at": "12:30", "x": null}'] * 150 + ['{"at": "1:2", "late": 10000000000000000001}']
    (path := tmp_path / "rows.jsonl").write_text("\n".join(lines))
    assert str(read_table(path)["late"][-1]) == "10000000000000000001"


def test_errors_and_durations_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "wait"], [1.5, timedelta(hours=26)], ["#REF!", 0], ["#CALC!", 0.5]]:
        book.active.append(row)
    book.active["A4"].data_type = "e"
    book.save(path := tmp_path / "t.xlsx")
    assert read_table(path).rows() == [(1.5, 93_600), (None, 0), (None, 43_200)]
