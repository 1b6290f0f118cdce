"""A small game walked once and handed to OpenSpiel's C++ side, whose solvers then never call back into Python."""

from collections.abc import Iterator
from typing import Any

import pyspiel

from cambio_env.envs.openspiel.game import CambioGame, CambioState
from cambio_env.errors import CambioError

MAX_NODES = 500_000

Table = dict[str, list[tuple[int, float]]]


class Tree:
    """`copy` is the game in OpenSpiel's EFG form. There, an action is its place among the state's legal actions."""

    def __init__(self, game: CambioGame, max_nodes: int = MAX_NODES) -> None:
        self.nodes = 0
        self.states: dict[str, CambioState] = {}  # one for each information state, under its name in `copy`
        self._numbers: list[dict[str, int]] = [{} for _ in range(game.num_players())]
        self._max_nodes = max_nodes
        seats = " ".join(f'"{seat}"' for seat in range(game.num_players()))
        lines = [f'EFG 2 R "cambio" {{ {seats} }}', *self._lines(game.new_initial_state()), ""]
        self.copy = pyspiel.load_efg_game("\n".join(lines))

    def table(self, policy: Any) -> Table:
        """An OpenSpiel policy of the original game, as one of `copy`."""
        table = {}
        for name, state in self.states.items():
            probabilities = policy.action_probabilities(state)
            table[name] = list(enumerate(probabilities.get(action, 0.0) for action in state.legal_actions()))
        return table

    def exploitability(self, policy: Any) -> float:
        """For two players: the points per round that a best response wins from the policy."""
        return pyspiel.exploitability(self.copy, self.table(policy))

    def _lines(self, root: CambioState) -> Iterator[str]:
        waiting = [root]
        while waiting:
            state = waiting.pop()
            self.nodes += 1
            if self.nodes > self._max_nodes:
                raise CambioError(f"the game has over {self._max_nodes:,} nodes: shrink its rules, or raise max_nodes")
            yield self._line(state)
            waiting += [state.child(action) for action in reversed(state.node.offers)]

    def _line(self, state: CambioState) -> str:
        """Branches are named by place: the EFG reader numbers names as it meets them, and sorts them by that alone."""
        if state.is_terminal():
            return f't "" {self.nodes} "" {{ {" ".join(map(repr, state.returns()))} }}'
        seat = state.current_player()
        if seat < 0:
            odds = " ".join(f'"{place}" {chance!r}' for place, (_, chance) in enumerate(state.chance_outcomes()))
            return f'c "" {self.nodes} "" {{ {odds} }} 0'
        numbers = self._numbers[seat]
        number = numbers.setdefault(state.node.information(seat), len(numbers) + 1)
        self.states.setdefault(f"{seat}-{seat}-{number}-", state)
        places = " ".join(f'"{place}"' for place in range(len(state.node.offers)))
        return f'p "" {seat + 1} {number} "" {{ {places} }} 0'
