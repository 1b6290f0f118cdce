"""The requests that the page makes.

Every handler is `async` and awaits nothing once it has its body, so requests run one at a time and need no locks.
"""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS
from cambio_env.play.web.dealer import Dealer
from cambio_env.play.web.forms import MAX_DELAY_MS, MIN_DELAY_MS, Comforts, Move, NewTable, NewWatch
from cambio_env.play.web.replay import Replay, watched_record
from cambio_env.play.web.roster import ADVISER, Roster
from cambio_env.play.web.store import Store
from cambio_env.play.web.table import Table
from cambio_env.play.web.words import rule_sections

MAX_TABLES, MAX_REPLAYS = 64, 16
MAX_UPLOAD_BYTES = 2**20


class Hall:
    """All that one server holds."""

    def __init__(self, roster: Roster, dealer: Dealer) -> None:
        self.roster, self.dealer = roster, dealer
        self.tables: Store[Table] = Store("table", MAX_TABLES)
        self.replays: Store[Replay] = Store("replay", MAX_REPLAYS)


router = APIRouter(prefix="/api")


def _hall(request: Request) -> Hall:
    return request.app.state.hall


def _created(key: str) -> Response:
    return JSONResponse({"key": key}, 201)


def _download(record: str, name: str) -> Response:
    headers = {"content-disposition": f'attachment; filename="{name}.json"'}
    return Response(record, media_type="application/json", headers=headers)


@router.get("/menu")
async def menu(request: Request) -> Response:
    roster = _hall(request).roster
    players = [{"key": key, "title": player.title, "about": player.about} for key, player in roster.players.items()]
    return JSONResponse(
        {
            "players": players,
            "judge": next(iter(roster.files), ADVISER),
            "rule_sets": {name: rule_sections(rules) for name, rules in roster.rule_sets.items()},
            "seats": {"min": MIN_PLAYERS, "max": MAX_PLAYERS},
            "bot_delay_ms": {"min": MIN_DELAY_MS, "max": MAX_DELAY_MS},
            "comforts": Comforts().model_dump(),
            "max_upload_bytes": MAX_UPLOAD_BYTES,
        }
    )


@router.post("/tables")
async def open_table(request: Request) -> Response:
    form, hall = NewTable.read(await request.body()), _hall(request)
    return _created(hall.tables.add(Table(form, hall.roster, hall.dealer)))


@router.get("/tables/{key}")
async def show_table(request: Request, key: str) -> Response:
    return JSONResponse(_hall(request).tables[key].message())


@router.post("/tables/{key}/moves")
async def make_move(request: Request, key: str) -> Response:
    form = Move.read(await request.body())
    return JSONResponse(_hall(request).tables[key].play(form.version, form.move))


@router.put("/tables/{key}/comforts")
async def set_comforts(request: Request, key: str) -> Response:
    comforts, table = Comforts.read(await request.body()), _hall(request).tables[key]
    table.comforts = comforts
    return JSONResponse(table.message())


@router.get("/tables/{key}/hint")
async def give_hint(request: Request, key: str, version: int) -> Response:
    return JSONResponse(_hall(request).tables[key].hint(version))


@router.get("/tables/{key}/rounds/{number}/record")
async def download_round(request: Request, key: str, number: int) -> Response:
    return _download(_hall(request).tables[key].record(number), f"cambio-round-{number}")


@router.post("/tables/{key}/rounds/{number}/replay")
async def replay_round(request: Request, key: str, number: int) -> Response:
    hall = _hall(request)
    table = hall.tables[key]
    return _created(hall.replays.add(Replay(table.record(number), table.lineup)))


@router.post("/watch")
async def watch(request: Request) -> Response:
    form, hall = NewWatch.read(await request.body()), _hall(request)
    lineup = hall.roster.lineup(form.rules, form.players, hall.dealer.seed())
    return _created(hall.replays.add(Replay(watched_record(lineup, hall.dealer), lineup)))


@router.post("/replays")
async def upload_record(request: Request) -> Response:
    return _created(_hall(request).replays.add(Replay(await request.body())))


@router.get("/replays/{key}")
async def show_replay(request: Request, key: str) -> Response:
    return JSONResponse(_hall(request).replays[key].summary())


@router.get("/replays/{key}/steps/{step}")
async def show_step(
    request: Request, key: str, step: int, since: int | None = None, seat: int | None = None, judge: str | None = None
) -> Response:
    hall = _hall(request)
    return JSONResponse(hall.replays[key].step(step, since, seat, None if judge is None else hall.roster.player(judge)))


@router.get("/replays/{key}/record")
async def download_replay(request: Request, key: str) -> Response:
    return _download(_hall(request).replays[key].record, "cambio-game")
