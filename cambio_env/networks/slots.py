"""The slots of a batch, in two forms that give the same numbers: one skips empty slots, and one has fixed shapes."""

import itertools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import pad

from cambio_env.encoding.layout import Row
from cambio_env.networks.affine import Affine

Step = Callable[..., Tensor]


class OccupiedSlots:
    """`features` has a row for each slot that holds a card. Most are empty, so this saves most of the work."""

    def __init__(self, slots: Tensor, row: Row) -> None:
        self._shape = _, self._players, self._max_hand = slots.shape[:3]
        self._columns = row.columns
        in_a_row = slots.flatten(0, 2)  # a copy, and still quicker than indexing by game, seat and slot
        self._slot = in_a_row[:, row.columns["occupied"].start].nonzero().squeeze(1)
        self._hand = self._slot // self._max_hand
        self._game = self._hand // self._players
        self._query = self._game * 2 + (self._hand % self._players > 0)
        self.features = in_a_row.index_select(0, self._slot)

    def embedded(self, layer: Affine) -> Tensor:
        return layer(self.features)

    def of_game(self, by_game: Tensor) -> Tensor:
        """Each card's share of something that its game has one of."""
        return by_game.index_select(0, self._game)

    def of_slot(self, by_slot: Tensor) -> Tensor:
        """Each card's own part of something that is laid out by game, seat and slot."""
        return by_slot.reshape(self._shape.numel(), -1).index_select(0, self._slot)

    def by_slot(self, cards: Tensor) -> Tensor:
        """The other way round, with zeros in the empty slots."""
        spread = cards.new_zeros(self._shape.numel(), *cards.shape[1:]).index_copy_(0, self._slot, cards)
        return spread.unflatten(0, self._shape)

    def sum_by_hand(self, cards: Tensor) -> Tensor:
        if not cards.is_cpu:  # where `index_add_` would add in any order, and so answer a position in several ways
            return self.by_slot(cards).sum(2)
        sums = cards.new_zeros(self._shape[0] * self._players, cards.shape[1]).index_add_(0, self._hand, cards)
        return sums.unflatten(0, self._shape[:2])

    def score(self, cards: Tensor, queries: Tensor) -> Tensor:
        """Each card times its game's first query if it is the mover's own, else the second."""
        return self.by_slot((cards * queries.flatten(0, 1).index_select(0, self._query)).sum(1))

    def score_own(self, cards: Tensor, query: Tensor) -> Tensor:
        """Each of the mover's cards times its game's query."""
        return self.by_slot((cards * self.of_game(query)).sum(1))[:, 0]

    def carry(self, step: Step, inputs: Sequence[Tensor], before: Tensor, sizes: list[int]) -> Tensor:
        """Each card's memory: `step` of its `inputs`, and of its memory a step earlier, wherever it lay then.

        The games are the steps of some sequences, `sizes` at a time. `before` is by sequence, seat and slot.
        """
        from_seat, from_slot = (_hot(self.features[:, self._columns[name]]) for name in ("from_seat", "from_slot"))
        sources = (self._game * self._players + from_seat) * self._max_hand + from_slot
        counts = [len(sources)]
        if len(sizes) > 1:
            sources, counts = self._in_previous_step(sources, sizes)
        memory, memories = before.reshape(-1, before.shape[-1]), []
        for source, *own in zip(sources.split(counts), *(each.split(counts) for each in inputs), strict=True):
            memory = step(*own, memory.index_select(0, source))
            memories.append(memory)
        return torch.cat(memories)

    def _in_previous_step(self, sources: Tensor, sizes: list[int]) -> tuple[Tensor, list[int]]:
        """After the first step, turn each source from a slot into a place among the previous step's cards."""
        device, per_game = sources.device, self._players * self._max_hand
        step = torch.bucketize(self._game, torch.tensor([*itertools.accumulate(sizes)], device=device), right=True)
        counts = step.bincount(minlength=len(sizes))
        places = self.by_slot(torch.arange(len(step), device=device) - (counts.cumsum(0) - counts)[step]).flatten()
        earlier = sources - torch.tensor([0, *sizes[:-1]], device=device)[step] * per_game
        return torch.where(step > 0, places[earlier], sources), counts.tolist()


def _hot(one_hot: Tensor) -> Tensor:
    """The place of each row's 1, or 0 if it has none. Far quicker than `argmax`."""
    return (one_hot @ torch.arange(one_hot.shape[1], dtype=one_hot.dtype, device=one_hot.device)).long()


class AllSlots:
    """Every slot, so that no shape depends on the data. It takes one step at a time.

    `features` and cards have a row for each game, seat and slot in turn. An empty slot's embedding is never above zero,
    and all else that it is given is zero. So after a ReLU, sums and scores need no mask.
    """

    def __init__(self, slots: Tensor, row: Row) -> None:
        self._table = self._players, self._max_hand = slots.shape[1:3]
        self._columns = row.columns
        self.features = slots.reshape(-1, row.size)

    def embedded(self, layer: Affine) -> Tensor:
        """The bias moves to `occupied`, the first feature. What is left cancels `picked`, which a gap can have."""
        if_empty = -layer.weight[:, self._columns["picked"].start].relu()
        if_occupied = pad((layer.bias - if_empty)[:, None], (0, layer.weight.shape[1] - 1))
        return Affine(layer.weight + if_occupied, if_empty)(self.features)

    def of_game(self, by_game: Tensor) -> Tensor:
        return self.of_slot(by_game[:, None, None].expand(-1, *self._table, -1))

    def of_slot(self, by_slot: Tensor) -> Tensor:
        return self._if_occupied(by_slot.reshape(-1, by_slot.shape[-1]))

    def by_slot(self, cards: Tensor) -> Tensor:
        return cards.reshape(-1, *self._table, cards.shape[1])

    def sum_by_hand(self, cards: Tensor) -> Tensor:
        return self.by_slot(cards).sum(2)

    def carry(self, step: Step, inputs: Sequence[Tensor], before: Tensor, sizes: list[int]) -> Tensor:
        from_seat = self.features[:, self._columns["from_seat"]].narrow(1, 0, self._players)
        from_slot = self.features[:, self._columns["from_slot"]].narrow(1, 0, self._max_hand)
        count = self._players * self._max_hand
        moves = (from_seat[:, :, None] @ from_slot[:, None]).reshape(-1, count, count)
        fetched = moves @ before.reshape(-1, count, before.shape[-1])
        return self._if_occupied(step(*inputs, fetched.reshape(-1, before.shape[-1])))

    def _if_occupied(self, cards: Tensor) -> Tensor:
        return cards * self.features[:, self._columns["occupied"]]


Slots = OccupiedSlots | AllSlots


def slots_of(slots: Tensor, row: Row) -> Slots:
    """A file needs fixed shapes."""
    return (AllSlots if torch.compiler.is_exporting() else OccupiedSlots)(slots, row)
