"""What a policy would do in the mover's place."""

from collections.abc import Sequence

import numpy as np

from cambio_env.agents.policy import as_batch
from cambio_env.agents.seated import SeatedPolicy
from cambio_env.evaluation.review.game import decisions
from cambio_env.game import Game, Phase
from cambio_env.game.labels import move_label, named_slot
from cambio_env.play.web.scene import Message, place

_PLACES = {"draw": "deck", "take": "pile", "discard": "pile"}


def offer(move: str, phase: Phase, mover: int, names: Sequence[str]) -> Message:
    """A move, its words, and the place that stands for it. `mover` and `names` count from the viewer."""
    at = named_slot(move, mover, len(names))
    label = move_label(move, phase, mover, names)
    return {"move": move, "label": label, "place": place(at) if at else _PLACES.get(move)}


def odds(rounds: Sequence[Game], policy: SeatedPolicy, viewer: int, names: Sequence[str]) -> list[Message]:
    """Each legal move of the last round with its probability, the likeliest first.

    The policy sees only the mover's observations: with a memory, all of them since the first of `rounds`.
    """
    game = rounds[-1]
    mover = game.current_player
    assert mover is not None
    states = np.zeros((1, policy.state_size), np.float32)
    for each in rounds if policy.stateful else []:
        _, observations, masks = decisions(each, mover, policy.obs_type)
        for observation, mask in zip(observations, masks, strict=True):
            _, states = policy.act_with_state(observation[None], mask[None], states)
    observations, masks = as_batch(game.observe(mover, policy.obs_type))
    (found,) = policy.probabilities(observations, masks, states)
    chances = {game.action_name(action, policy.obs_type): found[action] for action in masks[0].nonzero()[0]}
    rows = [
        offer(move, game.phase, (mover - viewer) % game.num_players, names)
        | {"probability": round(float(chances.get(move, 0)), 4)}
        for move in game.legal_moves()
    ]
    return sorted(rows, key=lambda row: -row["probability"])
