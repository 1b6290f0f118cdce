"""The memories that the per-card network can have. Each adds to the cards' embeddings and to the trunk.

A memory has `room` for so many players and slots, and plays at any table that fits in it.
"""

from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import PackedSequence

from cambio_env.encoding.layout import Layout
from cambio_env.networks.slots import Slots

Parts: TypeAlias = tuple[Tensor, Tensor, Tensor]  # of observations: the table, the seats and the slots

_SURE = 6.0  # a logit that all but opens a gate


class Recalled(NamedTuple):
    for_cards: Tensor
    for_trunk: Tensor
    states: Tensor  # after the step, if there is only one


def _filling(room: tuple[int, int], by_slot: Tensor) -> Tensor:
    return pad(by_slot, (0, 0, 0, room[1] - by_slot.shape[2], 0, room[0] - by_slot.shape[1])).flatten(1)


class CardMemory(nn.Module):
    """A vector for each card, which follows it from slot to slot, and one for the table.

    The gates read only the observation, so all the layers run on whole sequences at once.
    """

    def __init__(self, layout: Layout, room: tuple[int, int], width: int, card_width: int) -> None:
        super().__init__()
        table, slot = layout.table, layout.slot
        self._room, self._sizes = room, [room[0] * room[1] * card_width, card_width]
        self.state_size, self._from_seat = sum(self._sizes), slot.columns["from_seat"]
        self.write, self.context = nn.Linear(slot.size, 2 * card_width), nn.Linear(table.size, 2 * card_width)
        self.note, self._round = nn.Linear(table.size, 2 * card_width), table.columns["round"]
        self.to_card = nn.Linear(card_width, card_width, bias=False)
        self.to_trunk = nn.Linear(card_width, width, bias=False)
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

    def forward(self, parts: Parts, slots: Slots, states: Tensor, sizes: list[int]) -> Recalled:
        table, (_, players, max_hand, _) = parts[0], parts[2].shape
        cards_before, notes_before = states.split(self._sizes, 1)
        cards_before = cards_before.unflatten(1, (*self._room, -1)).narrow(1, 0, players).narrow(2, 0, max_hand)
        fresh, gate = (slots.embedded(self.write) + slots.of_game(self.context(table))).chunk(2, -1)
        keep = gate.sigmoid() * slots.features[..., self._from_seat].sum(-1, keepdim=True)  # a new card has no past
        cards = slots.carry(fresh * (1 - keep), keep, cards_before, sizes)
        notes = self._notes(table, notes_before, sizes)
        if len(sizes) == 1:
            states = torch.cat([_filling(self._room, slots.by_slot(cards)), notes], 1)
        return Recalled(self.to_card(cards), self.to_trunk(notes.tanh()), states)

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

    def __init__(self, layout: Layout, room: tuple[int, int], width: int, card_width: int, is_lstm: bool) -> None:
        super().__init__()
        self._layout, self._room, self._parts = layout, room, 2 if is_lstm else 1
        self.state_size = self._parts * width
        self.read, self.cell = nn.Linear(layout.size(*room), width), (nn.LSTM if is_lstm else nn.GRU)(width, width)
        self.to_card = nn.Linear(width, room[0] * room[1] * card_width, bias=False)
        self.to_trunk = nn.Linear(width, width, bias=False)
        nn.init.orthogonal_(self.read.weight, 2**0.5)

    def forward(self, parts: Parts, slots: Slots, states: Tensor, sizes: list[int]) -> Recalled:
        (table, seats, by_slot), (_, players, max_hand, _) = parts, parts[2].shape
        seats = pad(seats, (0, 0, 0, self._room[0] - players)).flatten(1)
        inputs = self.read(torch.cat([table, seats, _filling(self._room, by_slot)], 1)).relu()
        halves = tuple(half[None].contiguous() for half in states.chunk(self._parts, 1))
        before = halves if self._parts > 1 else halves[0]
        if len(sizes) == 1:
            outputs, after = self.cell(inputs[None], before)
            outputs, states = outputs[0], (torch.cat(after, 2) if self._parts > 1 else after)[0]
        else:
            outputs = self.cell(PackedSequence(inputs, torch.tensor(sizes)), before)[0].data
        for_cards = self.to_card(outputs).unflatten(1, (*self._room, -1)).narrow(1, 0, players).narrow(2, 0, max_hand)
        return Recalled(slots.of_slot(for_cards), self.to_trunk(outputs), states)

    @torch.no_grad()
    def ignore_standing(self) -> None:
        table, seats, _ = self._layout.parts(self.read.weight, self._room[0])
        table[:, self._layout.table.columns["round"]] = seats[..., self._layout.seat.columns["total"]] = 0


def new_memory(kind: str, layout: Layout, room: tuple[int, int], *widths: int) -> CardMemory | FlatMemory:
    width, card_width = widths
    if kind == "cards":
        return CardMemory(layout, room, width, card_width)
    return FlatMemory(layout, room, width, card_width, is_lstm=kind == "lstm")
