"""What a policy would do in the mover's place."""

from collections.abc import Sequence

import numpy as np

from cambio_env.agents.heuristics import Random
from cambio_env.agents.policy import Policy, as_batch, decide_one
from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.engine.state import Array
from cambio_env.game import Game
from cambio_env.play.web.scene import Message, place
from cambio_env.play.web.words import move_label, named_slot

_PLACES = {"draw": "deck", "take": "pile", "discard": "pile"}


def offer(game: Game, move: str, mover: int, names: Sequence[str]) -> Message:
    """A move, its words, and the place that stands for it. `mover` and `names` count from the viewer."""
    at = named_slot(move, mover, game.num_players)
    label = move_label(move, game.phase, mover, names)
    return {"move": move, "label": label, "place": place(at) if at else _PLACES.get(move)}


def odds(game: Game, policy: Policy, viewer: int, names: Sequence[str]) -> list[Message]:
    """Each legal move with its probability, the likeliest first. The policy sees only the mover's observation."""
    mover = game.current_player
    assert mover is not None
    chances = _probabilities(policy, game.observe(mover))
    rows = [
        offer(game, move, (mover - viewer) % game.num_players, names)
        | {"probability": round(float(chances[game.action_id(move)]), 4)}
        for move in game.legal_moves()
    ]
    return sorted(rows, key=lambda row: -row["probability"])


def _probabilities(policy: Policy, observed: dict[str, Array]) -> Array:
    mask = observed["action_mask"]
    if isinstance(policy, NetworkPolicy):
        return policy.probabilities(*as_batch(observed))[0]
    if isinstance(policy, Random):
        return mask / mask.sum()
    return np.arange(len(mask)) == decide_one(policy, observed)  # the other heuristics use no chance
