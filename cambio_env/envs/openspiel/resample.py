"""Another history that one seat cannot tell from the true one.

`Game.resample` redraws only the present. An OpenSpiel state is its history, and the other seats' information states
must fit their new cards. So here the round is played again, with the same moves and other luck.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cambio_env.engine.cards import kind_of_face
from cambio_env.engine.memory import knows
from cambio_env.engine.moves import Verb
from cambio_env.engine.state import NO_CARD, State
from cambio_env.envs.openspiel.nodes import FIRST_SEAT, Ask, Choice, Deal, Draw, Node, states_of
from cambio_env.game.view import Cards, Phase


class _Visit(NamedTuple):
    """A node of a history, and what was played there."""

    node: Node
    action: int | None  # None at the present, where the history ends


def resampled_history(root: Node, history: Sequence[int], seat: int, rng: random.Random) -> list[int]:
    nodes = itertools.accumulate(history, lambda node, action: node.child(action), initial=root)
    steps = [_Visit(*pair) for pair in itertools.zip_longest(nodes, history)]
    while True:  # only another seat's snap from memory can fail to come up again
        kinds = _redrawn_kinds(steps, seat, rng)
        redrawn = [_Visit(node, kinds.get(index, action)) for index, (node, action) in enumerate(steps)]
        actions = _replayed(root, [step for step in redrawn if _is_kept(step, seat)], seat, rng)
        if actions is not None:
            return actions


def _state_at(node: Node) -> State:
    return states_of(node.record)[0]


def _in_play(node: Node) -> list[int]:
    """The cards in the hands and the held one, in the order of a deal, and of a forfeit."""
    if not node.record:
        return []
    cards = Cards(_state_at(node))
    return [card for hand in [*cards.hands, [cards.held]] for card in hand if card != NO_CARD]


def _origins(steps: Sequence[_Visit]) -> Iterator[tuple[int, tuple[int, int]]]:
    """Each card that came off the deck, with the step that picked it and the reshuffles before that."""
    for is_card, run in itertools.groupby(range(len(steps)), lambda index: isinstance(steps[index].node, Deal | Draw)):
        if is_card:
            indices = list(run)
            before, after = steps[indices[0]].node, steps[indices[-1] + 1].node
            old, table = _in_play(before), _state_at(before if before.record else after)
            for taken, card in enumerate(card for card in _in_play(after) if card not in old):
                ran_out = bool(before.record) and taken >= table["deck_size"]
                yield card, (indices[taken], int(table["reshuffles"]) + ran_out)


def _redrawn_kinds(steps: Sequence[_Visit], seat: int, rng: random.Random) -> dict[int, int]:
    """By step, new outcomes for the cards that `seat` has not seen. Each stays within the deck that it came from."""
    state, origins = _state_at(steps[-1].node), dict(_origins(steps))
    hidden = sorted((*origins[card], card) for card in _in_play(steps[-1].node) if not knows(state, seat, card))
    decks = defaultdict(list, {int(state["reshuffles"]): Cards(state).deck})
    for _, deck, card in hidden:
        decks[deck].append(card)
    kinds = {deck: sorted(map(kind_of_face, state["faces"][cards].tolist())) for deck, cards in decks.items()}
    return {index: kinds[deck].pop(rng.randrange(len(kinds[deck]))) for index, deck, _ in hidden}


def _is_snap(node: Node) -> bool:
    return isinstance(node, Choice) and node.phase == Phase.SNAP


def _is_kept(step: _Visit, seat: int) -> bool:
    """Whether `seat` could see this visit. The order of a snap window, and the others' passes in it, are hidden."""
    hidden_pass = _is_snap(step.node) and step.action == Verb.PASS and step.node.player != seat
    return not (hidden_pass or isinstance(step.node, Ask))


def _replayed(node: Node, script: Sequence[_Visit], seat: int, rng: random.Random) -> list[int] | None:
    """The script with its snap windows filled in afresh. None if a seat that must be asked cannot be."""
    actions = []
    for index, step in enumerate(script):
        while isinstance(node, Ask) or (_is_snap(node) and not _is_same_question(node, step.node)):
            choices = _may_go_next(node.seats, script[index:], seat) if isinstance(node, Ask) else [Verb.PASS.value]
            if not choices or node.player == seat:
                return None
            actions.append(rng.choice(choices))
            node = node.child(actions[-1])
        if node.player != step.node.player or _is_snap(node) != _is_snap(step.node):
            return None
        if step.action is not None:
            actions.append(step.action)
            node = node.child(step.action)
    return actions


def _is_same_question(node: Node, scripted: Node) -> bool:
    return _is_snap(scripted) and node.player == scripted.player


def _may_go_next(askable: Sequence[int], script: Sequence[_Visit], seat: int) -> list[int]:
    """Chance's outcomes: a seat that will pass unseen, or the script's next, once for each seat that it goes before."""
    window = itertools.takewhile(lambda step: getattr(step.node, "phase", None) != Phase.TURN, script)
    scripted = list(dict.fromkeys(step.node.player for step in window if _is_snap(step.node)))
    seats = [other for other in askable if other not in (seat, *scripted)] + scripted[:1] * len(scripted)
    return [FIRST_SEAT + other for other in seats if other in askable]
