"""The targets of the side losses: what a perfect memory would hold, and the snap that it would make."""

from cambio_env.compiler.jit import kernel
from cambio_env.engine.memory import was_shown
from cambio_env.engine.moves import Verb, first_action
from cambio_env.engine.rewards import NO_ACTION
from cambio_env.engine.seats import clockwise
from cambio_env.engine.state import NO_CARD, Array, Phase
from cambio_env.engine.zones import kind_of, rank_of, top_card

UNSEEN = -1


@kernel
def write_targets(states: Array, rows: Array, kinds: Array, snaps: Array) -> None:
    """By slot from the mover's own, the kinds that it has been shown. In a window, its first right snap, or `pass`."""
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
