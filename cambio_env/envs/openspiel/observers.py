"""What OpenSpiel may ask about a seat: its observation, or its information state."""

import math
from typing import Any

import numpy as np
import pyspiel

from cambio_env.encoding.layout import observation_layout, observation_size
from cambio_env.engine.setup import Setup
from cambio_env.envs.openspiel.recall import BETWEEN, Words, tensor_shape
from cambio_env.errors import CambioError, brief


class Observation:
    """The encoder's vector, as in every other environment."""

    def __init__(self, setup: Setup) -> None:
        self._layout = observation_layout(setup.rules, setup.num_players, setup.obs_type)
        self.tensor = np.zeros(observation_size(setup), np.float32)
        self.dict = {name: self.tensor[place] for name, place in self._layout.items()}

    def set_from(self, state: Any, player: int) -> None:
        self.tensor[:] = state.node.observe(player)

    def string_from(self, state: Any, player: int) -> str:
        """The vector's entries that are not zero, part by part."""
        observation = state.node.observe(player)
        parts = ((name, observation[place]) for name, place in self._layout.items())
        return "; ".join(f"{name} {_entries(part)}" for name, part in parts if part.any())


def _entries(part: Any) -> str:
    places = part.nonzero()[0]
    return " ".join(f"{place}={value:.6g}" for place, value in zip(places.tolist(), part[places].tolist(), strict=True))


class InformationState:
    """All that the seat has seen happen. If rounds are short enough for a tensor, it has a row for each event."""

    def __init__(self, setup: Setup) -> None:
        self._words, shape = Words(setup), tensor_shape(setup)
        self.tensor = np.zeros(math.prod(shape), np.float32) if shape else None
        self.dict = {} if self.tensor is None else {"history": self.tensor.reshape(shape)}

    def set_from(self, state: Any, player: int) -> None:
        for rows in self.dict.values():
            rows[:] = 0
            for row, entry in zip(rows, state.node.information(player).split(BETWEEN), strict=False):
                row[self._words.columns(entry)] = 1

    def string_from(self, state: Any, player: int) -> str:
        return state.node.information(player)


def observer_for(setup: Setup, kind: Any, params: Any) -> Observation | InformationState | None:
    """The observer of some kind, or None, which is how OpenSpiel asks to be told that there is no such thing."""
    if params:
        raise CambioError(f"cambio's observers take no parameters, not {brief(params)}")
    if not kind:  # asked for no kind, OpenSpiel's C++ side passes its empty parameters in this place
        return Observation(setup)
    if isinstance(kind, dict):
        raise CambioError(f"cambio's observers take no parameters, not {brief(kind)}")
    if not kind.public_info or kind.private_info != pyspiel.PrivateInfoType.SINGLE_PLAYER:
        return None
    return InformationState(setup) if kind.perfect_recall else Observation(setup)
