"""Features work together and resume exactly, or else are refused before any file is written."""

import numpy as np
import pytest

from cambio_env import CambioError, Recipe, Rules, TextPolicy, evaluate, load_policy, named_observation, train
from tests.helpers import DATA
from tests.recurrent import ResetTwin
from tests.selfplay.helpers import GAMES, MANY, TINY, UPDATE, Mlp, OwnCell, Witness, decisions, trained, transitions

pytestmark = pytest.mark.filterwarnings("ignore:.*outside its training range", "ignore:.*other rules")
LEAGUE = {"league_share": 0.5, "league_size": 2, "league_every": 1}
RECURRENT = str(DATA / "policy_v2.onnx")


def hurry(observations, actions, rewards, next_observations, dones):
    return rewards - 0.01 * (actions == 0)


class Dice(ResetTwin):
    def reseed(self, seed):
        self.rng = np.random.default_rng(seed)

    def act(self, observed):
        return self.rng.choice([super().act(observed), observed["action_mask"].argmax()])


COMBINATIONS = {
    "all at once": TINY
    | MANY
    | LEAGUE
    | {"obs_type": "glimpse", "memory": "cards", "naming_loss": 0.1, "magnet": 0.2}
    | {"opponents": ["counter", "champion"], "shaping": hurry, "start_from": "greedy", "teacher": "champion-memory"},
    "many tables and a GRU": TINY
    | MANY
    | LEAGUE
    | {"memory": "gru", "start_from": "champion-v1", "houses": {"cabo": 1}},
    "many tables and glimpses": TINY | MANY | LEAGUE | {"obs_type": "recall", "opponents": ["random"]},
    "many tables and snapshots": TINY | MANY | LEAGUE | {"teacher": "greedy", "teaching_share": 0.6},
    "houses and a flat network": GAMES | LEAGUE | {"network": Mlp, "houses": {"standard": 1, "cabo": 1}, "magnet": 1},
    "a memory and snapshots": GAMES | LEAGUE | {"network": OwnCell, "league_share": 1.0},
    "memories in others": TINY
    | LEAGUE
    | {"opponents": [RECURRENT, Dice()], "start_from": Dice(), "teacher": RECURRENT}
    | {"imitation_share": 0.4, "teaching_share": 0.5, "rules": {"earliest_call": 3}},
}


@pytest.mark.slow
@pytest.mark.parametrize("fields", COMBINATIONS.values(), ids=COMBINATIONS)
def test_a_run_that_is_stopped_at_every_update_ends_as_an_unbroken_one(fields):
    fields = fields | {"steps": 7 * UPDATE, "checkpoint_steps": 1}
    whole, rows, live = trained(**fields)
    parts = train(out="parts", callback=lambda *_: False, quiet=True, **fields)
    while not parts.finished:
        parts = train(out="parts", resume=True, callback=lambda *_: False, quiet=True, **fields)
    assert parts.policy.read_bytes() == whole.policy.read_bytes()
    assert (len(rows), max(row["approx_kl"] for row in rows) > 0) == (7, True)
    tables = [("standard", 2), ("tiny", 2), ("cabo", 4), (Rules(max_hand=6), 6)]
    for rules, players in tables if "table_sizes" in fields else tables[:1]:
        file, network = (load_policy(each, rules, players) for each in (whole.policy, live))
        states = np.random.default_rng(0).random((60, file.state_size))
        batch = *decisions(players, rules=rules, obs_type=file.obs_type), states
        assert file.probabilities(*batch) == pytest.approx(network.probabilities(*batch), abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("role", ["opponents", "start_from", "teacher"])
def test_another_player_sees_whole_episodes_at_many_tables(role):
    witness = Witness("glimpse")
    shares = {
        "opponents": {"league_share": 0.5},
        "start_from": {"imitation_share": 1.0},
        "teacher": {"teaching_share": 0.5},
    }
    fields = {role: [witness] if role == "opponents" else witness, "steps": 8 * UPDATE} | shares[role]
    train(quiet=True, **TINY | MANY | fields)
    sizes = {len(observation) for _, observation in witness.seen}
    assert sizes == ({701} if role == "teacher" else {245, 701, 1011})
    new_round = named_observation(np.arange(701), 2, "glimpse")["new_round"]
    assert all((count == 0) == observation[new_round] for count, observation in witness.seen)


@pytest.mark.slow
def test_a_bot_plays_by_the_rules_of_each_house():
    """`greedy` calls at a total of 10 or less, which it always has in one of these houses, and never in the other."""
    houses = {
        name: Rules(values=dict.fromkeys(Rules().values, value), snap="off", max_turns=3)
        for name, value in [("low", 1), ("high", 9)]
    }
    league = {"opponents": ["greedy"], "league_share": 1.0, "league_size": 0, "call_delay": 40, "steps": 1}
    ((observations, *_),) = transitions(houses=dict.fromkeys(houses, 1), house_rules=houses, **league)
    seen = named_observation(observations, 2)
    assert {*(10 * seen["seats.hand_estimate"][:, 1]).round()} == {4, 36}
    assert {*(10 * seen["seats.hand_estimate"][seen["called"] == 1, 1]).round()} == {4}


@pytest.mark.slow
def test_imitation_teaches_at_every_table():
    small = {"width": 32, "card_width": 16, "num_envs": 128, "minibatch": 512, "eval_deals": 2, "steps": 120_000}
    student = trained(start_from="greedy", imitation_share=1.0, table_sizes={2: 1, 3: 1}, **small)[2]
    for players in (2, 3):
        assert evaluate(student, "greedy", players, deals=200).margin > -4


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"opponents": ["counter"], "league_share": 0.0}, "opponents needs a league_share above 0"),
        ({"league_size": 3, "league_share": 0.0}, "league_size needs a league_share above 0"),
        ({"league_size": 0, "league_share": 0.5}, "league_share needs a league_size or opponents"),
        ({"league_size": 0, "league_every": 3, "opponents": ["counter"]}, "league_every needs a league_size"),
        ({"imitation_share": 0.5}, "imitation_share needs a start_from"),
        ({"teaching_share": 0.5}, "teaching_share needs a teacher"),
        ({"start_from": "greedy", "imitation_share": 1.0, "teacher": "counter"}, "teacher would never teach"),
        ({"free_turns": 5}, "free_turns needs a decision_cost"),
        ({"naming_loss": 1.0}, "naming_loss needs a memory"),
        ({"naming_loss": 1.0, "start_from": "champion"}, "naming_loss needs a memory"),
        ({"snap_loss": 1.0, "rules": "cabo"}, "snap_loss needs rules with snapping"),
        ({"memory": "cards"}, "only obs_type glimpse or recall"),
        ({"obs_type": "glimpse", "snap_mask": "remembered"}, "would do the remembering"),
        ({"memory": "gru", "network": OwnCell}, "memory is for the default network"),
        ({"network": Mlp, "table_sizes": {2: 1, 3: 1}}, "your own network has one size of input, so table_sizes"),
        ({"network": Mlp, "houses": {"tiny": 1}}, "your own network has one size of input, so all houses need"),
        ({"reads_rules": False, "table_sizes": {3: 1}}, "reads_rules false has one size of input"),
        ({"forget": [0.1, 0], "table_sizes": {3: 1}}, "with table_sizes, forget must be one rate"),
        ({"opponents": [RECURRENT], "table_sizes": {2: 1, 3: 1}}, "it is for 2 players, not 3"),
        ({"start_from": RECURRENT, "num_players": 3}, "it is for 2 players, not 3"),
        ({"teacher": RECURRENT, "num_players": 3}, "it is for 2 players, not 3"),
        ({"houses": {"cabo": 1}, "teacher": "counter"}, "teacher teaches under the run's rules and num_players"),
        ({"houses": {"cabbo": 1}}, "Did you mean 'cabo'"),
        ({"houses": {"cabo": 0}}, "houses.cabo should be greater than 0"),
        ({"house_rules": {"mine": {}}}, "house_rules has mine, which is not among the houses"),
        ({"table_sizes": {7: 1}}, "table_sizes.7"),
        ({"houses": {"tiny": 1}, "table_sizes": {3: 1}}, "none of the houses has enough cards for 3 players"),
        ({"table_sizes": {6: 1}, "rollout_steps": 16}, "rollout_steps must be at least 4 per player"),
        ({"opponents": [TextPolicy(str)]}, "opponents cannot hold TextPolicy, which reads text"),
        ({"start_from": TextPolicy(str)}, "start_from cannot hold TextPolicy"),
        ({"teacher": TextPolicy(str)}, "teacher cannot hold TextPolicy"),
    ],
)
def test_what_cannot_work_is_refused_by_name(fields, message, tmp_path):
    with pytest.raises(CambioError, match=message):
        train(out="run", **GAMES | fields)
    assert list(tmp_path.iterdir()) == []


def test_defaults_follow_the_fields_that_they_depend_on():
    memory = Recipe(obs_type="glimpse", memory="cards")
    found = [
        (each.snap_mask, each.minibatch, each.muon_rate) for each in (memory, memory.replace(start_from="counter"))
    ]
    assert found == [("all", 1024, 0.015), ("all", 1024, 0.0015)]
    assert Recipe(houses={"cabo": 1}).reads_rules
    leagues = [{}, {"league_size": 0}, {"league_size": 3}, {"opponents": ["counter"]}]
    assert [Recipe(**fields).league_share for fields in leagues] == [0, 0, 0.125, 0.125]
    assert Recipe(start_from="champion", entropy=0.5).entropy == 0.5


@pytest.mark.slow
def test_a_saved_recipe_takes_new_options(tmp_path):
    (tmp_path / "saved.toml").write_text(Recipe(precision="auto", **TINY).to_toml())
    run = train("saved.toml", memory="gru", houses={"cabo": 1}, steps=1, quiet=True)
    used = Recipe.from_file(run.folder / "recipe.toml")
    assert (used.memory, used.reads_rules, used.precision) == ("gru", True, "float32")
