"""A flag for each setting, derived from the dataclass that declares it."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import fields
from types import ModuleType
from typing import Any, Literal, get_args, get_origin

from rownet.docstrings import meanings
from rownet.errors import RownetError
from rownet.settings import options as training
from rownet.tables import options as reading

HEADINGS = {
    training.NetworkOptions: "network (the preset fills in whatever is not given)",
    training.TrainingOptions: "training",
    training.ClassOptions: "classification",
    training.RegressionOptions: "regression",
}
HINTS = {each.name: each.type for options in HEADINGS for each in fields(options)}
NOT_FLAGS = ("callbacks", "warm_start", "monotonic_cst")
"""The first takes functions, the second a model file, and the third has a flag for each sign."""
DIRECTIONS = {"increasing": (1, "rise"), "decreasing": (-1, "fall")}
ALIASES = {"random_state": ["--seed"], "max_epochs": ["--epochs"], "learning_rate": ["--lr"]}
METAVARS = {"columns": "COLUMN=ROLE", "class_weight": "CLASS=WEIGHT", "checkpoint": "FOLDER"}
TRUTH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def add_settings(
    parser: ArgumentParser, only: Collection[str] = HINTS, omit: Collection[str] = ()
) -> None:
    for options, heading in HEADINGS.items():
        add = parser.add_argument_group(heading if only is HINTS else None).add_argument
        for name in (each.name for each in fields(options)):
            if name == "monotonic_cst" and name in only:
                for word, (_, verb) in DIRECTIONS.items():
                    meaning = f"Predictions may only {verb} as these columns rise."
                    several = {"nargs": "+", "action": "extend", "metavar": "COLUMN"}
                    add(flag(word), **several, default=SUPPRESS, help=meaning)  # type: ignore[arg-type]
            if name not in only or name in (*NOT_FLAGS, *omit):
                continue
            kinds, meaning = set(_kinds(HINTS[name])), _meanings(training)[name]
            form: dict[str, Any] = {"metavar": METAVARS.get(name) or _metavar(kinds)}
            if Sequence in kinds or Mapping in kinds:
                form |= {"nargs": "*" if bool in kinds else "+", "action": "extend"}
            elif bool in kinds:
                form |= {"nargs": "?", "const": "true"}
            add(flag(name), *ALIASES.get(name, ()), **form, default=SUPPRESS, help=meaning)
            if bool in kinds:
                off = {
                    "action": "store_const",
                    "const": ["false"] if Sequence in kinds else "false",
                }
                add(flag(f"no_{name}"), dest=name, **off, default=SUPPRESS, help=SUPPRESS)  # type: ignore[arg-type]


def add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading (the file itself settles what it can)").add_argument
    for each in fields(reading.ReadOptions):
        kind = get_args(each.type)[0]
        metavar = "|".join(get_args(kind)) or _metavar({kind})
        meaning = _meanings(reading)[each.name]
        form: dict[str, Any] = {"type": int if kind is int else str, "metavar": metavar}
        if kind is tuple:
            form = {"nargs": "+", "action": "extend", "metavar": "CODE"}
        add(flag(each.name), **form, help=meaning)


def read_options(args: Namespace) -> reading.ReadOptions:
    given = {each.name: getattr(args, each.name) for each in fields(reading.ReadOptions)}
    return reading.ReadOptions(**given)


def given_settings(args: Namespace) -> dict[str, Any]:
    """The settings as Python would give them. The estimator checks their values."""
    typed = {name: getattr(args, name) for name in HINTS if name in args and name not in NOT_FLAGS}
    return {name: _setting(name, words) for name, words in typed.items()}


def _setting(name: str, words: Any) -> Any:
    kinds = set(_kinds(HINTS[name]))
    if Mapping in kinds:
        return _mapping(name, words, kinds)
    if Sequence not in kinds:
        return _value(words, kinds) if isinstance(words, str) else words
    items = " ".join(words or ["true"]).strip("()[] ").replace(",", " ").split()
    if str not in kinds and bool not in kinds and items in (["none"], ["None"]):
        return 0.0 if float in kinds else ()
    return tuple(_value(item, kinds) for item in items)


def _mapping(name: str, words: list[str], kinds: set[Any]) -> Any:
    if Literal in kinds and len(words) == 1 and "=" not in words[0]:
        return words[0]
    pairs = {}
    for word in words:
        several = all("=" in part for part in word.split(","))  # or else the key has a comma
        for pair in word.split(",") if several else [word]:
            key, equals, value = pair.rpartition("=")
            if not equals:
                raise RownetError(f"{flag(name)} takes {METAVARS[name]} pairs, not {pair!r}.")
            pairs[key.strip()] = _value(value.strip(), kinds)
    return pairs


def _value(word: str, kinds: set[Any]) -> Any:
    if bool in kinds and word.lower() in TRUTH:
        return TRUTH[word.lower()]
    for kind in (int, float) if kinds & {bool, int, float} else ():
        with suppress(ValueError):
            return kind(word)
    return word


def _kinds(hint: Any) -> Iterator[Any]:
    """Every type that a hint mentions, at any depth."""
    yield get_origin(hint) or hint
    if get_origin(hint) is not Literal:
        for inner in get_args(hint):
            yield from () if isinstance(inner, list) else _kinds(inner)


def _metavar(kinds: set[Any]) -> str:
    by_kind = {bool: "true|false", int: "N", float: "X"}
    return next((word for kind, word in by_kind.items() if kind in kinds), "NAME")


def _meanings(module: ModuleType) -> dict[str, str]:
    return {name: text.replace("%", "%%") for name, text in meanings(module).items()}
