"""Telling each card whether it has the rank of the pile's top. A network never finds out that two one-hots agree."""

import torch
from torch import Tensor, nn

from cambio_env.agents.masks import SAME_RANK
from cambio_env.encoding.layout import Layout
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.networks.slots import Slots


class Matcher(nn.Linear):
    """It compares the card as seen, and as remembered: the first numbers that a memory gives it are read as a kind."""

    same_rank: Tensor

    def __init__(self, layout: Layout, card_width: int) -> None:
        super().__init__(2, card_width, bias=False)
        self._top, self._kind = layout.table.columns["top"], layout.slot.columns["kind"]
        self.register_buffer("same_rank", torch.tensor(SAME_RANK, dtype=torch.float32))

    def forward(self, table: Tensor, slots: Slots, recalled: Tensor | None) -> Tensor:  # type: ignore[override]
        top, named = slots.of_game(table[:, self._top] @ self.same_rank), min(NUM_KINDS, self.out_features)
        seen = (slots.features[..., self._kind] * top).sum(-1)
        remembered = seen if recalled is None else (recalled[..., :named] * top[..., :named]).sum(-1)
        return super().forward(torch.stack([seen, remembered], -1))
