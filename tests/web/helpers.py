"""Stacked deals, a client that plays through the real routes, and a server for the browser."""

import contextlib
import random
import threading
from dataclasses import replace

from starlette.testclient import TestClient

from cambio_env import Game
from cambio_env.play.web.app import create_app
from cambio_env.play.web.dealer import Dealer
from cambio_env.play.web.roster import LEVELS, Roster
from cambio_env.play.web.routes import Hall
from cambio_env.play.web.server import listen, make_server
from tests.helpers import DATA

ADDRESS = "http://127.0.0.1:8765"


class StackedDealer(Dealer):
    """Deals `cards` first: each hand in turn, the starter, then the deck's top. The person leads."""

    def __init__(self, cards, seed=0):
        super().__init__(random.Random(seed))
        self.cards = cards.replace("|", " ").split()
        self.standing = {}  # of the match so far, as `Game` takes it

    def deal(self, setup):
        return Game(setup.rules, setup.num_players, self.seed(), self.cards, 0, forget=setup.forget, **self.standing)


def make_hall(cards=None, seed=0, files=(), champion="champion"):
    hall = Hall(Roster(files), Dealer(random.Random(seed)) if cards is None else StackedDealer(cards, seed))
    crown(hall, champion)
    return hall


def crown(hall, policy):
    """Make this policy the Champion, who also gives the hints and the reviews."""
    hall.roster.players["champion"] = replace(LEVELS["champion"], policy=policy)
    hall.review_effort = 1 if policy == "counter" else 0.001  # only a heuristic is quick enough for exact figures


def client_of(hall):
    return TestClient(create_app(hall), base_url=ADDRESS)


class Person:
    """Plays one table over HTTP, and keeps every answer as it was sent."""

    def __init__(self, hall, opponents=("expert",), client=None, **form):
        self.client = client or client_of(hall)
        key = self.client.post("/api/tables", json={"opponents": list(opponents), **form}).json()["key"]
        self.path, self.table, self.received = f"/api/tables/{key}", hall.tables[key], []
        self.reload()

    @property
    def game(self):
        return self.table._round.game

    @property
    def kind(self):
        return self.message["prompt"]["kind"]

    @property
    def offered(self):
        return [offer["move"] for offer in self.message["prompt"]["offers"]]

    def request(self, method, path="", **options):
        response = self.client.request(method, self.path + path, **options)
        self.received.append((response.status_code, dict(response.headers), response.content))
        return response

    def _take(self, response):
        assert response.status_code == 200, response.text
        self.message = response.json()
        return self.message

    def reload(self):
        return self._take(self.request("GET"))

    def set_comforts(self, **comforts):
        return self._take(self.request("PUT", "/comforts", json=comforts))

    def hint(self):
        return self.request("GET", "/hint", params={"version": self.message["version"]})

    def play(self, script):
        for move in script.split(", "):
            self._take(self.request("POST", "/moves", json={"version": self.message["version"], "move": move}))
        return self.message

    def finish_round(self):
        while self.kind not in ("over", "end"):
            self.play(quickest_move(self.message))
        return self.message


def quickest_move(message):
    """Call at once, and pass on all else."""
    offered = [offer["move"] for offer in message["prompt"]["offers"]]
    return next(move for move in ["call", "pass", "discard", *offered] if move in offered)


def faces(scene):
    """The hands as drawn, such as "? ? 3S 4S | ? - ? ?", with a remembered card in brackets."""

    def drawn(card):
        return "-" if card is None else f"({card['face']})" if card.get("recalled") else card["face"]

    return " | ".join(" ".join(map(drawn, hand)) for hand in scene["hands"])


@contextlib.contextmanager
def running(hall):
    """The address of a real server on a free port."""
    server = make_server(hall)
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


# Two hands, in which the bot has seen AH and 2H. After them come the starter and the deck.
HANDS = "2S 3S 5S 6S | 6H 4H AH 2H"
# The person misses a snap, swaps a Queen in for a Joker that they know of, and calls.
BLUNDER_CARDS, BLUNDERS = "2S 3S JK 6S | 4H 4D AH 2H | 6C QD 10D 10C", "ready, pass, draw, swap 2, pass, pass, call"
POLICY_FILE = str(DATA / "policy_v1.onnx")
