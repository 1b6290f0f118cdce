"""Starting the server and the browser."""

import contextlib
import gc
import socket
import threading
import webbrowser
from collections.abc import Sequence

import uvicorn

from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, check_int
from cambio_env.play.web.app import create_app
from cambio_env.play.web.dealer import Dealer
from cambio_env.play.web.forms import Viewpoint
from cambio_env.play.web.replay import watched_replay
from cambio_env.play.web.roster import ADVISER, Roster
from cambio_env.play.web.routes import Hall

HOST = "127.0.0.1"


def serve(port: int, policy_files: Sequence[str] = (), *, open_browser: bool = True) -> None:
    """Run until interrupted."""
    hall = Hall(Roster(policy_files), Dealer())
    with listen(port) as listener, contextlib.suppress(KeyboardInterrupt):
        print("Getting ready. The first start also compiles the engine.", flush=True)
        warm_up(hall)
        server = make_server(hall)
        gc.freeze()  # a full collection over Numba's objects would stall some move
        address = f"http://{HOST}:{listener.getsockname()[1]}/"
        print(f"The table is at {address} (Ctrl-C stops it)", flush=True)
        if open_browser:  # in a thread, since opening some browsers blocks until they close
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.run([listener])


def listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, check_int("port", port, 0, 65535)))
    except OSError as error:
        raise CambioError(f"cannot listen on port {port}: {error.strerror}. Choose another with --port") from None
    # Connections inherit this. Without it, each answer's body waits about 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(hall: Hall) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(create_app(hall), log_level="warning", ws="none", proxy_headers=False))


def warm_up(hall: Hall) -> None:
    """Run the compiled code and the policies once, so that no move has to wait for them to load."""
    lineup = hall.roster.lineup("standard", ["beginner", "expert"], hall.dealer.seed())
    watched_replay(lineup, hall.dealer).step(0, Viewpoint(), hall.roster)
    hall.dealer.deal(lineup.setup).askable()
    try:
        hall.roster.player(ADVISER).load(Setup.of())
    except CambioError as error:
        print(f"warning: {error}", flush=True)
