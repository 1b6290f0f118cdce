"""Calling a policy. A failure is named, and never covered up with some other move."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from cambio_env.agents.masks import ALL_LEGAL, first_illegal
from cambio_env.agents.policy import Policy, PolicyError, state_size_of
from cambio_env.batch.games import as_actions
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError


def decide(policy: Policy, observations: Array, masks: Array, states: Array | None = None) -> Array:
    """The policy's actions, all legal. If it has `states`, they are updated in place."""
    legal = masks.copy()  # the policy may write on what it is given
    try:
        if states is not None:
            chosen: Any = _remembering(policy, observations, masks, states)
        elif policy.stateful:
            chosen = [policy.act({"observation": observations[0], "action_mask": masks[0]})]
        else:
            chosen = policy.act_batch(observations, masks)
        actions = as_actions(chosen, len(masks))
    except Exception as error:
        raise failure(policy, "", error) from error
    if (row := first_illegal(actions, legal)) != ALL_LEGAL:
        raise PolicyError(f"policy {policy.name} chose an illegal action: {actions[row]}")
    return actions


def _remembering(policy: Policy, observations: Array, masks: Array, states: Array) -> Any:
    answer = policy.act_with_state(observations, masks, states)
    if not isinstance(answer, tuple | list) or len(answer) != 2 or np.shape(answer[1]) != states.shape:
        raise CambioError(f"act_with_state must return the actions, and new states of shape {states.shape}")
    states[:] = answer[1]
    return answer[0]


def probabilities(policy: Policy, decisions: Iterable[tuple[Array, Array]]) -> Array | None:
    """The chance of each action at the last of one seat's decisions, or None if the policy cannot tell.

    Each decision is a batch of one. The earlier ones matter only to a policy with a state.
    """
    tell = getattr(policy, "probabilities", None)
    if tell is None:
        return None
    *earlier, last = decisions
    if not state_size_of(policy):
        return tell(*last)[0]
    states = np.zeros((1, policy.state_size), np.float32)
    for observations, masks in earlier:
        decide(policy, observations, masks, states)
    return tell(*last, states)[0]


def start_episode(policy: Policy) -> None:
    try:
        policy.reset()
    except Exception as error:
        raise failure(policy, " in reset", error) from error


def reseed(policy: Policy, seed: int) -> None:
    try:
        policy.reseed(seed)
    except Exception as error:
        raise failure(policy, " in reseed", error) from error


def failure(policy: Policy, where: str, error: Exception) -> PolicyError:
    return PolicyError(f"policy {policy.name} failed{where}: {type(error).__name__}: {error}")
