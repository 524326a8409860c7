"""Help text and helpful errors, generated from the one declaration of the options."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields
from functools import cache, wraps
from itertools import pairwise
from types import ModuleType
from typing import Any, ParamSpec, TypeVar

from rownet.errors import KeywordError, did_you_mean

P = ParamSpec("P")
R = TypeVar("R")

ELSEWHERE = {
    "learning_rate": ("lr", "learning_rate_init", "eta", "optimizer__lr"),
    "max_epochs": ("epochs", "n_epochs", "max_iter", "iterations", "num_epochs"),
    "hidden": ("hidden_layer_sizes", "layers", "units", "width", "depth", "hidden_size"),
    "loss": ("criterion", "objective", "loss_function"),
    "optimizer": ("solver",),
    "weight_decay": ("alpha", "l2", "reg_lambda", "optimizer__weight_decay"),
    "momentum": ("optimizer__momentum", "beta_1"),
    "patience": ("early_stopping", "early_stopping_rounds", "n_iter_no_change"),
    "validation_fraction": ("train_split", "validation_split"),
    "schedule": ("scheduler", "lr_scheduler"),
    "monitor": ("eval_metric", "scoring"),
    "n_members": ("n_estimators", "n_ensembles"),
    "n_jobs": ("thread_count", "num_threads", "nthread"),
    "random_state": ("seed", "random_seed"),
    "columns": ("cat_features", "categorical_features", "categorical_feature", "text_features"),
    "class_weight": ("scale_pos_weight", "class_weights"),
    "monotonic_cst": ("monotone_constraints",),
    "sample_weight": ("weight", "weights"),
    "X_val": ("eval_set", "validation_data", "valid_sets", "X_valid"),
    "y_val": ("y_valid",),
}
"""What other libraries call each keyword."""


@cache
def meanings(module: ModuleType) -> dict[str, str]:
    """The docstring under each attribute, which Python itself does not keep."""
    found = {}
    for declared in ast.parse(inspect.getsource(module)).body:
        for pair in pairwise(declared.body if isinstance(declared, ast.ClassDef) else ()):
            match pair:
                case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = " ".join(text.split())
    return found


def documented(cls: type[R]) -> type[R]:
    """Fill in `{parameters}` in an estimator's docstring, and check the keywords that it gets."""
    declared: Any = cls
    known: dict[str, str] = {}
    for owner in cls.__mro__:
        if module := vars(owner).get("__annotations__") and _own_module(owner):
            known = meanings(module) | known
    entries = []
    for each in sorted(fields(declared), key=lambda each: bool(each.kw_only)):
        meaning = textwrap.indent(textwrap.fill(known[each.name], 88), "    ")
        entries.append(f"{each.name} : {_spelled(each.type)}, default={each.default!r}\n{meaning}")
    cls.__doc__ = inspect.cleandoc(cls.__doc__ or "").replace("{parameters}", "\n".join(entries))
    declared.__init__ = with_checked_keywords(declared.__init__)
    return cls


def with_checked_keywords(method: Callable[P, R]) -> Callable[P, R]:
    accepted = [name for name in inspect.signature(method).parameters if name != "self"]

    @wraps(method)
    def checked(*args: P.args, **keywords: P.kwargs) -> R:
        require_known(keywords, accepted, args[0])
        return method(*args, **keywords)

    return checked


def require_known(keywords: Iterable[str], accepted: Collection[str], estimator: Any) -> None:
    for name in (each for each in keywords if each not in accepted):
        advice = _advice(name, accepted, estimator)
        raise KeywordError(f"{type(estimator).__name__} takes no keyword {name!r} here. {advice}")


def _advice(name: str, accepted: Collection[str], estimator: Any) -> str:
    settings = [each.name for each in fields(estimator)]
    of_fit = list(inspect.signature(estimator.fit).parameters)
    owner, _, own = name.rpartition("__")
    if owner == "module" and "module" in settings:
        return f"Bind it to the module, as in module=functools.partial(YourModule, {own}=...)."
    ours = {other: right for right, others in ELSEWHERE.items() for other in others}
    right = ours.get(name) or ours.get(own, own)
    if right in accepted:
        return "Use X_val= and y_val=." if right == "X_val" else f"Use {right}=."
    if right in settings:
        return f"Give {right}= to {type(estimator).__name__}(...)."
    if right in of_fit:
        return f"Give {'X_val= and y_val' if right == 'X_val' else right}= to fit."
    if "module" in name:
        return "Set the layers with hidden=, or train a module of your own with rownet.torch."
    return did_you_mean(name, accepted)


def _own_module(owner: type) -> ModuleType | None:
    return inspect.getmodule(owner) if owner.__module__.startswith("rownet.") else None


def _spelled(hint: Any) -> str:
    text = inspect.formatannotation(hint).replace("collections.abc.", "").replace("typing.", "")
    text = text.removeprefix("Optional[")[:-1] if text.startswith("Optional[") else text
    return text.removesuffix(" | None").replace("Any", "object")
