"""What a request may say."""

from dataclasses import dataclass

from pydantic import Field

from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS
from cambio_env.settings import Settings

MIN_DELAY_MS, MAX_DELAY_MS = 200, 5000


class Comforts(Settings):
    """What the person may change at any time."""

    memory_aid: bool = False
    relaxed: bool = False
    bot_delay_ms: int = Field(default=1500, ge=MIN_DELAY_MS, le=MAX_DELAY_MS)


class NewTable(Comforts):
    opponents: list[str] = Field(min_length=MIN_PLAYERS - 1, max_length=MAX_PLAYERS - 1)
    rules: str = "standard"
    match: bool = False


class NewWatch(Settings):
    players: list[str] = Field(min_length=MIN_PLAYERS, max_length=MAX_PLAYERS)
    rules: str = "standard"


class Move(Settings):
    version: int  # of the message that it answers
    move: str


@dataclass(frozen=True)
class Viewpoint:
    """How a step of a replay is shown. It comes from the query, where all is text, so it is not strict `Settings`."""

    since: int | None = None  # the step that the motion starts from
    seat: int | None = None  # sits at the bottom, and only what it knows shows. With none, seat 0 and all cards up
    all_up: bool = False
    judge: str | None = None  # whose probabilities to give, if not the mover's own
