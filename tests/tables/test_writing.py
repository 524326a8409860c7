"""Tables are written whole or not at all, and read back as they were."""

import gzip
import signal
import subprocess
import sys
import zipfile
from datetime import datetime, time, timedelta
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


@pytest.mark.parametrize("name", ["t.csv", "t.tsv"])
def test_no_text_is_a_formula_to_a_spreadsheet(tmp_path, name):
    live = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1"]
    inert = ["-1.50", "+44 20", "-5%", "-$3", "-", "a=b", "'quoted'"]
    write_table(pl.DataFrame({"=name": live + inert, "n": -1}), tmp_path / name)
    saved = pl.read_csv(tmp_path / name, separator="\t" if "tsv" in name else ",")
    assert saved.to_dict(as_series=False) == {
        "'=name": [f"'{cell}" for cell in live] + inert,
        "n": [-1] * 13,
    }


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_durations_times_and_zones_keep_their_meaning(tmp_path, name):
    noon = pl.Series([datetime(2024, 7, 1, 12)] * 2).dt.replace_time_zone("America/Lima")
    frame = pl.DataFrame({"wait": [timedelta(days=2), None], "opens": time(0, 1), "at": noon})
    write_table(frame, tmp_path / name)
    wait, opens, at = read_table(tmp_path / name).row(0)
    assert (wait, opens, at.replace(tzinfo=None)) == (172_800, 60, datetime(2024, 7, 1, 17))


def test_what_a_format_cannot_hold_is_refused(tmp_path):
    with pytest.raises(RownetError, match="Column 'tags'"):
        write_table(pl.DataFrame({"tags": [["a"]]}), tmp_path / "t.csv")
    with pytest.raises(RownetError, match="Polars DataFrame"):
        write_table({"x": [1]}, tmp_path / "t.csv")
    with pytest.raises(RownetError, match=r"add \.gz"):
        write_table(TABLE, tmp_path / "t.csv.zst")
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_ends_the_process_and_leaves_only_the_previous_file(tmp_path, name):
    script = (
        "import signal; from rownet.atomic import replacing\n"
        f"signal.signal(signal.{name}, signal.SIG_DFL)\n"  # nohup would have it ignored
        "with replacing('t.csv') as temporary:\n"
        f"    temporary.write_text('half'); signal.raise_signal(signal.{name})"
    )
    (tmp_path / "t.csv").write_text("before")
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert (done.returncode, done.stderr) == (-getattr(signal, name), b"")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["before"]
