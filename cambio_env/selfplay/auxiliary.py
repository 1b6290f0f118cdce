"""What the trainer reads off the hidden cards, which the policy never sees: for the critic, and for side losses."""

from cambio_env.compiler.jit import compiled, kernel
from cambio_env.encoding.features import POINTS
from cambio_env.engine.memory import knows, was_shown
from cambio_env.engine.moves import Verb, first_action
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.seats import clockwise
from cambio_env.engine.state import NO_CARD, Array, Phase, State, record
from cambio_env.engine.zones import kind_of, rank_of, top_card, value_of

PRIVILEGED = record(
    *((name, "f4") for name in ("own_total", "own_unknown", "own_highest")),
    *((name, "f4") for name in ("others_total", "others_known", "others_highest", "lowest_total", "lead")),
)
PRIVILEGED_SIZE = len(PRIVILEGED.names or ())
UNSEEN = -1  # in place of a kind


@kernel
def write_privileged(states: Array, rows: Array, out: Array) -> None:
    """Write the hands' true totals, with which the critic makes the advantages less noisy."""
    for index in range(len(rows)):
        state, privileged = states[rows[index]], out[index].view(PRIVILEGED)[0]
        out[index][:] = 0
        total, known, privileged.own_highest = _true_hand(state, state.player)
        privileged.own_total, privileged.own_unknown = total, total - known
        others = state.rules.num_players - 1
        for steps in range(1, others + 1):
            total, known, highest = _true_hand(state, clockwise(state, state.player, steps))
            privileged.others_total += total / others
            privileged.others_known += known / others
            privileged.others_highest += highest / others
            privileged.lowest_total = total if steps == 1 else min(total, privileged.lowest_total)
        privileged.lead = min(max((privileged.lowest_total - privileged.own_total) * POINTS - 0.5, -2.0), 2.0) / 2


@compiled
def _true_hand(state: State, seat: int) -> tuple[float, float, float]:
    """A hand's total, the part of it that its holder knows, and its highest card."""
    total = known = highest = 0
    for card in state.hands[seat]:
        if card != NO_CARD:
            value = value_of(state, card)
            total, known, highest = total + value, known + value * knows(state, seat, card), max(highest, value)
    return total / POINTS, known / POINTS, highest / POINTS


@kernel
def write_targets(states: Array, rows: Array, kinds: Array, snaps: Array) -> None:
    """Write the side losses' targets: by slot, the kind that the mover was shown, and its first right snap."""
    for index in range(len(rows)):
        state = states[rows[index]]
        snaps[index] = Verb.PASS.value if state.phase == Phase.SNAP else NO_ACTION
        for place in range(kinds.shape[1]):
            steps, slot = divmod(place, state.rules.max_hand)
            card = state.hands[clockwise(state, state.player, steps), slot]
            kinds[index, place] = UNSEEN
            if card != NO_CARD and was_shown(state, state.player, card):
                kinds[index, place] = kind_of(state, card)
                snap = first_action(state, Verb.SNAP) + place
                if (
                    snaps[index] == Verb.PASS
                    and state.legal[snap]
                    and rank_of(state, card) == rank_of(state, top_card(state))
                ):
                    snaps[index] = snap
