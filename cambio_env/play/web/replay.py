"""Stepping through a record. Step N is the table after N moves, with the next move still to be made."""

from collections.abc import Sequence

from cambio_env.agents.policy import Policy
from cambio_env.batch.one_game import ONLY, OneGame
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, check_int
from cambio_env.game import Event, Game
from cambio_env.game.describe import result
from cambio_env.game.game import outcome, trajectory_of
from cambio_env.game.history import seen_from
from cambio_env.game.record import parse_record
from cambio_env.play.web.dealer import Dealer
from cambio_env.play.web.odds import odds, offer
from cambio_env.play.web.roster import Lineup, Player
from cambio_env.play.web.scene import Message, Sight, clockwise_from, motion, scene
from cambio_env.play.web.words import is_snap_pass, log_lines, rule_sections, seat_labels


def watched_record(lineup: Lineup, dealer: Dealer) -> str:
    """A round among policies, played to its end."""
    game = dealer.deal(lineup.setup)
    lineup.sit_down().advance(OneGame(game), ONLY)
    return game.record()


class Replay:
    """A record is one round and names no players: `lineup` and `earlier` rounds are known only if played here."""

    is_finished = True

    def __init__(self, record: str | bytes, lineup: Lineup | None = None, earlier: Sequence[Game] = ()) -> None:
        game = Game.replay(record)
        self.record = game.record()
        self._moves = parse_record(self.record).moves
        self._events = trajectory_of(game).events_by_move()
        self._setup = Setup.of(game.rules, game.num_players)
        self._lineup, self._earlier = lineup, earlier
        self._players = lineup.players if lineup else [None] * game.num_players
        unnamed = [{"name": f"Seat {seat}", "title": ""} for seat in range(game.num_players)]
        self._seats = seat_labels(lineup.players) if lineup else unnamed
        self._judges: dict[Player, tuple[Policy, list[str]]] = {}

    def summary(self) -> Message:
        return {
            "seats": self._seats,
            "snap_passes": [any(is_snap_pass(event) for event, _ in events) for events in self._events[1:]],
            "knows_players": self._lineup is not None,
            "notices": self._lineup.notices if self._lineup else [],
            "rulebook": rule_sections(self._setup.rules),
        }

    def step(self, step: int, since: int | None, seat: int | None, judge: Player | None) -> Message:
        """The table as `seat` knows it, or with all cards up, and the motion that leads there from step `since`.

        The probabilities are those of `judge`, or else of the mover's own policy.
        """
        check_int("step", step, 0, len(self._moves))
        since = step if since is None else check_int("since", since, 0, step)
        viewer = 0 if seat is None else check_int("seat", seat, 0, self._setup.num_players - 1)
        game, seats = Game.replay(self.record, step), clockwise_from(viewer, self._seats)
        names = [label["name"] for label in seats]
        return motion(self._seen(since + 1, step + 1, seat), game.rules) | {
            "seats": seats,
            "scene": scene(game, Sight(viewer, all_up=seat is None, recall=True)),
            "log": log_lines(self._seen(0, step + 1, seat), names, game.rules, recall=True),
            **self._outlook(game, step, viewer, names, judge),
        }

    def _seen(self, start: int, stop: int, seat: int | None) -> list[Event]:
        witnessed = [event for events in self._events[start:stop] for event in events]
        if seat is None:
            return [event for event, _ in witnessed]
        return seen_from(seat, self._setup.num_players, witnessed)

    def _outlook(self, game: Game, step: int, viewer: int, names: Sequence[str], judge: Player | None) -> Message:
        if game.current_player is None:
            return {
                "text": result(outcome(game, viewer), names),
                "next": None,
                "verdict": _no_odds("The round is over."),
            }
        mover = (game.current_player - viewer) % game.num_players
        verdict = self._verdict(game, viewer, names, judge or self._players[game.current_player])
        if step == len(self._moves):
            return {"text": f"The record ends here, with {names[mover]} to move.", "next": None, "verdict": verdict}
        made = offer(game, self._moves[step].move, mover, names) | {"mover": mover}
        return {"text": f"{names[mover]} to move. Next: {made['label']}.", "next": made, "verdict": verdict}

    def _verdict(self, game: Game, viewer: int, names: Sequence[str], judge: Player | None) -> Message:
        if judge is None:
            return _no_odds("No known policy made this move. Choose one above to see what it would do.")
        try:
            if judge not in self._judges:
                self._judges[judge] = judge.load(self._setup, 0)
            policy, notices = self._judges[judge]
            if policy.stateful and game.view(viewer).rounds_played > len(self._earlier):
                notices = [*notices, f"{judge.title} has a memory, and this record lacks the match's earlier rounds."]
            return {"by": judge.title, "odds": odds([*self._earlier, game], policy, viewer, names), "notices": notices}
        except CambioError as error:  # the game can still be stepped through
            return _no_odds(str(error))


def _no_odds(reason: str) -> Message:
    return {"by": None, "odds": [], "notices": [reason]}
