"""The per-card network. Every slot goes through the same weights, and so does every seat: one set fits any table."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from cambio_env.encoding.layout import LAYOUTS, layout_for_sizes
from cambio_env.engine.moves import NUM_PLAIN, Verb
from cambio_env.errors import CambioError, WrongType, check_int
from cambio_env.networks.slots import Slots, slots_of

_NUM_TABLE_VERBS = len(Verb) - Verb.LOOK
_MAX_SIZE = 2**14


class CardNetwork(nn.Module):
    """From observations to unmasked logits and values. The two sizes tell it the table and the kind of observation.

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
        self._layout, self.num_players = layout_for_sizes(observation_size, num_actions)
        layout = LAYOUTS[self._layout]
        for name, size in {"width": width, "card_width": card_width, "depth": depth}.items():
            check_int(name, size, 1, _MAX_SIZE)
        self.card = nn.Linear(layout.slot.size, card_width)
        self.hand = nn.Linear(card_width + layout.seat.size, card_width)
        self.entry = nn.Linear(layout.table.size + 3 * card_width, width)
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
        table, seats, slots = self._parts(observations)
        return self._think(table, seats, slots, slots.embedded(self.card).relu())

    def _parts(self, observations: Tensor) -> tuple[Tensor, Tensor, Slots]:
        layout = LAYOUTS[self._layout]
        table, seats, slots = layout.parts(observations, self.num_players)
        return table, seats, slots_of(slots, layout.slot)

    def _think(
        self, table: Tensor, seats: Tensor, slots: Slots, cards: Tensor, recalled: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The logits and the trunk's output, from the cards' embeddings and what a memory adds to the trunk."""
        hands = self.hand(torch.cat([slots.sum_by_hand(cards), seats], 2)).relu()
        others = hands[:, 1:]
        rivals = (others[:, 0], others[:, 0]) if others.shape[1] == 1 else (others.mean(1), others.amax(1))
        trunk = self.entry(torch.cat([table, hands[:, 0], *rivals], 1))
        trunk = (trunk if recalled is None else trunk + recalled).relu()
        for block in self.blocks:
            trunk = trunk + block(trunk).relu()
        return self._logits(trunk, slots, cards, others), trunk

    def _logits(self, trunk: Tensor, slots: Slots, cards: Tensor, others: Tensor) -> Tensor:
        width = self.card.out_features
        plain, card_queries, hand_query = self.head(trunk).split([NUM_PLAIN, 2 * width, width], 1)
        by_slot = slots.score(cards, card_queries.unflatten(1, (2, width)))
        swap = give = shed = own = by_slot[:, 0]
        if self.shed is not None:
            shed = own + slots.score_own(cards, self.shed(trunk))
        theirs = (by_slot[:, 1:] + (others * hand_query[:, None]).sum(2, keepdim=True) / width**0.5).flatten(1)
        return torch.cat([plain, swap, give, shed, *[own, theirs] * _NUM_TABLE_VERBS], 1)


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
