"""What the trainer does to save time must not change what it learns."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import Batch, CambioError, Recipe, named_observation
from cambio_env.batch.games import encode
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.moves import moves_for
from cambio_env.engine.setup import Setup
from cambio_env.selfplay.decisions import reach_of
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.houses import draw_rules
from cambio_env.selfplay.learner import Learner
from cambio_env.selfplay.network import OwnNetwork
from cambio_env.selfplay.optimizer import Optimizer
from cambio_env.selfplay.recipe import load_recipe
from cambio_env.selfplay.sampling import draw_actions
from cambio_env.selfplay.sequences import thinned
from tests.helpers import random_actions

SMALL = {"width": 16, "card_width": 8, "num_envs": 40, "minibatch": 256}


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_a_narrow_observation_loses_nothing(seed, players):
    rng = np.random.default_rng(seed)
    rules = draw_rules(rng).replace(counts={})
    batch = Batch(16, players, seed, rules=rules, snap_mask="remembered", forget=0.1)
    games = batch._games
    reach = reach_of(Recipe(), [games.setup])
    narrow = np.empty((16, LAYOUTS["summary"].size(players, reach)), np.float32)
    assert reach == rules.hand_size
    for _ in range(40):
        batch.step(random_actions(batch, rng))
        encode(games.states, games.rows, games.seats, "summary", narrow, batch.masks.copy())
        assert np.count_nonzero(narrow) == np.count_nonzero(batch.observations)
        assert batch.masks[:, games.setup.moves.within(reach)].sum() == batch.masks.sum()
    whole = named_observation(batch.observations, players)
    for name, part in named_observation(narrow, players).items():
        assert np.array_equal(part, whole[name][:, :, :reach] if name.startswith("slots.") else whole[name])


def test_narrow_actions_keep_their_names():
    moves = moves_for(3, 8)
    assert tuple(moves.names[action] for action in moves.within(5)) == moves_for(3, 5).names


@pytest.mark.parametrize("fields", [{"snap_mask": "all"}, {"network": "a:b"}, {"shaping": "a:b"}, {"memory": "gru"}])
def test_forfeits_and_the_users_code_get_every_slot(fields):
    recipe = Recipe(**fields)
    assert reach_of(recipe, [Setup.of(snap_mask=recipe.snap_mask)]) == 8


def test_actions_are_drawn_from_the_legal_ones_by_their_probability():
    logits = np.tile(np.log(np.float32([9, 1, 9, 3, 9])), (4, 1))
    masks, actions, log_probs = np.tile([False, True, False, True, False], (4, 1)), np.zeros(4, int), np.zeros(4, "f4")
    draw_actions(logits, masks, np.array([0, 0.24, 0.26, 1]), actions, log_probs)
    assert actions.tolist() == [1, 1, 3, 3]
    assert np.exp(log_probs) == pytest.approx([0.25, 0.25, 0.75, 0.75])


def test_bfloat16_plays_as_float32_does_and_follows_the_weights():
    learner = Learner(Recipe(**SMALL, rules="stick", precision="bfloat16"), ProcessGroup("cpu"))
    for _ in range(3):
        learner.improve(0)
    made = learner._collector.collect(np.random.default_rng(0)).decisions
    assert (made.observations.dtype, learner.network.head.weight.dtype) == (torch.bfloat16, torch.float32)
    logits = learner.network(made.observations.float()).masked_fill(~made.masks, -torch.inf)
    expected = logits.log_softmax(1).gather(1, made.actions[:, None])[:, 0]
    assert made.log_probs.tolist() == pytest.approx(expected.tolist(), abs=0.05)


def test_bfloat16_is_refused_where_it_is_not_used():
    with pytest.raises(CambioError, match="bfloat16 is only for the default network"):
        Learner(Recipe(**SMALL, precision="bfloat16", memory="gru"), ProcessGroup("cpu"))


def test_snapshots_play_their_share_of_the_games_in_spells():
    learner, seated = Learner(Recipe(**SMALL, league_share=0.2), ProcessGroup("cpu")), []
    for _ in range(10):
        learner.improve(0)
        seated.append(sum(bool(learner._league.seating.occupants(row)) for row in range(40)))
    assert seated == [0, 0, 0, 0, 40] * 2


def test_sure_moves_are_learned_from_less_often_and_count_for_more():
    log_probs = np.log(np.repeat([0.5, 0.925, 1.0], 10_000))
    kept, worths = thinned(np.arange(30_000)[:, None], log_probs, 0.2, np.random.default_rng(0))
    assert worths[::10_000] == pytest.approx([1, 2, 5])
    assert np.bincount(kept[:, 0] // 10_000, worths[kept[:, 0]]) == pytest.approx([10_000] * 3, rel=0.05)


def test_a_memory_keeps_to_small_steps_unless_it_starts_from_a_policy():
    recipe = Recipe(obs_type="glimpse", memory="cards")
    tuning = load_recipe(recipe, {"start_from": "counter"})
    found = [(each.minibatch, each.muon_rate, each.sure_share) for each in (Recipe(), recipe, tuning)]
    assert found == [(1536, 0.018, 0.4), (1024, 0.015, 1), (1024, 0.0015, 1)]


def test_each_weight_follows_its_own_gradient_however_it_is_stored():
    own = torch.nn.Module()
    own.turned, own.double_one = (
        torch.nn.Parameter(torch.zeros(3, 2).T),
        torch.nn.Parameter(torch.zeros((), dtype=torch.float64)),
    )
    own.layer = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(2, 2))
    network = OwnNetwork(own, 77)
    optimizer = Optimizer(network, network, adam_rate=0.1, muon_rate=0.1)
    (own.turned[0, 1] - own.double_one).backward()
    optimizer.step(1, lambda gradient: None)
    assert own.turned.sign().tolist() == [[0, -1, 0], [0, 0, 0]]
    assert own.double_one > 0
