"""`TextGame`: one round as a chat."""

import numpy as np

from cambio_env.agents.llm.chat import CHAT, Chat, Messages, Style, message
from cambio_env.agents.llm.replies import find_move
from cambio_env.agents.table import OUTSIDE, Table, one_lineup
from cambio_env.batch import Games
from cambio_env.documented import explained_by
from cambio_env.engine.random_rules import rules_or_drawn
from cambio_env.engine.rewards import POINTS_PER_REWARD
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup, check_seed
from cambio_env.engine.state import NOBODY
from cambio_env.envs.opponents import LEARNER, OpponentsLike, is_self, seat_opponents
from cambio_env.errors import CambioError, WrongType, brief, check_int
from cambio_env.game import Game


class TextGame:
    """One round for a language model to train on: give it `messages`, and give `step` its reply, until `done`."""

    @explained_by(Setup.of, Style.of)
    def __init__(
        self,
        seed: int | None = None,
        opponents: OpponentsLike = "counter",
        *,
        rules: RulesLike = "standard",
        num_players: int = 2,
        style: str = CHAT,
        memory: bool = True,
        skip_snaps: bool = False,
    ) -> None:
        """The model has seat 0 or, with `opponents="self"`, every seat. A forced move is not asked.

        Args:
            seed: Fixes the deal, which is that of `Game(seed=seed)`, and the opponents' luck. Evaluation never deals
                those from `2**31` to `2**32 - 1`, so train on them.
            opponents: As in the Gymnasium env, or `"self"`.
            rules: As in the envs, or `"random"` for house rules that follow from the seed.
        """
        seed, self._style = check_seed(seed), Style.of(style, memory, skip_snaps)
        setup = Setup.of(rules_or_drawn(rules, num_players, np.random.default_rng(seed)), num_players)
        self._games = games = Games(setup, 1, logged=True)
        games.seed(games.rows, np.array([seed], np.uint64))
        self._table = Table(games)
        self._table.caller_reads_text = True
        seats = range(setup.num_players) if is_self(opponents) else [LEARNER]
        self._chats = {seat: Chat(self._style, seat) for seat in seats}
        self._said: dict[int, Messages] = {seat: [] for seat in seats}  # up to each seat's last reply
        self._last_seat = LEARNER
        self._stalled = False  # an opponent failed, so the move that is due is not the model's
        lineup = one_lineup(*[OUTSIDE] * len(seats)) if is_self(opponents) else seat_opponents(self._table, opponents)
        self._table.deal(games.rows, lineup)
        self._play_on()

    @property
    def done(self) -> bool:
        """Whether the round has ended, by its rules or by an unusable reply."""
        return bool(self._games.seats.item(0) == NOBODY)

    @property
    def seat(self) -> int | None:
        """The seat that must reply, or None once the round is done."""
        return None if self.done else int(self._games.seats.item(0))

    @property
    def messages(self) -> Messages:
        """What to give the model now: dicts with a `role` and a `content`. Once done, they end with its last reply."""
        return self.messages_of(self._last_seat if self.done else self._mover())

    def messages_of(self, seat: int) -> Messages:
        """Those of any seat of the model's. They end with a question if it must reply, and else with its reply."""
        if check_int("seat", seat, 0, self._games.setup.num_players - 1) not in self._chats:
            raise CambioError(f'seat {seat} is an opponent, which has no chat: for that, give opponents="self"')
        return self._chats[seat].ask(self.game) if seat == self.seat else list(map(dict, self._said[seat]))

    @property
    def legal_moves(self) -> list[str]:
        """Their names. There are none once the round is done."""
        return [] if self.done else self.game.legal_moves()

    @property
    def rewards(self) -> list[float]:
        """By seat, the margin over 20. An unusable reply pays as an illegal move does: the least possible.

        Until the round is done, each of the model's seats has that least reward, so that being cut off never pays.
        """
        if self.done:
            return list(self._games.rewards[0].tolist())
        setup = self._games.setup
        worst = float(np.float32(setup.blank["options"]["worst_margin"].item() / POINTS_PER_REWARD))
        return [worst if seat in self._chats else -worst / (setup.num_players - 1) for seat in range(setup.num_players)]

    @property
    def game(self) -> Game:
        """The round, hidden cards and all. Read it or clone it, but move only through `step`."""
        return self._games.rounds(0)[-1]

    def step(self, reply: str) -> str | None:
        """Play the move that a reply ends with, and return it. An unusable reply gives None, and ends the round."""
        if not isinstance(reply, str):
            raise WrongType(f"a reply must be a string, not {brief(reply)}")
        seat = self._last_seat = self._mover()
        self._said[seat] = [*self.messages_of(seat), message("assistant", reply)]
        self._chats[seat].answer(self.game, reply)
        move = find_move(reply, self.legal_moves)
        self._play(move or self._an_illegal_move())
        self._play_on()
        return move

    def _mover(self) -> int:
        if self._stalled:
            raise CambioError("an opponent failed in this round: start another TextGame")
        if self.seat is None:
            raise CambioError("the round is over: start another TextGame")
        return self.seat

    def _an_illegal_move(self) -> str:
        """For the engine to pay as it does in every env."""
        return "discard" if "draw" in self.legal_moves else "draw"

    def _play(self, move: str) -> None:
        self._games.step(self._games.rows, np.array([self._games.setup.moves.number(move)], np.int64))

    def _play_on(self) -> None:
        """Until the model has a choice."""
        self._stalled = True
        self._table.play_on(self._games.rows)
        while not self.done and (move := self._style.unasked_move(self.game)):
            self._play(move)
            self._table.play_on(self._games.rows)
        self._stalled = False
