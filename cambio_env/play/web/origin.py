"""Where a replay's round came from, and so what is known of it besides its moves."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS
from cambio_env.errors import check_int
from cambio_env.files import last_part, printable
from cambio_env.game import Game
from cambio_env.game.record import Record
from cambio_env.play.web.roster import Lineup, Player, Roster
from cambio_env.play.web.scene import Message
from cambio_env.play.web.words import seat_labels

LONGEST_NAME = 80

_LOSS_FILE = re.compile(r"loss-[0-9]+-seat-([0-9])\.json")  # where a record with no `focus_seat` has its seat


@dataclass(frozen=True)
class Origin:
    title: str
    seats: list[Message]
    players: Sequence[Player | None]  # those whose policy is at hand
    focus_seat: int | None = None  # whose eyes it is first seen through
    notices: Sequence[str] = ()
    earlier: Sequence[Game] = ()  # the match's rounds before it
    is_in_play: Callable[[], bool] = lambda: False  # whether its table is now in the middle of a round


def watched(lineup: Lineup) -> Origin:
    return Origin("A watched round", seat_labels(lineup.players), lineup.players, notices=lineup.notices)


def opened(record: Record, file_name: str, roster: Roster) -> Origin:
    """A record's names are only text: they pick from the roster, and never load anything."""
    names = record.players or [""] * check_int("num_players", record.num_players, MIN_PLAYERS, MAX_PLAYERS)
    seats = [{"name": f"Seat {seat}", "title": _shown(name)} for seat, name in enumerate(names)]
    focus_seat = record.focus_seat
    if focus_seat is None and (found := _LOSS_FILE.fullmatch(file_name)) and int(found[1]) < record.num_players:
        focus_seat = int(found[1])
    return Origin(_shown(file_name) or "A record", seats, [roster.known_as(name) for name in names], focus_seat)


def _shown(name: str) -> str:
    return printable(last_part(name, LONGEST_NAME))
