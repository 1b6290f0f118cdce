"""Telling the per-card network the rules, so that one set of weights plays at every table and house."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from cambio_env.encoding.house import HOUSE_SIZE
from cambio_env.encoding.layout import Layout
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.networks.affine import Affine

_TWINS = ("held", "top")  # the unseen cards of their kinds are counted, since traits do not tell ranks apart


class FirstLayers(NamedTuple):
    """The two layers that read kinds of cards, and what each reads of the observation."""

    card: Affine
    slots: Tensor
    entry: Affine
    table: list[Tensor]  # the start of the entry's input


class RulesEncoder(nn.Linear):
    """A card is known by what it is worth and what it does, never by its name, so that new values and powers work."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(HOUSE_SIZE + len(_TWINS) * ("unseen" in layout.table.columns), width, bias=False)
        self._columns = layout.table.columns
        self._kinds_of_table = [at for at in self._columns.values() if at.stop - at.start == NUM_KINDS]
        self._kinds_of_slot = [layout.slot.columns["kind"]]

    def encode(self, layers: FirstLayers, rules: Tensor) -> FirstLayers:
        """Put traits in place of kinds, and tell the trunk of the house."""
        card, slots, entry, (table,) = layers
        house, traits = rules[..., :HOUSE_SIZE], rules[..., HOUSE_SIZE:].unflatten(-1, (NUM_KINDS, NUM_KINDS))
        twins = [self._twins(table)] if "unseen" in self._columns else []
        card_weight, entry_weight = card.weight, entry.weight
        if rules.ndim == 1:  # one house for all the games, so it is quicker to change the weights
            card_weight = _times(card_weight, self._kinds_of_slot, traits.T)
            entry_weight = _times(entry_weight, self._kinds_of_table, traits.T)
        else:
            slots = _times(slots.flatten(1, 2), self._kinds_of_slot, traits).view(slots.shape)
            table = _times(table[:, None], self._kinds_of_table, traits)[:, 0]
        for_house, for_twins = self.weight[:, :HOUSE_SIZE], self.weight[:, HOUSE_SIZE:]
        entry = Affine(torch.cat([for_twins, entry_weight], 1), entry.bias + house @ for_house.T)
        return FirstLayers(Affine(card_weight, card.bias), slots, entry, [*twins, table])

    def _twins(self, table: Tensor) -> Tensor:
        """Columns are picked and added up by products with parts of an identity, which takes a file fewer steps."""
        identity = torch.eye(table.shape[1], dtype=table.dtype, device=table.device)
        shown = torch.cat([identity[:, self._columns[name]] for name in _TWINS], 1)
        unseen = torch.cat([identity[:, self._columns["unseen"]]] * len(_TWINS), 1)
        sums = torch.stack([shown[self._columns[name]].sum(0) for name in _TWINS], 1)
        return ((table @ shown) * (table @ unseen)) @ sums


def _times(rows: Tensor, blocks: Sequence[slice], matrix: Tensor) -> Tensor:
    """The rows, with each of these blocks of columns multiplied by the matrix."""
    parts, done = [], 0
    for block in blocks:
        parts += [rows[..., done : block.start], rows[..., block] @ matrix]
        done = block.stop
    return torch.cat([*parts, rows[..., done:]], -1)
