"""Tables are written whole or not at all, and read back as they were."""

import gzip
import zipfile
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from rownet.errors import RownetError
from rownet.tables.read import read_table
from rownet.tables.write import write_chunks, write_table
from rownet.tables.write_workbook import EXCEL_CELL_LENGTH, EXCEL_ROWS

TABLE = pl.DataFrame(
    {
        "=A1": ["=1+1", "{=SUM(1)}", "mailto:nobody", 'a,"b"\nç'],
        "^id$": ["007", "008", None, "010"],
        "p": [0.125, None, 1e-12, float("inf")],
        "n": [1, 2, 3, None],
        "ok": [True, False, None, True],
        "at": [datetime(2024, 1, 31, 10, 30), None, datetime(1850, 1, 1), datetime(2000, 1, 1)],
    }
)
NAMES = ["t.csv", "t.TSV", "t.csv.gz", "t.csv.bz2", "t.tsv.xz", "t.feather", "t.parquet", "t.xlsx"]


@pytest.mark.parametrize("name", NAMES)
def test_round_trip(tmp_path, name):
    write_table(TABLE, tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), TABLE)
    write_chunks([TABLE[:1], TABLE[:0], TABLE[1:]], tmp_path / name)
    assert_frame_equal(read_table(tmp_path / name), TABLE)
    assert [path.name for path in tmp_path.iterdir()] == [name]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
def test_no_rows_keep_their_header(tmp_path, name):
    write_table(TABLE[:0], tmp_path / name)
    frame = read_table(tmp_path / name)
    assert (frame.columns, frame.height) == (TABLE.columns, 0)


def test_the_name_chooses_the_format(tmp_path, capfd):
    frame = pl.DataFrame({"a": [1], "b": ["é"]})
    write_chunks([frame, frame])
    assert capfd.readouterr().out == "a,b\n1,é\n1,é\n"
    write_table(frame, tmp_path / "t.tsv.gz")
    assert gzip.decompress((tmp_path / "t.tsv.gz").read_bytes()).decode() == "a\tb\n1\té\n"
    write_table(frame, tmp_path / "t.parquet")
    assert_frame_equal(pl.read_parquet(tmp_path / "t.parquet"), frame)
    with pytest.raises(RownetError, match=r"end the name with .*\.xlsx"):
        write_table(frame, tmp_path / "t.xls")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failure_midway_leaves_the_previous_file(tmp_path, name, fault):
    def chunks():
        yield TABLE
        raise fault

    (tmp_path / name).write_text("before")
    with pytest.raises(RownetError if isinstance(fault, OSError) else KeyboardInterrupt):
        write_chunks(chunks(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("name", NAMES)
def test_a_full_disk_gets_one_message(tmp_path, name):
    (tmp_path / name).symlink_to("/dev/full")
    with pytest.raises(RownetError, match="No space left"):
        write_table(pl.DataFrame({"x": range(5000)}), tmp_path / name)


def test_text_stays_text_in_a_workbook(tmp_path):
    write_table(TABLE.with_columns(long=2**62 + 1), tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert "<t>=1+1</t>" in sheet
    assert f"<t>{2**62 + 1}</t>" in sheet
    assert "<f" not in sheet
    assert "hyperlink" not in sheet


def test_what_a_sheet_cannot_hold_is_refused(tmp_path):
    half = pl.DataFrame({"x": range(EXCEL_ROWS // 2)})
    with pytest.raises(RownetError, match=r"at most 1,048,575 rows.*\.parquet"):
        write_chunks([half, half], tmp_path / "t.xlsx")
    with pytest.raises(RownetError, match="column 'note'"):
        write_table(pl.DataFrame({"note": ["x" * (EXCEL_CELL_LENGTH + 1)]}), tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())
