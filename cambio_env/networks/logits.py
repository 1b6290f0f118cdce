"""The per-card network's logits. A slot's is its card's embedding times a query from the trunk.

The head gives the plain moves' logits, and queries for the mover's cards, the others' cards and the others' hands.
"""

import torch
from torch import Tensor, nn

from cambio_env.engine.moves import NUM_PLAIN, Verb
from cambio_env.networks.affine import Affine
from cambio_env.networks.slots import OccupiedSlots, Slots

_NUM_TABLE_VERBS = len(Verb) - Verb.LOOK
_OWN, _THEIRS, _HAND, _SHED = range(4)  # the queries


def logits_of(
    head: nn.Linear, shed: nn.Linear | None, trunk: Tensor, slots: Slots, cards: Tensor, hands: Tensor
) -> Tensor:
    """`shed` gives a query whose score is added for that verb alone."""
    if not isinstance(slots, OccupiedSlots):
        return _from_all_products([head] if shed is None else [head, shed], trunk, slots.by_slot(cards), hands)
    width = cards.shape[1]
    plain, card_queries, hand_query = head(trunk).split([NUM_PLAIN, 2 * width, width], 1)
    by_slot = slots.score(cards, card_queries.unflatten(1, (2, width)))
    by_hand = (hands[:, 1:] * hand_query[:, None]).sum(2, keepdim=True)
    for_shed = None if shed is None else slots.score_own(cards, shed(trunk))
    return torch.cat([plain, *_by_verb(by_slot[:, 0], by_slot[:, 1:], by_hand / width**0.5, for_shed)], 1)


def _by_verb(own: Tensor, theirs: Tensor, by_hand: Tensor, for_shed: Tensor | None) -> list[Tensor]:
    """The logits of the moves that name a slot, in the order of their actions."""
    swap = give = own
    shed = own if for_shed is None else own + for_shed
    any_slot = own, (theirs + by_hand).flatten(1)
    return [swap, give, shed, *any_slot * _NUM_TABLE_VERBS]


def _from_all_products(layers: list[nn.Linear], trunk: Tensor, cards: Tensor, hands: Tensor) -> Tensor:
    """For a file, where each step has a cost: score all by every query, and pick the logits by a constant matrix."""
    _, players, max_hand, width = cards.shape
    weight, bias = torch.cat([layer.weight for layer in layers]), torch.cat([layer.bias for layer in layers])
    count = (weight.shape[0] - NUM_PLAIN) // width
    plain = Affine(weight[:NUM_PLAIN], bias[:NUM_PLAIN])(trunk)
    queries = Affine(weight[NUM_PLAIN:], bias[NUM_PLAIN:])(trunk).reshape(-1, count, width)
    scored = torch.cat([cards.reshape(-1, players * max_hand, width), hands], 1)
    scores = (queries @ scored.transpose(1, 2)).reshape(-1, count * players * (max_hand + 1))
    return torch.cat([plain, scores @ _picking(players, max_hand, count, width).to(scores)], 1)


def _picking(players: int, max_hand: int, count: int, width: int) -> Tensor:
    """A slot's logit is a linear function of the scores, whose matrix is what that function makes of an identity."""
    scores = torch.eye(count * players * (max_hand + 1)).unflatten(1, (count, players * (max_hand + 1)))
    by_slot = scores[:, :, : players * max_hand].unflatten(2, (players, max_hand))
    by_hand = scores[:, _HAND, players * max_hand + 1 :, None] / width**0.5
    for_shed = by_slot[:, _SHED, 0] if count > _SHED else None
    return torch.cat(_by_verb(by_slot[:, _OWN, 0], by_slot[:, _THEIRS, 1:], by_hand, for_shed), 1)
