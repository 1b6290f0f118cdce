"""One network for many tables: its input, its games, its file and its range."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cambio_env import CardNetwork, Recipe, Rules, compare, load_policy, named_observation, train
from cambio_env.agents.any_table import TrainingRange
from cambio_env.encoding.house import HOUSE_SIZE, encode_rules
from cambio_env.engine.cards import KINDS
from cambio_env.engine.moves import Verb
from cambio_env.engine.random_rules import draw_rules
from cambio_env.engine.setup import Setup
from cambio_env.files import shipped
from cambio_env.selfplay.env import TableEnv
from cambio_env.selfplay.league import League
from cambio_env.selfplay.randomization import houses_of, tables_of
from scripts.champion_checks import HELD_OUT
from tests.selfplay.helpers import GAMES, TINY, decisions, trained

MANY = {"houses": {"standard": 2, "cabo": 1, "tiny": 1}, "table_sizes": {2: 3, 5: 1}}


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
    recipe = Recipe(houses={"standard": 3, "cabo": 1}, num_envs=2000)
    env = TableEnv(recipe, tables_of(recipe)[0], CardNetwork(711, 77), League([], 0, 0), [None, None])
    env.reset(0, np.random.default_rng(0))
    games, room = env.games, np.empty((2000, env.observation_size), np.float32)
    first_houses = games.variants.copy()
    for _ in range(20):  # calling at once, so that most games are dealt again
        (rows, _), seen = env.observe(room)
        assert seen["houses"].tolist() == games.variants[rows].tolist()
        env.step(np.where(seen["masks"][:, Verb.CALL], Verb.CALL, seen["masks"].argmax(axis=1)))
    assert (games.variants != first_houses).mean() == pytest.approx(2 * 0.25 * 0.75, abs=0.04)
    assert games.variants.mean() == pytest.approx(0.25, abs=0.03)
    assert games.states["rules"]["call_lost_points"].tolist() == np.where(games.variants, 5, 10).tolist()
    cards = games.states["off_pile"].sum(axis=1) + games.states["pile_size"]
    assert cards.tolist() == np.where(games.variants, 52, 54).tolist()


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_a_drawn_house_follows_from_its_seed(seed):
    first, again = (draw_rules(np.random.default_rng(seed)) for _ in range(2))
    assert first == again
    assert np.isfinite(encode_rules(first, 2)).all()


@pytest.mark.parametrize("stage", ["champion-v2-base", "champion-v2", "champion-v3-any-table"])
def test_the_champions_recipes_leave_out_the_held_out_rules(stage):
    met = [rules for rules, _ in houses_of(Recipe.from_file(shipped("configs") / f"selfplay/{stage}.toml"))]
    assert len(met) == 6004
    assert not [name for name, (rules, _) in HELD_OUT.items() if rules in met]


def test_the_network_knows_a_card_by_its_traits_and_not_by_its_name():
    """Under these rules a 2 is what a 9 is under the usual ones, and the other way round."""
    swapped = Rules(values={"2": 9, "9": 2}, powers={"2": "spy", "9": "none"})
    observations, masks = decisions(3)
    renamed, two, nine = observations.copy(), KINDS.index("2"), KINDS.index("9")
    named = named_observation(renamed, 3)
    for name in ("held", "top", "unseen", "own_known", "others_known", "slots.kind"):
        named[name][..., [two, nine]] = named[name][..., [nine, two]]
    usual, other = (load_policy("champion", rules, 3) for rules in ("standard", swapped))
    assert other.values(renamed, masks) == pytest.approx(usual.values(observations, masks), abs=1e-3)
    named["slots.kind"][..., [two, nine]] = named["slots.kind"][..., [nine, two]]  # the old names must read otherwise
    assert other.values(renamed, masks) != pytest.approx(usual.values(observations, masks), abs=0.01)


@pytest.mark.slow
def test_a_tuned_champion_gives_values_and_warns_outside_its_new_range():
    run, _, live = trained(start_from="champion", rules="stick", **GAMES)
    assert load_policy(run.policy).values(*decisions(rules="stick")).std() > 1
    with pytest.warns(UserWarning, match="outside its training range"):
        file, network = (load_policy(each, "cabo", 4) for each in (run.policy, live))
    batch = decisions(4, rules="cabo")
    assert file.values(*batch) == pytest.approx(network.values(*batch), abs=1e-2)


@pytest.mark.slow
def test_the_value_that_it_gives_leaves_out_the_cost_of_waiting():
    still = TINY | {"reads_rules": True, "learning_rate": 1e-12, "muon_rate": 1e-12, "sure_share": 1.0}
    (plain,), (costly,) = (trained(**still, **cost)[1] for cost in ({}, {"decision_cost": 0.5, "free_turns": 1}))
    assert costly["forecast_loss"] == pytest.approx(plain["forecast_loss"])
    assert costly["value_loss"] > plain["value_loss"] + 0.5


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*outside its training range")
def test_a_run_keeps_the_rules_of_its_house_files(tmp_path):
    house, fields = tmp_path / "house.toml", TINY | {"houses": {"house.toml": 1}, "checkpoint_steps": 1, "quiet": True}
    house.write_text('preset = "stick"\nhand_size = 3')
    whole = train(**fields)
    train(out="parts", callback=lambda *_: False, **fields)
    house.write_text("hand_size = 5")
    other = train(**fields)
    train(out="parts", resume=True, callback=lambda *_: False, **fields)
    house.unlink()
    assert train(out="parts", resume=True, quiet=True).policy.read_bytes() == whole.policy.read_bytes()
    assert Recipe.from_file("parts/recipe.toml").house_rules == {"house.toml": Rules.preset("stick", hand_size=3)}
    assert [len(group.runs) for group in compare([whole.folder, "parts", other.folder], 2).groups] == [2, 1]


def test_the_range_names_each_field_that_is_outside_it():
    met = TrainingRange.of([Setup.of("standard", 2), Setup.of("cabo", 3)])
    assert met.outside(Setup.of(Rules(call_lost_points=7, max_hand=6, max_turns=200, score_limit=None), 3)) == []
    assert met.outside(Setup.of(Rules(hand_size=5, values={"joker": -2}, snap="own"), 4)) == [
        "hand_size 5 (it met 4 to 4)",
        "values -2 (it met -1 to 13)",
        "snap own",
        "num_players 4",
    ]
