"""What the user is told when learning has gone wrong."""

import warnings

import gymnasium
import numpy as np
import pytest

import cambio_env
from cambio_env import Game, Rules, evaluate
from cambio_env.envs.sb3 import CambioVecEnv
from tests.command import cambio
from tests.players import Caller, Idler

SHED = 21  # never legal under the standard rules


def aec(choose, **options):
    env = cambio_env.env(**options)
    for seed in range(45):
        env.reset(seed=seed)
        for _ in env.agent_iter():
            observed, _, done, *_ = env.last()
            env.step(None if done else choose(observed["action_mask"]))


def single(choose, **options):
    env = gymnasium.make("cambio_env:Cambio-v0", **options)
    for seed in range(45):
        info, done = env.reset(seed=seed)[1], False
        while not done:
            _, _, done, _, info = env.step(choose(info["action_mask"]))


def vector(choose, **options):
    env = gymnasium.make_vec("cambio_env:Cambio-v0", 16, **options)
    info = env.reset(seed=0)[1]
    for _ in range(60):
        info = env.step(np.array([*map(choose, info["action_mask"])]))[4]


def sb3(choose, **options):
    env = CambioVecEnv(16, seed=0, **options)
    env.reset()
    for _ in range(60):
        env.step(np.array([*map(choose, env.action_masks())]))


@pytest.mark.parametrize("run", [aec, single, vector, sb3])
def test_an_env_warns_once_if_the_mask_is_ignored(run):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        run(lambda mask: Caller().act({"action_mask": mask}))
        run(lambda mask: SHED, illegal="random")
        assert caught == []
        run(lambda mask: SHED)
    (warning,) = caught
    assert "episodes ended on an illegal action" in str(warning.message)
    assert "MaskablePPO" in str(warning.message)


@pytest.mark.parametrize(
    ("policy", "symptoms"),
    [
        (Caller(), ["it nearly always calls on its first turn"]),
        (Idler(), ["it hardly ever calls"]),
        ("random", ["most of its snaps are wrong"]),
        ("champion", []),
        ("greedy", []),
    ],
)
def test_a_printed_result_names_the_symptoms(policy, symptoms):
    notes = str(evaluate(policy, deals=100)).splitlines()[3:]
    assert [note.removeprefix("note: ").split(".")[0] for note in notes] == symptoms
    assert all(note.endswith("See docs/troubleshooting.md") for note in notes)


def test_forgetting_follows_the_policy_round_the_table(tmp_path):
    own, theirs = (evaluate("counter", "counter", 3, 200, forget=rates) for rates in ([0.9, 0], [0, 0.9, 0.9]))
    assert own.margin_ci[1] < -5
    assert theirs.margin_ci[0] > 5
    assert own.to_dict()["forget"] == [0.9, 0, 0]
    evaluate("counter", deals=50, forget=[0.9, 0], save_games=tmp_path)
    for path in tmp_path.iterdir():
        seat, game = int(path.stem[-1]), Game.replay(path.read_text())
        assert game.scores[seat] > game.scores[1 - seat]
        assert f'"forget": {[0.9, 0.0] if seat == 0 else [0.0, 0.9]}' in path.read_text()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rules": "memory-easy"}, "memory-easy rules"),
        (
            {"rules": Rules.preset("stick", max_turns=9, earliest_call=1)},
            "stick rules with other max_turns, earliest_call",
        ),
        ({"forget": [0.5, 0]}, "standard rules, forget 0.5, 0.0"),
    ],
)
def test_a_printed_result_names_its_conditions(options, words):
    assert str(evaluate("greedy", deals=2, **options)).splitlines()[0].endswith(f"2 deals, {words}")


def test_the_command_takes_rates_of_forgetting_and_names_a_name_that_is_too_long():
    assert "forget 0.5, 0.0\n" in cambio("eval", "greedy", "--deals", 2, "--forget", 0.5, "--forget", 0).out
    assert cambio("eval", "x" * 300).err.startswith("error: unknown policy")
