"""The requests that the page makes.

Every handler is `async` and awaits nothing once it has its body, so requests run one at a time and need no locks.
Only a review awaits, and its thread shares nothing.
"""

from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse

from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS
from cambio_env.game.record import parse_record
from cambio_env.play.web.dealer import Dealer
from cambio_env.play.web.forms import MAX_DELAY_MS, MIN_DELAY_MS, Comforts, Move, NewTable, NewWatch, Viewpoint
from cambio_env.play.web.origin import opened
from cambio_env.play.web.replay import Replay, watched_replay
from cambio_env.play.web.roster import ADVISER, Roster
from cambio_env.play.web.store import Store
from cambio_env.play.web.table import Sitting
from cambio_env.play.web.words import rule_sections

MAX_TABLES, MAX_REPLAYS = 64, 16
MAX_UPLOAD_BYTES = 2**20


class Hall:
    """All that one server holds."""

    def __init__(self, roster: Roster, dealer: Dealer) -> None:
        self.roster, self.dealer = roster, dealer
        self.review_effort = 1.0  # as `review_game` takes it
        self.tables: Store[Sitting] = Store("table", MAX_TABLES)
        self.replays: Store[Replay] = Store("replay", MAX_REPLAYS)


router = APIRouter(prefix="/api")


async def _hall(request: Request) -> Hall:
    return request.app.state.hall


Held = Annotated[Hall, Depends(_hall)]


def _created(key: str) -> Response:
    return JSONResponse({"key": key}, 201)


def _download(record: str, name: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}.json"'}
    return Response(record, media_type="application/json", headers=headers)


@router.get("/menu")
async def menu(hall: Held) -> Response:
    roster = hall.roster
    players = [{"key": key, "title": player.title, "about": player.about} for key, player in roster.players.items()]
    return JSONResponse(
        {
            "players": players,
            "rule_sets": {name: rule_sections(rules) for name, rules in roster.rule_sets.items()},
            "seats": {"min": MIN_PLAYERS, "max": MAX_PLAYERS},
            "bot_delay_ms": {"min": MIN_DELAY_MS, "max": MAX_DELAY_MS},
            "comforts": Comforts().model_dump(),
            "max_upload_bytes": MAX_UPLOAD_BYTES,
        }
    )


@router.post("/tables")
async def open_table(hall: Held, form: NewTable) -> Response:
    return _created(hall.tables.add(Sitting(form, hall.roster, hall.dealer)))


@router.get("/tables/{key}")
async def show_table(hall: Held, key: str) -> Response:
    return JSONResponse(hall.tables[key].message())


@router.get("/tables/{key}/standing")
async def show_standing(hall: Held, key: str) -> Response:
    return JSONResponse({"unfinished": hall.tables.peek(key).standing()})


@router.delete("/tables/{key}")
async def drop_table(hall: Held, key: str) -> Response:
    hall.tables.discard(key)
    return JSONResponse({})


@router.post("/tables/{key}/seen")
async def note_end_seen(hall: Held, key: str) -> Response:
    hall.tables[key].note_end_seen()
    return JSONResponse({})


@router.post("/tables/{key}/moves")
async def make_move(hall: Held, key: str, form: Move) -> Response:
    return JSONResponse(hall.tables[key].play(form.version, form.move))


@router.put("/tables/{key}/comforts")
async def set_comforts(hall: Held, key: str, comforts: Comforts) -> Response:
    table = hall.tables[key]
    table.comforts = comforts
    return JSONResponse(table.message())


@router.get("/tables/{key}/hint")
async def give_hint(hall: Held, key: str, version: int) -> Response:
    return JSONResponse(hall.tables[key].hint(version))


@router.get("/tables/{key}/rounds/{number}/record")
async def download_round(hall: Held, key: str, number: int) -> Response:
    return _download(hall.tables[key].record(number), f"cambio-round-{number}")


@router.post("/tables/{key}/rounds/{number}/replay")
async def replay_round(hall: Held, key: str, number: int) -> Response:
    return _created(hall.replays.add(hall.tables[key].replay(number)))


@router.post("/watch")
async def watch(hall: Held, form: NewWatch) -> Response:
    lineup = hall.roster.lineup(form.rules, form.players, hall.dealer.seed())
    return _created(hall.replays.add(watched_replay(lineup, hall.dealer)))


@router.post("/replays")
async def upload_record(hall: Held, request: Request, name: str = "") -> Response:
    record = await request.body()
    return _created(hall.replays.add(Replay(record, opened(parse_record(record), name, hall.roster))))


@router.get("/replays/{key}")
async def show_replay(hall: Held, key: str) -> Response:
    return JSONResponse(hall.replays[key].summary())


@router.get("/replays/{key}/steps/{step}")
async def show_step(hall: Held, key: str, step: int, viewpoint: Annotated[Viewpoint, Depends()]) -> Response:
    return JSONResponse(hall.replays[key].step(step, viewpoint, hall.roster))


@router.get("/replays/{key}/review")
async def show_review(hall: Held, key: str, seat: int = 0) -> Response:
    return JSONResponse(await hall.replays[key].review(seat, hall.roster.player(ADVISER), hall.review_effort))


@router.get("/replays/{key}/record")
async def download_replay(hall: Held, key: str) -> Response:
    return _download(hall.replays[key].record, "cambio-game")
