"""TorchClassifier and TorchRegressor."""

import copy
import numbers
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from torch.optim.lr_scheduler import LRScheduler

from rownet.errors import RownetError
from rownet.estimators import Classifier, Estimator, Regressor
from rownet.settings.keywords import documented
from rownet.settings.options import ClassOptions, RegressionOptions, TrainingOptions
from rownet.settings.schedules import SCHEDULES
from rownet.torch.learner import TorchBackend
from rownet.torch.optimizers import Clipping, default_rate
from rownet.torch.schedulers import OwnSchedule


@dataclass(eq=False, repr=False)
class TorchEstimator(Estimator, TrainingOptions):
    module: Any = None
    """An nn.Module class or a factory, called as module(n_inputs, n_outputs) or, if its forward
    takes (x_num, x_cat), as module(n_num, cardinalities, n_outputs); or an instance, which is
    copied."""
    _: KW_ONLY
    max_grad_norm: float | None = None
    """Scale the gradients down wherever their joint norm is above this."""
    max_grad_value: float | None = None
    """Clip each element of the gradients to plus or minus this."""
    schedule_every: Literal["epoch", "step"] | None = None
    """When a schedule from torch.optim.lr_scheduler advances. By default, after each epoch, but
    OneCycleLR and CyclicLR after each step."""

    def _backend(self) -> TorchBackend:
        for name in ("max_grad_value", "max_grad_norm"):
            limit = getattr(self, name)
            if limit is not None and not (isinstance(limit, numbers.Real) and float(limit) > 0):
                raise RownetError(f"{name} must be a number above 0, not {limit!r}.")
        return TorchBackend(self.module, Clipping(self.max_grad_value, self.max_grad_norm))

    def _schedule(self) -> Any:
        schedule, every = self.schedule, self.schedule_every
        if isinstance(schedule, LRScheduler):
            raise RownetError(
                "This scheduler is bound to another optimiser. Pass its class, as in "
                f"schedule=functools.partial({type(schedule).__name__}, ...)."
            )
        if every not in (None, "epoch", "step"):
            raise RownetError(f"schedule_every must be epoch or step, not {every!r}.")
        if callable(schedule) and schedule not in SCHEDULES.values():
            return OwnSchedule(schedule, every)
        if every:
            raise RownetError("schedule_every applies to a schedule from torch.optim.lr_scheduler.")
        return schedule

    def _options(self) -> dict[str, Any]:
        options = super()._options() | {"preset": "plain", "hidden": ()}
        if self.monotonic_cst is not None:
            raise RownetError(
                "monotonic_cst cannot be promised for a PyTorch module. Use NetRegressor or "
                "NetClassifier."
            )
        options["schedule"] = self._schedule()
        for name in ("module", "max_grad_norm", "max_grad_value", "schedule_every"):
            del options[name]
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
