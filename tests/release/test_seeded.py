"""A seed gives what results.toml holds. No player here draws at random: how they do so is free to change."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

import cambio_env
from tests.release.helpers import RESULTS, Remembering, checksum, figures, move, moves

VIEW = ("hands", "held", "pile", "deck_size", "picked", "turn", "turns", "caller", "totals", "rounds_played")
TALLY = ("rounds", "turns", "calls", "calls_won", "right_snaps", "wrong_snaps", "powers_offered", "powers_used")
SHORT_MATCH = cambio_env.Rules(max_rounds=3)

# Leaving an option out pins its default.
TABLES = {
    "default": {},
    "forget": {"num_players": 3, "forget": [0.3, 0.0, 0.1], "snap_mask": "remembered"},
    "stick": {"num_players": 4, "rules": "stick"},
    "six": {"num_players": 6, "rules": "locked-caller", "forget": 0.2},
}
EPISODES = TABLES | {
    "match": {"episode": "match", "rules": SHORT_MATCH, "forget": 0.1},
    "win": {"num_players": 3, "episode": "match", "rules": SHORT_MATCH, "reward": "win"},
}
OPPONENTS = {
    "default": {},
    "greedy-forget": {"opponents": "greedy", "forget": 0.2, "snap_mask": "remembered"},
    "stateful": {"opponents": Remembering(), "num_players": 3},
}
DUELS = {
    "greedy-3": ("greedy", "counter", 3, 20, "round"),
    "greedy-match": ("greedy", "counter", 2, 5, "match"),
    "counter-6": ("counter", "greedy", 6, 10, "round"),
    "stateful-opponents-match-3": ("greedy", Remembering(), 3, 2, "match"),
}


def known_to(game, seat):
    observed, view = game.observe(seat), game.view(seat)
    seen_by = [[sorted(seats) for seats in hand] for hand in view.seen_by]
    fields = [getattr(view, name) for name in VIEW]
    return checksum(observed["observation"], observed["action_mask"], fields, seen_by, str(view.phase))


def play_out(game, limit=10_000):
    """Yields what every seat knows before each move, and at the end."""
    for _ in range(limit):
        yield [known_to(game, seat) for seat in range(game.num_players)], game.hands, game.held
        if game.is_over:
            break
        yield game.current_player, game.legal_moves()
        observed = game.observe(game.current_player)
        game.play(move(observed["observation"], observed["action_mask"]))
    for seat in range(game.num_players):
        yield [(event.kind, event.seat, event.at, event.card, str(event.phase)) for event in game.history(seat)]
    yield game.scores, game.winners, game.totals


@pytest.mark.parametrize("case", TABLES)
def test_a_match_of_games(case):
    game = cambio_env.Game(seed=2**63 + 7, **TABLES[case])
    trace = list(play_out(game))
    while not game.match_is_over:
        game = game.next_round()
        trace += play_out(game)
    assert [game.totals, checksum(*trace)] == RESULTS["game"][case]


@pytest.mark.parametrize("case", TABLES)
def test_resample(case):
    game, trace = cambio_env.Game(seed=3, **TABLES[case]), []
    for seed in range(3):
        trace += play_out(game, limit=5)
        trace += play_out(game.resample(game.current_player, seed))
    assert checksum(*trace) == RESULTS["resample"][case]


@pytest.mark.parametrize("illegal", ["terminate", "random"])
def test_a_batch_with_illegal_moves_and_resets(illegal):
    """tests/game/test_batch.py has the checksums of legal play from one seed."""
    batch, trace = cambio_env.Batch(4, 3, [5, 1, 2**64 - 1, 0], illegal=illegal, forget=0.1), []
    for step in range(150):
        actions = moves(batch.observations, batch.masks)
        if step % 20 == 19:
            actions[0] = batch.masks[0].argmin()
        batch.step(actions)
        if step in (90, 120):
            batch.reset(None if step == 90 else 8)
        trace.append(checksum(batch.observations, batch.masks, batch.seats, batch.rewards, batch.dones, batch.illegal))
    tally = batch.take_tally()
    assert checksum(*trace, *(tally[name].tolist() for name in TALLY)) == RESULTS["batch"][illegal]


@pytest.mark.parametrize(("obs_type", "rules"), [("glimpse", "standard"), ("recall", "cabo")])
def test_glimpses(obs_type, rules):
    batch, trace = cambio_env.Batch(4, 3, seed=0, obs_type=obs_type, rules=rules), []
    for _ in range(200):
        trace.append(checksum(batch.observations, batch.masks))
        batch.step(moves(batch.observations, batch.masks))
    assert checksum(*trace) == RESULTS["glimpses"][obs_type]


@pytest.mark.parametrize("case", EPISODES)
def test_the_aec_env(case):
    env, trace = cambio_env.env(**EPISODES[case]), []
    for start in [{"seed": 1}, {}, {"seed": 2, "options": {"deck": ["AS", "KH"], "first_player": 1}}]:
        env.reset(**start)
        for agent in env.agent_iter():
            observed, reward, ended, truncated, info = env.last()
            seen = observed["observation"], observed["action_mask"]
            trace.append(checksum(agent, *seen, env.state(), float(reward), ended, truncated, info["illegal"]))
            env.step(None if ended else move(*seen))
    assert checksum(*trace) == RESULTS["aec"][case]


@pytest.mark.parametrize("case", OPPONENTS)
def test_the_single_seat_env(case):
    env, trace = gymnasium.make("cambio_env:Cambio-v0", **OPPONENTS[case]), []
    for seed in [1, None, None, None, 2]:
        (observation, info), ended = env.reset(seed=seed), False
        while not ended:
            trace += [observation, info["action_mask"]]
            observation, reward, ended, truncated, info = env.step(move(observation, info["action_mask"]))
            trace += [float(reward), ended, truncated, info["illegal"]]
        trace += [observation, info["action_mask"]]
    assert checksum(*trace) == RESULTS["single"][case]


@pytest.mark.parametrize("mode", ["default", "same-step"])
@pytest.mark.parametrize("case", OPPONENTS)
def test_the_vector_env(case, mode):
    options = {"autoreset_mode": AutoresetMode.SAME_STEP} if mode == "same-step" else {}
    env, trace, episodes = gymnasium.make_vec("cambio_env:Cambio-v0", 4, **OPPONENTS[case], **options), [], 0
    observations, infos = env.reset(seed=1)
    for step in range(100):
        if step == 60:
            env.unwrapped.set_opponents("greedy")
            observations, infos = env.reset(options={"reset_mask": np.array([True, False, False, True])})
        observations, rewards, ended, truncated, infos = env.step(moves(observations, infos["action_mask"]))
        trace += [observations, rewards, ended, truncated, infos["action_mask"], *infos.get("final_obs", [])]
        episodes += int(ended.sum())
    assert [episodes, checksum(*trace)] == RESULTS[f"vector-{mode}"][case]


@pytest.mark.parametrize("case", OPPONENTS)
def test_the_sb3_env(case):
    from cambio_env.envs.sb3 import CambioVecEnv

    env, trace, episodes = CambioVecEnv(4, seed=2, **OPPONENTS[case]), [], 0
    observations = env.reset()
    for _ in range(100):
        observations, rewards, dones, infos = env.step(moves(observations, env.action_masks()))
        trace += [observations, rewards, dones, env.action_masks()]
        trace += [info.get("terminal_observation") for info in infos]
        episodes += int(dones.sum())
    assert [episodes, checksum(*trace)] == RESULTS["sb3"][case]


def test_the_render_options_are_taken_and_an_illegal_move_ends_the_episode():
    env = cambio_env.env(render_mode="ansi", render_seat="mover", render_all_up=False)
    env.reset(seed=0)
    assert env.render()
    env.step("discard")
    assert env.terminations == {"player_0": True, "player_1": True}
    assert sorted(env.rewards.values()) == pytest.approx([-4.6, 4.6])


@pytest.mark.parametrize("case", DUELS)
def test_evaluate(case):
    *arguments, episode = DUELS[case]
    result = cambio_env.evaluate(*arguments, 5, episode=episode)
    assert figures(result) == pytest.approx(RESULTS["evaluate"][case], abs=1e-5)
