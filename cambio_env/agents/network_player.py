"""A player whose moves come from a network's logits, be it a policy file or a torch module."""

import math
from collections.abc import Container, Iterable
from typing import Any

import numpy as np

from cambio_env.agents.masks import Habits, is_idle_window
from cambio_env.agents.parts import PLAIN, UNMASKED, Group, Parts
from cambio_env.agents.player import Answer, Player, sample
from cambio_env.compiler.jit import kernel
from cambio_env.encoding.encoders import Decision
from cambio_env.encoding.house import encode_rules
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError


class NetworkPlayer(Player):
    """Subclasses write `run`. A network that reads the rules always takes its observation in parts."""

    def __init__(self, policy: Any, table: Setup, within: Container[str] = ()) -> None:
        """`within` names the values inside the network that `run` can take or give."""
        super().__init__(policy, table)
        spec, is_masked_by_slot = policy.spec, self.encoder.has_slot_actions
        self._habits = Habits(
            self.setup,
            never_guesses=is_masked_by_slot and spec.snap_mask == "remembered",
            never_exchanges=is_masked_by_slot and policy.exchanges is False,
        )
        self._actions = np.arange(self.encoder.num_actions)
        self._rules = {"rules": encode_rules(table.rules, table.num_players)} if spec.reads_rules else {}
        self._parts = None
        if UNMASKED in within or spec.reads_rules:
            self._parts = Parts(
                self.setup,
                can_cut=not spec.state_size,  # a memory fetches each card from where it lay, which may be empty now
                ignores_standing=spec.episode == "round" and not spec.reads_rules,
                has_plain=PLAIN in within and not spec.state_size,
            )

    def run(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        """The network's outputs of these names."""
        raise NotImplementedError

    def inputs(self, observations: Array, masks: Array, states: Array) -> dict[str, Array]:
        """The network's inputs for whole observations, under their names in a policy file."""
        if self._parts is None:
            inputs = {"observation": observations, "action_mask": masks}
        else:
            inputs = self._parts.inputs(observations, np.arange(len(masks)), self.setup.rules.max_hand)
        return inputs | self._rules | ({"state": states} if self.policy.state_size else {})

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        spec, observations = self.policy.spec, decision.observations
        allowed, rows = self._habits.allowed(observations, decision.masks)
        probabilities = allowed.astype(np.float32)  # which is right for a forced move, so that needs no network
        if spec.state_size:  # but a memory is shown all that it was shown in training
            rows = np.flatnonzero(~(is_idle_window(observations, allowed) & spec.skips_windows))
            states = states.copy()
        masks = allowed if spec.reads_mask else np.ones_like(allowed)
        for own, inputs, output, actions in self._groups(observations, masks, rows):
            if spec.state_size:
                logits, states[own] = self.run([output, "next_state"], inputs | self._rules | {"state": states[own]})
            else:
                (logits,) = self.run([output], inputs | self._rules)
            if not _softmax(logits, own, actions, masks, probabilities):
                raise CambioError(f"{self.name} gave logits that are not finite")
        actions = probabilities.argmax(axis=1) if spec.deterministic else sample(probabilities, decision.luck)
        if spec.reads_mask:
            return Answer(actions, probabilities, states)
        folded = self.encoder.folded(probabilities, allowed) if with_probabilities else None
        return Answer(self.encoder.distinct(actions, allowed), folded, states)  # as its env did with its actions

    def values(self, observations: Array, masks: Array) -> Array:
        """The mover's expected margin in points, if the network has a value output."""
        states = np.zeros((len(masks), 0), np.float32)
        return self.run(["value"], self.inputs(observations, masks != 0, states))[0]

    def _groups(self, observations: Array, masks: Array, rows: Array) -> Iterable[Group]:
        if not len(rows):
            return []
        if self._parts is not None:
            return self._parts.groups(observations, masks, rows)
        inputs = {"observation": observations.take(rows, axis=0), "action_mask": masks.take(rows, axis=0)}
        return [Group(rows, inputs, "logits", self._actions)]


@kernel
def _softmax(logits: Array, rows: Array, actions: Array, masks: Array, probabilities: Array) -> bool:
    """Write these rows of `probabilities`, where the masks allow. Returns whether the logits were fit for that."""
    for index in range(len(rows)):
        own, mask, weights = logits[index], masks[rows[index]], probabilities[rows[index]]
        highest, total = np.float32(-np.inf), np.float32(0)
        for column in range(len(actions)):
            if mask[actions[column]] and own[column] > highest:
                highest = own[column]
        for column in range(len(actions)):
            if mask[actions[column]]:
                weights[actions[column]] = math.exp(own[column] - highest)
                total += weights[actions[column]]
        if not total >= 1:  # as it is not after any NaN, or an infinite maximum
            return False
        for action in range(len(weights)):
            weights[action] /= total
    return True
