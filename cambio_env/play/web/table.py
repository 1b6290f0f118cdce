"""A person's round or match, and the messages that their page gets."""

import functools
from collections.abc import Sequence
from dataclasses import asdict

from cambio_env.agents.policy import PolicyError
from cambio_env.agents.seated import SeatedPolicy
from cambio_env.engine.rules import Rules
from cambio_env.errors import CambioError, IllegalMove, brief
from cambio_env.game import Event, Game
from cambio_env.game.describe import by_seat
from cambio_env.game.game import outcome
from cambio_env.game.rulebook import limit_words
from cambio_env.play.reminders import why_no_snap
from cambio_env.play.scores import falls
from cambio_env.play.web.advice import advice
from cambio_env.play.web.dealer import Dealer
from cambio_env.play.web.forms import Comforts, NewTable
from cambio_env.play.web.origin import Origin
from cambio_env.play.web.prompts import NEXT_ROUND, Prompt, closing, prompt
from cambio_env.play.web.replay import Replay
from cambio_env.play.web.roster import ADVISER, Roster
from cambio_env.play.web.round import PERSON, Round, exposed
from cambio_env.play.web.scene import Message, Sight, motion, scene
from cambio_env.play.web.words import log_lines, rule_sections, seat_labels


class StaleMove(CambioError):
    """An answer to a message that is not the latest."""


class Sitting:
    def __init__(self, form: NewTable, roster: Roster, dealer: Dealer) -> None:
        self.lineup = roster.lineup(form.rules, [None, *form.opponents], dealer.seed())
        self.comforts = Comforts(**{name: getattr(form, name) for name in Comforts.model_fields})
        self._form, self._roster, self._dealer = form, roster, dealer
        self._seats = seat_labels(self.lineup.titles)
        self._names = [seat["name"] for seat in self._seats]
        self._version = 0  # counts the person's moves: a count of all moves would include the bots' hidden passes
        self._failure: str | None = None
        self._end_is_seen = False
        self._earlier: list[Game] = []
        self._bots = self.lineup.sit_down()
        self._round = Round(dealer.deal(self.lineup.setup), self._bots, dealer.rng)

    @property
    def at_stake(self) -> int:
        """How much play would be lost with it: none once the person has seen how it ended."""
        return 0 if self._end_is_seen else 1 + self._version

    def note_end_seen(self) -> None:
        """Only the page can tell: it acts out the last turns long after they were sent."""
        if not self._prompt().is_final:
            raise CambioError("the game is not over yet")
        self._end_is_seen = True

    def message(self, frames: Sequence[Message] = ()) -> Message:
        """All that the page needs, so that a reload resumes. `frames` lead up to it."""
        return {
            "version": self._version,
            "seats": self._seats,
            "frames": frames,
            "scene": self._scene(),
            "prompt": asdict(self._prompt()),
            "reminder": why_no_snap(self._round.game, PERSON),
            "can_hint": self._can_hint(),
            "log": self._log(self._round.events),
            "sheet": self._sheet(),
            "notices": self.lineup.notices,
            "comforts": self.comforts.model_dump(),
            "rematch": self._form.model_dump(exclude=set(Comforts.model_fields)),
            "rulebook": rule_sections(self.lineup.setup.rules),
        }

    def standing(self) -> Message | None:
        """What tells this game from the person's other unfinished ones."""
        if not self.at_stake:
            return None
        opponents = ", ".join(seat["title"] for seat in self._seats[1:])
        return {
            "title": f"A {'match' if self._form.match else 'round'} against {opponents}, {self._form.rules} rules",
            "progress": self._progress(),
            "is_begun": self._version > 0,
            "is_over": self._prompt().is_final,
        }

    def _progress(self) -> str:
        game = self._round.game
        if self._prompt().is_final:
            return "It has ended."
        if not self._version:
            return "Not begun."
        if self._form.match:
            return f"Round {len(self._earlier) + 1}. {by_seat(game.totals, self._names)}."
        return f"Turns so far: {game.view(PERSON).turns}."

    def play(self, version: int, move: str) -> Message:
        self._check_version(version)
        if not self._prompt().allows(move):
            raise IllegalMove(f"{brief(move)} is not a move that you can make now")
        self._version += 1
        if move == NEXT_ROUND:
            self._deal_next()
            return self.message()
        try:
            return self.message([self._frame(events) for events in self._round.play(move, self.comforts.relaxed)])
        except PolicyError as error:
            self._failure = f"The game cannot go on: {error}"
            return self.message()

    def hint(self, version: int) -> Message:
        self._check_version(version)
        if not self._can_hint():
            raise CambioError("there is no decision to make now")
        policy, notices = self._adviser
        return advice([*self._earlier, self._round.game], policy, self._names) | {"notices": notices}

    def record(self, number: int) -> str:
        """A record holds the hidden cards, so only a finished round has one. Rounds count from 1."""
        finished = self._finished()
        if not 1 <= number <= len(finished):
            raise CambioError(f"round {brief(number)} is not finished, so it has no record")
        return self.lineup.record(finished[number - 1], PERSON)

    def replay(self, number: int) -> Replay:
        known = Origin(
            f"Round {number}" if self._form.match else "Your round",
            self._seats,
            self.lineup.players,
            notices=self.lineup.notices,
            earlier=self._earlier[: number - 1],
            is_in_play=lambda: not (self._round.game.is_over or self._failure),
        )
        return Replay(self.record(number), known)

    @functools.cached_property
    def _adviser(self) -> tuple[SeatedPolicy, list[str]]:
        return self._roster.player(ADVISER).load(self.lineup.setup)

    def _can_hint(self) -> bool:
        return not (self._failure or self._round.is_looking or self._round.game.is_over)

    def _check_version(self, version: int) -> None:
        if version != self._version:
            raise StaleMove("the game has moved on since that was sent")

    def _deal_next(self) -> None:
        self._earlier.append(self._round.game)
        self._round = Round(self._dealer.deal_after(self._round.game), self._bots, self._dealer.rng)

    def _finished(self) -> list[Game]:
        return [*self._earlier, self._round.game] if self._round.game.is_over else self._earlier

    def _prompt(self) -> Prompt:
        if self._failure:
            return Prompt("failed", self._failure, is_final=True)
        if self._round.game.is_over:
            return closing(self._round.game, self._names, match=self._form.match)
        return prompt(self._round, self.comforts, self._names)

    def _scene(self, events: Sequence[Event] = ()) -> Message:
        sight = Sight(PERSON, face_up=[*self._round.face_up(), *exposed(events)], recall=self.comforts.memory_aid)
        return scene(self._round.game, sight) | self._match_result()

    def _match_result(self) -> Message:
        """Once a match is over, its totals and winners take the place of its last round's."""
        game = self._round.game
        if not (self._form.match and game.match_is_over):
            return {}
        return {"scores": game.totals, "winners": outcome(game, PERSON).leaders}

    def _frame(self, events: Sequence[Event]) -> Message:
        words = {"lines": self._log(events), "reminder": why_no_snap(self._round.game, PERSON)}
        return motion(events, self.lineup.setup.rules) | {"scene": self._scene(events)} | words

    def _log(self, events: Sequence[Event]) -> list[str]:
        return log_lines(events, self._names, self.lineup.setup.rules, recall=self.comforts.memory_aid)

    def _sheet(self) -> Message:
        rounds = [{"scores": game.scores, "winners": game.winners, "falls": falls(game)} for game in self._finished()]
        if not self._form.match:
            return {"rounds": rounds, "totals": None, "winners": [], "goal": "One round. The lowest score wins."}
        game, winners = self._round.game, self._match_result().get("winners", [])
        return {"rounds": rounds, "totals": game.totals, "winners": winners, "goal": _goal(game.rules)}


def _goal(rules: Rules) -> str:
    limit = "" if rules.score_limit is None else f"{limit_words(rules)}, or "
    return f"The lowest total wins when {limit}{rules.max_rounds} rounds are played."
