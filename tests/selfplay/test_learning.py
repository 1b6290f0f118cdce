"""The trainer learns, and a best response finds a weakness."""

import os
import signal

import pytest

from cambio_env import CambioError, Rules, evaluate, exploit, load_policy, named_observation, train
from cambio_env.evaluation.duel import MONITOR_SEED
from cambio_env.files import shipped
from tests.helpers import play, table
from tests.players import CALL, Idler
from tests.selfplay.helpers import GAMES, SMALL, TINY, decisions, trained, transitions, weights

pytestmark = pytest.mark.slow

STILL = {"learning_rate": 1e-12, "muon_rate": 1e-12, "steps": 1, "num_envs": 2, "rollout_steps": 24, "eval_deals": 2}


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_short_run_learns_and_its_file_agrees_with_its_network(precision):
    steps, least = {"float32": (400_000, 3), "bfloat16": (60_000, -9)}[precision]
    run, _, network = trained(steps=steps, precision=precision, **SMALL)
    assert evaluate(trained(**SMALL | STILL)[2], "greedy", deals=500).margin_ci[1] < -10
    assert evaluate(run.policy, "greedy", deals=1000).margin_ci[0] > least
    assert f'precision = "{precision}"' in (run.folder / "recipe.toml").read_text()
    expected = network.probabilities(*decisions())
    assert load_policy(run.policy).probabilities(*decisions()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("path", sorted(shipped("policies").rglob("*.onnx")), ids=lambda path: path.stem)
def test_each_shipped_file_can_be_fine_tuned_from_its_own_weights(path):
    start, (run, _, tuned) = load_policy(path), trained(start_from=path, **STILL)
    table = {"rules": start.spec.rules, "episode": start.spec.episode, "obs_type": start.obs_type}
    batch = (*decisions(start.spec.num_players, **table), [[0.1] * start.state_size] * 60)
    assert tuned.probabilities(*batch) == pytest.approx(start.probabilities(*batch), abs=1e-3)
    assert load_policy(run.policy).metadata.training["teaching_aids"] == {}


def test_training_follows_changed_powers():
    for powers, offered in [({}, True), (dict.fromkeys(Rules().powers, "none"), False)]:
        assert (trained(rules={"powers": powers}, **TINY)[1][-1]["power_use"] is not None) == offered


def test_training_follows_changed_values():
    """Queens are worth -20, so a learner that follows the rules keeps them."""
    rules = {"values": {"Q": -20}}
    game = play(table("2S 3S 4S 5S | 2H 3H 4H 5H", "9C QC", **rules), "draw")
    policy = trained(rules=rules, steps=100_000, **SMALL)[2]
    assert policy.probabilities(*(part[None] for part in game.observe(0).values()))[0, game.action_id("discard")] < 0.02


@pytest.mark.filterwarnings("ignore:.*other rules")
def test_under_cabo_shed_gets_weights_of_its_own():
    run = train(rules="cabo", start_from="champion-v1", quiet=True, **GAMES)
    assert load_policy(run.policy).metadata.training["teaching_aids"] == {}  # the other weights fit
    assert weights(run)["shed.bias"].any()
    back = train(rules="standard", num_players=3, start_from=run.policy, quiet=True, **GAMES)
    assert load_policy(back.policy).metadata.training["teaching_aids"] == {}


def test_the_network_treats_all_slots_alike():
    policy, (observations, masks) = trained(num_players=3, **TINY)[2], decisions(3)
    shuffled, order = observations.copy(), [3, 7, 0, 1, 6, 2, 5, 4]
    for name, part in named_observation(shuffled, 3).items():
        if name.startswith("slots."):
            part[...] = part[:, :, order]
    actions = [*range(5), *(5 + 8 * hand + slot for hand in range(12) for slot in order)]
    before, after = policy.probabilities(observations, masks), policy.probabilities(shuffled, masks[:, actions])
    assert after == pytest.approx(before[:, actions], abs=1e-5)
    assert before[before > 0].std() > 0.01


def test_forced_moves_and_opponents_moves_are_not_learned_from():
    ((observations, actions, *_),) = transitions(league_share=1.0, league_size=0, opponents=[Idler()], steps=1)
    seen = named_observation(observations, 2)
    in_window = seen["phase"][:, 7] == 1
    assert seen["slots.matches_pile"][in_window].any(axis=(1, 2)).all()  # or else it could only pass
    assert not seen["seats.caller"][:, 1].any()  # as it would be, if any were the view of the one who never calls
    assert (actions == CALL).any()


@pytest.mark.parametrize(
    "fields",
    [
        {"num_players": 6, "rules": "stick", "episode": "match", "reward": "win"},
        {"snap_mask": "all", "forget": 0.2, "opponents": ["counter", "random"]},
        {"num_envs": 2, "rollout_steps": 8, "league_share": 1.0, "steps": 160},
    ],
)
def test_any_setup_trains(fields):
    assert weights(train(quiet=True, **TINY | fields))["head.bias"].any()


def test_a_fine_tune_does_not_undo_its_start():
    tuned = trained(start_from="champion", num_envs=128, steps=50_000, eval_deals=2)[2]
    assert evaluate(tuned, "champion", deals=1500).margin > -0.6


def test_the_logged_kl_and_clip_fraction_follow_the_step_size():
    still, bold = (
        trained(learning_rate=rate, muon_rate=rate, checkpoint_steps=1, steps=40_000, **SMALL)[1][2]
        for rate in (1e-9, 0.05)
    )
    assert (still["approx_kl"], still["clip_fraction"]) == (pytest.approx(0, abs=1e-6), 0)
    assert bold["approx_kl"] > 0.01
    assert bold["clip_fraction"] > 0.05


def test_a_magnet_holds_the_policy_near_its_past_and_lets_it_learn():
    fields = SMALL | {"rules": "tiny", "entropy": 0.0, "steps": 60_000, "checkpoint_steps": 1}
    (_, free, _), (_, held, policy) = trained(**fields), trained(magnet=4, **fields)
    assert "magnet_loss" not in free[0]
    assert held[0]["magnet_loss"] > 0
    assert sum(row["approx_kl"] for row in held) < sum(row["approx_kl"] for row in free) / 4
    assert held[-1]["entropy"] > 2 * free[-1]["entropy"]
    assert evaluate(policy, "random", deals=2000).margin_ci[0] > 2


def test_the_tiny_recipe_trains_a_memory_with_a_magnet():
    run, (row,), _ = trained("tiny", **TINY)
    spec = load_policy(run.policy).spec
    assert (spec.rules, spec.state_size) == (Rules.preset("tiny"), TINY["width"])
    assert row["magnet_loss"] > 0


def test_a_best_response_finds_a_weakness(tmp_path):
    found = exploit("greedy", deals=1000, out="response.onnx", steps=400_000, **SMALL)
    assert found.result.margin_ci[0] > 4
    assert (found.steps, found.to_dict()["against"]) == (401_408, "greedy")
    assert "lower bound" in str(found)
    assert evaluate("response.onnx", "greedy", deals=1000).margin == pytest.approx(found.result.margin, abs=0.1)
    assert os.listdir(tmp_path) == ["response.onnx"]
    with pytest.raises(CambioError, match="exists already"):
        exploit("greedy", out="response.onnx")
    with pytest.raises(CambioError, match="opponents cannot be set for exploit"):
        exploit("greedy", opponents=["counter"])


@pytest.mark.parametrize(
    ("given", "used"),
    [
        ({}, (0.5, 0.35)),
        ({"rules": "tiny"}, (1, 0.2)),
        ({"entropy": 0.1}, (0.1, 0.35)),
        ({"start_from": "greedy"}, (0.005, 0.85)),
    ],
)
def test_a_response_explores_unless_it_has_a_start(given, used):
    exploit("greedy", deals=2, out="response.onnx", **TINY | given)
    recipe = load_policy("response.onnx").metadata.training["recipe"]
    assert (recipe["entropy"], recipe["gae_lambda"]) == used


def test_a_response_can_start_from_a_champion_of_another_table_size():
    start = str(shipped("policies") / "champion-v1/standard-2.onnx")
    assert exploit("greedy", num_players=3, steps=1, deals=200, num_envs=16, start_from=start).result.margin_ci[0] > 3


def test_exploit_keeps_the_start_if_training_only_spoils_it():
    ruinous = {"entropy": 5.0, "final_entropy": 5.0, "learning_rate": 0.3, "muon_rate": 0.3, "minibatch": 256}
    found = exploit("counter", deals=200, start_from="champion-v1", steps=8192, num_envs=32, seed=5, **ruinous)
    assert (found.best_at, found.steps, found.result.seed) == (0, 8192, 5)
    assert found.result.margin_ci[0] > 2


def test_a_response_is_saved_before_it_is_measured():
    class Impatient(Idler):
        """It sends two signals once it is measured, which is when a batch is larger than training's."""

        def act_batch(self, observations, masks):
            for _ in range(2 * (len(masks) > TINY["num_envs"])):
                signal.raise_signal(signal.SIGTERM)
            return super().act_batch(observations, masks)

    with pytest.raises(SystemExit, match="143"):
        exploit(Impatient(), deals=200, out="response.onnx", seed=MONITOR_SEED, **TINY)
    assert load_policy("response.onnx").metadata.training["steps"] == TINY["steps"]
