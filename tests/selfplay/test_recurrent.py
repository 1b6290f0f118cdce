"""Training a network with a memory."""

from unittest import mock

import numpy as np
import pytest
import torch

from cambio_env import CambioError, Recipe, evaluate, load_policy, named_observation, train
from cambio_env.engine.moves import Verb
from cambio_env.game.game import trajectory_of
from cambio_env.selfplay.advantages import LAST, Outcomes
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.learner import Learner
from cambio_env.selfplay.recipe import load_recipe
from cambio_env.selfplay.sequences import minibatches, sequences_of
from cambio_env.selfplay.teaching import write_targets
from tests.helpers import table

UPDATE = 16 * 16
TINY = {"obs_type": "glimpse", "num_envs": 16, "rollout_steps": 16, "minibatch": 64}


class OwnCell(torch.nn.Module):
    state_size = 8

    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(observation_size, 8), torch.nn.Linear(8, num_actions + 1)

    def forward(self, observations, masks, states):
        states = self.cell(observations, states)
        outputs = self.head(states)
        return outputs[:, 1:], outputs[:, 0], states


MEMORIES = [
    *({"memory": kind, "width": 16, "card_width": 8} for kind in ("cards", "gru", "lstm")),
    {"network": OwnCell},
]


def learner_of(**fields):
    learner = Learner(load_recipe(None, TINY | fields), ProcessGroup("cpu"), fields)
    learner.start()
    return learner


def test_minibatches_hold_whole_sequences_in_order():
    following, usable = np.array([2, 3, 4, LAST, 6, 7, LAST, LAST]), np.array([1, 1, 1, 1, 1, 1, 1, 0], bool)
    sequences = sequences_of(Outcomes(np.zeros(8), following, usable))
    assert sequences.tolist() == [[0, 2, 4, 6], [1, 3, LAST, LAST], [5, LAST, LAST, LAST]]
    (whole,) = minibatches(sequences, 1, np.random.default_rng(0))
    assert (whole.rows.tolist(), whole.sizes) == ([0, 1, 5, 2, 3, 4, 6], [3, 2, 1, 1])
    parts = sorted(part.rows.tolist() for part in minibatches(sequences, 3, np.random.default_rng(0)))
    assert parts == [[0, 2, 4, 6], [1, 3], [5]]


@pytest.mark.parametrize("memory", MEMORIES)
@pytest.mark.parametrize("table", [{"num_players": 3, "episode": "match"}, {"rules": "cabo", "opponents": ["counter"]}])
def test_an_update_sees_the_same_memory_as_the_rollout_did(memory, table):
    """With weights that stand still, any break in a sequence or wrong first state shows as a change of policy."""
    learner = learner_of(**memory, **table, learning_rate=1e-12, muon_rate=1e-12)
    with torch.no_grad():
        for weight in learner.network.parameters():
            weight += 0.2 * torch.randn(weight.shape, generator=torch.Generator().manual_seed(weight.numel()))
    for _ in range(4):
        assert learner.improve(0)["approx_kl"] < 1e-9
    assert learner._collector.states.any()


@pytest.mark.parametrize("memory", MEMORIES)
def test_a_run_resumes_exactly_and_its_file_plays_as_its_network(memory, tmp_path):
    aids = {"call_delay": 2, "snap_loss": 0.5} | ({"naming_loss": 0.5} if memory.get("memory") == "cards" else {})
    fields, live = TINY | memory | aids, []
    options = {"steps": 4 * UPDATE, "eval_deals": 2, "callback": lambda _, policy: live.append(policy), "quiet": True}
    run = train(out=tmp_path, **fields | options)
    file = load_policy(run.policy)
    assert (file.obs_type, file.stateful, file.metadata.training["teaching_aids"]) == ("glimpse", True, aids)
    assert evaluate(file, deals=10).margin == evaluate(live[-1], deals=10).margin
    learner = learner_of(**fields)
    for _ in range(3):
        twin = learner_of(**fields)
        twin.restore({name: array.copy() for name, array in learner.arrays().items()}, learner.updates, learner.steps)
        assert twin.improve(0.2) == learner.improve(0.2)


def test_a_memory_is_shown_forced_moves_and_cleared_with_its_episode():
    learner = learner_of(memory="gru", obs_type="summary")
    experience = learner._collector.collect(np.random.default_rng(0))
    assert experience.decisions.masks.sum(1).min() == 1
    assert len(experience.returns) == UPDATE
    fresh = learner.games.under_way()["ages"] == 0
    assert 0 < fresh.sum() < len(fresh)
    assert learner._collector.states.any(axis=(1, 2)).tolist() == (~fresh).tolist()


def test_per_card_memory_learns_what_no_memory_cannot():
    margins = {}
    for memory in ("none", "cards"):
        recipe = load_recipe("memory-baseline", {"memory": memory, "width": 32, "num_envs": 128, "minibatch": 256})
        learner = Learner(recipe, ProcessGroup("cpu"))
        for update in range(50):
            learner.improve(update / 50)
        margins[memory] = evaluate(learner.policy(), deals=300, rules="memory-easy").margin_ci
    assert margins["cards"][0] > margins["none"][1] + 3


def test_the_call_delay_falls_to_nothing_by_half_time():
    def turns_before_calls(progress):
        learner = learner_of(rules={"snap": "off"}, call_delay=4, rollout_steps=64)
        with mock.patch.object(learner._updater, "learn") as learn:
            learner.improve(progress)
        seen = learn.call_args.args[0].decisions
        return named_observation(seen.observations[seen.masks[:, Verb.CALL]], 2, "glimpse")["turns"].min()

    assert [round(10 * float(turns_before_calls(progress))) for progress in (0, 0.25, 0.5)] == [4, 2, 0]


def test_the_side_losses_aim_at_the_cards_shown_and_the_right_snap():
    for starter, move in (("4H", "snap 0.3"), ("2H", "pass")):
        game = table("AS 2S 3S 4S | 5H 6H 7H 8H", starter)
        game.ask(0)
        kinds, snaps = np.zeros((1, 16), np.int8), np.zeros(1, np.int64)
        write_targets(trajectory_of(game).states, np.zeros(1, np.int64), kinds, snaps)
        assert (kinds[0].tolist(), game.action_name(snaps[0])) == ([-1, -1, 2, 3] + [-1] * 12, move)


def test_the_side_losses_fall():
    learner = learner_of(memory="cards", naming_loss=1.0, snap_loss=1.0, num_envs=64)
    first, *_, last = [learner.improve(0) for _ in range(16)]
    assert last["naming_loss"] < first["naming_loss"] / 2
    assert last["snap_loss"] < first["snap_loss"] / 2


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"memory": "cards"}, "only obs_type glimpse or recall"),
        ({"obs_type": "glimpse", "snap_mask": "remembered"}, "would do the remembering"),
        ({"memory": "gru", "network": OwnCell}, "memory is for the default network"),
        ({"naming_loss": 1.0}, "naming_loss needs a memory"),
    ],
)
def test_fields_that_do_not_go_together(fields, message):
    with pytest.raises(CambioError, match=message):
        Recipe(**fields)
