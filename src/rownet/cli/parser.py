"""The commands and their own flags. Nothing heavy is imported, so that --help is instant."""

import shlex
from argparse import Action, ArgumentParser, HelpFormatter, Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from rownet.cli.flags import add_reading, add_settings
from rownet.errors import RownetError, did_you_mean
from rownet.version import __version__

TABLE = (
    "CSV, TSV, Parquet, Feather, Excel or JSON Lines, compressed or not; a folder or a quoted "
    "pattern of such files; or - for standard input."
)
NAMES: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "COLUMN"}
TUNE_SECONDS = 300


class _Joined(Action):
    """`--group a --group b` is `--group a,b`."""

    def __call__(self, _: Any, args: Namespace, name: Any, __: Any = None) -> None:
        earlier = getattr(args, self.dest)
        setattr(args, self.dest, name if earlier is None else f"{earlier},{name}")


GROUP: dict[str, Any] = {"action": _Joined, "metavar": "COLUMN[,COLUMN]"}


class _Levels(Action):
    """Numbers, with commas or spaces between them."""

    def __call__(self, parser: ArgumentParser, args: Namespace, words: Any, *_: Any) -> None:
        try:
            levels = [float(word) for word in ",".join(words).split(",")]
        except ValueError:
            parser.error(f"--{self.dest} takes numbers such as 0.1,0.5,0.9, not {' '.join(words)}")
        setattr(args, self.dest, levels)


LEVELS: dict[str, Any] = {"nargs": "+", "action": _Levels, "metavar": "LEVEL"}


class Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise RownetError(f"{message[0].upper()}{message[1:]}. See {self.prog} --help.")


def _fit(parser: Parser, preset: bool = True) -> None:
    _learning(parser)
    add = parser.add_argument_group("result").add_argument
    add("-o", "--output", metavar="FILE", help="Save the model. Without it, only score.")
    add("--test", metavar="FILE", help="Score on this file, or on a share of the rows (0.2).")
    add("--no-refit", action="store_true", help="Save the scored model; do not refit on all rows.")
    add("--history", metavar="FILE", help="Write each epoch's losses and metrics as a table.")
    if preset:
        add("--warm-start", metavar="MODEL", help="Go on from the weights in this model file.")
    _scoring(parser, baselines=True)
    add_settings(parser, omit=() if preset else ("preset",))


def _tune(parser: Parser) -> None:
    _fit(parser, preset=False)
    parser.set_defaults(preset="best", time_limit=TUNE_SECONDS, warm_start=None)


def _cv(parser: Parser) -> None:
    _learning(parser)
    add = parser.add_argument_group("folds").add_argument
    add("--folds", default="5", metavar="N", help="How many (5), or a column of each row's fold.")
    add("--repeats", type=int, default=1, metavar="N", help="Split this many times over (1).")
    add("-o", "--output", metavar="FILE", help="Write each row's out-of-fold prediction.")
    add("--keep", **NAMES, help="Copy these columns in front of the predictions.")
    add("--save", metavar="MODEL", help="Save the folds' models as one, which predicts their mean.")
    add("--predict", metavar="TABLE", help="Predict this table too, with that mean.")
    add("--predictions", metavar="FILE", help="Where to write the predictions for --predict.")
    _scoring(parser, baselines=True)
    add_settings(parser)


def _evaluate(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model file.")
    parser.add_argument("table", metavar="TABLE", help=TABLE)
    add = parser.add_argument_group("columns").add_argument
    add("-t", "--target", **NAMES, help="The true values, if not named as in training.")
    add("--group", **GROUP, help="Resample whole groups (those of the fit, if any).")
    add("--time", metavar="COLUMN", help="Resample runs of time (as in the fit, if it had any).")
    add("--weight", metavar="COLUMN", help="Each row's weight.")
    parser.add_argument("--training-rows", action="store_true", help="Score trained-on rows too.")
    _scoring(parser, baselines=False)


def _predict(parser: Parser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="A model file.")
    add("table", metavar="TABLE", help=TABLE)
    formats = ".csv, .tsv, .parquet, .feather or .xlsx. Without it, CSV on standard output."
    add("-o", "--output", metavar="FILE", help=f"Write {formats}")
    add("--keep", **NAMES, help="Copy these columns in front of the predictions.")
    add("--interval", type=float, metavar="SHARE", help="Add bounds that hold this share (0.9).")
    add("--quantiles", **LEVELS, default=[], help="Add these quantiles, such as 0.1,0.5,0.9.")
    add("--threshold", type=float, metavar="P", help="Decide at this probability instead.")
    add("--reasons", type=int, metavar="N", help="Add each row's N largest contributions.")
    add("--flags", action="store_true", help="Mark rows that training did not prepare for.")


def _explain(parser: Parser) -> None:
    _drift(parser)
    add = parser.add_argument
    add("--row", type=int, metavar="N", help="Explain only this row, counting from 1.")
    add("-o", "--output", metavar="FILE", help="Write every row's contributions as a table.")
    add("--keep", **NAMES, help="Copy these columns into that file.")


def _drift(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model file.")
    parser.add_argument("table", metavar="TABLE", help=TABLE)
    _reporting(parser.add_argument)


def _explore(parser: Parser) -> None:
    _columns(parser, target_required=False)
    _reporting(parser.add_argument)
    add_settings(parser, only=("columns",))


def _info(parser: Parser) -> None:
    parser.add_argument("model", metavar="MODEL", help="A model file.")


def _export(parser: Parser) -> None:
    _info(parser)
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="The ONNX file.")
    parser.add_argument("--quantiles", **LEVELS, help="The quantiles that a regression gives.")


def _demo(parser: Parser) -> None:
    where = "Where to write the table, model, report and predictions (rownet-demo)."
    parser.add_argument("-o", "--output", metavar="FOLDER", default="rownet-demo", help=where)
    add_settings(parser, only=("preset",))


def _columns(parser: Parser, target_required: bool) -> Callable[..., object]:
    parser.add_argument("table", metavar="TABLE", help=TABLE)
    add = parser.add_argument_group("columns").add_argument
    add("-t", "--target", **NAMES, required=target_required, help="What to predict.")
    tasks = ("classification", "regression")
    add(
        "--task",
        choices=tasks,
        metavar="TASK",
        help="classification or regression, if not guessed.",
    )
    add("--drop", **NAMES, help="Leave these out.")
    add("--category", **NAMES, help="Read these as categories, though they hold numbers.")
    add("--text", **NAMES, help="Read these as text, whose words carry meaning.")
    add("--number", **NAMES, help="Read these as numbers, and any stray text as a blank.")
    add("--group", **GROUP, help="Keep each group's rows on one side of every split.")
    return add


def _learning(parser: Parser) -> None:
    add = _columns(parser, target_required=True)
    add("--time", metavar="COLUMN", help="Train on earlier rows and score on later ones.")
    auto = "auto looks for subjects, copies and drift; random takes rows to be independent."
    add("--split", choices=("auto", "random"), default="auto", metavar="RULE", help=auto)
    add("--weight", metavar="COLUMN", help="Each row's weight.")
    pairs = "Drop one of each pair of columns until no correlation reaches this."
    add("--max-correlation", type=float, metavar="R", help=pairs)
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Train on this Dask cluster.")


def _reporting(add: Callable[..., object]) -> None:
    add("--report", metavar="FILE", help="Write an HTML page: the conclusion, then the evidence.")
    add("--figures", metavar="FOLDER", help="Write that page's plots as SVG, with numbers as CSV.")


def _scoring(parser: Parser, baselines: bool) -> None:
    add = parser.add_argument_group("scoring").add_argument
    _reporting(add)
    add("--importance", action="store_true", help="Measure how much each column matters.")
    add("--by", metavar="COLUMN", help="Also give the scores for each value of this column.")
    add("--metric", metavar="NAME", help="Compare with the baselines on this metric.")
    add("--interval", type=float, metavar="SHARE", help="Check intervals of this coverage (0.9).")
    if baselines:
        add("--baselines", default="auto", metavar="SET", help="auto, full, linear or constant.")
        add("--alpha", type=float, metavar="X", help="The penalty of Ridge and Lasso.")


class Command(NamedTuple):
    module: str
    declare: Callable[[Parser], None]
    usage: str
    purpose: str


COMMANDS = {
    "fit": Command(
        "fitting", _fit, "TABLE --target COLUMN -o FILE", "Train, score on held-out rows and save."
    ),
    "predict": Command("predicting", _predict, "MODEL TABLE", "Predict each row of a table."),
    "evaluate": Command("scoring", _evaluate, "MODEL TABLE", "Score a model on labelled rows."),
    "explain": Command("explaining", _explain, "MODEL TABLE", "Say why each row gets its answer."),
    "drift": Command(
        "drifting", _drift, "MODEL TABLE", "Compare a table with training; exit 1 if it has moved."
    ),
    "cv": Command("scoring", _cv, "TABLE --target COLUMN", "Cross-validate, beside baselines."),
    "tune": Command(
        "fitting",
        _tune,
        "TABLE --target COLUMN -o FILE",
        f"Fit, searching settings until --time-limit ({TUNE_SECONDS} s).",
    ),
    "explore": Command("exploring", _explore, "TABLE", "Look at a table before any model."),
    "info": Command("model_file", _info, "MODEL", "Describe a model file."),
    "export": Command("model_file", _export, "MODEL -o FILE", "Write a model as ONNX."),
    "demo": Command("demo", _demo, "", "Run the whole job on a small real table."),
}


def parse(words: list[str]) -> Namespace | None:
    """None if the words asked only for help or the version, which has then been printed."""
    name, *rest = words or ["--help"]
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("-h", "--help", "help", "--version"):
        print(f"rownet {__version__}" if name == "--version" else _overview())
        return None
    if name not in COMMANDS:
        raise RownetError(f"There is no command {name!r}. {did_you_mean(name, COMMANDS)}")
    parser = parser_of(name)
    try:
        args, unknown = parser.parse_known_args(_files_first(rest, COMMANDS[name].usage))
    except SystemExit:
        return None
    if flags := [word.partition("=")[0] for word in unknown if word.startswith("--")]:
        hint = did_you_mean(flags[0], parser._option_string_actions)
        hint = hint if hint.startswith("Did") else f"See rownet {name} --help."
        raise RownetError(f"rownet {name} has no flag {flags[0]}. {hint}")
    if unknown:
        hint = ". To read many files as one, put their pattern in quotes" * _is_file(unknown[0])
        parser.error(f"did not expect {shlex.join(unknown[:5])}{hint}")
    args.command, args.typed = name, shlex.join(["rownet", *words])
    return args


def parser_of(name: str) -> Parser:
    command = COMMANDS[name]
    parser = Parser(
        f"rownet {name}",
        usage=" ".join(f"%(prog)s {command.usage} [flags]".split()),
        description=command.purpose,
        formatter_class=lambda prog: HelpFormatter(prog, max_help_position=28),
        allow_abbrev=False,
    )
    parser.add_argument("--json", action="store_true", help="Print the result as one JSON object.")
    parser.add_argument("-q", "--quiet", action="store_true", help="Show no progress.")
    command.declare(parser)
    if "TABLE" in command.usage:
        add_reading(parser)
    return parser


def _overview() -> str:
    lines = [f"  {name:<10}{command.purpose}" for name, command in COMMANDS.items()]
    return "\n".join(
        [
            "usage: rownet COMMAND [flags]\n",
            "A table goes in; a trained neural network, an honest score and one portable",
            "model file come out.\n\ncommands:",
            *lines,
            "\nexample:",
            "  rownet fit houses.csv --target price -o price.rownet",
            "  rownet predict price.rownet new.csv -o predictions.csv\n",
            "rownet COMMAND --help lists a command's flags.",
        ]
    )


def _files_first(words: list[str], usage: str) -> list[str]:
    """In `--target price houses.csv`, the flag would take the file as a second column."""
    n_files = usage.count("MODEL") + usage.count("TABLE")
    loose = [
        at
        for at, word in enumerate(words)
        if at == 0 or not words[at - 1].startswith("-") or words[at - 1] == "-"
        if word == "-" or (not word.startswith("-") and (at == 0 or _is_file(word)))
    ][:n_files]
    if len(loose) < n_files:
        return words
    return [words[at] for at in loose] + [each for at, each in enumerate(words) if at not in loose]


def _is_file(word: str) -> bool:
    try:
        return Path(word).is_file() or ("/" in word and (Path(word).is_dir() or "*" in word))
    except OSError:  # such as a list of columns that is longer than any file name
        return False
