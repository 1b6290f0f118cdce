"""The per-card network, told the rules: one set of weights for every table and house."""

from typing import Any

import torch
from torch import Tensor, nn

from cambio_env.encoding.house import HOUSE_SIZE
from cambio_env.encoding.layout import LAYOUTS, layout_for_sizes
from cambio_env.engine.cards import NUM_KINDS
from cambio_env.engine.rewards import POINTS_PER_REWARD
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.networks.adapters import TorchPolicy
from cambio_env.networks.slots import AllSlots
from cambio_env.selfplay.network import Inputs, Network, Outputs

_LAYOUT = LAYOUTS[SUMMARY]
_BY_KIND = ("held", "top", "unseen", "own_known", "others_known")  # the table's features that count cards by kind
_TWINS = 2  # the unseen cards of the held card's kind, and of the top card's


class HouseNetwork(Network):
    """It knows a card by what it is worth and what it does, never by its name, so that new values and powers work.

    `rules` is one row for the whole batch, or one for each game.
    """

    def __init__(self, setup: Setup, width: int, card_width: int, depth: int) -> None:
        super().__init__(setup, width, card_width, depth, tells_sheds=True)
        self.house = nn.Linear(HOUSE_SIZE + _TWINS, width, bias=False)
        self.forecaster = nn.Sequential(nn.Linear(width, card_width), nn.ReLU(), nn.Linear(card_width, 1))
        super().ignore_standing()  # single rounds leave these weights at zero, so that it can play in a match

    def playing(self, name: str, setup: Setup, **more: Any) -> TorchPolicy:
        return super().playing(name, setup, reads_rules=True, gives_value=setup.reward == "margin", **more)

    @torch.no_grad()
    def start_critic(self) -> None:
        """As a copy of the forecaster, so that the first advantages are sound."""
        hidden, _, last = self.forecaster
        self.critic.weight.copy_(nn.functional.pad(hidden.get_parameter("weight"), (0, self._privileged_size)))
        self.critic.bias.copy_(hidden.get_parameter("bias"))
        self.value.load_state_dict(last.state_dict())

    def forward(self, table: Tensor, seats: Tensor, slots: Tensor, rules: Tensor) -> Any:  # type: ignore[override]
        logits, trunk = self._read_under(table, seats, slots, rules)
        return logits, self.forecaster(trunk).squeeze(1) * POINTS_PER_REWARD

    def unroll(self, inputs: Inputs) -> Outputs:
        assert inputs.rules is not None
        _, num_players = layout_for_sizes(inputs.observations.shape[1], inputs.masks.shape[1])
        logits, trunk = self._read_under(*_LAYOUT.parts(inputs.observations, num_players), rules=inputs.rules)
        values = self._value(torch.cat([trunk, inputs.privileged], 1))
        return Outputs(logits, values, forecasts=self.forecaster(trunk).squeeze(1))

    def _read_under(self, table: Tensor, seats: Tensor, slots: Tensor, rules: Tensor) -> tuple[Tensor, Tensor]:
        house, traits = rules[..., :HOUSE_SIZE], rules[..., HOUSE_SIZE:].unflatten(-1, (NUM_KINDS, NUM_KINDS))
        named = {name: table[:, columns] for name, columns in _LAYOUT.table.columns.items()}
        twins = [(named[name] * named["unseen"]).sum(1, keepdim=True).to(table.dtype) for name in ("held", "top")]
        told = self.house(torch.cat([house.expand(table.shape[0], -1), *twins], 1))
        by_trait = torch.stack([named[name] for name in _BY_KIND], 1) @ traits
        table = torch.cat([*(named | dict(zip(_BY_KIND, by_trait.unbind(1), strict=True))).values()], 1)
        cards = AllSlots(_with_traits(slots, traits), _LAYOUT.slot)
        return self._think(table, seats, cards, cards.embedded(self.card).relu(), told)


def _with_traits(slots: Tensor, traits: Tensor) -> Tensor:
    kind, in_a_row = _LAYOUT.slot.columns["kind"], slots.flatten(1, 2)
    parts = in_a_row[..., : kind.start], in_a_row[..., kind] @ traits, in_a_row[..., kind.stop :]
    return torch.cat(parts, 2).view(slots.shape)
