"""What the mover knows its own cards to make: sets of one rank to exchange, and a kamikaze."""

from cambio_env.agents.bots.features import NEVER, hot_kind, named_slot, points
from cambio_env.compiler.jit import compiled, kernel
from cambio_env.encoding.layout import split
from cambio_env.engine.cards import QUEEN, RED_KING, rank_of_kind
from cambio_env.engine.moves import Verb, first_action
from cambio_env.engine.scoring import is_kamikaze
from cambio_env.engine.state import Array, State


@compiled
def _known_to_match(slots: Array, at: int, other: int) -> bool:
    both_known = slots[at].known > 0 and slots[other].known > 0
    return both_known and rank_of_kind(hot_kind(slots[at].kind)) == rank_of_kind(hot_kind(slots[other].kind))


@compiled
def twins_worth(house: State, slots: Array, at: int) -> float:
    """The further points that could leave the hand in an exchange with this card."""
    worth = 0.0
    for other in range(house.rules.max_hand if house.rules.exchanges_matching else 0):
        if other != at and not slots[other].picked and _known_to_match(slots, at, other):
            worth += max(points(slots[other].value), 0.0)
    return worth


@compiled
def is_exchange(house: State, seats: Array, action: int) -> bool:
    """Whether a move with a held card is part of an exchange of several."""
    return house.rules.exchanges_matching and (seats[0].picked > 0 or action >= first_action(house, Verb.SHED))


@compiled
def _is_safe(house: State, slots: Array, action: int) -> bool:
    """Whether the exchange is sure to match and, after a `shed`, can still be finished so."""
    at, has_twin = named_slot(house, action), False
    for other in range(house.rules.max_hand):
        if slots[other].picked and not _known_to_match(slots, at, other):
            return False
        has_twin |= other != at and not slots[other].picked and _known_to_match(slots, at, other)
    return has_twin or action < first_action(house, Verb.SHED)


@compiled
def exchange_worth(house: State, slots: Array, action: int) -> float:
    """The points that leave the hand from this move of an exchange on."""
    at = named_slot(house, action)
    worth, more = points(slots[at].value), twins_worth(house, slots, at)
    if not _is_safe(house, slots, action):
        return NEVER
    if action < first_action(house, Verb.SHED):
        return worth
    return worth + more if worth > 0 and more > 0 else NEVER


@kernel
def forbid_gambles(houses: Array, observations: Array, masks: Array) -> None:
    """Take exchanges that might not match out of the masks, unless one has been begun that allows nothing else."""
    house = houses[0]
    for row in range(len(masks)):
        tables, seats, slots = split(observations[row], house.rules.num_players)
        left = masks[row].sum()
        for action in range(masks.shape[1] - 1, Verb.PASS.value, -1):
            in_question = masks[row, action] and tables[0].holding and is_exchange(house, seats, action)
            if in_question and left > 1 and not _is_safe(house, slots, action):
                masks[row, action] = False
                left -= 1


@compiled
def holds_kamikaze(house: State, slots: Array) -> bool:
    """Whether the mover knows that its hand is a kamikaze, and one that hurts the others."""
    cards = queens = kings = 0
    for at in range(house.rules.max_hand if house.rules.kamikaze_points > 0 else 0):
        rank = rank_of_kind(hot_kind(slots[at].kind))
        cards += slots[at].occupied > 0
        queens += rank == QUEEN
        kings += rank == RED_KING
    return is_kamikaze(cards, queens, kings)


@compiled
def rate_with_kamikaze(action: int) -> float:
    """A move's rating for the holder of a kamikaze, who should call and until then leave its hand alone."""
    if action == Verb.CALL:
        return 1.0
    return 0.0 if action == Verb.DRAW or action == Verb.DISCARD or action == Verb.PASS else NEVER
