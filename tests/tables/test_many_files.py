"""A folder, a pattern or an archive is one table."""

import bz2
import gzip
import lzma
import zipfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from rownet.errors import RownetError
from rownet.tables.read import read_chunks, read_table, scan_table

TABLE = pl.DataFrame(
    {"n": range(12), "x": [at / 4 for at in range(12)], "town": ["Ayr", "Oban", "Wick"] * 4}
)
CSV = TABLE.write_csv().encode()


@pytest.mark.parametrize("suffix", ["csv", "parquet", "feather", "jsonl"])
def test_files_are_matched_by_name_and_read_in_order(tmp_path, suffix):
    for at, part in enumerate(TABLE.iter_slices(1)):
        part = part.select(part.columns[::-1]) if at % 2 else part
        writer = {"feather": "ipc", "jsonl": "ndjson"}.get(suffix, suffix)
        getattr(part, f"write_{writer}")(tmp_path / f"part-{at}.{suffix}")
    for name in ("_SUCCESS", ".part-0.crc", "README.md"):
        (tmp_path / name).write_text("no table")
    (tmp_path / f"part-99.{suffix}").touch()
    for source in (tmp_path, str(tmp_path / f"part-*.{suffix}")):
        assert_frame_equal(read_table(source), TABLE)
    assert_frame_equal(pl.concat(read_chunks(tmp_path, drop=["x"])), TABLE.drop("x"))
    with scan_table(tmp_path) as scan:
        assert scan.form.startswith("12 files of ")


def test_partitions_become_columns(tmp_path):
    for folder, n in [("year=2023/town=Fort%20William", 1), ("year=2024/town=", 2)]:
        (tmp_path / "run=7" / folder).mkdir(parents=True)
        pl.DataFrame({"n": [n]}).write_parquet(tmp_path / "run=7" / folder / "0.parquet")
    for source in (tmp_path / "run=7", str(tmp_path / "run=7/**/*.parquet")):
        assert read_table(source).to_dicts() == [
            {"n": 1, "year": 2023, "town": "Fort William"},
            {"n": 2, "year": 2024, "town": None},
        ]


def test_all_files_have_a_say_in_a_columns_type(tmp_path):
    (tmp_path / "a.csv").write_text("Zip,x\n1200,1\n")
    (tmp_path / "b.csv").write_text("x;zip\n2,5;0450\n")
    assert read_table(tmp_path).to_dict(as_series=False) == {"Zip": ["1200", "0450"], "x": [1, 2.5]}


def test_a_file_that_differs_is_named(tmp_path):
    with pytest.raises(RownetError, match="No table file"):
        read_table(str(tmp_path / "*.csv"))
    TABLE.write_csv(tmp_path / "a.csv")
    TABLE.rename({"x": "y"}).write_csv(tmp_path / "b.csv")
    with pytest.raises(RownetError, match=r"b\.csv: .*a\.csv: it lacks 'x' and also has 'y'"):
        read_table(tmp_path)
    (tmp_path / "b.csv").write_bytes(CSV + b"1,2,3,4\n")
    with pytest.raises(RownetError, match=r"^Cannot read \S+b\.csv: Row 14 has 4 cells"):
        read_table(tmp_path)


@pytest.mark.parametrize("module", [gzip, bz2, lzma])
def test_compressed_files(tmp_path, module):
    (path := tmp_path / "table").write_bytes(module.compress(CSV))
    assert_frame_equal(read_table(path), TABLE)
    path.write_bytes(module.compress(CSV)[:-9])
    with pytest.raises(RownetError, match="damaged or incomplete"):
        read_table(path)


def test_a_zip_with_one_table(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("data/t.csv", "__MACOSX/data/._t.csv", "README.txt"):
            archive.writestr(name, CSV)
    assert_frame_equal(read_table(path), TABLE)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("test.csv", CSV)
    with pytest.raises(RownetError, match=r"'data/t\.csv', 'test\.csv'"):
        read_table(path)
    path.write_bytes(b"\x28\xb5\x2f\xfd" + CSV)
    with pytest.raises(RownetError, match="compressed"):
        read_table(path)
