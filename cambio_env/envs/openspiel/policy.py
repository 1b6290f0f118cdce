"""One of our policies as an OpenSpiel policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from open_spiel.python import policy as spiel_policy

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.policy import Agent
from cambio_env.agents.seating import decide
from cambio_env.agents.spec import TEXT
from cambio_env.batch.games import guessers, observe_states, offers_in
from cambio_env.engine.setup import COMPACT
from cambio_env.engine.state import Array
from cambio_env.envs.openspiel.game import CambioGame, CambioState
from cambio_env.envs.openspiel.nodes import Node, states_of
from cambio_env.errors import CambioError, WrongType, brief


class OpenSpielPolicy(spiel_policy.Policy):
    """One of our policies as an OpenSpiel policy, for every seat. It sees its observation, not the history.

    One that cannot tell its probabilities is held to its first answer in each information state, or it would differ
    between states that it cannot tell apart. One that keeps state is refused.

    Args:
        game: From `pyspiel.load_game("cambio")`.
        policy: Anything that `load_policy` takes.
        seed: For a policy that plays at random.
    """

    def __init__(self, game: CambioGame, policy: PolicyLike, seed: int | None = None) -> None:
        super().__init__(game, list(range(check_game(game).num_players())))
        self.policy = load(policy).at(game.setup, seed=seed)
        for member in self.policy.members:
            _check_can_be_asked(member, member.stateful)
        self._answers: dict[tuple[Agent, str], Array] = {}

    def action_probabilities(self, state: CambioState, player_id: int | None = None) -> dict[int, float]:
        """By legal action, for the seat that is to move."""
        seat, members = state.current_player(), self.policy.members
        if seat < 0 or player_id not in (None, seat):
            raise CambioError("a policy has probabilities only for the seat that is to move")
        shares = self._shares(state) if len(members) > 1 else self.policy.shares
        weights = (shares @ self._odds(state.node))[[*state.node.offers.values()]]
        return dict(zip(state.node.offers, (weights / weights.sum()).tolist(), strict=True))

    def _shares(self, state: CambioState) -> Array:
        """In a mixture, each member counts as far as it would have made the seat's moves so far."""
        shares = self.policy.shares
        for node, move in state.path():
            if node.player == state.current_player():
                shares = shares * self._odds(node)[:, move]
        return shares if shares.any() else self.policy.shares

    def _odds(self, node: Node) -> Array:
        """By member and the game's own action number."""
        rows = []
        for member in self.policy.members:
            (odds,), _, is_told = _asked(member, [node], np.zeros((1, 0), np.float32))
            rows.append(odds if is_told else self._answers.setdefault((member, node.information(node.player)), odds))
        return np.array(rows)


def check_game(game: Any) -> CambioGame:
    if not isinstance(game, CambioGame):
        raise WrongType(f"game must come from pyspiel.load_game('cambio'), not {brief(game)}")
    return game


def _check_can_be_asked(agent: Agent, keeps_state: bool) -> None:
    if keeps_state:
        raise CambioError(f"policy {agent.name} keeps state, and OpenSpiel visits positions in any order")
    if agent.obs_type == TEXT:
        raise CambioError(f"policy {agent.name} reads obs_type={TEXT!r}, which OpenSpiel cannot give it")


def ask(agent: Agent, nodes: Sequence[Node], states: Array) -> tuple[Array, Array]:
    """The true probabilities at each node, by the game's own action number, and the agent's next states."""
    _check_can_be_asked(agent, agent.needs_copies)
    if not agent.looks_ahead:
        odds, after, is_told = _asked(agent, nodes, states)
        if is_told or np.array_equal(odds, _asked(agent, nodes, states)[0]):
            return odds, after
    raise CambioError(
        f"policy {agent.name} plays at random, so an exact figure needs its probabilities(observations, masks)"
    )


def _asked(agent: Agent, nodes: Sequence[Node], states: Array) -> tuple[Array, Array, bool]:
    """And whether it told its probabilities. If not, the move that it chose has them all."""
    setup, games, rows = nodes[0].setup, states_of(b"".join(node.table for node in nodes)), np.arange(len(nodes))
    seen = observe_states(setup, games, rows, games["player"].astype(np.int64), agent.obs_type)
    actions, told, after = decide(agent, *seen, states.copy(), with_probabilities=True)
    odds = np.eye(seen[1].shape[1])[actions] if told is None or agent.deterministic else told.astype(np.float64)
    if agent.obs_type == COMPACT:  # which is never shown a window in which it knows of no match
        by_offer, odds = odds, np.zeros((len(nodes), len(setup.moves)))
        np.add.at(odds, (rows[:, None], offers_in(setup, games, rows)), by_offer)
        after = np.where(guessers(games, rows)[:, None], states, after)
    return odds, after, told is not None
