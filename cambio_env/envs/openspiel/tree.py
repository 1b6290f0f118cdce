"""A game that is small enough to walk whole, for exact margins and best responses."""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyspiel

from cambio_env.agents.loading import load
from cambio_env.agents.player import Player
from cambio_env.agents.side import sit_down
from cambio_env.engine.state import Array
from cambio_env.envs.openspiel.game import CambioGame
from cambio_env.envs.openspiel.policy import OpenSpielPolicy, check_game, exact_probabilities
from cambio_env.envs.openspiel.sequences import SequenceForm
from cambio_env.envs.openspiel.walk import Path, Walk
from cambio_env.errors import CambioError

MAX_NODES = 500_000

PolicyTable = dict[str, list[tuple[int, float]]]


class Tree:
    """Every node of a small game, for exact margins and best responses.

    Its methods take any policy that `load_policy` does, an OpenSpiel policy of `game` or of `copy`, or a `table`.
    `copy` is the game in OpenSpiel's C++ form, for its solvers. There, an action is its place among the legal ones.

    Args:
        game: From `pyspiel.load_game("cambio")`.
        max_nodes: A larger game is refused.
    """

    def __init__(self, game: CambioGame, max_nodes: int = MAX_NODES) -> None:
        walk = Walk(check_game(game).root, max_nodes)
        self.game, self.nodes, self._form = game, len(walk.lines), SequenceForm(walk.decisions, walk.ends)
        self._decisions = [node for node, _ in walk.firsts.values()]
        self._paths = {name: path for name, (_, path) in walk.firsts.items()}
        seats = " ".join(f'"{seat}"' for seat in range(game.num_players()))
        self.copy = pyspiel.load_efg_game("\n".join([f'EFG 2 R "cambio" {{ {seats} }}', *walk.lines, ""]))

    def exploitability(self, policy: Any) -> float:
        """The points per round that a best response wins, with the policy in every other seat."""
        return self._form.best_response(self._plan(policy))

    def margin(self, policy: Any, against: Any) -> float:
        """The policy's exact margin in points per round, with `against` in every other seat."""
        return float(self._plan(policy) @ self._form.values(self._plan(against)))

    def table(self, policy: Any) -> PolicyTable:
        """The policy as one of `copy`: by information state, each action with its probability."""
        shares, members = self._members(policy)
        mixed = self._form.probabilities(shares @ [*map(self._form.plan, members)], off_path=shares @ members)
        probabilities = np.split(mixed, self._form.starts[1:] - 1)
        return {name: list(enumerate(each.tolist())) for name, each in zip(self._paths, probabilities, strict=True)}

    @functools.cached_property
    def states(self) -> dict[str, Any]:
        """A state of `game` for each information state, under its name in `copy`."""
        return dict(zip(self._paths, self._states_in(self.game), strict=True))

    def _states_in(self, game: Any) -> list[Any]:
        @functools.cache
        def state_at(path: Path) -> Any:
            if not path:
                return game.new_initial_state()
            return (before := state_at(path[:-1])).child(before.legal_actions()[path[-1]])

        return list(map(state_at, self._paths.values()))

    def _plan(self, policy: Any) -> Array:
        shares, members = self._members(policy)
        return shares @ [*map(self._form.plan, members)]

    def _members(self, policy: Any) -> tuple[Array, list[Array]]:
        """The share and the probabilities of each member of a policy. Only a mixture has more than one."""
        if isinstance(policy, Mapping) and not self._paths.keys().isdisjoint(policy):
            policy = pyspiel.TabularPolicy(policy)
        if isinstance(policy, OpenSpielPolicy):
            policy = policy.side.policy
        if hasattr(policy, "action_probabilities"):
            return np.ones(1), [self._solver_probabilities(policy)]
        side = sit_down(load(policy), self.game.setup, range(self.game.num_players())).warn()
        return side.policy.shares, [*map(self._player_probabilities, side.players)]

    def _player_probabilities(self, player: Player) -> Array:
        """A player's probability of each sequence's last action. A memory must first see its earlier decisions."""
        form = self._form
        states = np.zeros(
            (len(form.sizes) + 1, player.policy.state_size), np.float32
        )  # the last is before any decision
        probabilities = np.zeros((len(form.sizes), len(self.game.setup.moves)))
        for rows in form.levels if player.policy.state_size else [np.arange(len(form.sizes))]:
            before = states[form.owners[form.parents[rows]]]
            probabilities[rows], states[rows] = exact_probabilities(
                player, [self._decisions[row] for row in rows], before
            )
        return probabilities[form.owners[1:], [move for node in self._decisions for move in node.offers.values()]]

    def _solver_probabilities(self, policy: Any) -> Array:
        """An OpenSpiel policy's probabilities. One made in C++ may be for either game, and is uniform in the other."""
        uniform = None
        for states in self._candidates(getattr(policy, "game", None)):
            with contextlib.suppress(pyspiel.SpielError, _NoMove):
                probabilities = np.concatenate([_legal_probabilities(policy, state) for state in states])
                if not np.allclose(probabilities, 1 / self._form.sizes[self._form.owners[1:]]):
                    return probabilities
                uniform = probabilities
        if uniform is None:
            raise CambioError("the policy lacks a move for some information state of this tree: is it of another game?")
        return uniform

    def _candidates(self, game: Any) -> Iterator[Sequence[Any]]:
        if not isinstance(game, CambioGame):
            yield self._states_in(self.copy)
        if game is None or getattr(game, "setup", None) == self.game.setup:
            yield [*self.states.values()]


class _NoMove(Exception):
    pass


def _legal_probabilities(policy: Any, state: Any) -> Array:
    """The probability of each legal action. They need not add up to 1: Deep CFR leaves some on illegal ones."""
    given = policy.action_probabilities(state)
    probabilities = [given.get(action, 0.0) for action in state.legal_actions()]
    if not sum(probabilities) > 0:
        raise _NoMove
    return np.array(probabilities, np.float64)
