"""The whole truth of a game as one vector, for centralised critics. Seats are absolute."""

import numpy as np

from cambio_env.encoding.features import DECK, LAPS, MAX_TOTAL, POINTS, ROUNDS, TOTAL
from cambio_env.engine.cards import NUM_KINDS, NUM_SUITS
from cambio_env.engine.state import NO_CARD, Array, Phase

FULL_STATE_BOUND = MAX_TOTAL


def full_states(states: Array) -> Array:
    """A row for each game. See "The global state" in docs/observation.md for the parts, in this order."""
    rules, games = states[0].rules, np.arange(len(states))[:, None]
    seats, faces = np.arange(rules.num_players), states["faces"]
    hands = states["hands"][:, : rules.num_players, : rules.max_hand].reshape(len(states), -1)
    places = states["picked_seats"].astype(int) * rules.max_hand + states["picked_slots"]
    is_named = np.arange(places.shape[1]) < states["num_picked"][:, None]

    def kinds(cards: Array) -> Array:
        return np.where(cards == NO_CARD, NO_CARD, faces[games, cards] // NUM_SUITS)[..., None] == np.arange(NUM_KINDS)

    def seats_in(sets: Array) -> Array:
        return np.where(hands == NO_CARD, 0, sets[games, hands])[..., None] >> seats & 1

    def top_first(stack: str) -> Array:
        depths = states[f"{stack}_size"][:, None] - 1 - np.arange(rules.num_cards)
        return kinds(np.where(depths < 0, NO_CARD, states[stack][games, depths]))

    parts = [
        *(kinds(hands), kinds(hands) @ rules.values / POINTS),
        ((places[..., None] == np.arange(hands.shape[1])) & is_named[..., None]).any(axis=1),
        *(seats_in(states["known_by"]), seats_in(states["shown_to"]), kinds(states["held"][:, None])),
        *(top_first("deck"), states["deck_size"] / DECK, top_first("pile")),
        states["phase"][:, None] == np.arange(len(Phase)),
        *(states[role][:, None] == seats for role in ("player", "due", "caller")),
        states["last_turns"][:, None] >> seats & 1,
        *(states["turns"] / len(seats) / LAPS, states["rounds_played"] / ROUNDS),
        np.clip(states["totals"][:, seats] / TOTAL, -MAX_TOTAL, MAX_TOTAL),
    ]
    return np.concatenate([part.reshape(len(states), -1) for part in parts], axis=1, dtype=np.float32)
