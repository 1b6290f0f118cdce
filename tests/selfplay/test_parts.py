"""The trainer's parts, each alone."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import Batch, CardNetwork, Recipe, named_observation
from cambio_env.batch import Games
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.moves import moves_for
from cambio_env.engine.random_rules import draw_rules
from cambio_env.engine.setup import Setup
from cambio_env.game.game import trajectory_of
from cambio_env.networks.adapters import OwnNetwork
from cambio_env.networks.base import Inputs
from cambio_env.selfplay.auxiliary import PRIVILEGED, PRIVILEGED_SIZE, write_privileged, write_targets
from cambio_env.selfplay.buffer import LAST, minibatches
from cambio_env.selfplay.env import reach_of, sample_actions
from cambio_env.selfplay.league import League
from cambio_env.selfplay.magnet import magnet_targets, new_magnet
from cambio_env.selfplay.optimizer import Optimizer, orthogonalised
from cambio_env.selfplay.ppo import PPO
from cambio_env.selfplay.run.distributed import ProcessGroup
from cambio_env.selfplay.run.logging import collapse
from tests.helpers import random_actions, table
from tests.selfplay.helpers import decisions


@pytest.fixture
def ppo():
    """With one game's rollout. Each step has the learner's seat, if it decides, a reward, and whether it is the end."""
    ppo = PPO(CardNetwork(711, 77), Recipe(gae_lambda=0.5), ProcessGroup("cpu"))
    ppo.buffer.clear(np.float32([[[7], [9]]]), 8, 1)
    steps = [(0, 0, False), (1, 0, False), (0, 1, False), (None, 8, True), (1, 0, False), (0, 0, False), (1, 0, False)]
    for seat, reward, done in steps:
        if seat is not None:
            ppo.buffer.add((np.array([0]), np.array([seat])), {})
        ppo.buffer.pay(np.float32([[reward, -reward]]), np.array([done]))
    ppo.buffer.columns()
    return ppo


def test_advantages_run_along_each_seats_own_decisions(ppo):
    buffer, values = ppo.buffer, np.float32([1, 2, 4, 3, 5, 7])
    assert buffer.following.tolist() == [2, LAST, LAST, 5, LAST, LAST]
    assert buffer.usable.tolist() == [True, True, True, True, False, False]
    advantages = ppo.advantages(values, buffer.rewards, gamma=1)
    assert advantages.tolist() == [(4 - 1) + 0.5 * 5, -9 - 2, 9 - 4, 7 - 3, 0, 0]
    assert (advantages - ppo.advantages(values, buffer.rewards - 1, gamma=1)).tolist() == [1.5, 1, 1, 1, 0, 0]


def test_minibatches_hold_whole_sequences_in_order(ppo):
    sequences = ppo.buffer.sequences(are_linked=True)
    assert sequences.tolist() == [[0, 2], [1, LAST], [3, LAST]]
    assert ppo.buffer.states_before(sequences[:, 0]).tolist() == [[7], [9], [0]]
    assert ppo.buffer.sequences(are_linked=False).tolist() == [[0], [1], [2], [3]]
    ((rows, sizes),) = minibatches(sequences, 1, np.random.default_rng(0))
    assert (rows.tolist(), sizes) == ([0, 1, 3, 2], [3, 1])
    assert sorted(rows.tolist() for rows, _ in minibatches(sequences, 3, np.random.default_rng(0))) == [
        [0, 2],
        [1],
        [3],
    ]


def test_actions_are_drawn_from_the_legal_ones_by_their_probability():
    logits, masks = (
        torch.tensor([9, 1, 9, 3, 9]).log().expand(4000, 5),
        np.tile([False, True, False, True, False], (4000, 1)),
    )
    actions, log_probs = sample_actions(logits, masks, np.random.default_rng(0))
    assert np.bincount(actions, minlength=5) == pytest.approx([0, 1000, 0, 3000, 0], rel=0.05)
    assert np.exp(log_probs) == pytest.approx(actions / 4)


def test_the_league_keeps_the_latest_snapshots_and_any_that_are_still_in_a_game():
    league, network = League(["a fixed member"], size=2, share=0.2), torch.nn.Linear(1, 1)
    for number in range(5):
        torch.nn.init.constant_(network.bias, number)
        league.add(network, seated=[0, 2])
    assert {number: snapshot.bias.item() for number, snapshot in league.snapshots.items()} == {1: 1, 3: 3, 4: 4}
    share, members = league.offer(0, np.random.default_rng(0))
    assert (share, members.tolist()) in [(0.2, [0, 4, 4]), (0.2, [0, 5, 5])]


def test_snapshots_alone_play_their_share_in_spells():
    league = League([], size=2, share=0.2)
    league.add(torch.nn.Linear(1, 1), seated=[])
    assert [league.offer(update, np.random.default_rng(0))[0] for update in range(10)] == [0, 0, 0, 0, 1] * 2


def test_privileged_inputs_reach_the_value_and_not_the_logits():
    states = trajectory_of(table("AS 2S 3S 9S | KH 5H 6H QH", "7C", snap="off")).states
    privileged = np.ones((1, PRIVILEGED_SIZE), np.float32)
    write_privileged(states, np.zeros(1, np.int64), privileged)
    assert privileged.view(PRIVILEGED)[0, 0].tolist() == pytest.approx((1.5, 0.3, 0.9, 2.0, 1.6, 1.0, 2.0, 1.0))
    network, seen = CardNetwork(711, 77, privileged=8), [*map(torch.from_numpy, decisions()), torch.zeros(60, 0)]
    blind, told = (network.unroll(Inputs(*seen, privileged=torch.full((60, 8), x))) for x in (0.0, 1.0))
    assert torch.equal(blind.logits, told.logits)
    assert not torch.equal(blind.values, told.values)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.integers(2, 4))
def test_a_narrow_observation_loses_nothing(seed, players):
    rng = np.random.default_rng(seed)
    rules = draw_rules(rng).replace(counts={})
    batch = Batch(16, players, seed, rules=rules, snap_mask="remembered", forget=0.1)
    games = Games(Setup.of(rules, players, snap_mask="remembered", forget=0.1), 16)
    games.reset(seed)
    reach = reach_of(Recipe(), [games.setup])
    narrow = np.empty((16, LAYOUTS["summary"].size(players, reach)), np.float32)
    assert reach == rules.hand_size
    for _ in range(40):
        batch.step(actions := random_actions(batch, rng))
        games.step(games.rows, actions)
        games.seed(games.rows[batch.dones])
        games.deal(games.rows[batch.dones])
        games.encoder.many(games.states, games.rows, games.seats.copy(), narrow)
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


@pytest.mark.slow
def test_each_weight_follows_its_own_gradient_however_it_is_stored():
    own = torch.nn.Module()
    own.turned, own.double_one = (
        torch.nn.Parameter(torch.zeros(3, 2).T),
        torch.nn.Parameter(torch.zeros((), dtype=torch.float64)),
    )
    own.layer = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(2, 2))
    network = OwnNetwork(own, 0)
    optimizer = Optimizer(network, adam_rate=0.1, muon_rate=0.1)
    (own.turned[0, 1] - own.double_one).backward()
    optimizer.step(1, lambda gradient: None)
    assert own.turned.sign().tolist() == [[0, -1, 0], [0, 0, 0]]
    assert own.double_one > 0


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


def test_the_side_losses_aim_at_the_cards_shown_and_the_right_snap():
    for starter, move in (("4H", "snap 0.3"), ("2H", "pass")):
        game = table("AS 2S 3S 4S | 5H 6H 7H 8H", starter)
        game.ask(0)
        kinds, snaps = np.zeros((1, 16), np.int8), np.zeros(1, np.int64)
        write_targets(trajectory_of(game).states, np.zeros(1, np.int64), kinds, snaps)
        assert (kinds[0].tolist(), game.action_name(snaps[0])) == ([-1, -1, 2, 3] + [-1] * 12, move)


def test_the_magnet_averages_the_recent_weights():
    network = CardNetwork(711, 77)
    magnet, averages = new_magnet(network), []
    for latest in (1, 6, 11):
        torch.nn.init.constant_(next(network.parameters()), latest)
        magnet.update_parameters(network)
        averages += next(magnet.parameters()).unique().tolist()
    assert averages == pytest.approx([1, 5, 9])


@pytest.mark.parametrize(("progress", "expected"), [(0, [0.325, 0, 0.925]), (1, [1 / 9, 0, 8 / 9])])
def test_the_magnet_pulls_every_legal_move_at_first_and_the_likely_ones_at_last(progress, expected):
    logits, masks = torch.tensor([[1.0, 9.0, 4.0]]).log(), torch.tensor([[True, False, True]])
    assert magnet_targets(logits, masks, progress)[0].tolist() == pytest.approx(expected)
