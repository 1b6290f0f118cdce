"""A user's recurrent cell, with its state as one row of floats. Only here does it matter what form that state has."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from cambio_env.errors import CambioError, WrongType

CellFactory: TypeAlias = Callable[[int, int], nn.Module]

_CONTRACT = (
    "Like torch.nn.GRUCell and LSTMCell, a memory is made from (input_size, hidden_size), and forward(inputs, state) "
    "returns the new state: a tensor or a tuple of them, the first of which is its output, of shape (rows, hidden_size)"
)


class Cell(nn.Module):
    """A row begins with the cell's output, and ends with a 1 once it has begun: zeros stand for its first state."""

    def __init__(self, factory: CellFactory, input_size: int, hidden_size: int) -> None:
        super().__init__()
        if isinstance(factory, nn.Module):
            raise WrongType(f"memory must be a class or a function, not an instance of {type(factory).__name__}")
        try:
            self.own: Any = factory(input_size, hidden_size)
            self._learn_form(torch.ones(2, input_size), hidden_size)
        except Exception as error:
            raise CambioError(f"cannot use the memory: {type(error).__name__}: {error}. {_CONTRACT}") from error

    @torch.no_grad()
    def _learn_form(self, inputs: Tensor, hidden_size: int) -> None:
        self.own.eval()
        _, state, *_ = inspect.signature(self.own.forward).parameters.values()
        if hasattr(self.own, "initial_state"):
            after = self.own(inputs, self.own.initial_state(len(inputs)))
        else:
            after = self.own(inputs, None if state.default is None else torch.zeros(len(inputs), hidden_size))
        self._is_tuple, parts = not isinstance(after, Tensor), _parts(after)
        self._forms = [(part.shape[1:], part.dtype) for part in parts]
        self._sizes = [_as_floats(part).shape[1] for part in parts]
        self.state_size = sum(self._sizes) + 1
        if parts[0].shape != (len(inputs), hidden_size) or not parts[0].is_floating_point():
            raise ValueError(f"its output is {parts[0].dtype} of shape {tuple(parts[0].shape)}")
        if not torch.allclose(self(inputs, torch.zeros(len(inputs), self.state_size))[:, :-1], _packed(after)):
            raise ValueError("its first state is not zero, and it has no initial_state(rows) that gives it")
        self.own.train()

    def forward(self, inputs: Tensor, rows: Tensor) -> Tensor:
        state, has_begun = rows[:, :-1], rows[:, -1:]
        if hasattr(self.own, "initial_state"):
            state = torch.where(has_begun > 0, state, _packed(self.own.initial_state(rows.shape[0])).to(rows.device))
        parts = tuple(map(_from_floats, state.split(self._sizes, 1), self._forms))
        after = self.own(inputs, parts if self._is_tuple else parts[0])
        return torch.cat([_packed(after), torch.ones_like(has_begun)], 1)


def _parts(state: Any) -> list[Tensor]:
    parts = [state] if isinstance(state, Tensor) else list(state)
    if not all(isinstance(part, Tensor) for part in parts):
        raise ValueError("its state holds more than tensors")
    return parts


def _packed(state: Any) -> Tensor:
    return torch.cat([_as_floats(part) for part in _parts(state)], 1)


def _as_floats(part: Tensor) -> Tensor:
    return (torch.view_as_real(part) if part.is_complex() else part[..., None]).flatten(1).float()


def _from_floats(floats: Tensor, form: tuple[torch.Size, torch.dtype]) -> Tensor:
    shape, dtype = form
    values = torch.complex(floats[:, ::2], floats[:, 1::2]) if dtype.is_complex else floats
    return values.reshape(floats.shape[0], *shape).to(dtype)
