"""Stepping through a record. Step N is the table after N moves, with the next move still to be made."""

import asyncio

from cambio_env.agents.seated import SeatedPolicy
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, check_int
from cambio_env.game import Event, Game
from cambio_env.game.describe import result
from cambio_env.game.game import outcome, trajectory_of
from cambio_env.game.history import is_snap_pass, seen_from
from cambio_env.game.narrate import YOU
from cambio_env.game.record import parse_record
from cambio_env.play.scores import reasons
from cambio_env.play.web.dealer import Dealer
from cambio_env.play.web.forms import Viewpoint
from cambio_env.play.web.odds import odds, offer
from cambio_env.play.web.origin import Origin
from cambio_env.play.web.review import review
from cambio_env.play.web.roster import Lineup, Profile, Roster
from cambio_env.play.web.scene import Message, Sight, clockwise_from, motion, scene
from cambio_env.play.web.words import log_lines, rule_sections, seat_labels


def watched_replay(lineup: Lineup, dealer: Dealer) -> "Replay":
    """A round among policies, played to its end."""
    game = dealer.deal(lineup.setup)
    lineup.sit_down().play_on_in(game)
    origin = Origin("A watched round", seat_labels(lineup.titles), lineup.players, notices=lineup.notices)
    return Replay(lineup.record(game), origin)


class Replay:
    at_stake = 0  # it can be opened again

    def __init__(self, record: str | bytes, origin: Origin) -> None:
        game, stored = Game.replay(record), parse_record(record)
        self.record = game.record(**stored.labels)
        self._moves, self._focus_move = parse_record(self.record).moves, stored.focus_move
        self._events = trajectory_of(game).events_by_move()
        self._setup = Setup.of(game.rules, game.num_players)
        self._origin = origin
        self._judges: dict[Profile, tuple[SeatedPolicy, list[str]]] = {}
        self._reviews: dict[int, Message] = {}

    def summary(self) -> Message:
        return {
            "title": self._origin.title,
            "seats": self._origin.seats,
            "focus_seat": self._origin.focus_seat,
            "focus_step": self._focus_move,
            "snap_passes": [any(is_snap_pass(event) for event, _ in events) for events in self._events[1:]],
            "notices": self._origin.notices,
            "rulebook": rule_sections(self._setup.rules),
        }

    async def review(self, seat: int, adviser: Profile, effort: float) -> Message:
        """It is slow, and other tables should not wait for it, so it has a thread and a policy of its own."""
        self._check_no_round_is_in_play()
        if self._check_seat(seat) not in self._reviews:
            policy, notices = adviser.load(self._setup)
            found = await asyncio.to_thread(review, self.record, seat, policy, self._names(seat), effort)
            self._reviews[seat] = found | {"by": adviser.title, "notices": notices}
            self._check_no_round_is_in_play()  # the next may have been dealt meanwhile
        return self._reviews[seat]

    def _check_no_round_is_in_play(self) -> None:
        if self._origin.is_in_play():
            raise CambioError("a review has to wait until the round in play is over")

    def _check_seat(self, seat: int) -> int:
        return check_int("seat", seat, 0, self._setup.num_players - 1)

    def _names(self, viewer: int) -> list[str]:
        return [label["name"] for label in clockwise_from(viewer, self._origin.seats)]

    def step(self, step: int, viewpoint: Viewpoint, roster: Roster) -> Message:
        """The table at a step, and the motion that leads there."""
        check_int("step", step, 0, len(self._moves))
        since = step if viewpoint.since is None else check_int("since", viewpoint.since, 0, step)
        viewer = self._check_seat(viewpoint.seat or 0)
        sight = Sight(viewer, all_up=viewpoint.all_up or viewpoint.seat is None, recall=True)
        judge = None if viewpoint.judge is None else roster.player(viewpoint.judge)
        game, names = Game.replay(self.record, step), self._names(viewer)
        return motion(self._seen(since + 1, step + 1, sight), game.rules) | {
            "step": step,
            "seats": clockwise_from(viewer, self._origin.seats),
            "scene": scene(game, sight),
            "log": log_lines(self._seen(0, step + 1, sight), names, game.rules, recall=True),
            "verdict": self._verdict(game, viewer, judge, roster.player(self._origin.stand_in)),
            **self._outlook(game, step, viewer),
        }

    def _seen(self, start: int, stop: int, sight: Sight) -> list[Event]:
        witnessed = [event for events in self._events[start:stop] for event in events]
        if sight.all_up:
            witnessed = [(event, None) for event, _ in witnessed]
        return seen_from(sight.seat, self._setup.num_players, witnessed)

    def _outlook(self, game: Game, step: int, viewer: int) -> Message:
        names = self._names(viewer)
        if game.current_player is None:
            return {"text": result(outcome(game, viewer), names), "notes": reasons(game, viewer, names), "next": None}
        mover = (game.current_player - viewer) % game.num_players
        if step == len(self._moves):
            return {"text": f"The record ends here, with {names[mover]} to move.", "notes": [], "next": None}
        made = offer(self._moves[step].move, game.phase, mover, names) | {"mover": mover}
        return {"text": f"{names[mover]} to move. Next: {made['label']}.", "notes": [], "next": made}

    def _verdict(self, game: Game, viewer: int, judge: Profile | None, stand_in: Profile) -> Message:
        if game.current_player is None:
            return _no_odds("The round is over.")
        own, earlier = self._origin.players[game.current_player], self._origin.earlier
        mover = self._origin.seats[game.current_player]["name"]
        is_missing = not (judge or own or mover == YOU)
        judge = judge or own or stand_in
        try:
            if judge not in self._judges:
                self._judges[judge] = judge.load(self._setup)
            policy, notices = self._judges[judge]
            if policy.stateful and game.view(viewer).rounds_played > len(earlier):
                notices = [*notices, f"{judge.title} has a memory, and this record lacks the match's earlier rounds."]
            if is_missing:
                notices = [f"This server does not have {mover}'s policy, so {judge.title} stands in.", *notices]
            chances = odds([*earlier, game], policy, viewer, self._names(viewer))
            return {"by": judge.title, "is_own": judge == own, "odds": chances, "notices": notices}
        except CambioError as error:  # the game can still be stepped through
            return _no_odds(f"No probabilities: {error}.")


def _no_odds(reason: str) -> Message:
    return {"by": None, "is_own": False, "odds": [], "notices": [reason]}
