"""A per-card network. Every slot goes through the same weights, and so does every seat: one set fits any table."""

import torch
from torch import Tensor, nn

from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.encoding.layout import SEAT_COLUMNS, SEAT_SIZE, SLOT_COLUMNS, SLOT_SIZE, TABLE_COLUMNS, TABLE_SIZE
from cambio_env.engine.moves import NUM_OWN_VERBS, NUM_PLAIN, Verb
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.selfplay.privileged import PRIVILEGED_SIZE

NUM_TABLE_VERBS = len(Verb) - Verb.LOOK
_OCCUPIED = SLOT_COLUMNS["occupied"].start


class Network(nn.Module):
    """Cards are embedded and summed into hands, and a trunk reads the table and the hands.

    A slot's logit is its card's embedding times a query from the trunk. A decision offers at most one verb that
    names a slot, so all verbs share that logit.
    """

    CRITIC = ("critic.", "value.")  # the weights that a policy file lacks

    def __init__(self, num_players: int, width: int, card_width: int, depth: int) -> None:
        super().__init__()
        self.num_players = num_players
        self.card = nn.Linear(SLOT_SIZE, card_width)
        self.hand = nn.Linear(card_width + SEAT_SIZE, card_width)
        self.entry = nn.Linear(TABLE_SIZE + 3 * card_width, width)
        self.blocks = nn.ModuleList(nn.Linear(width, width) for _ in range(depth - 1))
        self.head = nn.Linear(width, NUM_PLAIN + 3 * card_width)
        self.critic = nn.Linear(width + PRIVILEGED_SIZE, card_width)
        self.value = nn.Linear(card_width, 1)
        with torch.no_grad():
            for layer in (*self.hidden_layers(), self.critic):
                nn.init.orthogonal_(layer.weight, 2**0.5)
                layer.bias.zero_()
            for layer in (self.head, self.value):
                layer.weight *= 0.05
                layer.bias.zero_()

    def hidden_layers(self) -> list[nn.Linear]:
        return [self.card, self.hand, self.entry, *(block for block in self.blocks if isinstance(block, nn.Linear))]

    @torch.no_grad()
    def ignore_standing(self) -> None:
        """Clear the weights on the match's standing: single rounds leave them as they were drawn."""
        self.entry.weight[:, TABLE_COLUMNS["round"]] = 0
        self.hand.weight[:, self.card.out_features + SEAT_COLUMNS["total"].start] = 0

    def forward(self, observations: Tensor) -> Tensor:
        """Unmasked logits. This is all that a policy file holds."""
        return self._read(observations)[0]

    def with_value(self, observations: Tensor, privileged: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and the mover's expected return. Only the value sees the privileged."""
        logits, trunk = self._read(observations)
        return logits, self.value(self.critic(torch.cat([trunk, privileged], 1)).relu()).squeeze(1)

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
        theirs = (by_slot[:, 1:] + (others * hand_query[:, None]).sum(2, keepdim=True) / width**0.5).flatten(1)
        return torch.cat([plain, *[own] * NUM_OWN_VERBS, *[own, theirs] * NUM_TABLE_VERBS], 1)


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


class LivePolicy(NetworkPolicy):
    """A network in memory, as a Policy."""

    def __init__(self, name: str, network: Network, setup: Setup, seed: int = 0) -> None:
        super().__init__(name, setup, seed)
        self.network = network
        self.remembered = setup.snap_mask == "remembered"

    @torch.inference_mode()
    def logits(self, observations: Array, masks: Array) -> Array:
        return self.network(torch.from_numpy(observations).to(self.network.card.weight.device)).cpu().numpy()
