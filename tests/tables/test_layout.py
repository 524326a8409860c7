"""The table is the block of rows that agree. All else falls away, and no row of data with it."""

import warnings

import numpy as np
import openpyxl
import polars as pl
import pytest

from rownet.errors import RownetError
from rownet.tables import source
from rownet.tables.read import ReadOptions, scan_table

NAMES = ["farm", "hectares", "cows"]
FARMS = [(f"farm {at}", 12.25 + (7 * at) % 11, 40 + (13 * at) % 29) for at in range(1, 13)]
HEAD, LINES = ",".join(NAMES), [",".join(map(str, farm)) for farm in FARMS]


def summary(label, statistic, farms=FARMS):
    _, *columns = zip(*farms, strict=True)
    return ",".join([label, *(str(round(statistic(column), 2)) for column in columns)])


@pytest.fixture(params=[source.BLOCK_SIZE, 30], ids=["one block", "many blocks"])
def scan(request, tmp_path, monkeypatch):
    """Gives the table in these lines, and the notes on it."""
    monkeypatch.setattr(source, "BLOCK_SIZE", request.param)

    def scan(lines, every_row=False, needs=(), **options):
        (path := tmp_path / "farms").write_text("\n".join(lines) + "\n", "utf-8")
        with scan_table(path, ReadOptions(**options), every_row=every_row, needs=needs) as found:
            return pl.concat(found.chunks()), " ".join(found.notes)

    return scan


ABOVE = {
    "comment with commas": ["# counted in May, by hand, twice"],
    "many comments": [f"% line {at}" for at in range(150)],
    "details as wide as the table": ["Region,north,", "Counted,2024-05-01,by hand", ""],
    "sentence with commas": ["Farms of the north, counted in May, by hand", ""],
    "sentence just above": ["Farms, fields, herds"],
    "short details": ["Region:,north", "Farms:,12"],
    "details with a date": ["Counted,2024-05-01,by hand"],
    "boxed title": ["==========", "Farms", "=========="],
}
UNDER = {
    "descriptions": ["Name of the farm,Land in use,Size of the herd"],
    "units": [",ha,head/farm"],
    "types": ["string,float,integer"],
    "types that repeat": ["text,numeric,numeric"],
    "one remark": [",,at year end"],
    "rule": ["------,------,------"],
    "rule in one cell": ["--------------------"],
    "units and rule": ["-,[ha],(n)", "===,===,==="],
    "total first": [summary("All farms", sum)],
}
BELOW = {
    "source": ["", "Source: the farmers' union"],
    "padded notes": [",,", "Figures are provisional,,", "* estimated,,"],
    "note with many commas": ["Farms in Ayr, Fife, Moray and Angus, or elsewhere, were not asked"],
    "long remark": ["Provisional herd figures,,"],
    "lettered notes": ["a) Estimated,,", "b) Revised,,"],
    "short details": ["", "Farms,12"],
    "means with any label": [summary("A typical farm", np.mean)],
    "a narrower table": ["", "county,farms,", "Fife,7,", "Ayr,5,"],
    "count of rows": ["(12 rows)"],
    "export details": ["", "Exported:,2024-05-01,"],
    "total in another language": [summary("Gesamt", sum)],
    "total with no label": [summary("", sum)],
    "total with any label": [summary("Scotland", sum)],
    "statistics": [
        "",
        *map(summary, ["Average", "Median", "Max"], [np.mean, np.median, max], strict=True),
    ],
    "total, then a note": [summary("TOTAL (12 farms)", sum), "", "Note: rounded"],
    "a small table of its own": ["", "measure,low,high", "rain,3,9", "wind,1,4"],
}
AMONG = {
    "header again": [HEAD],
    "header with a byte-order mark": ["\ufeff" + HEAD.upper()],
    "rule": ["-----,-----,-----"],
    "page number": ["\fPage 2"],
    "comment": ["# the second day"],
    "subtotal": [summary("Subtotal", sum, FARMS[:6])],
}
LAYOUTS = (
    {f"{name} above": [*lines, HEAD, *LINES] for name, lines in ABOVE.items()}
    | {f"{name} under the header": [HEAD, *lines, *LINES] for name, lines in UNDER.items()}
    | {f"{name} below": [HEAD, *LINES, *lines] for name, lines in BELOW.items()}
    | {f"{name} among": [HEAD, *LINES[:6], *lines, *LINES[6:]] for name, lines in AMONG.items()}
    | {
        "Markdown": [f"| {each.replace(',', ' | ')} |" for each in [HEAD, ":--,--:,--:", *LINES]],
        "NumPy's header": [f"# {HEAD}", *LINES],
        "aligned by spaces": [
            "farm      hectares   cows",
            *(f'"{farm}"   {area:>8}  {cows:>4} ' for farm, area, cows in FARMS),
        ],
        "ARFF": [
            *["% farms", "@RELATION farms", "@ATTRIBUTE 'farm' STRING"],
            *["@ATTRIBUTE hectares REAL", "@ATTRIBUTE cows INTEGER", "", "@DATA", "% 2024"],
            *(f"'{farm}', {area}, {cows}" for farm, area, cows in FARMS),
        ],
    }
)


@pytest.mark.parametrize("every_row", [False, True], ids=["to fit", "to predict"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_only_the_table_is_read(scan, name, every_row):
    table, _ = scan(LAYOUTS[name], every_row)
    assert (table.columns, table.rows()) == (NAMES, FARMS)


def test_what_is_left_out_is_named_by_its_row(scan):
    lines = ["Farms", HEAD, "Name,Land,Herd", *LINES, summary("Sum", sum), "Source: a survey"]
    _, notes = scan(lines)
    for part in ("row 1, above", "row 3 for more of the header", "row 16, a summary", "row 17,"):
        assert part in notes
    assert scan([HEAD, *LINES])[1] == ""


@pytest.mark.parametrize(
    "line",
    [
        "farm 13,,",
        "farm 13,unknown,unknown",
        "Total Organic,14.5,52",
        "Max,22.25,3",
        "big farm,900.5,4000",
        "#13,14.5,52",
        "farm 13,<1,>500",
    ],
)
@pytest.mark.parametrize("at", [0, 6, 12])
def test_an_odd_row_of_data_stays(scan, line, at):
    table, notes = scan([HEAD, *LINES[:at], line, *LINES[at:]])
    assert (table.height, table["farm"][at], notes) == (13, line.split(",")[0], "")


def test_a_level_called_total_or_average_is_data(scan):
    rng = np.random.default_rng(0)
    levels = ["Total", "Partial", "Average"] * 40
    assert scan(["cover,n", *(f"{each},{rng.integers(1, 4)}" for each in levels)])[0].height == 120


def test_totals_stay_if_asked(scan):
    assert scan([HEAD, *LINES, summary("Total", sum)], totals="keep")[0].height == 13


def test_a_prediction_for_every_row(scan):
    lines = [HEAD, ",,", LINES[0], "", "NA,NA,NA", LINES[1], "Total,1.5,7", ",,"]
    assert scan(lines, every_row=True)[0]["cows"].to_list() == [None, 53, None, 66, 7, None]
    table, notes = scan([HEAD, *LINES, ",,", ",,"], every_row=True)
    assert (table.height, notes) == (12, "Left out the 2 blank rows under the table.")


@pytest.mark.parametrize(
    "lines",
    [LINES, ["farm 0,,44", *LINES], [f"{'xy'[at % 2]},{'abc'[at % 3]}" for at in range(30)]],
    ids=["numbers", "a blank first", "only levels"],
)
def test_a_file_with_no_header(scan, lines):
    table, notes = scan(lines)
    assert (table.height, table.columns[:2]) == (len(lines), ["column_1", "column_2"])
    assert "--header-row 1" in notes
    assert scan(lines, header_row=1)[0].height == len(lines) - 1


@pytest.mark.parametrize("names", ["farm,2019,2020", "farm,1/22/2020,1/23/2020", "0,1,2"])
def test_numbers_and_dates_can_be_names(scan, names):
    lines = [line.removeprefix("farm ") for line in LINES] if names == "0,1,2" else LINES
    assert scan([names, *lines])[0].columns == names.split(",")
    assert scan([names, *lines], header_row=0)[0].height == 13


def test_a_needed_name_finds_the_header(scan):
    lines = ["Name of the farm,Land in use,Size of the herd", HEAD, *LINES]
    table, _ = scan(lines, needs=["Cows"])
    assert (table.columns, table.rows()) == (["farm", "hectares", "Cows"], FARMS)


@pytest.mark.parametrize(
    "header",
    [
        [",spring,,autumn,", "farm,cows,hens,cows,hens"],
        ["farm,spring,,autumn,", ",cows,hens,cows,hens"],
        [",spring,spring,autumn,autumn", ",cows,hens,cows,hens", "farm,,,,"],
    ],
)
def test_a_header_of_several_rows(scan, header):
    table, _ = scan([*header, *(f"{line},{at},5" for at, line in enumerate(LINES))])
    assert table.columns == ["farm", "spring cows", "spring hens", "autumn cows", "autumn hens"]
    assert table.height == 12


def test_row_names_have_no_header_cell(scan):
    lines = ["hectares\tcows", *(line.replace(",", "\t") for line in LINES)]
    assert scan(lines)[0].rows() == FARMS
    with pytest.raises(RownetError, match="Row 2 has 3 cells"):  # these may be decimal commas
        scan(["id,hectares", *(f"{at},12,5" for at in range(9))])


def test_short_rows_are_read_only_where_no_cell_can_have_moved(scan):
    assert scan([f"{HEAD},remark", f"{LINES[0]},sold", *LINES[1:]])[0]["remark"].count() == 1
    assert scan([HEAD, *LINES, "farm 13,5.5", "farm 14,6.5"])[0]["cows"].null_count() == 2
    with pytest.raises(RownetError, match="Row 14 has 2 cells"):
        scan([HEAD, *LINES, "farm 13,55"])


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_stray_quotes_swallow_no_rows(scan, delimiter):
    names = ["a", "b", '"Hill top', "c", 'gate 6"', "d", '"', '"', "e"]
    lines = [f"{name}{delimiter}{at}" for at, name in enumerate(names)]
    assert scan([f"name{delimiter}n", *lines])[0].rows() == list(zip(names, range(9), strict=True))


def test_joined_files_with_their_columns_in_another_order_are_refused(scan):
    with pytest.raises(RownetError, match="Row 14 looks like the header of another table"):
        scan([HEAD, *LINES, "farm,cows,hectares", *LINES])


def test_a_repeated_name_matters_only_if_it_is_read(tmp_path):
    (path := tmp_path / "t.csv").write_text("x,note,note\n1,a,b\n")
    with scan_table(path, columns=["x"]) as found:
        assert found.n_rows == 1
    with pytest.raises(RownetError, match="repeats 'note'"), scan_table(path):
        pass


def test_merged_cells_titles_and_notes_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    rows = [["Herds"], ["county", "cows", None], [None, "spring", "autumn"]]
    rows += [["Fife", 1, 2], [None, 3, None], ["Ayr", 5, 6], [None, 7, 8], [], ["Source: a survey"]]
    for row in rows:
        book.active.append(row)
    book.active["E5"] = "check this"
    for cells in ("A1:C1", "A2:A3", "B2:C2", "A4:A5", "B5:C5", "A6:A7", "A9:C9"):
        book.active.merge_cells(cells)
    book.save(path := tmp_path / "herds.xlsx")
    with warnings.catch_warnings(action="error"), scan_table(path) as found:
        table = pl.concat(found.chunks())
        assert found.row_numbers().tolist() == [4, 5, 6, 7]
    assert table.columns == ["county", "cows spring", "cows autumn"]
    assert table.rows() == [("Fife", 1, 2), ("Fife", 3, 3), ("Ayr", 5, 6), ("Ayr", 7, 8)]


def test_sentences_beside_an_empty_column_are_data(scan):
    lines = ["review,stars", *(f"We stayed for {at} nights," for at in range(50))]
    assert scan(lines, every_row=True)[0].height == scan(lines)[0].height == 50


def test_a_made_up_name_says_that_one_row_is_no_header(scan):
    assert scan(LINES[:1], needs=["column_2"])[0].rows() == FARMS[:1]
