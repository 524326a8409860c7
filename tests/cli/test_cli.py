"""The commands that learn from a table."""

import io

import numpy as np
import polars as pl
import pytest
from command_line import CHEAP, QUICK, run, shop, written

import rownet
from rownet.cli.columns import show_columns
from rownet.cli.screen import Screen
from rownet.cli.settings import show_trials
from rownet.features.roles import ColumnRole

SOLD = ("--target", "sold", "--drop", "price")
PRICE = ("--target", "price", "--drop", "sold")


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return written(shop(), "shop.csv")


def test_fit_shows_roles_task_and_scores_and_saves_a_refitted_model(table):
    result = run("fit", table, *SOLD, *CHEAP, "-o", "m.rownet", "--history", "history.csv")
    lines = [" ".join(line.split()) for line in result.out.splitlines()]
    assert "id drop an identifier: different text in each row" in lines
    assert "sold: classification (the target is text with 2 values)" in lines
    for name in ("network", "logistic regression", "constant guess", "The positive class is yes"):
        assert any(line.startswith(name) for line in lines)
    model = rownet.load("m.rownet")
    assert (model.about["n_rows"], model.encoder.schema.needed) == (150, ("size", "kind"))
    assert pl.read_csv("history.csv")["epoch"].to_list() == list(range(1, 16))


def test_json_gives_the_scores_that_python_gives(table):
    found = run("fit", table, *PRICE, *QUICK, "--json", "--no-refit", "-o", "m", "--seed", 3).json
    net = rownet.NetRegressor(
        preset="plain", hidden=(8,), learning_rate=0.05, max_epochs=15, random_state=3
    )
    rows = shop()
    same = rownet.fit_and_score(net, rows["size", "kind"], rows["price"], baselines="constant")
    assert found["scores"] == pytest.approx(same.scores)
    assert found["scores"]["r2"] > 0.9
    assert rownet.load("m").about["n_rows"] == 120


def test_blank_targets_are_counted_and_spellings_merged(table):
    sold = shop()["sold"].scatter([0, 1, 2], None).scatter([5], "YES").scatter([6], "No ")
    written(shop().with_columns(sold), table)
    result = run("fit", table, *SOLD, *QUICK, "--json")
    assert (result.json["n_rows"], result.json["n_blank_targets"]) == (147, 3)
    assert result.json["classes"] == ["no", "yes"]
    assert "Left out 3 of 150 rows" in result.err
    assert "'YES' as 'yes'" in result.err


@pytest.mark.parametrize(
    ("no", "yes", "classes"),
    [
        ("007", "7", ["007", "7"]),
        ("None", "NA", ["NA", "None"]),
        ("0", "1", [0, 1]),
        ("False", "True", [False, True]),
    ],
)
def test_labels_stay_what_they_are_from_fit_to_evaluate(table, no, yes, classes):
    written(shop().with_columns(pl.col("sold").replace({"no": no, "yes": yes})), table)
    found = run("fit", table, *SOLD, *QUICK, "-o", "m", "--positive", no, "--json").json
    assert (found["classes"], str(found["positive"])) == (classes, no)
    assert set(run("predict", "m", table).frame["sold"]) == {no, yes}
    assert (
        run("evaluate", "m", table, "--training-rows", "--json").json["scores"]["accuracy"] > 0.85
    )


def test_a_class_may_be_typed_as_the_file_spells_it(table):
    written(shop().with_columns(pl.col("sold").replace({"no": "FALSE", "yes": "TRUE"})), table)
    flags = ("--positive", "FALSE", "--class-weight", "TRUE=3", "--json")
    found = run("fit", table, *SOLD, *QUICK, *flags).json
    assert found["positive"] is False
    assert found["provenance"]["settings"]["class_weight"] == {"True": 3}


def test_a_name_may_hold_a_comma(table):
    written(shop().rename({"price": "price, net", "kind": "kind,type"}), table)
    run("fit", table, "-t", "price, net", "--drop", "sold,id", "kind,type", *QUICK, "-o", "m")
    assert run("predict", "m", table, "--keep", "kind,type").frame.columns == [
        "kind,type",
        "price, net",
    ]


def test_steering_columns_are_not_features(table):
    row = pl.int_range(150)
    written(shop().with_columns(person=row // 5, w=1 + row % 3, day=row), table)
    flags = ("--group", "person", "--weight", "w", "--time", "day", "--drop", "day")
    found = run("fit", table, *PRICE, *QUICK, *flags, "-o", "m", "--json").json
    assert found["grouped"]
    assert "by time" in found["split"]
    assert rownet.load("m").encoder.schema.needed == ("size", "kind")


def test_stray_text_is_named_by_its_row_and_read_as_blank_on_request(table):
    rows = shop().cast(pl.String)
    rows = rows.with_columns(rows["size"].scatter(9, "n.d."), rows["price"].scatter([0, 1], None))
    written(rows, table)
    assert "1 unreadable" in run("fit", table, *PRICE, *QUICK).out
    written(rows.with_columns(rows["price"].clone().scatter(20, "high")), table)
    assert "'high' in row 22" in run("fit", table, *PRICE, *QUICK, "--number", "size").error
    assert (
        run("fit", table, *PRICE, *QUICK, "--number", "size,price", "--json").json["n_rows"] == 147
    )


def test_a_test_file_may_differ_in_form_and_agrees_with_evaluate(table):
    new = shop(40, seed=1).drop("id").with_columns(pl.col("sold").str.to_uppercase())
    new.write_csv("new.csv", separator=";", decimal_comma=True)
    found = run("fit", table, *SOLD, *QUICK, "--test", "new.csv", "-o", "m", "--json").json
    assert found["n_scored"] == 40
    assert run("evaluate", "m", "new.csv", "--json").json["scores"] == pytest.approx(
        found["scores"]
    )


def test_a_warm_start_goes_on_from_the_saved_weights(table):
    run("fit", table, *SOLD, *QUICK, "--positive", "no", "-o", "m")
    test = written(shop(40, seed=1), "new.csv")
    barely = ("--max-epochs", 1, "--learning-rate", 1e-9, "--test", test)
    found = run("fit", table, "-t", "sold", "--warm-start", "m", *barely, "-o", "m2", "--json").json
    assert found["positive"] == "no"
    before, after = (rownet.load(name).members[0].tensors for name in ("m", "m2"))
    for name in before:
        np.testing.assert_allclose(after[name], before[name], atol=1e-6)


def test_several_targets(table):
    rows = shop().with_columns(tax=pl.col("price") / 7, big=(pl.col("size") > 1).cast(int))
    written(rows.with_columns(small=(pl.col("size") < 0).cast(int)), table)
    run("fit", table, "-t", "price", "tax", "--drop", "sold,big,small", *QUICK, "-o", "m")
    assert run("predict", "m", table, "--interval", 0.9).frame.columns == [
        *("price", "tax", "lower_price", "upper_price", "lower_tax", "upper_tax")
    ]
    run("fit", table, "-t", "big,small", "--drop", "sold,price,tax", *QUICK, "-o", "m")
    assert run("predict", "m", table).frame.columns == ["big", "small", "p_big", "p_small"]


def test_cv_writes_one_prediction_for_each_row_of_the_file(table):
    rows = shop().with_columns(shop()["price"].scatter(3, None), site=pl.int_range(150) % 3 + 1)
    written(rows, table)
    flags = ("--folds", "site", "-o", "oof.csv", "--keep", "id", "price", "--json")
    found = run("cv", table, *PRICE, *QUICK, *flags).json
    made = pl.read_csv("oof.csv", schema_overrides={"id": pl.String})
    assert made.columns == ["id", "price_given", "price", "fold"]
    assert made["id"].equals(rows["id"])
    assert made["fold"].to_list() == rows["site"].scatter(3, None).to_list()
    errors = (
        made.drop_nulls()
        .group_by("fold")
        .agg((pl.col("price") - pl.col("price_given")).abs().mean())
    )
    assert errors["price"].mean() == pytest.approx(found["scores"]["mae"])


def test_cv_repeats_filters_and_ranks_columns(table):
    written(shop().with_columns(area=pl.col("size") * 2), table)
    flags = ("--folds", 2, "--repeats", 2, "--max-correlation", 0.8, "--importance", "--json")
    result = run("cv", table, *PRICE, *QUICK, *flags)
    assert len(result.json["fold_scores"]) == 4
    assert result.json["explanation"]["importance"]["columns"] in (
        ["size", "kind"],
        ["area", "kind"],
    )
    assert "Importance" in result.err


def test_explore_with_and_without_a_target(table, tmp_path):
    assert run("explore", table, "--json").json["correlated"][0]["r"] > 0.9
    found = run("explore", table, *SOLD, "--json").json
    assert max(found["columns"], key=lambda each: each["strength"] or 0)["name"] == "size"


def test_standard_input(table, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(shop().write_csv().encode())))
    assert run("fit", "-", *SOLD, *QUICK, "--json").json["n_rows"] == 150


def test_demo_writes_a_model_a_report_and_predictions(table, tmp_path):
    assert run("demo", "--preset", "plain", "--json").json["scores"]["roc_auc"] > 0.95
    folder = tmp_path / "rownet-demo"
    assert "rownet fit" in (folder / "report.html").read_text(encoding="utf-8")
    assert pl.read_csv(folder / "predictions.csv").shape == (5, 4)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("fitt shop.csv", "Did you mean 'fit'"),
        ("fit shop.csv", "--target"),
        ("fit shop.csv -t prize", "Did you mean 'price'"),
        ("fit shop.csv -t price --drop siez", "Did you mean 'size'"),
        ("fit shop.csv -t price --group knd", "Did you mean 'kind'"),
        ("fit shop.csv -t price --hiden 3", "Did you mean '--hidden'"),
        ("fit shop.csv -t price --hidden wide", "hidden must be a whole number"),
        ("fit shop.csv -t price --columns kind", "COLUMN=ROLE"),
        ("fit shop.csv -t price --drop price", "is a target"),
        ("fit shop.csv -t price --drop size --number size", "two roles"),
        ("fit shop.csv -t price --threshold f1", "--threshold is for classification"),
        ("fit shop.csv -t price --drop id,size,kind,sold", "Keep a column"),
        ("fit shop.csv -t sold --task regression", "Regression needs numbers"),
        ("fit shop.csv -t sold --test 7", "between 0 and 1"),
        ("fit shop.csv -t sold --test absent.csv", "absent.csv"),
        ("fit absent.csv -t price", "absent.csv"),
        ("fit shop.csv -t price -o ./shop.csv", "would overwrite the table"),
        ("fit shop.csv -t price -o m --report m", "would overwrite the --output"),
        ("fit shop.csv -t price --report no/page.html", "does not exist"),
        ("fit shop.csv -t price -o .", "is a folder"),
        ("cv shop.csv -t price -o oof.xls", "end the name with"),
        ("cv shop.csv -t price --folds 1", "at least 2 folds"),
        ("predict shop.csv shop.csv", "not a rownet model"),
    ],
)
def test_a_mistake_gets_one_message_before_any_training(table, monkeypatch, words, message):
    monkeypatch.setattr("rownet.ensemble.fitting.train_ensemble", lambda *_: pytest.fail("trained"))
    result = run(*words.split(), "--json")
    assert message in result.error
    assert result.out == ""


def test_ctrl_c_exits_with_130_and_leaves_the_old_model(table, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("rownet.training.progress.Progress.epoch_ended", interrupt)
    (tmp_path / "m").write_text("old")
    assert run("fit", table, *SOLD, *QUICK, "-o", "m").status == 130
    assert (tmp_path / "m").read_text() == "old"


def test_names_are_never_markup_or_escapes(table):
    names = {"size": "[bold]size[/x] :smile:", "kind": "kind\x1b[2J"}
    written(shop().rename(names), table)
    for result in (
        run("fit", table, *SOLD, *QUICK, "-o", "m"),
        run("info", "m"),
        run("explore", table),
    ):
        assert "[bold]size[/x] :smile:" in result.out
        assert "kind\\x1b[2J" in result.out
        assert "\x1b" not in result.out + result.err


def test_two_thousand_columns_take_a_few_lines(capsys):
    roles = [ColumnRole(f"x{at}", "number", f"numbers, {at % 50} blank") for at in range(2000)]
    show_columns(Screen(), [*roles, ColumnRole("serial", "drop", "a row number")])
    shown = capsys.readouterr().out
    assert len(shown.splitlines()) < 20
    assert "serial" in shown


def test_trials_are_shown_by_share_with_the_settings_that_differ(capsys):
    trials = [
        {"settings": {"hidden": [8], "l1": 0}, "val_loss": 0.5, "share": 0.25},
        {"settings": {"hidden": [4, 4], "l1": 0}, "val_loss": 0.4, "share": 0.75},
    ]
    show_trials(Screen(), trials)
    rows = [line.split() for line in capsys.readouterr().out.splitlines()[-2:]]
    assert rows == [["75%", "0.4", "hidden=4,4"], ["25%", "0.5", "hidden=8"]]


def test_demo_replaces_no_file_of_the_users(table, tmp_path):
    (tmp_path / "new.csv").write_text("mine")
    assert "'new.csv'" in run("demo", "-o", ".").err
    assert (tmp_path / "new.csv").read_text() == "mine"


def test_a_note_that_holds_for_every_fold_is_shown_once(table):
    written(shop().with_columns(sold=pl.int_range(150) % 7 == 0), table)
    result = run("cv", table, *SOLD, *QUICK, "--threshold", "precision:1")
    assert result.err.count("No threshold gives a precision of 1") == 1


def test_evaluate_reads_the_group_of_the_fit_unasked(table):
    for name, seed in ((table, 0), ("new.csv", 1)):
        written(shop(seed=seed).with_columns(street=pl.int_range(150) // 5), name)
    run("fit", table, *PRICE, *QUICK, "--group", "street", "-o", "m")
    result = run("evaluate", "m", "new.csv", "--json")
    assert result.json["per_subject"]["n_subjects"] == 30
    assert "held out at fit" in result.err
