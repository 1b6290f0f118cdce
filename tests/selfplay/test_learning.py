"""The parts of the trainer, and that together they learn."""

from unittest import mock

import numpy as np
import pytest
import torch

from cambio_env import Batch, CambioError, Recipe, Rules, evaluate, exploit, load_policy, named_observation, train
from cambio_env.engine.setup import Setup
from cambio_env.evaluation.duel import MONITOR_SEED, evaluate_under
from cambio_env.files import shipped
from cambio_env.game.game import trajectory_of
from cambio_env.selfplay.advantages import Moment, advantages_of, outcomes_of
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.learner import Learner
from cambio_env.selfplay.monitor import collapse
from cambio_env.selfplay.network import Inputs, Network
from cambio_env.selfplay.optimizer import orthogonalised
from cambio_env.selfplay.privileged import PRIVILEGED, PRIVILEGED_SIZE, write_privileged
from cambio_env.selfplay.recipe import load_recipe
from cambio_env.selfplay.start import take_weights
from cambio_env.selfplay.tutor import Imitation
from tests.helpers import play, random_actions, table

SMALL = {"width": 32, "card_width": 16, "num_envs": 128, "minibatch": 512}


def learned(updates, **fields):
    learner = Learner(Recipe(**SMALL | fields), ProcessGroup("cpu"))
    for update in range(updates):
        learner.improve(update / updates)
    return learner


def decisions(players=2, **options):
    batch, rng = Batch(100, players, 0, **options), np.random.default_rng(0)
    for _ in range(12):
        batch.step(random_actions(batch, rng))
    return batch.observations, batch.masks


def test_a_short_run_learns_to_beat_greedy_and_its_file_agrees_with_its_network(tmp_path):
    before = evaluate(learned(0).policy(), "greedy", deals=500)
    run = train(out=tmp_path, steps=400_000, quiet=True, **SMALL)
    assert before.margin_ci[1] < -10
    assert evaluate(run.policy, "greedy", deals=1000).margin_ci[0] > 3
    network = Network(Setup.of(), 32, 16, 2)
    with np.load(tmp_path / "checkpoint.npz") as stored:
        network.load_state_dict({name: torch.from_numpy(stored[f"network/{name}"]) for name in network.state_dict()})
    expected = network.playing("live", Setup.of(snap_mask="remembered")).probabilities(*decisions())
    assert load_policy(run.policy).probabilities(*decisions()) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("players", range(2, 7))
def test_each_shipped_file_agrees_with_its_network(players):
    files = [("champion-v1", "standard", "round")]
    files += [("champion-v1", "stick", "round")] * (players in (2, 4)) + [("champion-match", "standard", "match")] * (
        players == 2
    )
    for name, rules, episode in files:
        policy = load_policy(name, rules, players)
        learner = Learner(
            Recipe(rules=rules, **policy.metadata.training["recipe"] | {"num_envs": 2}), ProcessGroup("cpu")
        )
        assert take_weights(learner.network, policy, learner.setup)
        batch = decisions(players, rules=rules, episode=episode)
        assert policy.probabilities(*batch) == pytest.approx(learner.policy().probabilities(*batch), abs=1e-3)


def test_training_follows_changed_powers():
    for powers, offered in [({}, True), (dict.fromkeys(Rules().powers, "none"), False)]:
        assert learned(1, rules={"powers": powers}).games.take_tally()["powers_offered"].any() == offered


def test_training_follows_changed_values():
    """Queens are worth -20, so a learner that follows the rules keeps them."""
    rules = {"values": {"Q": -20}}
    game = play(table("2S 3S 4S 5S | 2H 3H 4H 5H", "9C QC", **rules), "draw")
    policy = learned(25, rules=rules).policy()
    assert policy.probabilities(*(part[None] for part in game.observe(0).values()))[0, game.action_id("discard")] < 0.02


def test_under_cabo_shed_has_weights_of_its_own():
    given = {"rules": "cabo", "start_from": "champion-v1", "num_envs": 16}
    learner = Learner(load_recipe(None, given), ProcessGroup("cpu"))
    learner.start()
    assert learner.tutor.imitation == Imitation.NONE  # the weights fit, and only the query for `shed` is new
    before = learner.network.shed.weight.clone()
    learner.improve(0)
    assert not torch.equal(before, learner.network.shed.weight)
    assert learned(0).network.shed is None  # so that released runs resume


def test_the_network_treats_all_slots_alike():
    network, observations = learned(1, num_players=3).network, decisions(3)[0]
    shuffled, order = observations.copy(), [3, 7, 0, 1, 6, 2, 5, 4]
    for name, part in named_observation(shuffled, 3).items():
        if name.startswith("slots."):
            part[...] = part[:, :, order]
    before, after = (network(torch.from_numpy(each)).detach().numpy() for each in (observations, shuffled))
    assert after[:, :5] == pytest.approx(before[:, :5], abs=1e-5)
    assert after[:, 5:].reshape(100, -1, 8) == pytest.approx(before[:, 5:].reshape(100, -1, 8)[:, :, order], abs=1e-5)
    assert before[:, 5:].std() > 1e-3


def test_privileged_inputs_reach_the_value_and_not_the_logits():
    states, privileged = (
        trajectory_of(table("AS 2S 3S 9S | KH 5H 6H QH", "7C", snap="off")).states,
        np.ones((1, PRIVILEGED_SIZE), np.float32),
    )
    write_privileged(states, np.zeros(1, np.int64), privileged)
    assert privileged.view(PRIVILEGED)[0, 0].tolist() == pytest.approx((1.5, 0.3, 0.9, 2.0, 1.6, 1.0, 2.0, 1.0))
    network, observations = learned(0).network, torch.from_numpy(decisions()[0])
    blind, told = (
        network.unroll(Inputs(observations, None, torch.full((100, PRIVILEGED_SIZE), x), None, [100]))
        for x in (0.0, 1.0)
    )
    assert torch.equal(blind[0], told[0])
    assert not torch.equal(blind[1], told[1])


def test_advantages_run_along_each_seats_own_decisions():
    def moment(seat, value, rewards=(0, 0), done=False):
        games = np.arange(seat is not None)  # None: a forced move, or an opponent's
        values = np.float32([value])[games]
        return Moment(games, games + (seat or 0), values, values, 0 * values, np.float32([rewards]), np.array([done]))

    moments = [moment(0, 1), moment(1, 2), moment(0, 4, (1, -1)), moment(None, 0, (8, -8), done=True)]
    moments += [moment(1, 3), moment(0, 5), moment(1, 7)]
    outcomes, values = outcomes_of(moments), np.concatenate([moment.values for moment in moments])
    advantages = advantages_of(moments, values, outcomes, gamma=1, gae_lambda=0.5)
    assert outcomes.following.tolist() == [2, -1, -1, 5, -1, -1]
    assert outcomes.usable.tolist() == [True, True, True, True, False, False]
    assert advantages.tolist() == [(4 - 1) + 0.5 * 5, -9 - 2, 9 - 4, 7 - 3, 0, 0]
    costly = advantages_of(moments, values, outcomes._replace(paid=outcomes.paid - 1), gamma=1, gae_lambda=0.5)
    assert (advantages - costly).tolist() == [1.5, 1, 1, 1, 0, 0]


def test_forced_moves_and_opponents_moves_are_not_learned_from():
    learner = learned(0, league_share=1.0, league_size=0, opponents=["tests.players:Idler"])
    learner._league.draw(0, np.random.default_rng(0))
    experience = learner._collector.collect(np.random.default_rng(0))
    assert learner.games.setup.snap_mask == "all"
    assert experience.decisions.masks.sum(1).min() == 2
    assert len(experience.returns) < 0.4 * 128 * 32
    tally = learner.games.take_tally()
    assert tally["wrong_snaps"].sum() == tally["calls"][:, 1].sum() == 0


@pytest.mark.parametrize(
    "fields",
    [
        {"num_players": 6, "rules": "stick", "episode": "match", "reward": "win"},
        {"snap_mask": "all", "forget": 0.2, "opponents": ["counter", "random"]},
        {"num_envs": 2, "rollout_steps": 8, "league_share": 1.0, "depth": 1},
    ],
)
def test_any_setup_trains(fields):
    before, after = (learned(updates, **fields).network.head.weight for updates in (0, 3))
    assert after.isfinite().all()
    assert not torch.equal(before, after)


def test_the_league_keeps_the_latest_snapshots():
    learner, before_update = Learner(Recipe(**SMALL, league_every=2, league_size=2), ProcessGroup("cpu")), []
    for _ in range(7):
        before_update.append(learner.network.head.weight.tolist())
        learner.improve(0)
    assert [before_update.index(old.head.weight.tolist()) for old in learner._league.snapshots] == [4, 6]


def test_muon_brings_singular_values_near_to_one():
    torch.manual_seed(0)
    matrix = torch.randn(40, 10) * torch.linspace(0.1, 1, 10)
    assert torch.linalg.svdvals(orthogonalised(matrix)).tolist() == pytest.approx([1] * 10, abs=0.35)


@pytest.mark.parametrize(
    ("progress", "call_turn", "capped", "expected"),
    [
        (0.5, 0.7, 0, "at once"),
        (0.5, 30, 0.9, "never"),
        (0.5, None, 1, "never"),
        (0.5, 5, 0, None),
        (0.1, 0.7, 0, None),
    ],
)
def test_collapse_is_noticed(progress, call_turn, capped, expected):
    warning = collapse({"progress": progress, "call_turn": call_turn, "capped_rounds": capped})
    assert warning is None if expected is None else expected in warning


def test_a_best_response_finds_a_weakness(tmp_path):
    found = exploit("greedy", deals=1000, out=tmp_path / "response.onnx", steps=400_000, **SMALL)
    assert found.result.margin_ci[0] > 4
    assert (found.steps, found.to_dict()["against"]) == (401_408, "greedy")
    assert "lower bound" in str(found)
    assert evaluate(tmp_path / "response.onnx", "greedy", deals=1000).margin == pytest.approx(
        found.result.margin, abs=0.1
    )
    with pytest.raises(CambioError, match="exists already"):
        exploit("greedy", out=tmp_path / "response.onnx")


def test_a_response_can_start_from_a_champion_of_another_table_size():
    start = str(shipped("policies") / "champion-v1/standard-2.onnx")
    options = {"steps": 1, "deals": 200, "num_envs": 16, "start_from": start}
    assert exploit("greedy", num_players=3, **options).result.margin_ci[0] > 3


def test_exploit_keeps_the_start_if_training_only_spoils_it():
    ruinous = {
        "entropy": 5.0,
        "final_entropy": 5.0,
        "learning_rate": 0.3,
        "muon_rate": 0.3,
        "num_envs": 32,
        "minibatch": 256,
    }
    with mock.patch("cambio_env.selfplay.exploit.evaluate_under", wraps=evaluate_under) as evaluated:
        found = exploit("counter", deals=200, start_from="champion-v1", steps=8 * 32 * 32, seed=5, **ruinous)
    assert (found.best_at, found.steps) == (0, 8192)
    assert found.result.margin_ci[0] > 2
    assert [call.args[3:] for call in evaluated.call_args_list] == [*[(100, MONITOR_SEED)] * 5, (200, 5)]
