"""What a user states about a network of their own, as attributes or as options of `export_policy`."""

import itertools
from typing import Any

import numpy as np
from scipy.special import entr

from cambio_env.agents.player import Player
from cambio_env.agents.samples import sample_decisions
from cambio_env.agents.spec import Spec
from cambio_env.encoding.encoders import ENCODERS, Decision, Encoder
from cambio_env.encoding.layout import LAYOUTS, reach_field
from cambio_env.engine.rules import MAX_HAND, MAX_PLAYERS, MIN_PLAYERS
from cambio_env.engine.setup import OBS_TYPES, SUMMARY, Setup
from cambio_env.errors import CambioError, check_choice

_ASSUMED = 'does not say which snap_mask it was trained with, and is played with "remembered"'
_ALMOST_UNIFORM = 0.9  # of the greatest entropy
_SAMPLES_VALUES = (
    "was sampled, and plays almost uniformly. If its outputs are Q-values and not logits, give deterministic=True "
    "(--deterministic)"
)
_AS = "as attributes of a module, or as options of export_policy"
_READS_MASK = "reads_mask (whether it was trained with the action mask)"


def spec_of(fields: dict[str, Any]) -> Spec:
    """A network that never met a wrong snap would make many, and one that did loses little by making none."""
    fields = fields | {"obs_type": check_choice("obs_type", fields.get("obs_type", SUMMARY), OBS_TYPES)}
    encoder = ENCODERS[fields["obs_type"]]
    if encoder.snap_mask is not None:
        fields["snap_mask"] = encoder.snap_mask
    if encoder.needs_mask:
        fields["reads_mask"] = True
    if fields["obs_type"] == SUMMARY and "snap_mask" not in fields:
        return Spec(**fields, snap_mask="remembered", notes=[_ASSUMED])
    spec = Spec(**fields)
    Setup.of(snap_mask=spec.snap_mask, obs_type=spec.obs_type)
    return spec.replace(skips_windows=spec.snap_mask == "remembered" and spec.state_size > 0)


def check_reads_mask(name: str, fields: dict[str, Any]) -> None:
    encoder = ENCODERS.get(str(fields.get("obs_type")), Encoder)
    if not encoder.needs_mask and "reads_mask" not in fields:
        raise CambioError(
            f"{name} reads {encoder.title}, which can be learned with the action mask or without: "
            "say which, with its attribute reads_mask or that option of export_policy"
        )


def what_to_state(size: int | None, given: Encoder) -> str:
    """A sentence to end an error with, for a network that takes `size` numbers and failed on those of `given`."""
    if size == given.size:
        return ""
    games = _games_of_size(size)
    fitting = f"It takes {size} numbers, which fits {'; or '.join(map(_in_words, games))}. " if games else ""
    kinds = [kind for kind, _, _ in games] or list(ENCODERS)
    more = {"snap_mask" if ENCODERS[kind].needs_mask else _READS_MASK for kind in kinds}
    return (
        f". {fitting}State how it was trained, {_AS}: obs_type, num_players, rules, {' or '.join(sorted(more))}, and "
        "deterministic=True if it gives Q-values. If it reads a wrapper's observations, use evaluate(..., env=...)"
    )


def _games_of_size(size: int | None) -> list[tuple[str, int, int]]:
    """Each `obs_type`, number of players and reach whose observation has so many numbers."""
    games = itertools.product(LAYOUTS, range(MIN_PLAYERS, MAX_PLAYERS + 1), range(1, MAX_HAND + 1))
    return [(kind, count, reach) for kind, count, reach in games if LAYOUTS[kind].size(count, reach) == size]


def _in_words(game: tuple[str, int, int]) -> str:
    obs_type, num_players, reach = game
    return f"obs_type={obs_type!r}, num_players={num_players} and rules with {reach_field(obs_type)}={reach}"


def notes_on_sampling(player: Player) -> list[str]:
    """Q-values differ so little that, taken as logits, they give almost uniform play."""
    policy = player.policy
    if not policy.may_give_values or policy.deterministic:
        return []
    observations, masks = sample_decisions(player.setup)[-1]
    decision = Decision(observations, masks.astype(np.int8), np.empty(0), np.zeros(len(masks)))
    found = player.decide(decision, np.zeros((len(masks), policy.state_size), np.float32), with_probabilities=True)
    assert found.probabilities is not None
    uniform_entropy = np.log(np.count_nonzero(found.probabilities, axis=1)).sum()
    is_uniform = entr(found.probabilities).sum() > _ALMOST_UNIFORM * uniform_entropy
    return [f"policy {policy.name} {_SAMPLES_VALUES}"] if is_uniform else []
