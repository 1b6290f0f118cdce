"""The memories that the per-card network can have. Each adds to the cards' embeddings and to the trunk.

A batch holds the steps of some sequences, `sizes` rows at a time, with the longest sequences first.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence

from cambio_env.encoding.layout import LAYOUTS, observation_size, standing_mask
from cambio_env.engine.setup import Setup
from cambio_env.networks.slots import Slots

_SURE = 6.0  # a logit that all but opens a gate


class Recalled(NamedTuple):
    for_cards: Tensor
    for_trunk: Tensor
    states: Tensor | None  # after the step, if there is only one


class CardMemory(nn.Module):
    """A vector for each card, which follows it from slot to slot, and one for the table.

    The gates read only the observation, so all the layers run on whole sequences at once.
    """

    def __init__(self, setup: Setup, width: int, card_width: int) -> None:
        super().__init__()
        table, slot = LAYOUTS[setup.obs_type].table, LAYOUTS[setup.obs_type].slot
        self._sizes = [setup.num_players * setup.rules.max_hand * card_width, card_width]
        self.state_size, self._from_seat = sum(self._sizes), slot.columns["from_seat"]
        self.write, self.context = nn.Linear(slot.size, 2 * card_width), nn.Linear(table.size, 2 * card_width)
        self.note, self._round = nn.Linear(table.size, 2 * card_width), table.columns["round"]
        self.to_card, self.to_trunk = (
            nn.Linear(card_width, card_width, bias=False),
            nn.Linear(card_width, width, bias=False),
        )
        with torch.no_grad():
            nn.init.orthogonal_(self.write.weight[:card_width], 2**0.5)
            nn.init.orthogonal_(self.to_card.weight)
            self.context.weight *= 0.1
            self.note.weight *= 0.1
            self.note.bias[:card_width] = 0
            # A card's memory starts out overwritten when its face is shown, and kept otherwise: most of it for long.
            self.write.bias[card_width:] = torch.linspace(0, 4 * _SURE, card_width).clamp(max=_SURE)
            self.write.weight[card_width:, slot.columns["kind"]] = -2 * _SURE
            self.note.bias[card_width:] = torch.linspace(1, _SURE, card_width)
            self.note.weight[card_width:, table.columns["new_round"]] = -2 * _SURE

    def forward(self, observations: Tensor, table: Tensor, slots: Slots, states: Tensor, sizes: list[int]) -> Recalled:
        cards_before, notes_before = states.split(self._sizes, 1)
        fresh, gate = (slots.embedded(self.write) + slots.of_game(self.context(table))).chunk(2, -1)
        keep = gate.sigmoid() * slots.features[..., self._from_seat].sum(-1, keepdim=True)  # a new card has no past
        cards = slots.carry(fresh * (1 - keep), keep, cards_before, sizes)
        notes = self._notes(table, notes_before, sizes)
        after = torch.cat([slots.by_slot(cards).flatten(1), notes], 1) if len(sizes) == 1 else None
        return Recalled(self.to_card(cards), self.to_trunk(notes.tanh()), after)

    @torch.no_grad()
    def ignore_standing(self) -> None:
        self.context.weight[:, self._round] = self.note.weight[:, self._round] = 0

    def _notes(self, table: Tensor, before: Tensor, sizes: list[int]) -> Tensor:
        """Running sums, such as a count of the cards that are gone."""
        fresh, gate = self.note(table).chunk(2, 1)
        if len(sizes) == 1:
            return fresh + gate.sigmoid() * before
        notes = [before]
        for new, kept in zip(fresh.split(sizes), gate.sigmoid().split(sizes), strict=True):
            notes.append(torch.addcmul(new, kept, notes[-1][: len(new)]))
        return torch.cat(notes[1:])


class FlatMemory(nn.Module):
    """A GRU or an LSTM over the whole observation, which must learn for itself where each card lies."""

    def __init__(self, setup: Setup, width: int, card_width: int, kind: type[nn.GRU] | type[nn.LSTM]) -> None:
        super().__init__()
        self._standing = standing_mask(setup)
        self._parts = 2 if kind is nn.LSTM else 1
        self.state_size = self._parts * width
        self.read, self.cell = nn.Linear(observation_size(setup), width), kind(width, width)
        self.to_card = nn.Linear(width, setup.num_players * setup.rules.max_hand * card_width, bias=False)
        self.to_trunk = nn.Linear(width, width, bias=False)
        nn.init.orthogonal_(self.read.weight, 2**0.5)

    def forward(self, observations: Tensor, table: Tensor, slots: Slots, states: Tensor, sizes: list[int]) -> Recalled:
        inputs, parts = (
            self.read(observations).relu(),
            [part[None].contiguous() for part in states.chunk(self._parts, 1)],
        )
        before = tuple(parts) if self._parts > 1 else parts[0]
        if len(sizes) == 1:
            outputs, after = self.cell(inputs[None], before)
            outputs, after = outputs[0], (torch.cat(after, 2) if self._parts > 1 else after)[0]
        else:
            outputs, after = self.cell(PackedSequence(inputs, torch.tensor(sizes)), before)[0].data, None
        return Recalled(slots.of_slot(self.to_card(outputs)), self.to_trunk(outputs), after)

    @torch.no_grad()
    def ignore_standing(self) -> None:
        self.read.weight[:, self._standing] = 0


def new_memory(kind: str, setup: Setup, width: int, card_width: int) -> CardMemory | FlatMemory:
    if kind == "cards":
        return CardMemory(setup, width, card_width)
    return FlatMemory(setup, width, card_width, nn.LSTM if kind == "lstm" else nn.GRU)
