"""An evaluation written out by hand, one episode at a time, for `evaluate(env=...)` to be held against."""

import json

import numpy as np

from cambio_env import Game, Policy, Rules

# With no snaps, a deal is nothing but its deck and its lead. So reset options can give it from the other seat.
RULES = Rules(snap="off", max_turns=6)
TABLE = {"rules": RULES, "obs_type": "compact"}
DEALS, SEED = 12, 3


class Steady(Policy):
    """An opponent that needs only the mask, so that a loop can play it from any env's row."""

    obs_type = "compact"

    def act_batch(self, observations, masks):
        return np.count_nonzero(masks, axis=1) // 2


def steady(mask):
    return np.count_nonzero(mask) // 2


def deals():
    """The seed and the reset options of each game."""
    for deal in range(DEALS):
        seed = SEED * 2**32 + deal
        record = json.loads(Game(RULES, seed=seed).record())
        deck, lead = record["deck"], record["first_player"]
        yield seed, {"deck": deck, "first_player": lead}
        yield seed, {"deck": deck[4:8] + deck[:4] + deck[8:], "first_player": 1 - lead}


def margin_of(play, *arguments):
    """`play` is given a seed and options, and returns the last info of seat 0."""
    scores = [play(*arguments, seed, options)["scores"] for seed, options in deals()]
    return np.mean([theirs - own for own, theirs in scores])


def in_gymnasium(model, env, seed, options):
    (observation, info), state, done = env.reset(seed=seed, options=options), None, False
    while not done:
        action, state = model.predict(observation, state, deterministic=True)
        observation, _, done, _, info = env.step(action)
    return info


def in_vec_env(model, env, seed, options):
    """The env has one game. With a second row, that is the opponent's."""
    env.seed(seed)
    env.set_options(options)
    observations, state, dones = env.reset(), None, [False]
    while not dones[0]:
        masks = np.stack(env.env_method("action_masks"))
        more = {"action_masks": masks} if "Maskable" in type(model).__name__ else {}
        actions, state = model.predict(observations, state, deterministic=True, **more)
        actions[1:] = steady(masks[-1])
        observations, _, dones, infos = env.step(actions)
    return infos[0]


def in_parallel_env(model, env, seed, options):
    (observations, infos), state = env.reset(seed=seed, options=options), None
    while env.agents:
        action, state = model.predict(observations["player_0"], state, deterministic=True)
        mask = infos["player_1"]["action_mask"]
        observations, *_, infos = env.step({"player_0": action, "player_1": steady(mask)})
    return infos["player_0"]
