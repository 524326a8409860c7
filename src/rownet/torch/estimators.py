"""TorchClassifier and TorchRegressor."""

import copy
from dataclasses import dataclass
from typing import Any, Self

from rownet.errors import RownetError
from rownet.estimators import Classifier, Estimator, Regressor
from rownet.settings.keywords import documented
from rownet.settings.options import ClassOptions, RegressionOptions, TrainingOptions
from rownet.torch.learner import TorchBackend
from rownet.torch.optimizers import default_rate


@dataclass(eq=False, repr=False)
class TorchEstimator(Estimator, TrainingOptions):
    module: Any = None
    """An nn.Module class or a factory, called as module(n_inputs, n_outputs); or an instance,
    which is copied."""

    def _backend(self) -> TorchBackend:
        return TorchBackend(self.module)

    def _options(self) -> dict[str, Any]:
        options = super()._options() | {"preset": "plain", "hidden": ()}
        del options["module"]
        if self.monotonic_cst is not None:
            raise RownetError(
                "monotonic_cst cannot be promised for a PyTorch module. Use NetRegressor or "
                "NetClassifier."
            )
        if self.learning_rate is None:
            options["learning_rate"] = default_rate(self.optimizer)
        if self.n_jobs is None:
            options["n_jobs"] = 1  # PyTorch spreads each step over the cores itself
        return options

    def __sklearn_clone__(self) -> Self:
        """Clones share the module: fitting copies it anyway, and deepcopy fails on some."""
        without = copy.copy(self).set_params(module=None)
        cloned: Self = Estimator.__sklearn_clone__(without).set_params(module=self.module)
        return cloned


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class TorchClassifier(Classifier, ClassOptions, TorchEstimator):
    """Your PyTorch module, for two classes, many classes or several labels.

    Settings left at None are those of the `plain` preset.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from torch import nn
    >>> model = TorchClassifier(nn.Linear, max_epochs=20)
    """


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class TorchRegressor(Regressor, RegressionOptions, TorchEstimator):
    """Your PyTorch module, for one quantity or several.

    Settings left at None are those of the `plain` preset.

    Parameters
    ----------
    {parameters}

    Examples
    --------
    >>> from torch import nn
    >>> model = TorchRegressor(nn.Linear, max_epochs=20)
    """
