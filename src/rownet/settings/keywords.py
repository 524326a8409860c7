"""Tell a user who mistakes a keyword which one was meant."""

import inspect
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields
from functools import wraps
from typing import Any

from rownet.docstrings import with_parameters
from rownet.errors import KeywordError, did_you_mean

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
    "max_grad_norm": ("gradient_clip_val", "gradient_clip_value", "clip_grad_norm", "clipnorm"),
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


def documented[R](cls: type[R]) -> type[R]:
    """List an estimator's options in its docstring, and check the keywords that it gets."""
    declared: Any = cls
    declared.__init__ = with_checked_keywords(declared.__init__)
    return with_parameters(cls)


def with_checked_keywords[**P, R](method: Callable[P, R]) -> Callable[P, R]:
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
