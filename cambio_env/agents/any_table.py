"""What a network for any table is given: the observation in its three parts, whose shapes vary, and the rules."""

import functools

import numpy as np

from cambio_env.encoding.house import RULES_SIZE, encode_rules
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.moves import moves_for
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import Array

_LAYOUT = LAYOUTS[SUMMARY]
_OCCUPIED = _LAYOUT.slot.columns["occupied"].start
LAST_AXES = {"table": _LAYOUT.table.size, "seats": _LAYOUT.seat.size, "slots": _LAYOUT.slot.size, "rules": RULES_SIZE}


class AnyTable:
    """Puts such a network at one table. To save time, slots that are empty in all of a batch's hands are cut off."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self._rules = setup, encode_rules(setup.rules, setup.num_players)

    def inputs(self, observations: Array) -> dict[str, Array]:
        table, seats, slots = _LAYOUT.parts(observations, self._setup.num_players)
        reach = 1 + slots[..., _OCCUPIED].any(axis=(0, 1)).nonzero()[0].max(initial=0)
        return dict(
            zip(LAST_AXES, map(np.ascontiguousarray, (table, seats, slots[:, :, :reach], self._rules)), strict=True)
        )

    def by_action(self, logits: Array) -> Array:
        """The network's logits, under the table's own action numbers."""
        setup = self._setup
        full = np.zeros((len(logits), len(setup.moves)), np.float32)
        full[:, _actions(setup.num_players, setup.rules.max_hand)[logits.shape[1]]] = logits
        return full


@functools.cache
def _actions(num_players: int, max_hand: int) -> dict[int, Array]:
    """By how many logits there are, the actions that they stand for."""
    return {len(actions): actions for actions in map(moves_for(num_players, max_hand).within, range(1, max_hand + 1))}
