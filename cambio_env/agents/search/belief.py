"""Which kinds a face-down card is likely to be, going by what anybody can see: learnt from a policy's practice games.

Counting cards reads nothing into a call, or the lack of one. Guessed by that alone, the hands make a good move look
little better than a poor one, and a review finds only about two thirds of the points lost.
"""

import threading
from typing import Any, NamedTuple

import numpy as np

from cambio_env.agents.masks import SAME_RANK
from cambio_env.agents.side import Side
from cambio_env.agents.table import Table, one_lineup
from cambio_env.batch import Games
from cambio_env.encoding.features import CARDS, LAPS, POINTS
from cambio_env.encoding.layout import named_observation
from cambio_env.engine.cards import NUM_KINDS, kind_of_face
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array, Phase

_OF_SLOTS = ("estimate", "value", "swapped_in", "displaced", "has_ceiling", "ceiling", "traded")
_OF_HOLDERS = ("caller", "cards", "last_thrown", "last_left", "unseen_by_holder")
_GAMES, _STEPS = 384, 400  # of practice
_STEPS_APART = 13  # for each opponent. Positions that are closer show much the same cards
_RIDGE = 2.0
_NEWTON_STEPS, _HALVINGS = 5, 6
_MOST_KEPT = 32

_learnt: dict[Any, "BeliefModel"] = {}
_lock = threading.Lock()


class _Examples(NamedTuple):
    """A row for each card to be guessed."""

    features: Array  # by card, kind and feature
    unseen: Array  # how many of each kind it could be
    kinds: Array  # the truth


class BeliefModel:
    """A conditional logit: a kind's chance is in proportion to its unseen cards, times exp(weights . features).

    It is for cards that another player has seen, or that the mover has forgotten. Nobody can have acted on any other.
    The practice has a fixed seed, so that all the luck in a look-ahead is in its guesses, which its intervals cover.
    """

    def __init__(self, setup: Setup, side: Side) -> None:
        self._players = setup.num_players
        self._values = np.array([*setup.rules.values.values()], np.float32) / POINTS
        self._counts = np.array([*setup.rules.counts.values()], np.float32)
        self._weights = _fit(self._practise(setup, side))

    def likelihoods(self, observations: Array) -> Array:
        """By observation, slot and kind, the factor by which the clues change the chance of that kind."""
        seen = named_observation(observations, self._players)
        has_clues = _has_clues(seen)
        factors = np.ones((*has_clues.shape, NUM_KINDS))
        factors[has_clues] = np.exp(_below_highest(self._features(seen, has_clues.nonzero()) @ self._weights))
        return factors.reshape(len(observations), -1, NUM_KINDS)

    def _practise(self, setup: Setup, side: Side) -> _Examples:
        games, lineup, examples = Games(setup, _GAMES), one_lineup(*[0] * self._players), []
        table, apart = Table(games, [side]), _STEPS_APART * (self._players - 1)
        side.reseed(0)
        games.reset(0)
        table.seat(games.rows, lineup)
        for step in range(_STEPS):
            examples.append(self._examples(games, games.rows[step % apart :: apart].copy()))
            games.step(*table.choose(games.rows))
            ended = games.rows[games.seats == NOBODY]
            games.seed(ended)
            table.deal(ended, lineup)
        return _Examples(*map(np.concatenate, zip(*examples, strict=True)))

    def _examples(self, games: Games, rows: Array) -> _Examples:
        seen = named_observation(games.decision(rows).observations, self._players)
        index, steps, slots = at = _has_clues(seen).nonzero()
        holders = (games.seats[rows[index]] + steps) % self._players
        cards = games.states["hands"][rows[index], holders, slots]
        kinds = np.asarray(kind_of_face(games.states["faces"][rows[index], cards]))
        # A guess draws the cards in this order, each from what those before it have left.
        drawn = np.eye(NUM_KINDS, dtype=np.float32)[kinds]
        earlier = drawn.cumsum(axis=0) - drawn
        left = seen["unseen"][index] * CARDS - (earlier - earlier[index.searchsorted(index)])
        return _Examples(self._features(seen, at), left, kinds)

    def _features(self, seen: dict[str, Array], at: tuple[Array, ...]) -> Array:
        """Each is something about the card and its hand, times something about the kind."""
        index, holder, _ = at
        slot = {name: seen[f"slots.{name}"][at] for name in _OF_SLOTS}
        hand = {name: seen[f"seats.{name}"][index, holder] for name in _OF_HOLDERS}
        age, turns = np.minimum(seen["slots.age"][at], 0.5), np.minimum(seen["turns"][index], 1)
        holder_saw = seen["slots.seen_by"][(*at, holder)]
        is_kept = holder_saw * _have_played(seen)[index, holder]  # its holder has it by choice
        one, caller = np.ones_like(age), hand["caller"]
        calls = caller * slot["estimate"], caller * hand["cards"], caller * turns, caller * hand["unseen_by_holder"]
        clues = np.column_stack([*slot.values(), *hand.values(), *calls, age, turns, slot["traded"] > 0, one])
        in_brief = np.column_stack(
            [slot["traded"], slot["swapped_in"], slot["estimate"] - slot["value"], 1 - holder_saw]
        )
        of_values = np.hstack([clues * is_kept[:, None], in_brief])
        of_marks = np.column_stack([one, age, caller, slot["swapped_in"]]) * is_kept[:, None]
        marks = self._marks(seen, index, slot)
        by_mark = (marks[..., None] * of_marks[:, None, None]).reshape(
            len(index), NUM_KINDS, marks.shape[2] * of_marks.shape[1]
        )
        return np.concatenate([self._values[:, None] * of_values[:, None], by_mark], axis=2, dtype=np.float32)

    def _marks(self, seen: dict[str, Array], index: Array, slot: dict[str, Array]) -> Array:
        """By card and kind, what else than its value may tell for or against that kind."""
        values = np.broadcast_to(self._values, (len(index), NUM_KINDS))
        off_pile = (seen["unseen"] + seen["own_known"] + seen["others_known"]) * CARDS + seen["held"]
        was_piled = ((self._counts - off_pile) @ SAME_RANK > 0)[index]  # so its holder could have snapped it
        above_ceiling = (values > slot["ceiling"][:, None] + 1e-3) & (slot["has_ceiling"][:, None] > 0)
        above_displaced = (values > slot["displaced"][:, None] + 1e-3) & (slot["swapped_in"][:, None] > 0)
        marks = values**2, values <= 0, was_piled & (values > 0), above_ceiling, above_displaced
        return np.stack(marks, axis=2, dtype=np.float32)


def beliefs_of(setup: Setup, side: Side) -> BeliefModel:
    """The model for a policy at a table. It takes about a second to learn, so the last few are kept."""
    key = setup, side.policy.fingerprint(), side.policy.deterministic
    with _lock:
        model = _learnt.pop(key, None) or BeliefModel(setup, side)
        _learnt[key] = model
        if len(_learnt) > _MOST_KEPT:
            del _learnt[next(iter(_learnt))]
    return model


def _has_clues(seen: dict[str, Array]) -> Array:
    return (seen["slots.known"] == 0) & seen["slots.seen_by"].any(axis=-1)


def _have_played(seen: dict[str, Array]) -> Array:
    """By observation and seat, whether it has finished a turn. Until then, its cards are as they were dealt."""
    players = seen["seats.turn"].shape[1]
    in_turn = seen["phase"][:, Phase.DRAWN : Phase.SNAP].any(axis=1)
    finished = np.round(seen["turns"] * LAPS * players) - in_turn
    seats_back = (seen["seats.turn"].argmax(axis=1)[:, None] - 1 - np.arange(players)) % players
    return seats_back < finished[:, None]


def _below_highest(logits: Array) -> Array:
    """With a floor, so that a player who is not the policy can never seem to hold an impossible hand."""
    return np.maximum(logits - logits.max(axis=1, keepdims=True), -30)


def _fit(examples: _Examples) -> Array:
    """The likeliest weights under a ridge penalty, by Newton's method. A step that does not help is halved."""
    weights = np.zeros(examples.features.shape[2], np.float32)
    loss, chances = _loss(examples, weights)
    for _ in range(_NEWTON_STEPS):
        step = _newton_step(examples, weights, chances)
        for _ in range(_HALVINGS):
            new_loss, new_chances = _loss(examples, weights + step)
            if new_loss <= loss:
                weights, loss, chances = weights + step, new_loss, new_chances
                break
            step /= 2
    return weights


def _loss(examples: _Examples, weights: Array) -> tuple[float, Array]:
    """The penalized negative log-likelihood, and each card's chance of being each kind."""
    features, unseen, kinds = examples
    logits = (features.reshape(-1, len(weights)) @ weights).reshape(unseen.shape)
    chances = unseen * np.exp(_below_highest(logits))
    chances /= chances.sum(axis=1, keepdims=True)
    surprise = -np.log(chances[np.arange(len(kinds)), kinds]).sum(dtype=np.float64)
    return float(surprise + _RIDGE * (weights @ weights) / 2), chances


def _newton_step(examples: _Examples, weights: Array, chances: Array) -> Array:
    features, _, kinds = examples
    centred = features - chances[:, None] @ features
    gradient = centred[np.arange(len(kinds)), kinds].sum(axis=0, dtype=np.float64) - _RIDGE * weights
    centred *= np.sqrt(chances)[..., None]
    rows = centred.reshape(-1, len(weights))
    return np.linalg.solve(rows.T @ rows + _RIDGE * np.eye(len(weights)), gradient).astype(np.float32)
