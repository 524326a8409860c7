"""PyTorch's optimisers, with the constants of the built-in network's, and their memory."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn, optim

from rownet.callables import parameters_of
from rownet.errors import RownetError
from rownet.settings.presets import ADAM_BETAS_IN_MUON
from rownet.settings.resolved import Settings
from rownet.tables.table import Array
from rownet.torch.building import as_array
from rownet.torch.schedulers import OwnSchedule, Scheduler


class Clipping(NamedTuple):
    """Limits on the gradients. None is off."""

    value: float | None = None
    norm: float | None = None

    def apply(self, parameters: list[nn.Parameter]) -> None:
        if self.value:
            nn.utils.clip_grad_value_(parameters, self.value)
        if self.norm:
            nn.utils.clip_grad_norm_(parameters, self.norm)


class Descent:
    """One optimiser or, for Muon, two, stepped at the rate that the schedule gives."""

    def __init__(
        self,
        module: nn.Module,
        settings: Settings,
        clipping: Clipping,
        n_batches: int,
        device: torch.device,
    ) -> None:
        self.parameters = [each for each in module.parameters() if each.requires_grad]
        if not self.parameters:
            raise RownetError("The module has no parameters to train.")
        self.optimizers = _optimizers(module, self.parameters, settings, device)
        self.shares = [float(group["lr"]) / settings.learning_rate for group in self._groups()]
        self.l1, self.clipping, self.scheduler = settings.l1, clipping, None
        if isinstance(settings.schedule, OwnSchedule):
            self.scheduler = Scheduler(settings.schedule, self.optimizers, settings, n_batches)
        self.rate = settings.learning_rate
        """That of the latest step."""

    def _groups(self) -> list[dict[str, Any]]:
        return [group for each in self.optimizers for group in each.param_groups]

    def step(self, mean_loss: Callable[[], Tensor], rate: float) -> Tensor:
        """Returns the loss before the step."""
        if self.scheduler:
            self.rate = float(self._groups()[-1]["lr"])
        else:
            self.rate = rate
            for group, share in zip(self._groups(), self.shares, strict=True):
                group["lr"] = rate * share
        losses = []

        def gradients() -> Any:  # as a closure, since L-BFGS evaluates many times in a step
            for parameter in self.parameters:
                parameter.grad = None
            loss = mean_loss()
            losses.append(loss.detach())
            if self.l1:
                weights = (each for each in self.parameters if each.ndim > 1)
                loss = loss + self.l1 * sum(each.abs().sum() for each in weights)
            torch.autograd.backward(loss)
            self.clipping.apply(self.parameters)
            return loss.detach()

        self.optimizers[0].step(gradients)
        for optimizer in self.optimizers[1:]:
            optimizer.step()
        if self.scheduler and self.scheduler.by_batch:
            self.scheduler.step()
        return losses[0]

    def end_epoch(self, cost: float) -> None:
        if self.scheduler and not self.scheduler.by_batch:
            self.scheduler.step(cost)

    def memory(self) -> dict[str, Array]:
        """The optimisers' state: its tensors, and its structure as JSON."""
        tensors: dict[str, Array] = {}

        def refer(tensor: Tensor) -> dict[str, str]:
            tensors[name := str(len(tensors))] = as_array(tensor)
            return {"tensor": name}

        text = json.dumps([each.state_dict()["state"] for each in self.optimizers], default=refer)
        if self.scheduler:
            tensors["schedule"] = np.array(self.scheduler.record, np.float64)
        return tensors | {"structure": np.frombuffer(text.encode(), np.uint8)}

    def restore(self, memory: Mapping[str, Array]) -> None:
        def fetch(entry: dict[str, Any]) -> Any:
            return torch.tensor(memory[entry["tensor"]]) if "tensor" in entry else entry

        states = json.loads(memory["structure"].tobytes(), object_hook=fetch)
        for optimizer, state in zip(self.optimizers, states, strict=True):
            numbered = {int(at): each for at, each in state.items()}
            optimizer.load_state_dict(optimizer.state_dict() | {"state": numbered})
        if self.scheduler:
            self.scheduler.replay(memory["schedule"])


def default_rate(optimizer: Any) -> float | None:
    """The `lr` that an optimiser class, or a partial of one, takes when it is given none."""
    if not callable(optimizer):
        return None
    rate = getattr(parameters_of(optimizer).get("lr"), "default", None)
    return rate if isinstance(rate, int | float) else None


def _optimizers(
    module: nn.Module, parameters: list[nn.Parameter], settings: Settings, device: torch.device
) -> list[optim.Optimizer]:
    rate, momentum = settings.learning_rate, settings.momentum
    shared: dict[str, Any] = {"lr": rate, "weight_decay": settings.weight_decay}
    adam: dict[str, Any] = shared | {"betas": (momentum, 0.999), "fused": device.type != "mps"}
    for part in module.modules() if isinstance(settings.optimizer, str) else ():
        if isinstance(part, nn.Embedding | nn.EmbeddingBag):
            part.sparse = False  # the named optimisers take dense gradients only
    match settings.optimizer:
        case "sgd":
            return [optim.SGD(parameters, momentum=momentum, **shared)]
        case "adagrad":
            return [optim.Adagrad(parameters, **shared)]
        case "adadelta":
            return [optim.Adadelta(parameters, **shared)]
        case "rmsprop":
            return [optim.RMSprop(parameters, momentum=momentum, **shared)]
        case "adam":
            return [optim.Adam(parameters, **adam)]
        case "adamw":
            return [optim.AdamW(parameters, **adam)]
        case "muon":
            linear = [each for each in module.modules() if isinstance(each, nn.Linear)]
            in_hidden = {id(each.weight) for each in linear[:-1]}
            hidden = [each for each in parameters if id(each) in in_hidden]
            others = [each for each in parameters if id(each) not in in_hidden]
            adam |= {"lr": rate * settings.recipe.adam_rate, "betas": ADAM_BETAS_IN_MUON}
            pair: list[optim.Optimizer] = [optim.AdamW(others, **adam)] if others else []
            return pair + ([optim.Muon(hidden, momentum=momentum, **shared)] if hidden else [])
    try:
        # Without a weight_decay of ours, the optimiser keeps its own.
        return [settings.optimizer(parameters, **{k: v for k, v in shared.items() if v})]
    except TypeError as error:
        raise RownetError(
            "optimizer must be a name, or a class such as torch.optim.NAdam (not an instance), "
            f"which is called as optimizer(parameters, lr=...). That failed: {error}"
        ) from error
