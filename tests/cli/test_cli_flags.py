"""What people type, and the settings that it comes to."""

import re
from dataclasses import fields

import numpy as np
import pytest
from command_line import run

import rownet
from rownet.cli.flags import flag, given_settings
from rownet.cli.parser import COMMANDS, parse
from rownet.cli.settings import in_flags
from rownet.cli.task import implied_task
from rownet.data.task import choose_task
from rownet.evaluation.advice import Advice, Setting
from rownet.settings.checks import checked
from rownet.tables.table import Numbers, Text


@pytest.mark.parametrize(
    ("typed", "name", "value"),
    [
        (["--hidden", "32,16"], "hidden", (32, 16)),
        (["--hidden", "32", "16"], "hidden", (32, 16)),
        (["--hidden", "(32, 16)"], "hidden", (32, 16)),
        (["--hidden", ""], "hidden", ()),
        (["--hidden", "none"], "hidden", ()),
        (["--activation", "none"], "activation", ("none",)),
        (["--dropout", "0.2,0"], "dropout", (0.2, 0)),
        (["--batch-norm"], "batch_norm", (True,)),
        (["--batch-norm", "True,false"], "batch_norm", (True, False)),
        (["--no-batch-norm"], "batch_norm", (False,)),
        (["--shuffle", "false"], "shuffle", False),
        (["--no-restore-best"], "restore_best", False),
        (["--batch-size", "full"], "batch_size", "full"),
        (["--batch-size=64"], "batch_size", 64),
        (["--class-weight", "balanced"], "class_weight", "balanced"),
        (["--class-weight", "007=3,no=0.5"], "class_weight", {"007": 3, "no": 0.5}),
        (["--class-weight", "<=50K=2"], "class_weight", {"<=50K": 2}),
        (["--threshold", "f1"], "threshold", "f1"),
        (["--threshold", "0.3"], "threshold", 0.3),
        (["--positive", "007"], "positive", "007"),
        (["--columns", "zip=category", "a,b=drop"], "columns", {"zip": "category", "a,b": "drop"}),
        (["--metrics", "f1,accuracy"], "metrics", ("f1", "accuracy")),
        (["--seed", "7"], "random_state", 7),
        (["--n-jobs", "-1"], "n_jobs", -1),
        (["--learning-rate", "1e-3"], "learning_rate", 0.001),
        (["--schedule", "plateau:factor=0.5,patience=25"], "schedule", rownet.Plateau(0.5, 25)),
    ],
)
def test_a_flag_gives_its_setting(typed, name, value):
    args = parse(["fit", "table.csv", "--target", "y", *typed])
    assert checked(given_settings(args)) == {name: value}


def test_every_setting_is_a_flag_with_its_own_help():
    page = " ".join(run("fit", "--help").out.split())
    names = {
        each.name for kind in (rownet.NetClassifier, rownet.NetRegressor) for each in fields(kind)
    }
    assert {n for n in names if not re.search(f"{flag(n)}[ ,]", page)} == {
        "callbacks",
        "monotonic_cst",
    }
    assert "--increasing COLUMN" in page
    assert "--l1 X An L1 penalty on the layers' weights. 0 is off. --schedule" in page


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command):
    assert f"  {command} " in run().out
    assert run(command, "--help").out.startswith(f"usage: rownet {command} ")


def test_a_file_may_follow_a_list(tmp_path):
    (table := tmp_path / "table.csv").touch()
    args = parse(["fit", "--target", "a", "b", str(table), "-o", "model"])
    assert (args.table, args.target, args.output) == (str(table), ["a", "b"], "model")


def test_tune_is_the_best_preset_with_a_time_limit():
    assert given_settings(parse(["tune", "t.csv", "-t", "y"])) == {
        "preset": "best",
        "time_limit": 300,
    }
    assert (
        given_settings(parse(["tune", "t.csv", "-t", "y", "--time-limit", "9"]))["time_limit"] == 9
    )


def test_advice_is_given_in_flags():
    advice = Advice("Try ", Setting("hidden", (64, 64)), " with ", Setting("activation", "relu"))
    longer = Advice(advice, ", or a longer ", Setting("time_limit"), " for 'max_epochs=3'.")
    assert advice == 'Try hidden=(64, 64) with activation="relu"'
    assert in_flags(longer) == (
        "Try --hidden 64,64 with --activation relu, or a longer --time-limit for 'max_epochs=3'."
    )


@pytest.mark.parametrize(
    ("values", "settings", "task"),
    [
        ([1, 2, 3] * 9, {}, "classification"),
        ([1, 2, 3] * 9, {"monitor": "mae"}, "regression"),
        ([1, 2, 3] * 9, {"metrics": ("neg_mean_squared_error",)}, "regression"),
        ([1, 2, 3] * 9, {"loss": "poisson"}, "regression"),
        ([1, 2, 3] * 9, {"monitor": "loss"}, "classification"),
        (range(30), {}, "regression"),
        (range(30), {"metrics": ("f1_weighted",)}, "classification"),
        (range(30), {"class_weight": "balanced"}, "classification"),
        ([0.5, 1, 2], {"monitor": "accuracy"}, "regression"),
    ],
)
def test_a_metric_settles_the_task_of_whole_numbers_only(values, settings, task):
    assert choose_task({"y": Numbers(np.array(values))}, implied_task(settings))[0] == task


def test_many_codes_are_classes():
    codes = Text(np.arange(30), tuple(f"{code:03}" for code in range(30)))
    assert choose_task({"y": codes})[0] == "classification"
