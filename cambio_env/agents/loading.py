"""From a name, a file or an object to a Policy."""

import os
from pathlib import Path
from typing import Any, TypeAlias

from cambio_env.agents.heuristics import HEURISTICS
from cambio_env.agents.policy import BuiltIn, Policy, as_policy
from cambio_env.agents.policy_file import MAX_POLICY_BYTES, FilePolicy
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, unknown
from cambio_env.files import PathLike, read_bytes

PolicyLike: TypeAlias = PathLike | Policy | Any

RUN_POLICY = "policy.onnx"  # in a training run's folder


def load_policy(
    policy: PolicyLike, rules: RulesLike = "standard", num_players: int = 2, seed: int | None = None
) -> Policy:
    """A player for these rules and this table size. See docs/policies.md for all that `policy` may be."""
    return policy_for(policy, Setup.of(rules, num_players), seed)


def policy_for(policy: PolicyLike, setup: Setup, seed: int | None = None) -> Policy:
    if not isinstance(policy, str | os.PathLike):
        return _check_fit(as_policy(policy), setup)
    name = policy.strip().lower() if isinstance(policy, str) else None
    if name in HEURISTICS:
        return HEURISTICS[name](name, setup, seed)
    text = os.fspath(policy)
    if os.path.exists(text) or os.sep in text or text.endswith(".onnx"):
        path = Path(text, RUN_POLICY) if os.path.isdir(text) else Path(text)
        return FilePolicy(text, read_bytes(path, MAX_POLICY_BYTES), setup, seed)
    raise unknown("policy", text, list(HEURISTICS))


def _check_fit(policy: Policy, setup: Setup) -> Policy:
    if isinstance(policy, BuiltIn) and policy.setup.moves.names != setup.moves.names:
        raise CambioError(
            f"policy {policy.name} was loaded for {policy.setup.num_players} players with max_hand "
            f"{policy.setup.rules.max_hand}, not {setup.num_players} with max_hand {setup.rules.max_hand}"
        )
    return policy
