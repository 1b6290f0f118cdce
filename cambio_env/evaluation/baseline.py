"""A policy's gain on a baseline against the same opponents, from far fewer deals than two margins would need.

By the performance difference lemma, the gain is the expected sum, over the policy's own decisions, of what its move
gains on the baseline's when the baseline plays on. So only the decisions at which they differ are played out, from
the true position and with the real opponents, and the policy itself makes no extra move.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cambio_env.agents.loaded import LoadedPolicy, members_of
from cambio_env.agents.network_player import NetworkPlayer
from cambio_env.agents.player import Player, sample
from cambio_env.agents.search.play_outs import (
    GAMES_AT_ONCE,
    can_skip_guesses,
    check_can_take_over,
    choices_of,
    play_out,
    why_not_played_out,
)
from cambio_env.agents.search.unseen import deal_unseen
from cambio_env.agents.side import Side, sit_down
from cambio_env.agents.table import Table
from cambio_env.batch import Games
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.evaluation.block import Block

_PAIRS_PER_GAME = 512  # of play-outs, shared among its differing moves
_FEWEST_PAIRS, _MOST_PAIRS = 4, 256  # for one such move
_BRANCH = 1  # of a block's seed, apart from that which reseeds users' code


class _Differences(NamedTuple):
    """A row for each decision at which the policy and the baseline may differ."""

    rows: Array  # the game
    records: Array  # the position, as bytes
    memories: Array  # the opponents' states there
    excess: Array  # by move, the policy's probability less the baseline's


def seat_baseline(policy: LoadedPolicy, setup: Setup, sides: Sequence[Side]) -> Side:
    """`sides` are the policy and its opponents. Raises if the gain cannot be found exactly."""
    check_can_take_over("a baseline", policy)
    for opponent in members_of(side.policy for side in sides[1:]):
        if why_not := why_not_played_out(opponent):
            raise CambioError(f"a baseline cannot roll out against {opponent.name}, which {why_not}")
    baseline = sit_down(policy, setup)
    for own in sides[0].players:
        if own.snap_mask == "remembered" and not can_skip_guesses(baseline.players[0]):
            raise CambioError(
                f"{own.name} is not asked about snaps that it could only guess, and the baseline {policy.name} may "
                "act on those: choose a baseline that never guesses, such as champion or counter"
            )
    return baseline


class Comparison:
    """Give `watch` to the block's play, and then ask for the `gains`."""

    def __init__(self, baseline: Side, block: Block) -> None:
        self._baseline, self._block = baseline, block
        self._rng = np.random.default_rng([block.seed, block.deals.start, _BRANCH])
        self._noted: list[_Differences] = []
        baseline.reseed(int(self._rng.integers(2**63)))
        if baseline.players[0].encoder.needs_news:
            block.games.keep_news()

    def watch(self, rows: Array, moves: Array) -> None:
        is_own = self._block.policy_moves(rows)
        rows, moves = rows[is_own], moves[is_own]
        if not len(rows):
            return
        excess = self._own_chances(rows, moves) - self._chances(self._baseline.players[0], rows)
        differs = (excess > 0).any(axis=1) & (excess < 0).any(axis=1)
        rows = rows[differs]
        records = self._block.games.states[:, None].view(np.uint8)[rows]
        self._noted.append(_Differences(rows, records, self._block.table.states[rows], excess[differs]))

    def _own_chances(self, rows: Array, moves: Array) -> Array:
        """The move that was made. A network's probabilities cost nothing to ask for, and take the luck out of that."""
        table, chances = self._block.table, self._certain(moves)
        places = table.lineups()[rows, table.games.seats[rows]]
        for place in np.unique(places).tolist():
            player = table.players[place]
            if isinstance(player, NetworkPlayer) and not player.policy.stateful and not player.policy.deterministic:
                chances[places == place] = self._chances(player, rows[places == place])
        return chances

    def _chances(self, player: Player, rows: Array) -> Array:
        decision = self._block.games.decision(rows, player.encoder)._replace(luck=self._rng.random(len(rows)))
        moves, chances = choices_of(player, decision)
        return self._certain(moves) if player.policy.deterministic else chances

    def _certain(self, moves: Array) -> Array:
        return np.eye(len(self._block.setup.moves))[moves]

    def gains(self) -> Array:
        """An unbiased estimate of the gain in each deal."""
        count, by_game = len(self._block.games.rows), np.zeros(len(self._block.games.rows))
        if self._noted:
            noted = _Differences(*map(np.concatenate, zip(*self._noted, strict=True)))
            decisions, each = self._share_out(noted.excess, _PAIRS_PER_GAME * count)
            for first in range(0, len(decisions), GAMES_AT_ONCE // 2):
                some = decisions[first : first + GAMES_AT_ONCE // 2]
                by_game += np.bincount(noted.rows[some], self._compare(noted, some), count) / each
        return by_game.reshape(len(self._block.deals), -1).mean(axis=1)

    def _share_out(self, excess: Array, pairs: int) -> tuple[Array, float]:
        """The decision for each pair of play-outs, and how many a decision gets if the two are sure to differ there."""
        distances = np.maximum(excess, 0).sum(axis=1)
        each = float(np.clip(pairs / max(distances.sum(), 1), _FEWEST_PAIRS, _MOST_PAIRS))
        counts = (distances * each + self._rng.random(len(excess))).astype(np.int64)  # rounded with no bias
        return np.arange(len(excess)).repeat(counts), each

    def _compare(self, noted: _Differences, decisions: Array) -> Array:
        """What a move that the policy favours gains on one that the baseline favours, with the same luck after each."""
        excess, count = noted.excess[decisions], len(decisions)
        moves = [sample(np.maximum(sign * excess, 0), self._rng.random(count)) for sign in (1, -1)]
        both = np.tile(decisions, 2)
        games = Games.of(self._block.setup, noted.records[both].tobytes(), self._block.games.states.dtype)
        deal_unseen(games.states, np.tile(self._rng.integers(2**63, size=count, dtype=np.uint64), 2))
        games.states["options"]["pay_wins"] = False
        margins = play_out(self._seated(games, noted.rows[both], noted.memories[both]), np.concatenate(moves))
        return margins[:count] - margins[count:]

    def _seated(self, games: Games, rows: Array, memories: Array) -> Table:
        """With the baseline in the mover's seat, and in each other the player who sat there, with its memory."""
        real = self._block.table
        players, lineups = [*real.players, *self._baseline.players], real.lineups()[rows]
        lineups[games.rows, games.seats] = len(players) - 1
        places, lineups = np.unique(lineups, return_inverse=True)
        players, lineups = [players[place] for place in places], lineups.reshape(len(rows), -1)
        table = Table(games, [Side(player.policy, [player], [], []) for player in players])
        table.seat(games.rows, lineups)
        table.states[:] = memories[..., : table.states.shape[2]]
        skips = np.array([can_skip_guesses(player) or player.snap_mask == "remembered" for player in players])
        games.states["options"]["remembered_snaps"] = skips[lineups] @ (1 << np.arange(lineups.shape[1]))
        return table
