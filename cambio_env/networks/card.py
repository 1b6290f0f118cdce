"""The per-card network. Every slot goes through the same weights, and so does every seat: one set fits any table."""

import functools

import torch
from torch import Tensor, nn

from cambio_env.encoding.encoders import ENCODERS
from cambio_env.encoding.features import POINTS
from cambio_env.encoding.layout import LAYOUTS, layout_for_sizes
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.moves import NUM_PLAIN
from cambio_env.engine.rewards import POINTS_PER_REWARD
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS
from cambio_env.errors import CambioError, check_int
from cambio_env.networks.affine import Affine
from cambio_env.networks.base import Inputs, Network, Outputs
from cambio_env.networks.cells import CellFactory
from cambio_env.networks.logits import logits_of
from cambio_env.networks.matching import Matcher
from cambio_env.networks.memory import new_memory
from cambio_env.networks.rules import FirstLayers, RulesEncoder
from cambio_env.networks.slots import slots_of

_MAX_SIZE = 2**14


class CardNetwork(Network):
    """A torch module from observations to unmasked logits and values, with the same weights for every card and seat.

    Cards are embedded and summed into hands, and a trunk reads the table and the hands. A slot's logit is its card's
    embedding times a query from the trunk. The options from `memory` on are for our trainer.

    Args:
        observation_size: With `num_actions`, it tells the table and the kind of observation, which must not be compact.
        num_actions: The size of the action space.
        width: Of the trunk.
        card_width: Of the embeddings of cards and hands.
        depth: The layers in the trunk.
        tells_sheds: Give `shed` a query of its own, since an exchange offers it beside `swap`. Other verbs share a
            logit.
        memory: As in `Recipe`.
        per_card: As in `Recipe`.
        compares_top: As in `Recipe`.
        reads_rules: As in `Recipe`.
        privileged: The number of inputs that only the critic sees.
        adds_lead: As in `Recipe`.
        names_cards: Add an output that names each card.
    """

    def __init__(
        self,
        observation_size: int,
        num_actions: int,
        *,
        width: int = 96,
        card_width: int = 32,
        depth: int = 2,
        tells_sheds: bool = True,
        memory: str | CellFactory = "none",
        per_card: bool = False,
        compares_top: bool = False,
        reads_rules: bool = False,
        privileged: int = 0,
        adds_lead: bool = False,
        names_cards: bool = False,
    ) -> None:
        super().__init__()
        obs_type, self.num_players, max_hand = layout_for_sizes(observation_size, num_actions)
        if not (encoder := ENCODERS[obs_type]).has_slot_actions:
            raise CambioError(f"the per-card network has an action for each slot: give {encoder.title} a plain MLP")
        self._layout = layout = LAYOUTS[obs_type]
        self._adds_lead = adds_lead
        for name, size in {"width": width, "card_width": card_width, "depth": depth}.items():
            check_int(name, size, 1, _MAX_SIZE)
        # Stored runs hold the optimizer's state in the order of these layers.
        self.card = nn.Linear(layout.slot.size, card_width)
        self.hand = nn.Linear(card_width + layout.seat.size, card_width)
        self.entry = nn.Linear(layout.table.size + 3 * card_width, width)
        self.blocks = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        self.head = nn.Linear(width, NUM_PLAIN + 3 * card_width)
        self.critic = nn.Linear(width + privileged, card_width)
        self.value = nn.Linear(card_width, 1)
        self.shed = nn.Linear(width, card_width) if tells_sheds else None
        self._initialise()
        self.house = RulesEncoder(layout, width) if reads_rules else None
        self.forecaster = None  # the unprivileged value, under its name in stored files
        if reads_rules:
            self.forecaster = nn.Sequential(nn.Linear(width, card_width), nn.ReLU(), nn.Linear(card_width, 1))
        room = (MAX_PLAYERS, MAX_HAND) if reads_rules else (self.num_players, max_hand)
        self.memory = None if memory == "none" else new_memory(memory, per_card, layout, room, width, card_width)
        self.state_size = self.memory.state_size if self.memory else 0
        self.namer = nn.Linear(card_width, NUM_KINDS) if names_cards else None
        self.matcher = Matcher(layout, card_width) if compares_top else None
        if reads_rules:  # single rounds then leave those weights at zero, so that it can play in a match
            self.ignore_standing()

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

    def hidden_weights(self) -> list[Tensor]:
        return [layer.weight for layer in self._hidden_layers()]

    @torch.no_grad()
    def ignore_standing(self) -> None:
        """Clear the weights on the match's standing, which single rounds leave as they were drawn."""
        self.entry.weight[:, self._layout.table.columns["round"]] = 0
        self.hand.weight[:, self.card.out_features + self._layout.seat.columns["total"].start] = 0
        if self.memory:
            self.memory.ignore_standing()

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Any leading dimensions are a batch."""
        batch, rows = observations.shape[:-1], observations.reshape(-1, observations.shape[-1])
        none = rows[:, :0]
        logits, values, *_ = self.unroll(
            Inputs(self._layout.parts(rows, self.num_players), None, none, privileged=none)
        )
        return logits.reshape(*batch, logits.shape[1]), values.reshape(batch)

    def unroll(self, inputs: Inputs) -> Outputs:
        parts, states = inputs.observations, inputs.states
        to_trunk: list[Tensor] = []
        if isinstance(parts, Tensor):
            parts = self._layout.parts(parts, layout_for_sizes(parts.shape[1], inputs.masks.shape[1])[1])
        table, seats, by_slot = parts
        first = FirstLayers(Affine.of(self.card), by_slot, Affine.of(self.entry), [table])
        if self.house and inputs.rules is not None:
            first = self.house.encode(first, inputs.rules)
        slots = slots_of(first.slots, self._layout.slot)
        cards = slots.embedded(first.card)
        named, to_cards = slots, None  # by name, which a snap needs, where the rules encoder has put traits
        if first.slots is not by_slot and (self.memory or self.matcher):
            named = slots_of(by_slot, self._layout.slot)
        if self.memory:
            to_cards, recalled, states = self.memory(parts, named, states, inputs.sizes or [table.shape[0]])
            cards, to_trunk = cards + to_cards, [recalled]
        if self.matcher:
            cards = cards + self.matcher(table, named, to_cards)
        cards = cards.relu_()
        hands = self._hands(slots.sum_by_hand(cards), seats)
        trunk = self._trunk(first, hands, to_trunk)
        return Outputs(
            logits_of(self.head, self.shed, trunk, slots, cards, hands),
            None if inputs.privileged is None else self._value(trunk, seats, inputs.privileged),
            states,
            self.forecaster(trunk).squeeze(1) if self.forecaster else None,
            slots.by_slot(self.namer(cards)) if self.namer and inputs.sizes else None,
        )

    def _hands(self, sums: Tensor, seats: Tensor) -> Tensor:
        """Their embeddings, by game and seat."""
        rows = torch.cat([sums, seats], 2).reshape(-1, self.hand.in_features)
        return self.hand(rows).relu_().reshape(-1, seats.shape[1], self.hand.out_features)

    def _trunk(self, first: FirstLayers, hands: Tensor, added: list[Tensor]) -> Tensor:
        """It reads the table, the mover's hand, and the mean and the maximum of the others.

        One other hand is its own mean and maximum, so it is read once, by the sum of their weights. That is said in
        sizes, since a file for any table must hold both cases.
        """
        entry, width, others = first.entry, self.hand.out_features, hands[:, 1:]
        has_mean = torch.sym_min(others.shape[1] - 1, 1)
        rest, for_mean, for_maximum = entry.weight.split([entry.weight.shape[1] - 2 * width, width, width], 1)
        weight = torch.cat([rest, for_mean[:, : has_mean * width], for_maximum + for_mean * (1 - has_mean)], 1)
        if others.shape[1] == 1:
            summed_up = [hands.reshape(-1, 2 * width)]
        else:
            summed_up = [hands[:, 0], others[:, :, : has_mean * width].mean(1), others.amax(1)]
        trunk = Affine(weight, entry.bias)(torch.cat([*first.table, *summed_up], 1))
        trunk = functools.reduce(torch.add, added, trunk).relu_()
        for block in self.blocks:
            trunk = trunk + block(trunk).relu_()
        return trunk

    def _value(self, trunk: Tensor, seats: Tensor, privileged: Tensor) -> Tensor:
        values = self.value(self.critic(torch.cat([trunk, privileged], 1)).relu_()).squeeze(1)
        if not self._adds_lead:
            return values
        estimates = seats[..., self._layout.seat.columns["hand_estimate"].start] * (POINTS / POINTS_PER_REWARD)
        return values + estimates[:, 1:].mean(1) - estimates[:, 0]
