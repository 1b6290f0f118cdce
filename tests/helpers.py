"""Stacked tables, scripted and random play, and what a seat perceives."""

import itertools
import os
import random
from pathlib import Path
from unittest import mock

import numpy as np

import cambio_env
from cambio_env import Game, Phase, Rules, named_observation
from cambio_env.engine.cards import KINDS
from cambio_env.game.game import trajectory_of
from cambio_env.game.view import Cards
from tests import reference

DATA = Path(__file__).parent / "data"
COMPILED = os.environ.get("NUMBA_DISABLE_JIT", "0") == "0"
# For a test of many houses, in which it does not matter how well the hidden cards are guessed.
short_practice = mock.patch("cambio_env.agents.search.belief._STEPS", 30)


def table(hands, deck, preset="standard", *, seed=0, first_player=0, snap_mask="all", forget=0.0, **changes):
    """A game dealt `hands`, such as "AS 2S | AH 2H". The first card of `deck` is the starter."""
    dealt = [hand.split() for hand in hands.split("|")]
    standing = {name: changes.pop(name) for name in ("totals", "rounds_played") if name in changes}
    size = len(dealt[0])
    rules = Rules.preset(preset, **{"hand_size": size, "opening_peek": min(size, 2)} | changes)
    cards = [card for hand in dealt for card in hand] + deck.split()
    return Game(rules, len(dealt), seed, cards, first_player, snap_mask=snap_mask, forget=forget, **standing)


def only(counts):
    """The `counts` of a deck with nothing else in it."""
    return dict.fromkeys(KINDS, 0) | counts


def close_window(game):
    """Everybody passes. Returns the seats that were asked, in order."""
    asked = []
    while game.phase == Phase.SNAP:
        asked.append(game.current_player)
        game.play("pass")
    return asked


def play(game, script):
    """Play moves such as "draw, swap 0, 1: snap 0.2, close".

    A seat and a colon answer the snap window from that seat. Before any other move, and at `close`, all pass.
    """
    for step in script.split(","):
        seat, _, move = step.strip().rpartition(": ")
        if seat:
            game.ask(int(seat))
        else:
            close_window(game)
        if move != "close":
            game.play(move)
    return game


def hands_of(hands):
    """The hands of a game or a view, written as `table` takes them, with "-" for a gap."""
    return " | ".join(" ".join(card or "-" for card in hand).rstrip("- ") for hand in hands.hands)


def moves(verb, places):
    return [f"{verb} {place}" for place in places.split()]


def deck_of(game):
    """The true deck, top first."""
    cards = Cards(trajectory_of(game).state)
    return [cards.name(card) for card in reversed(cards.deck)]


def every_card(game):
    in_play = [card for hand in [*game.hands, [game.held]] for card in hand if card]
    return sorted(in_play + game.view(0).pile + deck_of(game))


def perceived(game, seat):
    """Everything that the game tells a seat at one moment, but for its history."""
    observed = game.observe(seat)
    return observed["observation"].tobytes(), observed["action_mask"].tobytes(), game.view(seat)


def snapshot(game):
    """The truth, and what each seat perceives."""
    seats = [perceived(game, seat) for seat in range(game.num_players)]
    return game.current_player, game.phase, game.hands, game.held, game.scores, game.winners, game.totals, seats


def house_rules(rng):
    """Random rules and a table size. Decks are often tiny and of few ranks, for matches and reshuffles."""
    players = rng.choice([2, 2, 3, 3, 4, 5, 6])
    snap, forfeit = rng.choice(["any", "any", "any", "own", "own", "off"]), rng.randint(1, 2)
    room = 0 if snap == "off" else forfeit
    hand_size = rng.choice([1, 2, 2, 3, 4, 8 - room])
    max_hand = min(8, hand_size + room + rng.choice([0, 1, 2, 8]))
    counts, kinds = only({}), rng.sample(KINDS, len(KINDS))
    while kinds and sum(counts.values()) < players * max_hand + 2:
        counts[kinds.pop()] = rng.randint(4, 8)
    rules = Rules(
        take_discard=rng.choice([True, False]),
        blind_switch=rng.choice(["any", "own_other"]),
        king_switch=rng.choice(["any", "own_other"]),
        power_on_swap_out=rng.choice([False, True]),
        snap=snap,
        snap_sheds=rng.choice([False, True]),
        window_closes=rng.choice(["first_snap", "first_match", "never"]),
        forfeit_cards=forfeit,
        after_call=rng.choice(["plays_on", "stops", "locked"]),
        call_won_points=rng.choice([-10, 0, 3]),
        call_lost_points=rng.choice([10, 0, 25, -1]),
        tie_break=rng.choice(["shared", "cards"]),
        score_limit=rng.choice([100, None, 10]),
        max_rounds=rng.randint(1, 4),
        max_turns=rng.choice([1, 2, 4, 6]),
        hand_size=hand_size,
        opening_peek=rng.randint(0, hand_size),
        max_hand=max_hand,
        values=rng.choice([{}, {kind: rng.randint(-1, 1) for kind in KINDS}, {"A": -25, "2": 50, "joker": 50}]),
        powers=rng.choice([{}, {kind: rng.choice(["none", "peek", "spy", "blind", "king"]) for kind in KINDS}]),
        counts=counts if sum(counts.values()) >= players * max_hand + 2 and rng.random() < 0.85 else {},
    )
    return rules.replace(**later_fields(rules, rng)) if rng.random() < 0.6 else rules, players


def later_fields(rules, rng):
    return {
        "earliest_call": rng.choice([0, 0, 1, rules.max_turns]),
        "call_when": rng.choice(["before_turn", "after_turn"]),
        "exchange": rng.choice(["one", "matching", "matching"]),
        "scoring": rng.choice(["totals", "lowest_zero"]),
        "kamikaze_points": rng.choice([None, 50, 0, -7]),
        "reset_at_limit": rules.score_limit is not None and rng.choice([False, True]),
        "next_lead": rng.choice(["clockwise", "winner"]),
    }


def lively_move(game, rng):
    """A random legal move, leaning to right snaps and away from calls, so that rounds get somewhere."""
    legal = game.legal_moves()
    if game.phase != Phase.SNAP:
        return rng.choices(legal, [{"call": 0.08, "draw": 3, "discard": len(legal)}.get(move, 1) for move in legal])[0]
    hands, top = game.hands, reference.rank(game.view(0).pile[-1])

    def is_right(move):
        steps, slot = map(int, move.split()[1].split("."))
        return reference.rank(hands[(game.current_player + steps) % game.num_players][slot]) == top

    right, roll = [move for move in legal[1:] if is_right(move)], rng.random()
    return rng.choice(right) if right and roll < 0.3 else rng.choice(legal) if roll > 0.85 else "pass"


def random_game(seed, **options):
    """A game under random house rules, and a generator to play it with."""
    rng = random.Random(seed)
    return Game(*house_rules(rng), seed, **options), rng


def positions(game, rng):
    """Play the game out in place, yielding it before each move and at the end."""
    while not game.is_over:
        yield game
        game.play(lively_move(game, rng))
    yield game


def play_on(game, count=25):
    """A snapshot of each of the next positions, with moves chosen in the same way every time."""
    return [snapshot(position) for position in itertools.islice(positions(game, random.Random(0)), count)]


def game_in(phase):
    """A game of three that has just reached `phase`."""
    script = {
        **{"snap": "0: pass", "turn": "close", "drawn": "draw", "taken": "take", "give": "1: snap 2.0"},
        **{"shed": "0: snap 0.0", "over": "call, take, swap 0, take, swap 0, close"},
    }.get(phase, "draw, discard")
    drawn = {"peek": "7C", "spy": "9C", "blind": "JC", "king": "KS"}.get(phase, "6C")
    game = play(table("5S 2S | AH 2H | AD 2D", f"5C {drawn}", snap_sheds=True, forget=0.2, max_turns=3), script)
    assert game.phase == phase
    return game


class EngineLuck:
    """Tells the reference model what chance did in the engine's last move."""

    def __init__(self, game):
        self.game = game

    def asked(self):
        return self.game.current_player if self.game.phase == Phase.SNAP else None

    def card(self, place):
        return self.game.held if place is None else self.game.hands[place[0]][place[1]]

    def forgot(self, seat, holder, slot):
        return self.game.view(seat).hands[(holder - seat) % self.game.num_players][slot] == "?"


def with_reference(rules, players, rng, snap_mask="all", forget=0.0, totals=None):
    """A game, and the reference model dealt the same cards."""
    deck = reference.all_cards(rules.counts)
    rng.shuffle(deck)
    first, rates = rng.randrange(players), [rng.choice([0.0, forget]) for _ in range(players)]
    game = Game(rules, players, rng.getrandbits(64), deck, first, snap_mask=snap_mask, forget=rates, totals=totals)
    return game, reference.Round(rules, players, deck, first, EngineLuck(game), snap_mask, rates)


def features(game, seat):
    return named_observation(game.observe(seat)["observation"], game.num_players)


def assert_features(game, seat, expected, at=()):
    named = features(game, seat)
    for name, value in expected.items():
        np.testing.assert_allclose(named[name][at], value, atol=1e-6, err_msg=name)


def random_actions(batch, rng):
    return (rng.random(batch.masks.shape) * batch.masks).argmax(axis=1)


class Episode:
    """An episode of the AEC env, move by move."""

    def __init__(self, seed, first_round=None, **options):
        self.env = cambio_env.raw_env(**options)
        self.env.reset(seed, first_round)

    game = property(lambda self: self.env.game)
    done = property(lambda self: all(self.env.terminations.values()))
    rewards = property(lambda self: list(self.env.rewards.values()))

    def play(self, move):
        """Returns whether it was illegal."""
        agent = self.env.agent_selection
        self.env.step(move)
        return self.env.infos[agent]["illegal"]

    def restart(self):
        self.env.reset()
