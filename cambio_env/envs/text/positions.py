"""`text_positions`: single decisions, with a teacher's move and the value of every move."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.llm.chat import FULL, Chat, Messages, Style, message
from cambio_env.agents.loading import PolicyLike, load
from cambio_env.agents.search.lookahead import at_its_likeliest, check_effort
from cambio_env.agents.side import Side, sit_down
from cambio_env.agents.table import Table, one_lineup
from cambio_env.batch import Games
from cambio_env.documented import explained_by
from cambio_env.engine.random_rules import is_drawn, rules_or_drawn
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief, check_flag, check_int
from cambio_env.evaluation.block import DEALS_PER_SEED, EVALUATED_DEALS, deal_seeds
from cambio_env.evaluation.duel import Progress
from cambio_env.evaluation.move_values import move_values
from cambio_env.game import Game

MAX_POSITIONS = 10_000_000
_ROWS_AT_ONCE = 256
_ROWS_PER_HOUSE = 32  # a house's values need a model of how its cards are kept, which takes a second to learn
_KEPT = 0.2  # the share of a deal's decisions that may become rows, since they are much alike
_ROWS_PER_DEAL = 4  # or so


class _Position(NamedTuple):
    game: Game
    prompt: Messages
    move: str


@explained_by(Setup.of, Style.of)
def text_positions(
    count: int,
    seed: int = 0,
    *,
    rules: RulesLike = "standard",
    num_players: int = 2,
    style: str = FULL,
    memory: bool = True,
    skip_snaps: bool = False,
    teacher: PolicyLike = "champion",
    mistakes: float = 0.05,
    values: bool = True,
    reference: PolicyLike = "champion",
    effort: float = 0.25,
    progress: Progress | None = None,
) -> list[dict[str, Any]]:
    """Rows for `datasets.Dataset.from_list`, from games that a teacher plays in every seat.

    A row has a `prompt` and the teacher's `completion`, both lists of messages, the legal `moves`, and their `values`.

    Args:
        count: Up to 10,000,000.
        seed: Below `2**32`. Different seeds share no deals, and none shares any with `evaluate`.
        rules: As in the envs, or `"random"` for new house rules every 32 rows.
        teacher: Any policy, at its likeliest moves.
        mistakes: The share of the games' moves that are random, so that rows also show how to go on after a mistake.
        values: Give the points of `move_values`. They take most of the time, and imitation needs none.
        reference: That of `move_values`.
        effort: Likewise.
        progress: Is called with the rows done and their total.
    """
    count, seed = check_int("count", count, 1, MAX_POSITIONS), check_int("seed", seed, 0, DEALS_PER_SEED - 1)
    source = _Source(seed, Style.of(style, memory, skip_snaps), _check_share(mistakes))
    effort, values = check_effort(effort), check_flag("values", values)
    teacher, reference = load(teacher).twin(), load(reference)
    teacher.deterministic = True
    rows: list[dict[str, Any]] = []
    while len(rows) < count:
        setup = Setup.of(rules_or_drawn(rules, num_players, source.rng), num_players)
        at_its_likeliest("text_positions", reference, setup)  # a poor reference is refused before any game is played
        wanted = min(count - len(rows), _ROWS_PER_HOUSE if is_drawn(rules) else _ROWS_AT_ONCE)
        positions = source.take(wanted, setup, sit_down(teacher, setup).warn())
        found = [_row(position, source.style) for position in positions]
        if values:
            games = [position.game for position in positions]
            _add_values(found, move_values(games, reference=reference, seed=seed, effort=effort))
        rows += found
        if progress is not None:
            progress(len(rows), count)
    return [rows[index] for index in source.rng.permutation(count)]


def _check_share(mistakes: float) -> float:
    if isinstance(mistakes, bool) or not isinstance(mistakes, numbers.Real):
        raise WrongType(f"mistakes must be a number, not {brief(mistakes)}")
    if not 0 <= mistakes <= 1:
        raise CambioError(f"mistakes must be from 0 to 1, not {brief(mistakes)}")
    return float(mistakes)


def _row(position: _Position, style: Style) -> dict[str, Any]:
    completion = [message("assistant", style.reply_for(position.move))]
    return {"prompt": position.prompt, "completion": completion, "moves": position.game.legal_moves()}


def _add_values(rows: list[dict[str, Any]], values: list[dict[str, float]]) -> None:
    for row, by_move in zip(rows, values, strict=True):
        row["values"] = [round(by_move[move], 2) for move in row["moves"]]


class _Source:
    """Plays one seed's training deals in order, and takes positions from them."""

    def __init__(self, seed: int, style: Style, mistakes: float) -> None:
        self.style, self.rng = style, np.random.default_rng(seed)
        self._seed, self._mistakes, self._next_deal = seed, mistakes, EVALUATED_DEALS

    def take(self, count: int, setup: Setup, teacher: Side) -> list[_Position]:
        """Every decision that the model would be asked is equally likely."""
        positions: list[_Position] = []
        while len(positions) < count:
            positions += self._play(-(-count // _ROWS_PER_DEAL), setup, teacher)
        return [positions[index] for index in self.rng.choice(len(positions), count, replace=False)]

    def _play(self, deals: int, setup: Setup, teacher: Side) -> list[_Position]:
        games = Games(setup, deals, logged=True)
        games.seed(games.rows, deal_seeds(self._seed, range(self._next_deal, self._next_deal + deals)))
        self._next_deal += deals
        table = Table(games, [teacher])
        table.reseed(self.rng)
        chats = [[Chat(self.style, seat) for seat in range(setup.num_players)] for _ in range(deals)]
        kept: list[_Position] = []

        def watch(rows: Array, moves: Array) -> None:
            for index, row in enumerate(rows.tolist()):
                game, chat = games.rounds(row)[-1], chats[row][games.seats[row]]
                move = self.style.unasked_move(game) or self._decide(game, chat, setup.moves.names[moves[index]], kept)
                moves[index] = setup.moves.number(move)

        for rows in table.batches():
            table.seat(rows, one_lineup(*[0] * setup.num_players))
            games.deal(rows)  # with every snap on offer, as it is to the model, whatever the teacher's own option
            table.play_on(rows, watch)
            table.vacate(rows)
        return kept

    def _decide(self, game: Game, chat: Chat, taught: str, kept: list[_Position]) -> str:
        """The move to play. The position may be added to `kept`."""
        if self.rng.random() < _KEPT:
            kept.append(_Position(game.clone(), chat.ask(game), taught))
        move = str(self.rng.choice(game.legal_moves())) if self.rng.random() < self._mistakes else taught
        chat.answer(game, self.style.reply_for(move))
        return move
