"""One network for many tables: its input, its games, its file and its range."""

import contextlib

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import Batch, CambioError, Recipe, Rules, load_policy, named_observation
from cambio_env.agents.any_table import TrainingRange
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.encoding.house import HOUSE_SIZE, encode_rules
from cambio_env.engine.cards import KINDS
from cambio_env.engine.moves import Verb
from cambio_env.engine.setup import Setup
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.houses import draw_rules, houses_of, tables_of
from cambio_env.selfplay.learner import Learner
from cambio_env.selfplay.recipe import load_recipe
from cambio_env.selfplay.training_games import TrainingGames
from cambio_env.selfplay.tutor import Imitation
from scripts.champion_checks import HELD_OUT
from tests.helpers import random_actions

SMALL = {"width": 16, "card_width": 8, "num_envs": 16, "rollout_steps": 24, "minibatch": 128}
MANY = SMALL | {"houses": {"standard": 2, "cabo": 1, "tiny": 1}, "table_sizes": {2: 3, 5: 1}}


def decisions(rules, players):
    batch, rng = Batch(40, players, 0, rules=rules), np.random.default_rng(0)
    for _ in range(12):
        batch.step(random_actions(batch, rng))
    return batch.observations, batch.masks


def test_the_rules_input_is_frozen():
    encoded = encode_rules(Rules.preset("cabo"), 4)
    house, traits = encoded[:HOUSE_SIZE], encoded[HOUSE_SIZE:].reshape(15, 15)
    assert house.tolist() == [0, 0, 1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 0, 0.5, 1, 1, 0.5, 0, 1]
    assert traits[KINDS.index("3")].tolist() == pytest.approx([0.3, 0, 0, 0.5, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])
    assert traits[KINDS.index("Q")].tolist() == pytest.approx([1.2, 0, 0, 0, 0, -1, -1, -2 / 3, 0, 0, 0, 1, 0, 1, 0])


def test_each_table_gets_its_share_and_a_deck_too_small_sits_out():
    tables = tables_of(Recipe(**MANY))
    found = [(table.setups[0].num_players, table.setups[0].rules.max_hand, table.shares.tolist()) for table in tables]
    assert found == [(2, 8, [0.375, 0.1875]), (2, 2, [0.1875]), (5, 8, pytest.approx([1 / 6, 1 / 12]))]


def test_each_game_is_played_under_the_house_that_the_network_is_told():
    table = tables_of(Recipe(houses={"standard": 3, "cabo": 1}))[0]
    games = TrainingGames(table, 2000)
    first_houses = games.houses.copy()
    for _ in range(20):  # calling at once, so that most games are dealt again
        legal = games.states["legal"]
        games.step_all(np.where(legal[:, Verb.CALL], Verb.CALL, legal.argmax(axis=1)))
    assert (games.houses != first_houses).mean() == pytest.approx(2 * 0.25 * 0.75, abs=0.04)
    assert games.houses.mean() == pytest.approx(0.25, abs=0.03)
    assert games.states["rules"]["call_lost_points"].tolist() == np.where(games.houses, 5, 10).tolist()
    cards = games.states["off_pile"].sum(axis=1) + games.states["pile_size"]
    assert cards.tolist() == np.where(games.houses, 52, 54).tolist()


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_a_drawn_house_follows_from_its_seed(seed):
    first, again = (draw_rules(np.random.default_rng(seed)) for _ in range(2))
    assert first == again
    assert np.isfinite(encode_rules(first, 2)).all()


@pytest.mark.parametrize("stage", ["champion-v2-base", "champion-v2"])
def test_the_champions_recipes_leave_out_the_held_out_rules(stage):
    met = [rules for rules, _ in houses_of(load_recipe(stage, {}))]
    assert len(met) == 6004
    assert not [name for name, (rules, _) in HELD_OUT.items() if rules in met]


def test_a_run_at_many_tables_carries_on_exactly_from_a_checkpoint():
    learner = Learner(Recipe(**MANY), ProcessGroup("cpu"))
    for _ in range(4):
        learner.improve(0.5)
    twin = Learner(learner.recipe, ProcessGroup("cpu"))
    twin.restore({name: array.copy() for name, array in learner.arrays().items()}, learner.updates, learner.steps)
    assert [twin.improve(0.5) for _ in range(5)] == [learner.improve(0.5) for _ in range(5)]
    assert all(collector.games.take_tally()["rounds"].any() for collector in learner._collectors)


def test_the_network_knows_a_card_by_its_traits_and_not_by_its_name():
    """Under these rules a 2 is what a 9 is under the usual ones, and the other way round."""
    swapped = Rules(values={"2": 9, "9": 2}, powers={"2": "spy", "9": "none"})
    observations, masks = decisions("standard", 3)
    renamed, two, nine = observations.copy(), KINDS.index("2"), KINDS.index("9")
    named = named_observation(renamed, 3)
    for name in ("held", "top", "unseen", "own_known", "others_known", "slots.kind"):
        named[name][..., [two, nine]] = named[name][..., [nine, two]]
    usual, other = (load_policy("champion", rules, 3) for rules in ("standard", swapped))
    assert other.values(renamed, masks) == pytest.approx(usual.values(observations, masks), abs=1e-3)
    assert other.values(observations, masks) != pytest.approx(usual.values(observations, masks), abs=0.01)


def test_one_file_agrees_with_its_network_at_every_table():
    learner = Learner(
        load_recipe(None, {"start_from": "champion", "rules": "stick", "num_envs": 16}), ProcessGroup("cpu")
    )
    learner.start()
    assert (learner.tutor.imitation, learner.recipe.reads_rules, learner.recipe.width) == (Imitation.NONE, True, 256)
    learner.improve(0)
    model = learner.exporter().policy_bytes(learner.policy(), {})
    for rules, players in [("stick", 2), ("tiny", 2), ("cabo", 4), (Rules(max_hand=6), 6)]:
        setup, batch = Setup.of(rules, players, snap_mask="remembered"), decisions(rules, players)
        with (
            pytest.warns(UserWarning, match="outside its training range")
            if rules != "stick"
            else contextlib.nullcontext()
        ):
            file, module = FilePolicy("tuned", model).at(setup), learner.network.playing("live", setup)
        assert file.probabilities(*batch) == pytest.approx(module.probabilities(*batch), abs=1e-3)
        assert file.values(*batch) == pytest.approx(module.values(*batch), abs=1e-2)


def test_the_value_that_it_gives_leaves_out_the_cost_of_waiting():
    plain, costly = (
        Learner(
            Recipe(**SMALL, reads_rules=True, decision_cost=cost, free_turns=turns), ProcessGroup("cpu")
        )._collector.collect(np.random.default_rng(0))
        for cost, turns in [(0, 0), (0.5, 1)]
    )
    assert torch.equal(plain.plain_returns, costly.plain_returns)
    assert (plain.returns - costly.returns).max() >= 0.5


def test_the_range_names_each_field_that_is_outside_it():
    met = TrainingRange.of([Setup.of("standard", 2), Setup.of("cabo", 3)])
    assert met.outside(Setup.of(Rules(call_lost_points=7, max_hand=6, max_turns=200, score_limit=None), 3)) == []
    assert met.outside(Setup.of(Rules(hand_size=5, values={"joker": -2}, snap="own"), 4)) == [
        "hand_size 5 (it met 4 to 4)",
        "values -2 (it met -1 to 13)",
        "snap own",
        "num_players 4",
    ]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"houses": {"cabbo": 1}}, "Did you mean 'cabo'"),
        ({"houses": {"cabo": 0}}, "houses.cabo should be greater than 0"),
        ({"table_sizes": {7: 1}}, "table_sizes.7"),
        ({"houses": {"tiny": 1}, "table_sizes": {3: 1}}, "none of the houses has enough cards for 3 players"),
        ({"houses": {"cabo": 1}, "opponents": ["counter"]}, "opponents cannot be .* with houses and table_sizes"),
        ({"houses": {"cabo": 1}, "start_from": "counter"}, "start_from needs weights that fit"),
        ({"houses": {"cabo": 1}, "teacher": "counter"}, "a teacher teaches only under the run's rules"),
        ({"teacher": "champion-memory"}, "must read the summary and keep no memory"),
        ({"reads_rules": True, "memory": "gru"}, "memory cannot be 'gru' with reads_rules"),
        ({"table_sizes": {6: 1}, "rollout_steps": 16}, "rollout_steps must be at least 4 per player"),
    ],
)
def test_what_cannot_go_with_many_tables_is_named(fields, message):
    with pytest.raises(CambioError, match=message):
        Learner(load_recipe(None, SMALL | fields), ProcessGroup("cpu")).start()


def test_a_teacher_comes_late_and_is_asked_only_at_the_runs_own_table():
    learner = Learner(Recipe(**MANY, teacher="greedy", teaching_share=0.5), ProcessGroup("cpu"))
    learner.improve(0.49)
    assert learner._collector.teacher is None
    learner.improve(0.5)
    assert [collector.teacher is not None for collector in learner._collectors] == [True, False, False]
    made = learner._collector.collect(np.random.default_rng(0)).decisions
    assert (made.taught >= 0).tolist() == (made.houses == 0).tolist()
    assert set(made.houses.tolist()) == {0, 1}
    assert learner.provenance()["teaching_aids"] == {"teacher": "greedy"}
