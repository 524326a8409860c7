"""The scikit-learn face: NetClassifier and NetRegressor, and what they share with PyTorch's."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    RegressorMixin,
    TransformerMixin,
    is_classifier,
)
from sklearn.utils import estimator_html_repr
from sklearn.utils.validation import check_is_fitted

from rownet.atomic import PathLike
from rownet.data.examples import Examples
from rownet.ensemble.fitting import fit
from rownet.errors import RownetError
from rownet.features.targets import Targets
from rownet.model import Model
from rownet.model.contributions import Contributions
from rownet.objectives.distribution import USUAL_LEVELS
from rownet.settings.keywords import documented, require_known, with_checked_keywords
from rownet.settings.options import ClassOptions, NetworkOptions, RegressionOptions, TrainingOptions
from rownet.tables.frames import as_table
from rownet.tables.table import Array
from rownet.training.history import History
from rownet.training.learner import Backend

if TYPE_CHECKING:
    from rownet.torch.convert import PlainNetwork


def _as_on[Method: Callable[..., Any]](original: Callable[..., Any]) -> Callable[[Method], Method]:
    """A method that only hands its question to the model shares the model's docstring."""

    def share(method: Method) -> Method:
        method.__doc__ = original.__doc__
        return method

    return share


class Estimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Hands its settings and rows to training, and its questions to the model that comes back."""

    warm_start: bool
    columns: Any
    model_: Model
    history_: History

    def _backend(self) -> Backend:
        from rownet.training.compiled import CompiledBackend  # JAX is needed only to fit

        return CompiledBackend()

    def _options(self) -> dict[str, Any]:
        return dict(self.get_params(deep=False))

    def set_params(self, **params: Any) -> Self:
        """Change settings, as in scikit-learn."""
        require_known(params, self.get_params(), self)
        super().set_params(**params)
        return self

    @with_checked_keywords
    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        times: Any = None,
        X_val: Any = None,
        y_val: Any = None,
    ) -> Self:
        """Train on a table.

        After Ctrl-C the estimator holds the best weights so far, and the interrupt goes on up.

        Parameters
        ----------
        X : table
            A pandas, Polars, Arrow or NumPy table, with any text, dates and blanks.
        y : array or table
            The target, or several.
        sample_weight : array, optional
            How much each row counts.
        groups : array, optional
            Keeps each group's rows on one side of every inner split.
        times : array, optional
            Dates or numbers. Members are validated on rows later than those they trained on.
        X_val, y_val : optional
            Validation rows of your own, in place of the inner splits.

        Returns
        -------
        self

        Examples
        --------
        >>> model.fit(visits, outcomes, groups=visits["patient"])  # doctest: +SKIP
        """
        if (X_val is None) != (y_val is None):
            raise RownetError("Pass X_val and y_val together.")
        targets, table, roles = Targets.of(y, is_classifier(self)), as_table(X), self.columns
        if previous := self._previous():
            table, roles = previous.encoder.schema.align(table), previous.encoder.roles
        examples = Examples.of(table, targets, groups, times, sample_weight, roles=roles)
        return self.fit_examples(examples, None if X_val is None else examples.like(X_val, y_val))

    def _previous(self) -> Model | None:
        return getattr(self, "model_", None) if self.warm_start else None

    def fit_examples(self, examples: Examples, validation: Examples | None = None) -> Self:
        """`fit`, for rows whose roles a run has already decided."""
        table, previous = examples.table, self._previous()
        fitted = fit(self._backend(), self._options(), examples, validation, previous)
        self.history_ = self.history_.followed_by(fitted.history) if previous else fitted.history
        self.model_, self.settings_ = fitted.model, fitted.settings
        self.n_features_in_ = len(fitted.model.encoder.roles)
        if table.named:
            self.feature_names_in_ = np.array(list(table.columns), dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_
        if fitted.interrupted:
            raise KeyboardInterrupt
        return self

    def _fitted(self) -> Model:
        check_is_fitted(self, "model_")
        return self.model_

    def _by_name(self, y: Any) -> Any:
        model = self._fitted()
        if len(model.target_names) == 1:
            return y
        return Targets(model.task, model.target_names, model.classes, np.empty(0)).like(y).values

    @_as_on(Model.predict)
    def predict(self, X: Any) -> Any:
        return self._fitted().predict(X)

    @_as_on(Model.transform)
    def transform(self, X: Any) -> Any:
        return self._fitted().transform(X)

    @property
    def _n_features_out(self) -> int:
        """For scikit-learn's `get_feature_names_out`, without which `set_output` is refused."""
        return int(self._fitted().transform([]).shape[1])

    def explain(self, X: Any) -> Contributions:
        """Each column's contribution to each row's prediction, as in `Model.explain`."""
        return self._fitted().explain(X)

    def _repr_html_(self) -> str | None:
        """The fitted model or, before a fit, scikit-learn's view of the settings."""
        return self.model_._repr_html_() if hasattr(self, "model_") else estimator_html_repr(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str | None]:
        # Notebooks ask for this first, and scikit-learn's would pass over the method above.
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def summary(self) -> str:
        """The layers, their shapes and their parameter counts."""
        return self._fitted().summary()

    @_as_on(Model.save)
    def save(self, path: PathLike) -> None:
        self._fitted().save(path)

    @_as_on(Model.export)
    def export(self, path: PathLike, quantiles: Sequence[float] | None = None) -> None:
        self._fitted().export(path, quantiles)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    @property
    def classes_(self) -> Array:
        """The sorted labels or, for several labels, their positions."""
        model = self._fitted()
        return np.arange(len(model.target_names)) if model.task == "multilabel" else model.classes

    @_as_on(Model.predict_proba)
    def predict_proba(self, X: Any) -> Any:
        return self._fitted().predict_proba(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, as in scikit-learn, with several targets matched by name."""
        return float(super().score(X, self._by_name(y), sample_weight))

    @_as_on(Model.with_threshold)
    def with_threshold(self, threshold: float) -> Self:
        other = copy(self).set_params(threshold=threshold)
        other.model_ = self._fitted().with_threshold(threshold)
        other.settings_ = replace(self.settings_, threshold=float(threshold))
        return other

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², as in scikit-learn, with several targets matched by name."""
        return float(super().score(X, self._by_name(y), sample_weight))

    @_as_on(Model.predict_interval)
    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        return self._fitted().predict_interval(X, coverage)

    @_as_on(Model.predict_quantiles)
    def predict_quantiles(self, X: Any, levels: Sequence[float] = USUAL_LEVELS) -> Array:
        return self._fitted().predict_quantiles(X, levels)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class BuiltIn(Estimator):
    def to_torch(self) -> "PlainNetwork":  # noqa: UP037, since inspect.signature would evaluate it
        """A fitted `plain` network as an nn.Module, `net`. It needs the torch extra.

        `net(net.encode(X))` is [rows, outputs]: logits, or values in the target's own units.
        """
        from rownet.torch import to_torch

        return to_torch(self._fitted())


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class NetClassifier(Classifier, BuiltIn, ClassOptions, TrainingOptions, NetworkOptions):
    """A neural network for two classes, many classes or several labels.

    The preset fills in each setting left at None; after fitting, `settings_` shows the result.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> NetClassifier(preset="fast").fit(X, y).predict(X[:2]).tolist()
    [0, 0]
    """


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class NetRegressor(Regressor, BuiltIn, RegressionOptions, TrainingOptions, NetworkOptions):
    """A neural network for one quantity or several.

    The preset fills in each setting left at None; after fitting, `settings_` shows the result.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = NetRegressor(preset="fast").fit(X, y)
    >>> lower, upper = model.predict_interval(X[:5], coverage=0.8)
    """
