"""What the critic is told about the hidden cards. It makes advantages less noisy; the policy never sees it."""

from cambio_env.compiler.jit import compiled, kernel
from cambio_env.encoding.features import POINTS
from cambio_env.engine.memory import knows
from cambio_env.engine.seats import clockwise
from cambio_env.engine.state import NO_CARD, Array, State, record
from cambio_env.engine.zones import value_of

PRIVILEGED = record(
    *((name, "f4") for name in ("own_total", "own_unknown", "own_highest")),
    *((name, "f4") for name in ("others_total", "others_known", "others_highest", "lowest_total", "lead")),
)
PRIVILEGED_SIZE = len(PRIVILEGED.names or ())


@kernel
def write_privileged(states: Array, rows: Array, out: Array) -> None:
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
