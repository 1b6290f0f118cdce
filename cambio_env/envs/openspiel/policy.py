"""One of our policies as an OpenSpiel policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from open_spiel.python import policy as spiel_policy

from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.player import NO_STATES, Player, ask
from cambio_env.agents.side import sit_down
from cambio_env.agents.spec import TEXT
from cambio_env.engine.setup import check_seed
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
        self.side = sit_down(load(policy), game.setup).warn()
        for player in self.side.players:
            _check_can_be_asked(player, player.policy.stateful)
        if seed is not None:
            self.side.reseed(check_seed(seed))
        self._rng = np.random.default_rng(seed)
        self._answers: dict[tuple[Player, str], Array] = {}

    def action_probabilities(self, state: CambioState, player_id: int | None = None) -> dict[int, float]:
        """The probability of each legal action, for the seat that is to move."""
        seat = state.current_player()
        if seat < 0 or player_id not in (None, seat):
            raise CambioError("a policy has probabilities only for the seat that is to move")
        weights = (self._shares(state) @ self._by_member(state.node))[[*state.node.offers.values()]]
        return dict(zip(state.node.offers, (weights / weights.sum()).tolist(), strict=True))

    def _shares(self, state: CambioState) -> Array:
        """The weight of each of a mixture's members: as far as it would have made the seat's moves so far."""
        shares = prior = self.side.policy.shares
        for node, move in state.path() if len(prior) > 1 else []:
            if node.player == state.current_player():
                shares = shares * self._by_member(node)[:, move]
        return shares if shares.any() else prior

    def _by_member(self, node: Node) -> Array:
        """The probabilities at a node, by member and the game's own move."""
        rows = []
        for player in self.side.players:
            (found,), _, is_told = _asked(player, [node], NO_STATES, self._rng)
            if not is_told:
                found = self._answers.setdefault((player, node.information(node.player)), found)
            rows.append(found)
        return np.array(rows)


def check_game(game: Any) -> CambioGame:
    if not isinstance(game, CambioGame):
        raise WrongType(f"game must come from pyspiel.load_game('cambio'), not {brief(game)}")
    return game


def _check_can_be_asked(player: Player, keeps_state: bool) -> None:
    if keeps_state:
        raise CambioError(f"policy {player.name} keeps state, and OpenSpiel visits positions in any order")
    if player.policy.obs_type == TEXT:
        raise CambioError(f"policy {player.name} reads obs_type={TEXT!r}, which OpenSpiel cannot give it")


def exact_probabilities(player: Player, nodes: Sequence[Node], states: Array) -> tuple[Array, Array]:
    """The true probabilities at each node, by the game's own move, and the player's next states."""
    _check_can_be_asked(player, player.policy.needs_copies)
    if not player.policy.looks_ahead:
        rng = np.random.default_rng()
        found, after, is_told = _asked(player, nodes, states, rng)
        if is_told or np.array_equal(found, _asked(player, nodes, states, rng)[0]):
            return found, after
    raise CambioError(
        f"policy {player.name} plays at random, so an exact figure needs its probabilities(observations, masks)"
    )


def _asked(player: Player, nodes: Sequence[Node], states: Array, rng: np.random.Generator) -> tuple[Array, Array, bool]:
    """A player's probabilities by node and move, its next states, and whether it told those probabilities.

    If it did not, the move that it chose has them all.
    """
    games, rows = states_of(b"".join(node.record for node in nodes)), np.arange(len(nodes))
    decision = player.encoder.many(games, rows, games["player"].astype(np.int64))._replace(luck=rng.random(len(rows)))
    actions, told, after = ask(player, decision, states.copy(), with_probabilities=True)
    by_action = np.eye(player.encoder.num_actions)[actions] if told is None or player.policy.deterministic else told
    by_move = np.zeros((len(nodes), len(player.setup.moves)))
    np.add.at(by_move, (rows[:, None], decision.moves), by_action)
    return by_move, after, told is not None
