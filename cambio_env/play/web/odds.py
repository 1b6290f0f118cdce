"""What a policy would do in the mover's place."""

from collections.abc import Sequence

from cambio_env.agents.asking import probabilities
from cambio_env.agents.policy import Policy
from cambio_env.batch.games import observe_states
from cambio_env.batch.one_game import ONLY
from cambio_env.engine.state import Array, states_from
from cambio_env.game import Game
from cambio_env.game.game import trajectory_of
from cambio_env.play.web.scene import Message, place
from cambio_env.play.web.words import move_label, named_slot

_PLACES = {"draw": "deck", "take": "pile", "discard": "pile"}


def offer(game: Game, move: str, mover: int, names: Sequence[str]) -> Message:
    """A move, its words, and the place that stands for it. `mover` and `names` count from the viewer."""
    at = named_slot(move, mover, game.num_players)
    label = move_label(move, game.phase, mover, names)
    return {"move": move, "label": label, "place": place(at) if at else _PLACES.get(move)}


def odds(rounds: Sequence[Game], policy: Policy, viewer: int, names: Sequence[str]) -> list[Message]:
    """Each legal move of the last round with its probability, the likeliest first.

    The policy sees only the mover's observations: with a memory, all of them since the first of `rounds`.
    """
    game = rounds[-1]
    mover = game.current_player
    assert mover is not None
    chances = probabilities(policy, _decisions(rounds, mover, policy))
    assert chances is not None  # the roster has only heuristics and files
    rows = [
        offer(game, move, (mover - viewer) % game.num_players, names)
        | {"probability": round(float(chances[game.action_id(move)]), 4)}
        for move in game.legal_moves()
    ]
    return sorted(rows, key=lambda row: -row["probability"])


def _decisions(rounds: Sequence[Game], seat: int, policy: Policy) -> list[tuple[Array, Array]]:
    now = trajectory_of(rounds[-1])
    steps = [step for game in rounds for step in trajectory_of(game).transitions()] if policy.stateful else []
    asked = [*(states_from(step.before.tobytes(), now.states.dtype) for step in steps if step.seat == seat), now.states]
    return [observe_states(now.setup, states, ONLY, ONLY + seat, policy.obs_type) for states in asked]
