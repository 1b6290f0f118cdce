"""The per-card network. Every slot goes through the same weights, and so does every seat: one set fits any table."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from cambio_env.encoding.layout import SEAT_SIZE, SLOT_COLUMNS, SLOT_SIZE, TABLE_SIZE, table_shape
from cambio_env.engine.moves import NUM_PLAIN, Verb, moves_for
from cambio_env.errors import CambioError, WrongType, check_int

_NUM_TABLE_VERBS = len(Verb) - Verb.LOOK
_OCCUPIED = SLOT_COLUMNS["occupied"].start
_MAX_SIZE = 2**14


class CardNetwork(nn.Module):
    """From observations to unmasked logits and values. The two sizes tell it the players and the slots in a hand.

    Cards are embedded and summed into hands, and a trunk reads the table and the hands. A slot's logit is its card's
    embedding times a query from the trunk. The verbs share that logit, since a decision offers one of them, except
    that an exchange offers `shed` beside `swap`.
    """

    _tells_sheds = True  # whether `shed` has a query of its own
    _privileged_size = 0  # further inputs to the value

    def __init__(
        self, observation_size: int, num_actions: int, *, width: int = 96, card_width: int = 32, depth: int = 2
    ) -> None:
        super().__init__()
        self.num_players, max_hand = table_shape(observation_size)
        if num_actions != (expected := len(moves_for(self.num_players, max_hand))):
            raise CambioError(f"an observation of {observation_size} goes with {expected} actions, not {num_actions}")
        for name, size in {"width": width, "card_width": card_width, "depth": depth}.items():
            check_int(name, size, 1, _MAX_SIZE)
        self.card = nn.Linear(SLOT_SIZE, card_width)
        self.hand = nn.Linear(card_width + SEAT_SIZE, card_width)
        self.entry = nn.Linear(TABLE_SIZE + 3 * card_width, width)
        self.blocks = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        self.head = nn.Linear(width, NUM_PLAIN + 3 * card_width)
        self.critic = nn.Linear(width + self._privileged_size, card_width)
        self.value = nn.Linear(card_width, 1)
        self.shed = nn.Linear(width, card_width) if self._tells_sheds else None
        self._initialise()

    @torch.no_grad()
    def _initialise(self) -> None:
        for layer in (*self._hidden_layers(), self.critic):
            nn.init.orthogonal_(layer.weight, 2**0.5)
            layer.bias.zero_()
        for layer in filter(None, (self.head, self.value, self.shed)):
            layer.weight *= 0.05
            layer.bias.zero_()

    def _hidden_layers(self) -> list[nn.Linear]:
        return [self.card, self.hand, self.entry, *(block for block in self.blocks if isinstance(block, nn.Linear))]

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Any leading dimensions are a batch."""
        batch = observations.shape[:-1]
        logits, trunk = self._read(observations.reshape(-1, observations.shape[-1]))
        return logits.reshape(*batch, logits.shape[1]), self._value(trunk).reshape(batch)

    def _value(self, features: Tensor) -> Tensor:
        return self.value(self.critic(features).relu()).squeeze(1)

    def _read(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        slots_start = TABLE_SIZE + self.num_players * SEAT_SIZE
        seats = observations[:, TABLE_SIZE:slots_start].unflatten(1, (self.num_players, SEAT_SIZE))
        slots = observations[:, slots_start:].unflatten(1, (self.num_players, -1, SLOT_SIZE))
        cards = (_AllSlots if torch.compiler.is_exporting() else _OccupiedSlots)(slots, self.card)
        hands = self.hand(torch.cat([cards.sum_by_hand(), seats], 2)).relu()
        others = hands[:, 1:]
        rivals = (others[:, 0], others[:, 0]) if self.num_players == 2 else (others.mean(1), others.amax(1))
        trunk = self.entry(torch.cat([observations[:, :TABLE_SIZE], hands[:, 0], *rivals], 1)).relu()
        for block in self.blocks:
            trunk = trunk + block(trunk).relu()
        return self._logits(trunk, cards, others), trunk

    def _logits(self, trunk: Tensor, cards: "_AllSlots | _OccupiedSlots", others: Tensor) -> Tensor:
        width = self.card.out_features
        plain, card_queries, hand_query = self.head(trunk).split([NUM_PLAIN, 2 * width, width], 1)
        by_slot = cards.score(card_queries.unflatten(1, (2, width)))
        own = by_slot[:, 0]
        shed = own if self.shed is None else own + cards.score(self.shed(trunk)[:, None].expand(-1, 2, -1))[:, 0]
        theirs = (by_slot[:, 1:] + (others * hand_query[:, None]).sum(2, keepdim=True) / width**0.5).flatten(1)
        swap = give = own
        return torch.cat([plain, swap, give, shed, *[own, theirs] * _NUM_TABLE_VERBS], 1)


class _OccupiedSlots:
    """The embeddings of the slots that hold a card. Most are empty, so this is the quick way to train."""

    def __init__(self, slots: Tensor, embed: nn.Linear) -> None:
        self._shape = _, players, max_hand = slots.shape[:3]
        in_a_row = slots.flatten(0, 2)  # a copy, and still quicker than indexing by game, seat and slot
        self._slot = in_a_row[:, _OCCUPIED].nonzero().squeeze(1)
        self._hand = self._slot // max_hand
        self._query = self._hand // players * 2 + (self._hand % players > 0)
        self._cards = embed(in_a_row.index_select(0, self._slot)).relu_()

    def sum_by_hand(self) -> Tensor:
        games, players, _ = self._shape
        sums = self._cards.new_zeros(games * players, self._cards.shape[1]).index_add_(0, self._hand, self._cards)
        return sums.unflatten(0, (games, players))

    def score(self, queries: Tensor) -> Tensor:
        """Each card times its game's first query if it is the mover's own, else the second."""
        scores = (self._cards * queries.flatten(0, 1).index_select(0, self._query)).sum(1)
        return scores.new_zeros(self._shape.numel()).index_copy_(0, self._slot, scores).view(self._shape)


class _AllSlots:
    """The same numbers from shapes that do not depend on the data, for a policy file."""

    def __init__(self, slots: Tensor, embed: nn.Linear) -> None:
        self._cards = embed(slots).relu() * slots[..., _OCCUPIED, None]

    def sum_by_hand(self) -> Tensor:
        return self._cards.sum(2)

    def score(self, queries: Tensor) -> Tensor:
        own, theirs = self._cards[:, :1] @ queries[:, :1, :, None], self._cards[:, 1:] @ queries[:, 1:, :, None]
        return torch.cat([own, theirs], 1).squeeze(3)


def check_factory(factory: Any) -> Callable[[int, int], nn.Module]:
    """A user's network is given as what makes it, so that a seed decides its weights and a saved run can remake it."""
    if isinstance(factory, nn.Module) or not callable(factory):
        wanted = "a class or function that makes a module from (observation_size, num_actions)"
        raise WrongType(f"network must be {wanted}, not an instance of {type(factory).__name__}")
    return factory


def logits_and_values(network: nn.Module, observations: Tensor) -> tuple[Tensor, Tensor]:
    """What a user's network gives for a batch. Its values may be a column."""
    output, count = network(observations), observations.shape[0]
    if not isinstance(output, tuple | list) or len(output) != 2 or output[1].numel() != count:
        raise CambioError(f"{type(network).__name__} must return (logits, values), with one value for each observation")
    return output[0], output[1].reshape(count)
