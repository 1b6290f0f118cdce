"""A strong player: it counts cards, reads the other hands from public play, and rates each legal move in points."""

import math
from typing import Any, NamedTuple

from cambio_env.agents.bots.features import NEVER, expected_worth, hot_kind, in_phase, is_look, named_slot, points
from cambio_env.agents.bots.own_hand import exchange_worth, holds_kamikaze, is_exchange, rate_with_kamikaze, twins_worth
from cambio_env.compiler.jit import compiled, kernel
from cambio_env.compiler.records import on_stack
from cambio_env.encoding.features import CARDS, LAPS
from cambio_env.encoding.layout import split
from cambio_env.encoding.observe import of_rank
from cambio_env.engine.cards import NUM_KINDS, rank_of_kind
from cambio_env.engine.moves import Verb
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS
from cambio_env.engine.state import Array, Phase, State, record

# The judgement calls, tuned by playing `counter` against itself.
KNOWING = 3.0  # points that knowing one more of its own cards is worth
SPYING = 0.7  # the same for another's card
KEPT_SHARE = 0.5  # of the unseen cards' mean, for a card that its holder chose to swap in
SNAP_CHANCE = 0.9  # of being first to snap a match
LAST_GAIN = 0.2  # the share of its total that a hand sheds on its last turn
CAUTION = 0.55  # how far from break-even towards certainty the chance of winning a call must be
IMPATIENCE = 0.01  # what each lap takes off that chance

# What many ratings share. The last two are only for the mover's own cards, while it draws or holds one.
NOTE = record(("rank", "i8"), ("burden", "f8"), ("follow_up", "f8"))
NOTES = record(("worths", "f8", MAX_PLAYERS * MAX_HAND), ("by_slot", NOTE, MAX_PLAYERS * MAX_HAND))
_UNKNOWN = -1  # a rank


class Sight(NamedTuple):
    """What the mover makes of the table."""

    seats: Array
    slots: Array
    worths: Array  # the expected value of each card, in points
    notes: Array  # of dtype NOTE, by slot


@kernel
def choose_counter(houses: Array, observations: Array, masks: Array, actions: Array) -> None:
    notes = on_stack(NOTES)
    for row in range(len(actions)):
        actions[row] = counter_action(houses[0], observations[row], masks[row], notes)


@compiled
def counter_action(house: State, observation: Array, mask: Array, notes: Any) -> int:
    """The legal action with the highest rating. `notes` is room to work in, of dtype NOTES."""
    tables, seats, slots = split(observation, house.rules.num_players)
    table = tables[0]
    in_window = in_phase(table, Phase.SNAP) and mask[Verb.PASS.value]
    if in_window and not _knows_of(table, rank_of_kind(hot_kind(table.top))):
        return Verb.PASS.value  # most decisions are these
    sight = Sight(seats, slots, notes.worths[: len(slots)], notes.by_slot[: len(slots)])
    _appraise(house, table, sight)
    chosen, best, kamikaze = 0, 2 * NEVER, holds_kamikaze(house, slots)
    for action in range(len(mask)):
        if mask[action]:
            rating = rate_with_kamikaze(action) if kamikaze else _rate(house, table, sight, action)
            if not rating <= best:
                chosen, best = action, rating
    return chosen


@compiled
def _appraise(house: State, table: Any, sight: Sight) -> None:
    for at in range(len(sight.slots)):
        card = sight.slots[at]
        sight.worths[at] = expected_worth(card, KEPT_SHARE) if card.occupied else 0.0
        sight.notes[at].rank = rank_of_kind(hot_kind(card.kind)) if card.known else _UNKNOWN
    for at in range(house.rules.max_hand if table.holding or in_phase(table, Phase.TURN) else 0):
        card, note = sight.slots[at], sight.notes[at]
        note.burden = _burden(table, sight, at) if card.occupied else NEVER
        note.follow_up = _follow_up(house, table, sight, note.rank, at) if card.own_twins or card.others_twins else 0.0


@compiled
def _knows_of(table: Any, rank: int) -> bool:
    """Whether the mover knows of a card of this rank in any hand."""
    return of_rank(table.own_known, rank) + of_rank(table.others_known, rank) > 0


@compiled
def _rate(house: State, table: Any, sight: Sight, action: int) -> float:
    if action == Verb.PASS:
        return 0.0
    if in_phase(table, Phase.TURN):
        return _rate_opening(house, table, sight, action)
    if action == Verb.DISCARD:
        return _discard_gain(house, table, sight, hot_kind(table.held))
    at = named_slot(house, action)
    if table.holding and is_exchange(house, sight.seats, action):
        return exchange_worth(house, sight.slots, action) - points(table.held_value)
    if table.holding:
        return _swap_gain(house, sight, hot_kind(table.held), at)
    if in_phase(table, Phase.SNAP):
        return _snap_gain(house, table, sight, at) + 0.01 if sight.slots[at].matches_pile else NEVER
    if in_phase(table, Phase.GIVE) or in_phase(table, Phase.SHED):
        return _burden(table, sight, at)
    if is_look(house, action):
        return _look_gain(house, table, sight, at)
    return _rate_switch(house, table, sight, at)


@compiled
def _burden(table: Any, sight: Sight, at: int) -> float:
    """What being rid of an own card is worth: its value, and the doubt about it while that can still matter."""
    return sight.worths[at] + (0.0 if sight.slots[at].known or table.called else KNOWING)


@compiled
def _worst_own(house: State, table: Any, sight: Sight) -> int:
    worst, most = 0, NEVER
    for at in range(house.rules.max_hand):
        if sight.slots[at].occupied and _burden(table, sight, at) > most:
            worst, most = at, _burden(table, sight, at)
    return worst


@compiled
def _within_reach(house: State, sight: Sight, at: int) -> bool:
    locked = house.rules.caller_locked and sight.seats[at // house.rules.max_hand].caller > 0
    return sight.slots[at].occupied > 0 and not locked


# A turn


@compiled
def _rate_opening(house: State, table: Any, sight: Sight, action: int) -> float:
    if action == Verb.CALL:
        return -NEVER if _chance_of_lowest(house, table, sight) > _chance_needed(house, table, sight) else NEVER
    if action == Verb.TAKE:
        return _best_swap_gain(house, sight, hot_kind(table.top))
    gain = cards = 0.0
    for kind in range(NUM_KINDS if house.rules.take_discard else 0):
        best = max(_best_swap_gain(house, sight, kind), _discard_gain(house, table, sight, kind))
        gain += table.unseen[kind] * best
        cards += table.unseen[kind]
    return gain / cards if cards else 0.0


@compiled
def _best_swap_gain(house: State, sight: Sight, kind: int) -> float:
    best = NEVER
    for at in range(house.rules.max_hand):
        if sight.slots[at].occupied:
            best = max(best, _swap_gain(house, sight, kind, at))
            if house.rules.exchanges_matching and sight.slots[at].own_twins:
                best = max(best, sight.worths[at] + twins_worth(house, sight.slots, at) - house.rules.values[kind])
    return best


@compiled
def _swap_gain(house: State, sight: Sight, kind: int, at: int) -> float:
    """The points gained by swapping in a card of this kind, and then snapping a match for the one swapped out."""
    note, value = sight.notes[at], house.rules.values[kind]
    twin = value * ((rank_of_kind(kind) == note.rank) & house.rules.snap_own)
    return note.burden - value + max(note.follow_up, twin * SNAP_CHANCE)


@compiled
def _discard_gain(house: State, table: Any, sight: Sight, kind: int) -> float:
    rank = rank_of_kind(kind)
    follow_up = _follow_up(house, table, sight, rank, -1) if _knows_of(table, rank) else 0.0
    return _power_gain(house, table, sight, house.rules.powers[kind]) + follow_up


@compiled
def _follow_up(house: State, table: Any, sight: Sight, rank: int, leaving: int) -> float:
    """The best snap that a card of this rank on the pile would allow."""
    best = 0.0
    reach = len(sight.slots) if house.rules.snap_others else house.rules.max_hand if house.rules.snap_own else 0
    for at in range(reach):
        if sight.notes[at].rank == rank and at != leaving:
            holder = at // house.rules.max_hand
            contested = 0.5 if holder and sight.slots[at].seen_by[holder] else 1.0
            if _within_reach(house, sight, at):
                best = max(best, _snap_gain(house, table, sight, at) * SNAP_CHANCE * contested)
    return best


@compiled
def _snap_gain(house: State, table: Any, sight: Sight, at: int) -> float:
    worst = sight.worths[_worst_own(house, table, sight)]
    if at >= house.rules.max_hand:
        return worst + (worst - sight.worths[at]) / (house.rules.num_players - 1)
    sheds = house.rules.snap_sheds and sight.seats[0].cards * CARDS > 1
    return sight.worths[at] + (max(worst, 0.0) if sheds else 0.0)


# Powers


@compiled
def _power_gain(house: State, table: Any, sight: Sight, power: int) -> float:
    if power == Phase.PEEK:
        return KNOWING if sight.seats[0].unknown and not table.called else 0.0
    if power == Phase.SPY:
        return SPYING
    if power == Phase.BLIND or power == Phase.KING:
        gain = max(_best_trade(house, table, sight, _worst_own(house, table, sight)), 0.0)
        return gain + (KNOWING if power == Phase.KING else 0.0)
    return 0.0


@compiled
def _trade_gain(house: State, table: Any, sight: Sight, own: int, other: int) -> float:
    """The points gained by switching two cards. The other's loss counts too, and most if it is the caller."""
    saved = sight.worths[own] - sight.worths[other]
    harm = 1 / (house.rules.num_players - 1) + sight.seats[other // house.rules.max_hand].caller
    doubt = 0.0 if table.called else KNOWING * (sight.slots[own].known - sight.slots[other].known)
    return saved * (1 + harm) - doubt


@compiled
def _best_trade(house: State, table: Any, sight: Sight, own: int) -> float:
    best = NEVER
    for other in range(house.rules.max_hand, len(sight.slots)):
        if _within_reach(house, sight, other):
            best = max(best, _trade_gain(house, table, sight, own, other))
    return best


@compiled
def _look_gain(house: State, table: Any, sight: Sight, at: int) -> float:
    unknown, is_own = 1 - sight.slots[at].known, at < house.rules.max_hand
    learning = unknown * (KNOWING if is_own else SPYING)
    if not in_phase(table, Phase.KING):
        return learning * (1 + 1 / (2 + abs(sight.worths[at])))  # a low card is the one to know about
    if is_own:
        return learning + max(_best_trade(house, table, sight, at), 0.0) + 0.01
    own = _picked(sight) if sight.seats[0].picked else _worst_own(house, table, sight)
    return learning + max(_trade_gain(house, table, sight, own, at) + unknown * KNOWING, 0.0)


@compiled
def _picked(sight: Sight) -> int:
    """The first picked slot, own before others'; -1 if there is none."""
    for at in range(len(sight.slots)):
        if sight.slots[at].picked:
            return at
    return -1


@compiled
def _rate_switch(house: State, table: Any, sight: Sight, at: int) -> float:
    picked = _picked(sight)
    if picked < 0:
        return _best_trade(house, table, sight, at) if at < house.rules.max_hand else NEVER
    own, other = min(at, picked), max(at, picked)
    return _trade_gain(house, table, sight, own, other) if own < house.rules.max_hand <= other else NEVER


# Calling


@compiled
def _chance_of_lowest(house: State, table: Any, sight: Sight) -> float:
    """The chance that a call is won after the others' last turns, with each total taken as normal."""
    tie = -0.5 if house.rules.lowest_scores_zero else 0.5
    spread = _unseen_variance(house, table)
    own, own_variance = _hand_total(house, table, sight, 0, spread)
    chance = 1.0
    for steps in range(1, house.rules.num_players):
        total, variance = _hand_total(house, table, sight, steps, spread)
        gain = LAST_GAIN * max(total, 0.0)
        deviation = math.sqrt(own_variance + variance + gain * gain + 1)
        chance *= 0.5 + 0.5 * math.erf((total - gain - own - tie) / (deviation * math.sqrt(2)))
    return chance


@compiled
def _unseen_variance(house: State, table: Any) -> float:
    squares = cards = 0.0
    for kind in range(NUM_KINDS):
        squares += table.unseen[kind] * (house.rules.values[kind] - points(table.unseen_mean)) ** 2
        cards += table.unseen[kind]
    return squares / cards if cards > 0 else 0.0


@compiled
def _hand_total(house: State, table: Any, sight: Sight, steps: int, spread: float) -> tuple[float, float]:
    """The mean and the variance of a hand's total. A card that the clues put low is less uncertain too."""
    total = variance = 0.0
    for at in range(steps * house.rules.max_hand, (steps + 1) * house.rules.max_hand):
        total += sight.worths[at]
        if sight.slots[at].occupied and not sight.slots[at].known:
            variance += spread * min(max(sight.worths[at] / max(points(table.unseen_mean), 1.0), 0.2), 1.0)
    return total, variance


@compiled
def _chance_needed(house: State, table: Any, sight: Sight) -> float:
    won, lost = house.rules.call_won_points, house.rules.call_lost_points
    if house.rules.lowest_scores_zero:
        # The lowest hand is not counted, so whole hands are at stake besides the call's points.
        own = sight.worths[: house.rules.max_hand].sum()
        others = (sight.worths.sum() - own) / (house.rules.num_players - 1)
        return _chance_for_stakes(table, won - others, lost + own)
    return _chance_for_stakes(table, won, lost)


@compiled
def _chance_for_stakes(table: Any, won: float, lost: float) -> float:
    break_even = min(max(lost / (lost - won), 0.0), 0.8) if lost > won else 0.5
    return break_even + CAUTION * (1 - break_even) - IMPATIENCE * table.turns * LAPS
