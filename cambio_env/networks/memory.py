"""The memories that the per-card network can have. Each adds to the cards' embeddings and to the trunk.

A memory has `room` for so many players and slots, and plays at any table that fits in it.
"""

from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torch.nn.utils.rnn import PackedSequence

from cambio_env.encoding.layout import Layout
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.networks.affine import Affine
from cambio_env.networks.cells import Cell, CellFactory
from cambio_env.networks.slots import Slots

Parts: TypeAlias = tuple[Tensor, Tensor, Tensor]  # of observations: the table, the seats and the slots

_SURE = 6.0  # a logit that all but opens a gate
_CELLS: dict[str, CellFactory | None] = {"gru": nn.GRUCell, "lstm": nn.LSTMCell, "cards": None}
_LAYERS = {"gru": nn.GRU, "lstm": nn.LSTM}  # the same for whole sequences, under the names in stored runs


class Recalled(NamedTuple):
    for_cards: Tensor
    for_trunk: Tensor
    states: Tensor  # after the step, if there is only one


def _filling(room: tuple[int, int], by_slot: Tensor) -> Tensor:
    return pad(by_slot, (0, 0, 0, room[1] - by_slot.shape[2], 0, room[0] - by_slot.shape[1])).flatten(1)


class CardMemory(nn.Module):
    """A state for each card, which follows it from slot to slot, and a vector for the table.

    With no `cell`, a gate that reads only the observation writes the state, so the layers run on whole sequences.
    """

    def __init__(
        self, layout: Layout, room: tuple[int, int], width: int, card_width: int, cell: CellFactory | None
    ) -> None:
        super().__init__()
        table, slot = layout.table, layout.slot
        self.write, self.context = nn.Linear(slot.size, 2 * card_width), nn.Linear(table.size, 2 * card_width)
        self.note, self._round = nn.Linear(table.size, 2 * card_width), table.columns["round"]
        self.to_card = nn.Linear(card_width, card_width, bias=False)
        self.to_trunk = nn.Linear(card_width, width, bias=False)
        self.cell = None if cell is None else Cell(cell, 2 * card_width, card_width)
        self._sizes = [room[0] * room[1] * (self.cell.state_size if self.cell else card_width), card_width]
        self._room, self.state_size, self._from_seat = room, sum(self._sizes), slot.columns["from_seat"]
        self._initialise(layout, card_width)

    @torch.no_grad()
    def _initialise(self, layout: Layout, card_width: int) -> None:
        nn.init.eye_(self.to_card.weight)
        self.context.weight *= 0.1
        self.note.weight *= 0.1
        self.note.bias[:card_width] = 0
        self.note.bias[card_width:] = torch.linspace(1, _SURE, card_width)
        self.note.weight[card_width:, layout.table.columns["new_round"]] = -2 * _SURE
        nn.init.orthogonal_(self.write.weight[: None if self.cell else card_width], 2**0.5)
        if self.cell:
            return
        # A card's memory starts out overwritten when its face is shown, and kept otherwise: most of it for long.
        kind, named = layout.slot.columns["kind"], min(NUM_KINDS, card_width)
        self.write.bias[card_width:] = torch.linspace(4 * _SURE, 0, card_width).clamp(max=_SURE)
        self.write.weight[card_width:, kind] = -2 * _SURE
        # It begins with the card's kind, which is where the network looks for it.
        self.write.weight[:named] = self.write.bias[:named] = self.context.bias[:named] = 0
        nn.init.eye_(self.write.weight[:named, kind])

    def forward(self, parts: Parts, slots: Slots, states: Tensor, sizes: list[int]) -> Recalled:
        table, (_, players, max_hand, _) = parts[0], parts[2].shape
        cards_before, notes_before = states.split(self._sizes, 1)
        cards_before = cards_before.unflatten(1, (*self._room, -1)).narrow(1, 0, players).narrow(2, 0, max_hand)
        written = slots.embedded(Affine.of(self.write)) + slots.of_game(self.context(table))
        has_past = slots.features[..., self._from_seat].sum(-1, keepdim=True)
        if self.cell:
            cards = slots.carry(self._step_cell, [written.relu(), has_past], cards_before, sizes)
        else:
            fresh, gate = written.chunk(2, -1)
            keep = gate.sigmoid() * has_past
            cards = slots.carry(torch.addcmul, [fresh * (1 - keep), keep], cards_before, sizes)
        notes = self._notes(table, notes_before, sizes)
        if len(sizes) == 1:
            states = torch.cat([_filling(self._room, slots.by_slot(cards)), notes], 1)
        return Recalled(self.to_card(cards[..., : self.to_card.in_features]), self.to_trunk(notes.tanh()), states)

    def _step_cell(self, inputs: Tensor, has_past: Tensor, before: Tensor) -> Tensor:
        assert self.cell
        return self.cell(inputs, before * has_past)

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


class TableMemory(nn.Module):
    """One state, from the whole observation. Its cell must learn for itself where each card lies."""

    def __init__(
        self, layout: Layout, room: tuple[int, int], width: int, card_width: int, cell: str | CellFactory
    ) -> None:
        super().__init__()
        self._layout, self._room, self.read = layout, room, nn.Linear(layout.size(*room), width)
        self.cell = _LAYERS[cell](width, width) if isinstance(cell, str) else Cell(cell, width, width)
        self.state_size = self.cell.state_size if isinstance(self.cell, Cell) else width * (1 + (cell == "lstm"))
        self.to_card = nn.Linear(width, room[0] * room[1] * card_width, bias=False)
        self.to_trunk = nn.Linear(width, width, bias=False)
        nn.init.orthogonal_(self.read.weight, 2**0.5)

    def forward(self, parts: Parts, slots: Slots, states: Tensor, sizes: list[int]) -> Recalled:
        (table, seats, by_slot), (_, players, max_hand, _) = parts, parts[2].shape
        seats = pad(seats, (0, 0, 0, self._room[0] - players)).flatten(1)
        inputs = self.read(torch.cat([table, seats, _filling(self._room, by_slot)], 1)).relu()
        outputs, states = (self._by_steps if isinstance(self.cell, Cell) else self._at_once)(inputs, states, sizes)
        for_cards = self.to_card(outputs).unflatten(1, (*self._room, -1)).narrow(1, 0, players).narrow(2, 0, max_hand)
        return Recalled(slots.of_slot(for_cards), self.to_trunk(outputs), states)

    def _by_steps(self, inputs: Tensor, states: Tensor, sizes: list[int]) -> tuple[Tensor, Tensor]:
        steps = []
        for step in inputs.split(sizes) if len(sizes) > 1 else [inputs]:
            states = self.cell(step, states[: step.shape[0]])
            steps.append(states[:, : self.read.out_features])
        return torch.cat(steps), states

    def _at_once(self, inputs: Tensor, states: Tensor, sizes: list[int]) -> tuple[Tensor, Tensor]:
        halves = tuple(half[None].contiguous() for half in states.split(self.read.out_features, 1))
        before = halves if len(halves) > 1 else halves[0]
        if len(sizes) > 1:
            return self.cell(PackedSequence(inputs, torch.tensor(sizes)), before)[0].data, states
        outputs, after = self.cell(inputs[None], before)
        return outputs[0], (torch.cat(after, 2) if len(halves) > 1 else after)[0]

    @torch.no_grad()
    def ignore_standing(self) -> None:
        table, seats, _ = self._layout.parts(self.read.weight, self._room[0])
        table[:, self._layout.table.columns["round"]] = seats[..., self._layout.seat.columns["total"]] = 0


def new_memory(
    kind: str | CellFactory, per_card: bool, layout: Layout, room: tuple[int, int], width: int, card_width: int
) -> CardMemory | TableMemory:
    if per_card or kind == "cards":
        return CardMemory(layout, room, width, card_width, _CELLS[kind] if isinstance(kind, str) else kind)
    return TableMemory(layout, room, width, card_width, kind)
