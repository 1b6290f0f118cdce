"""Where a replay's round came from, and so what is known of it besides its moves."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from cambio_env.engine.rules import Rules
from cambio_env.engine.setup import Setup
from cambio_env.files import last_part, printable
from cambio_env.game import Game
from cambio_env.game.narrate import YOU
from cambio_env.game.record import Record
from cambio_env.play.web.roster import ADVISER, LEVELS, Profile, Roster
from cambio_env.play.web.scene import Message
from cambio_env.play.web.words import seat_labels

LONGEST_NAME = 80

_LOSS_FILE = re.compile(r"loss-[0-9]+-seat-([0-9])\.json")  # where a record with no `focus_seat` has its seat
# For a record with no fingerprints. A file's name proves nothing: every run has a `policy.onnx`.
_LEVELS_BY_NAME = {name: level for level in LEVELS.values() for name in (level.title, level.policy)}


@dataclass(frozen=True)
class Origin:
    title: str
    seats: list[Message]
    players: Sequence[Profile | None]  # those whose policy is at hand
    focus_seat: int | None = None  # whose eyes it is first seen through
    stand_in: str = ADVISER  # the key of whoever gives the probabilities of the other players' moves
    notices: Sequence[str] = ()
    earlier: Sequence[Game] = ()  # the match's rounds before it
    is_in_play: Callable[[], bool] = lambda: False  # whether its table is now in the middle of a round


def opened(record: Record, file_name: str, roster: Roster) -> Origin:
    """A record's labels are only text: they pick from the roster, and never load anything."""
    setup = Setup.of(Rules.from_fields(record.rules), record.num_players)
    names = [_shown(name) for name in record.players or [""] * setup.num_players]
    seats = seat_labels(names)
    if record.fingerprints is None and YOU not in names:  # its players may be people
        seats = [{"name": f"Seat {seat}", "title": name} for seat, name in enumerate(names)]
    known = roster.by_fingerprint(setup) if record.fingerprints else _LEVELS_BY_NAME
    pairs = zip(record.fingerprints or names, names, strict=True)
    players = [replace(known[key], title=name or known[key].title) if key in known else None for key, name in pairs]
    focus_seat = record.focus_seat
    if focus_seat is None and (found := _LOSS_FILE.fullmatch(file_name)) and int(found[1]) < record.num_players:
        focus_seat = int(found[1])
    return Origin(_shown(file_name) or "A record", seats, players, focus_seat, roster.stand_in(setup))


def _shown(name: str) -> str:
    return printable(last_part(name, LONGEST_NAME))
