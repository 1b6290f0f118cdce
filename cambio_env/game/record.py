"""The stored form of a round: its setup, its moves and every chance outcome."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeGuard

from pydantic import Field, model_validator

from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NO_CARD, NOBODY
from cambio_env.errors import CambioError, WrongType, brief, check_int
from cambio_env.files import parse_json
from cambio_env.game.steps import Transition, cards_drawn, lapses
from cambio_env.game.trajectory import Trajectory
from cambio_env.game.view import Cards
from cambio_env.settings import Settings, check_version

RECORD_VERSION = 5  # 2 adds rules, 3 labels, 4 fingerprints, and 5 a snap mask for each seat
_WITH_ONE_SNAP_MASK = 4  # such a round is written as it always was
# The package's other JSON files, by a field that gives each away. The first that fits counts.
_OTHER_FILES = {
    "worst": "the result of a review",
    "margin": "the result of an evaluation",
    "ratings": "the result of a tournament",
    "groups": "the result of a comparison",
    "pairings": "a tournament's journal",
    "package_versions": "a training run's provenance",
}
_LINES_OF_JSON = re.compile(rb'\{"version": \d+(, "(holds|package_version)": "[^"]*")?\}\r?\n\{')  # how those begin


class RecordedMove(Settings):
    seat: int
    move: str
    cards: list[str] | None = None  # those that `deck` cannot tell: supplied by the caller, or reshuffled
    forgot: list[Annotated[list[int], Field(min_length=3, max_length=3)]] = Field(default=[])  # who, seat, slot


class Record(Settings):
    version: int
    rules: dict[str, Any]
    num_players: int
    snap_mask: str | list[str]
    forget: list[float]
    totals: list[int]
    rounds_played: int
    seed: str  # in decimal: JavaScript and spreadsheets round numbers this long
    first_player: int
    deck: list[str]
    moves: list[RecordedMove]
    to_move: int | None
    # Labels, for whoever shows the round
    players: list[str] | None = None  # by seat, as is the next
    fingerprints: list[str | None] | None = None
    focus_seat: int | None = None
    focus_move: int | None = None  # an index into `moves`

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        for label, names in (("players", self.players), ("fingerprints", self.fingerprints)):
            if names is not None and len(names) != self.num_players:
                raise CambioError(f"{label} has {len(names)} names, but there are {self.num_players} seats")
        if self.focus_seat is not None:
            check_int("focus_seat", self.focus_seat, 0, self.num_players - 1)
        if self.focus_move is not None:
            check_int("focus_move", self.focus_move, 0, len(self.moves) - 1)
        return self

    @property
    def labels(self) -> dict[str, Any]:
        return self.model_dump(include={"players", "fingerprints", "focus_seat", "focus_move"})

    def to_json(self) -> str:
        """With a line per field and per move."""
        fields = self.model_dump(exclude_defaults=True)
        moves = ",\n".join(f"  {json.dumps(move)}" for move in fields.pop("moves"))
        lines = [f" {json.dumps(name)}: {json.dumps(value)}" for name, value in fields.items()]
        return "{\n" + ",\n".join([*lines, f' "moves": [\n{moves}\n ]']) + "\n}\n"


def record_of(trajectory: Trajectory, **labels: Any) -> Record:
    if trajectory.past is not None:
        raise CambioError("a resampled game has no record: no deal and moves lead to it")
    setup, start, cards = trajectory.setup, trajectory.start[0], Cards(trajectory.start[0])
    dealt = [*(card for hand in cards.hands for card in hand if card != NO_CARD), *cards.pile, *cards.deck[::-1]]
    return Record(
        version=RECORD_VERSION if setup.remembered_seats else _WITH_ONE_SNAP_MASK,
        rules=setup.rules.model_dump(),
        num_players=setup.num_players,
        snap_mask=setup.snap_masks if setup.remembered_seats else setup.snap_mask,
        forget=list(setup.forget),
        totals=start["totals"][: setup.num_players].tolist(),
        rounds_played=start["rounds_played"],
        seed=str(start["seed"]),
        first_player=start["first_player"],
        deck=[cards.name(card) for card in dealt],
        moves=[_recorded_move(step, setup) for step in trajectory.transitions()],
        to_move=None if trajectory.player == NOBODY else trajectory.player,
        **labels,
    )


def _recorded_move(step: Transition, setup: Setup) -> RecordedMove:
    fields: dict[str, Any] = {"seat": int(step.seat), "move": setup.moves.names[step.action]}
    if step.after["deck_size"] != step.before["deck_size"] or step.after["reshuffles"]:
        fields["cards"] = _cards_beyond_the_deal(step)
    if any(setup.forget):
        fields["forgot"] = [list(lapse) for lapse in lapses(step)]
    return RecordedMove.model_construct(**fields)  # a check of what the engine made would take longer than all else


def _cards_beyond_the_deal(step: Transition) -> list[str] | None:
    """The cards that a move took from the deck, unless they are the next of the deck as it was dealt."""
    cards, before = cards_drawn(step), Cards(step.before)
    on_top = [before.name(card) for card in before.deck[::-1][: len(cards)]]
    return cards if cards and (step.after["reshuffles"] or cards != on_top) else None


def parse_record(record: str | bytes | Mapping[str, Any]) -> Record:
    fields = _parse(record) if isinstance(record, str | bytes) else record
    if not _is_object(fields):
        raise WrongType(f"a game record is a JSON object, not {brief(fields)}")
    if "deck" not in fields and (kinds := [kind for name, kind in _OTHER_FILES.items() if name in fields]):
        raise _another_file(kinds[0])
    if "version" not in fields:
        raise CambioError("not a game record: it has no version field")
    check_version("record", fields["version"], RECORD_VERSION)
    for index, move in enumerate(fields["moves"] if isinstance(fields.get("moves"), list) else []):
        if not _is_object(move):
            raise WrongType(f"moves.{index} must be a JSON object, not {brief(move)}")
    return Record(**fields)


def _parse(text: str | bytes) -> Any:
    try:
        return parse_json(text)
    except CambioError:
        if _LINES_OF_JSON.match(text if isinstance(text, bytes) else text.encode(errors="replace")):
            raise _another_file("a journal or a transcript") from None
        raise


def _another_file(kind: str) -> CambioError:
    return CambioError(f"this is {kind}, not a game record. `cambio eval --save-games` writes records")


def _is_object(value: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(value, Mapping) and all(isinstance(name, str) for name in value)
