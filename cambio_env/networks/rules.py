"""Telling the per-card network the rules, so that one set of weights plays at every table and house."""

import torch
from torch import Tensor, nn

from cambio_env.encoding.house import HOUSE_SIZE
from cambio_env.encoding.layout import Layout
from cambio_env.engine.cards import NUM_KINDS

_TWINS = ("held", "top")  # the unseen cards of their kinds are counted, since traits do not tell ranks apart


class RulesEncoder(nn.Linear):
    """A card is known by what it is worth and what it does, never by its name, so that new values and powers work."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__(HOUSE_SIZE + len(_TWINS) * ("unseen" in layout.table.columns), width, bias=False)
        self._columns, self._kind = layout.table.columns, layout.slot.columns["kind"]

    def encode(self, table: Tensor, slots: Tensor, rules: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The table and the slots with traits in place of kinds, and what the house adds to the trunk."""
        house, traits = rules[..., :HOUSE_SIZE], rules[..., HOUSE_SIZE:].unflatten(-1, (NUM_KINDS, NUM_KINDS))
        named = {name: table[:, columns] for name, columns in self._columns.items()}
        twins = [(named[name] * named["unseen"]).sum(1, keepdim=True) for name in _TWINS if "unseen" in named]
        told = self(torch.cat([house.expand(table.shape[0], -1), *twins], 1))
        by_kind = [name for name, part in named.items() if part.shape[1] == NUM_KINDS]
        by_trait = torch.stack([named[name] for name in by_kind], 1) @ traits
        table = torch.cat([*(named | dict(zip(by_kind, by_trait.unbind(1), strict=True))).values()], 1)
        kind, in_a_row = self._kind, slots.flatten(1, 2)
        parts = in_a_row[..., : kind.start], in_a_row[..., kind] @ traits, in_a_row[..., kind.stop :]
        return table, torch.cat(parts, 2).view(slots.shape), told
