"""A player whose moves come from a network's logits, be it a policy file or a torch module."""

from typing import Any

import numpy as np

from cambio_env.agents.any_table import AnyTable
from cambio_env.agents.masks import is_idle_window, remembered_only, without_exchanges
from cambio_env.agents.player import Answer, Player, sample
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError


class NetworkPlayer(Player):
    """Subclasses write `run`."""

    def __init__(self, policy: Any, table: Setup) -> None:
        super().__init__(policy, table)
        spec = policy.spec
        self._any_table = AnyTable(self.setup, spec.state_size) if spec.reads_rules else None
        is_masked_by_slot = self.encoder.has_slot_actions
        self._never_guesses = is_masked_by_slot and spec.snap_mask == "remembered"
        self._never_exchanges = is_masked_by_slot and policy.exchanges is False

    def run(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        """The network's outputs of these names."""
        raise NotImplementedError

    def inputs(self, observations: Array, masks: Array, states: Array) -> dict[str, Array]:
        """The network's inputs, under their names in a policy file."""
        if self._any_table is None:
            inputs = {"observation": observations, "action_mask": masks}
        else:
            inputs = self._any_table.inputs(observations)
        return inputs | {"state": states} if self.policy.state_size else inputs

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        spec, observations = self.policy.spec, decision.observations
        allowed = self._allowed(observations, decision.masks)
        probabilities = allowed.astype(np.float32)  # which is right for a forced move
        rows = self._rows_to_run(observations, allowed)
        if len(rows):
            masks = allowed[rows] if spec.reads_mask else np.ones_like(allowed[rows])
            if spec.state_size:
                states = states.copy()
                inputs = self.inputs(observations[rows], masks, states[rows])
                logits, states[rows] = self.run(["logits", "next_state"], inputs)
            else:
                (logits,) = self.run(["logits"], self.inputs(observations[rows], masks, states))
            probabilities[rows] = self._softmax(logits, masks)
        actions = probabilities.argmax(axis=1) if spec.deterministic else sample(probabilities, decision.luck)
        if not spec.reads_mask:  # as its env did with its actions
            actions = self.encoder.distinct(actions, allowed)
            probabilities = self.encoder.folded(probabilities, allowed)
        return Answer(actions, probabilities, states)

    def values(self, observations: Array, masks: Array) -> Array:
        """The mover's expected margin in points, if the network has a value output."""
        states = np.zeros((len(masks), 0), np.float32)
        return self.run(["value"], self.inputs(observations, masks != 0, states))[0]

    def _allowed(self, observations: Array, masks: Array) -> Array:
        """The legal moves that it would ever play."""
        allowed = remembered_only(self.setup, observations, masks) if self._never_guesses else masks != 0
        return without_exchanges(self.setup, allowed) if self._never_exchanges else allowed

    def _rows_to_run(self, observations: Array, allowed: Array) -> Array:
        """A forced move needs no network, unless that has a memory, and was shown such moves in training."""
        spec = self.policy.spec
        if not spec.state_size:
            return np.flatnonzero(np.count_nonzero(allowed, axis=1) > 1)
        return np.flatnonzero(~(is_idle_window(observations, allowed) & spec.skips_windows))

    def _softmax(self, logits: Array, allowed: Array) -> Array:
        if self._any_table is not None:
            logits = self._any_table.by_action(logits)
        logits = np.where(allowed, logits, -np.inf)
        highest = logits.max(axis=1, keepdims=True)
        if not np.isfinite(highest).all():
            raise CambioError(f"{self.name} gave logits that are not finite")
        weights = np.exp(logits - highest)
        return weights / weights.sum(axis=1, keepdims=True)
