"""Text files as people save and type them give the table of the clean file, or a clear refusal."""

import gzip
import io
import re
import subprocess
import sys
from datetime import datetime

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from rownet.errors import RownetError
from rownet.limits import MAX_CELL_LENGTH, MAX_COLUMNS
from rownet.tables import source
from rownet.tables.read import ReadOptions, read_chunks, read_table, scan_table

CLEAN = """\
id,city,price,seen,ok,code
1,Zürich,1234.5,2024-03-04,true,007
2,None,-0.25,2024-01-25,false,120
3,São Paulo,,2023-12-31,true,300
"""
TABLE = pl.DataFrame(
    {
        "id": [1, 2, 3],
        "city": ["Zürich", "None", "São Paulo"],
        "price": [1234.5, -0.25, None],
        "seen": [datetime(2024, 3, 4), datetime(2024, 1, 25), datetime(2023, 12, 31)],
        "ok": [True, False, True],
        "code": ["007", "120", "300"],
    }
)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ISO = r"(\d{4})-(\d\d)-(\d\d)"
FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "decimal commas": EUROPEAN,
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.50"'),
    "accounts": CLEAN.replace("1234.5", "$1234.5").replace("-0.25", "($0.25)"),
    "markers": CLEAN.replace(",,", ",#N/A,"),
    "whole floats": CLEAN.replace("\n2,", "\n2.0,"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "gzip": gzip.compress(EUROPEAN.encode("cp1252")),
    "padding": CLEAN.replace(",", " , "),
    "quotes": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "padded quotes": re.sub(r"[^,\n]+", r' "\g<0>"', CLEAN),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n") + ",,,,,\n   \n",
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "trailing delimiters in data": re.sub(r"(\d)\n", r"\1,\n", CLEAN),
    "title": "Sales, north\n\n" + CLEAN,
    "padded title": "Sales,,,,,\nExported,2024-05-01,,,,\n,,,,,\n" + CLEAN,
    "group names": "Who,,What,,Other,\n" + CLEAN,
    "remarks": "sep=;\n# from the till\n" + EUROPEAN + "# end\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "units": CLEAN.replace("\n", "\n,,EUR,,,\n", 1),
    "day first": re.sub(ISO, r"\3/\2/\1", CLEAN),
    "month first": re.sub(ISO, r"\2/\3/\1", CLEAN),
    "zones": re.sub(ISO, r"\g<0>T02:00:00+02:00", CLEAN),
}


@pytest.fixture(params=[source.BLOCK_SIZE, 8], ids=["one block", "many blocks"])
def read(request, tmp_path, monkeypatch):
    """Read content whole, and check that its chunks make the same table."""
    monkeypatch.setattr(source, "BLOCK_SIZE", request.param)

    def read(content, options=None, **request):
        path = tmp_path / "table [1].csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        whole = read_table(path, options or ReadOptions(), **request)
        assert_frame_equal(pl.concat(read_chunks(path, options or ReadOptions(), **request)), whole)
        return whole

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_table(read, form):
    in_utc = TABLE.with_columns(pl.col("seen").dt.replace_time_zone("UTC"))
    assert_frame_equal(read(FORMS[form]), in_utc if form == "zones" else TABLE)


@pytest.mark.parametrize("form", ["clean", "gzip", "utf-16"])
def test_standard_input(monkeypatch, form):
    content = FORMS[form].encode() if form == "clean" else FORMS[form]
    for reader in (read_table, lambda name: pl.concat(read_chunks(name))):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
        assert_frame_equal(reader("-"), TABLE)


@pytest.mark.parametrize(
    ("content", "flag", "option", "value"),
    [
        ("a,x\nk,\nk,03/04/2024\n", "--date-order", {"date_order": "dmy"}, datetime(2024, 4, 3)),
        ("a,x\nk,\nk,03/04/2024\n", "--date-order", {"date_order": "mdy"}, datetime(2024, 3, 4)),
        ("a,x\nk,\nk,03/04/05\n", "--date-order", {"date_order": "ymd"}, datetime(2003, 4, 5)),
        ('a,x\nk,5\nk,"1,234"\n', "--decimal", {"decimal": "point"}, 1234),
        ('a,x\nk,5\nk,"1,234"\n', "--decimal", {"decimal": "comma"}, 1.234),
        ("a;x\nk;5\nk;1.234\n", "--decimal", {"decimal": "point"}, 1.234),
        ("a;x\nk;5\nk;1.234\n", "--decimal", {"decimal": "comma"}, 1234),
    ],
)
def test_ambiguity_is_refused_until_a_flag_settles_it(read, content, flag, option, value):
    with pytest.raises(RownetError, match=rf"table \[1\].csv: Column 'x'.* row 3,.*{flag}"):
        read(content)
    assert read(content, ReadOptions(**option))["x"][1] == value
    assert read(content, columns=["a"]).columns == read(content, drop=["x"]).columns == ["a"]


def test_other_columns_settle_a_short_file(read):
    row = read("a;b;c;d\n1.234;0,5;03/04/2024;25/04/2024\n").row(0)
    assert row == (1234, 0.5, datetime(2024, 4, 3), datetime(2024, 4, 25))
    assert read('a,b\n1.234,"1,234"\n').row(0) == (1.234, 1234)


@pytest.mark.parametrize(
    ("usual", "last", "first_read", "last_read"),
    [
        ("120", "007", "120", "007"),
        ("120", "9007199254740993", "120", "9007199254740993"),
        ("1.50", "<0.5", "1.50", "<0.5"),
        ("2", "2.5", 2.0, 2.5),
        ("1.234", "2,5", 1234.0, 2.5),
        ("1,234", "2,5", 1.234, 2.5),
        ("NA", "4", None, 4),
        ("NA", "EU", "NA", "EU"),
        ("", "true", None, True),
        ("nan", "true", None, True),
        ("5 kg", "5 lb", "5 kg", "5 lb"),
        ("03/04/2024", "04/13/2024", datetime(2024, 3, 4), datetime(2024, 4, 13)),
    ],
)
def test_the_last_row_has_a_say(read, usual, last, first_read, last_read, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", source.BLOCK_SIZE * 30)
    column = read("k;x\n" + f"a;{usual}\n" * 150 + f"a;{last}\n")["x"]
    assert [repr(column[0]), repr(column[-1])] == [repr(first_read), repr(last_read)]


def test_an_accent_late_in_a_large_file(tmp_path):
    for encoding in ("utf-8", "cp1252"):
        (path := tmp_path / "late.csv").write_bytes(
            ("x\n" + "abcdefg\n" * 140_000 + "é€\n").encode(encoding)
        )
        assert read_table(path)["x"][-1] == "é€"


def test_other_encodings_take_a_flag(read):
    assert read("x\n東京\n".encode("shift_jis"), ReadOptions(encoding="shift_jis")).item() == "東京"


def test_the_encoding_is_named_and_no_text_is_garbled(read, tmp_path):
    (path := tmp_path / "mixed.csv").write_bytes("x\nBéziers\n".encode() + "Nîmes".encode("cp1252"))
    with scan_table(path) as scan:
        assert pl.concat(scan.chunks())["x"].to_list() == ["Béziers", "Nîmes"]
        assert scan.form == "CSV in Windows-1252"
    for word, encoding in [("Тверь", "cp1251"), ("Πάτρα", "cp1253"), ("上海", "gbk")]:
        with pytest.raises(RownetError, match="--encoding"):
            read(f"x\n{word}\n".encode(encoding))


def test_long_identifiers_keep_their_digits(read):
    assert read("x\n12345678901234567891\n")["x"].to_list() == ["12345678901234567891"]


def test_what_a_model_expects_decides_a_single_row(read):
    content = "Grade,age,blank,day,flag\n1.50,007,NA,45322,true\n"
    names = ["grade", "age", "blank", "day", "flag"]
    frame = read(content, columns=names, text=["grade", "flag"], numbers=names[1:3], dates=["day"])
    assert frame.columns == names
    assert frame.row(0) == ("1.50", 7, None, datetime(2024, 1, 31), "true")
    assert frame["blank"].dtype.is_numeric()


def test_bad_cells_in_an_expected_column_leave_the_rest_unambiguous(read):
    content = "x;d\n1.234;03/04/2024\nlow;soon\n2,5;13/04/2024\n"
    frame = read(content, numbers=["x"], dates=["d"])
    assert frame.rows() == [("1234", "2024-04-03"), ("low", "soon"), ("2.5", "2024-04-13")]


def test_a_header_alone_gives_no_rows(read):
    frame = read("a,b,c\n", numbers=["a"], dates=["b"])
    assert frame.height == 0
    assert frame.dtypes == [pl.Int64, pl.Datetime("us"), pl.String]


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ('x\n\n1\n""\n2\n\n', [None, 1, None, 2, None]),
        ("x\n1,5\n\n2,5\n", [1.5, None, 2.5]),
        ("x\nAnn\nBo, Jr\n", ["Ann", "Bo, Jr"]),
        ("# of rooms\n3\n", [3]),
    ],
)
def test_one_column_keeps_every_row(read, content, cells):
    assert read(content).to_series().to_list() == cells


def test_headers_are_taken_as_they_are(read):
    frame = read(",2020,[kg],*,^a$,=1+1\nr1,1,x,2024-01-31,NA,y\nr2,2,z,2024-01-31,3,w\n")
    assert frame.columns == ["column_1", "2020", "[kg]", "*", "^a$", "=1+1"]
    assert frame.row(1) == ("r2", 2, "z", datetime(2024, 1, 31), 3, "w")
    assert read(",name,age\nr1,Ann,NA\nr2,Bo,3\n").columns == ["column_1", "name", "age"]


def test_header_row_and_delimiter_flags(read):
    frame = read("a:b\nc:d\n1:2\n", ReadOptions(header_row=2, delimiter=":"))
    assert frame.to_dicts() == [{"c": 1, "d": 2}]


def test_quotes_inside_cells(read):
    content = 'a,b\n5" nail,1\n"two\nlines, one cell",2\n"Big" Joe,3\n7" nail,\n'
    cells = ['5" nail', "two\nlines, one cell", "Big Joe", '7" nail']
    assert read(content).rows() == list(zip(cells, [1, 2, 3, None], strict=True))


def test_a_total_that_adds_up_is_left_out(tmp_path):
    (tmp_path / "t.csv").write_text(CLEAN + "Total,,1234.25,,,\n", "utf-8")
    assert_frame_equal(read_table(tmp_path / "t.csv"), TABLE)
    (tmp_path / "t.csv").write_text("scope,n\nTotal,1\nPartial,2\nTotal,3\n")
    assert read_table(tmp_path / "t.csv").height == 3


def test_a_total_that_does_not_add_up_needs_a_flag(read):
    content = "a,b\nx,1\ny,2\nTotal,9\n"
    with pytest.raises(RownetError, match=r"row, 4, is labelled 'Total'.*--totals"):
        read(content)
    assert read(content, ReadOptions(totals="drop"))["b"].to_list() == [1, 2]
    assert read(content, ReadOptions(totals="keep"))["b"].to_list() == [1, 2, 9]


ROWS = "Title\n\na,b\n" + '1,"x\ny"\n' * 120


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        ("a,b,a\n1,2,3\n", "repeats 'a'"),
        ("a,b\nx,y\nx,y\n1,2,3,4,5\n", "Row 4 has 5 cells"),
        (ROWS + "1,2,3\n", "Row 244 has 3 cells, but the header has 2"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "Row 3 has 2 cells,"),
        (ROWS + '1,"open\nand more\n2,z\n', "Row 244 opens a quote"),
        (ROWS + '1,"open\nand more\n2,"z"\n', "Row 244 opens a quote"),
        (ROWS + '"1,234",z\n', "'1,234' in row 244"),
        (ROWS + "1," + "x" * (MAX_CELL_LENGTH + 1), "row 244, has a cell of over 100,000"),
        ("a,b\n1," + "x" * (9 * MAX_CELL_LENGTH), "Row 2 has a cell of over 100,000"),
        (",".join(f"c{i}" for i in range(MAX_COLUMNS + 1)), "20,001 columns"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or incomplete"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not CSV"),
        (b"a\n\x81\x8d\n", "--encoding"),
    ],
    ids=lambda value: ascii(value)[-24:],
)
def test_refusals_say_where(read, content, message, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", source.BLOCK_SIZE * 30)
    with pytest.raises(RownetError, match=re.escape(message)):
        read(content)


def test_missing_columns_files_and_bad_options_are_named(read, tmp_path):
    with pytest.raises(RownetError, match=r"no column 'prise', 'z'\. Did you mean 'price'"):
        read(CLEAN, columns=["id", "prise", "z"])
    with pytest.raises(RownetError, match=r"absent\.csv: No such file"):
        read_table(tmp_path / "absent.csv")
    for name in ("decimal", "date_order", "delimiter", "encoding"):
        with pytest.raises(RownetError, match=f"--{name.replace('_', '-')} is 'what'"):
            ReadOptions(**{name: "what"})


def test_a_plain_file_imports_no_workbook_library(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,x\n")
    code = (
        "import sys, rownet.tables.write, rownet.tables.read as r; r.read_table('t.csv');"
        "print({'python_calamine', 'xlsxwriter', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path).strip() == b"set()"


ROW = st.tuples(
    st.integers(-(10**9), 10**9),
    st.none() | st.floats(allow_nan=False),
    st.none() | st.text('ab,;"\n\t|é 1', max_size=6).map("<{}>".format),
    st.none() | st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)),
)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    rows=st.lists(ROW, max_size=8),
    delimiter=st.sampled_from(",;\t|"),
    comma=st.booleans(),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    block_size=st.sampled_from([20, 1 << 20]),
)
def test_generated_tables_round_trip(
    tmp_path_factory, rows, delimiter, comma, encoding, block_size
):
    rows = [*rows, (1, 0.5, "text", datetime(2024, 1, 31))]
    frame = pl.DataFrame(rows, ["n", "x", "s", "t"], orient="row")
    path = tmp_path_factory.getbasetemp() / "generated.csv"
    path.write_bytes(frame.write_csv(separator=delimiter, decimal_comma=comma).encode(encoding))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_SIZE", block_size)
        assert_frame_equal(pl.concat(read_chunks(path)), frame, check_exact=True)


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(st.sampled_from([*'a1.,;"\n\n /-#{', "2024-01-31", "Total", "0"]), max_size=25))
def test_any_text_is_read_or_refused_with_its_cause(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_text("".join(pieces))
    try:
        assert read_table(path).height <= pieces.count("\n") + 1
    except RownetError as error:
        assert "damaged" not in str(error)


def test_a_first_row_with_a_remark_is_not_taken_for_units(tmp_path):
    (path := tmp_path / "ages.csv").write_text("name,age\nAnn,(unknown)\nBob,31\nCy,40\n")
    assert read_table(path)["name"].to_list() == ["Ann", "Bob", "Cy"]
