"""The scikit-learn face: NetClassifier and NetRegressor, and what they share with PyTorch's."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.validation import check_is_fitted

from rownet.atomic import PathLike
from rownet.data.examples import Examples
from rownet.ensemble.fitting import fit
from rownet.errors import RownetError
from rownet.features.targets import Targets
from rownet.model import Model
from rownet.settings.options import ClassOptions, NetworkOptions, RegressionOptions, TrainingOptions
from rownet.tables.frames import as_table
from rownet.tables.table import Array
from rownet.training.history import History
from rownet.training.learner import Backend

if TYPE_CHECKING:
    from rownet.torch.convert import PlainNetwork


class Estimator(BaseEstimator):  # type: ignore[misc]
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
        """Train on X: a pandas, Polars, Arrow or NumPy table, with text, dates and blanks.

        `groups` keeps each group's rows on one side of every inner split, and `times` validates
        on rows later than those trained on. X_val and y_val replace the inner splits.
        After Ctrl-C the estimator holds the best weights so far, and the interrupt goes on up.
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

    def predict(self, X: Any) -> Array:
        """One label or value for each row: [rows], or [rows, targets]."""
        return self._fitted().predict(X)

    def summary(self) -> str:
        """The layers, their shapes and their parameter counts."""
        return self._fitted().summary()

    def save(self, path: PathLike) -> None:
        """Write the model to one file, for `rownet.load`."""
        self._fitted().save(path)

    def export(self, path: PathLike) -> None:
        """Write the model as ONNX, with the preprocessing inside."""
        self._fitted().export(path)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags


class Classifier(ClassifierMixin, Estimator):  # type: ignore[misc]
    @property
    def classes_(self) -> Array:
        """The sorted labels or, for several labels, their positions."""
        model = self._fitted()
        return np.arange(len(model.target_names)) if model.task == "multilabel" else model.classes

    def predict_proba(self, X: Any) -> Array:
        """[rows, classes] in the order of `classes_`, or [rows, labels]."""
        return self._fitted().predict_proba(X)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressor(RegressorMixin, Estimator):  # type: ignore[misc]
    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """Lower and upper bounds that should hold the share `coverage` of true values."""
        return self._fitted().predict_interval(X, coverage)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


class BuiltIn(Estimator):
    def to_torch(self) -> "PlainNetwork":
        """A fitted `plain` network as an nn.Module, `net`. It needs the torch extra.

        `net(net.encode(X))` is [rows, outputs]: logits, or values in the target's own units.
        """
        from rownet.torch import to_torch

        return to_torch(self._fitted())


@dataclass(kw_only=True, eq=False, repr=False)
class NetClassifier(Classifier, BuiltIn, ClassOptions, TrainingOptions, NetworkOptions):
    """A neural network for two classes, many classes or several labels.

    The preset fills in each setting left at None; after fitting, `settings_` shows the result.
    `rownet.settings.options` describes every setting.
    """


@dataclass(kw_only=True, eq=False, repr=False)
class NetRegressor(Regressor, BuiltIn, RegressionOptions, TrainingOptions, NetworkOptions):
    """A neural network for one quantity or several.

    The preset fills in each setting left at None; after fitting, `settings_` shows the result.
    `rownet.settings.options` describes every setting.
    """
