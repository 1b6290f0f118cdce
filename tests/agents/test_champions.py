"""The shipped policies."""

import subprocess
import sys

import numpy as np
import pytest

from cambio_env import Batch, CambioError, Game, Rules, evaluate, load_policy, named_observation
from cambio_env.engine.rules import PRESETS, shipped_rule_files
from cambio_env.evaluation.runs import upgraded
from cambio_env.files import shipped
from cambio_env.selfplay.recipe import Recipe
from cambio_env.selfplay.run.planning import load_recipe
from scripts.results import recipe_of

TABLES = [*(("standard", players) for players in range(2, 7)), ("stick", 2), ("stick", 4)]
SPECIALISTS = [*((rules, players) for rules in ("cabo", "standard", "stick") for players in (2, 4)), ("tiny", 2)]
FILES = sorted(shipped("policies").rglob("*.onnx"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("rules", "players"), TABLES)
def test_each_first_champion_loads_for_its_table_and_beats_counter(rules, players):
    assert evaluate("champion-v1", "counter", players, 600 // players, rules=rules).margin_ci[0] > 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rules", "players"), [("standard", 2), ("standard", 6), ("cabo", 2), ("cabo", 4), (Rules(max_hand=5), 3)]
)
def test_the_champion_beats_counter_at_any_table(rules, players):
    assert evaluate("champion", "counter", players, 600 // players, rules=rules).margin_ci[0] > 0


@pytest.mark.filterwarnings("error")
def test_every_shipped_rule_set_is_in_the_champions_range():
    for rules in [*PRESETS, *shipped_rule_files()]:
        assert load_policy("champion", rules).gives_value


def test_rules_outside_its_range_get_a_warning():
    with pytest.warns(UserWarning, match=r"outside its training range: call_lost_points 90 \(it met 0 to 50\)$"):
        load_policy("champion", Rules(call_lost_points=90))


def test_the_champions_value_is_in_points():
    """Just after the call, the hands are all but settled: the value must be near the margin that comes."""
    policy, batch = load_policy("champion", seed=0), Batch(300, seed=0, snap_mask="remembered")
    values, margins, seats = np.full(300, np.nan), np.full(300, np.nan), np.zeros(300, int)
    while np.isnan(margins).any():
        called = np.isnan(values) & np.isnan(margins) & (named_observation(batch.observations, 2)["called"] > 0)
        values[called], seats[called] = policy.values(batch.observations, batch.masks)[called], batch.seats[called]
        batch.step(policy.act_batch(batch.observations, batch.masks))
        ended = batch.dones & np.isnan(margins)
        margins[ended] = 20 * batch.rewards[ended, seats[ended]]
    values, margins = values[~np.isnan(values)], margins[~np.isnan(values)]
    assert np.polyfit(values, margins, 1)[0] == pytest.approx(1, abs=0.3)
    assert values.mean() == pytest.approx(margins.mean(), abs=2)
    with pytest.raises(CambioError, match="champion-v1 has no value output"):
        load_policy("champion-v1").values(batch.observations, batch.masks)


def test_the_match_champion_beats_counter_over_matches():
    assert evaluate("champion-match", "counter", deals=20, episode="match").margin_ci[0] > 0


def test_the_memory_champion_beats_counter_from_glimpses_with_any_snap_allowed():
    policy = load_policy("champion-memory")
    assert (policy.obs_type, policy.metadata.snap_mask, policy.stateful) == ("glimpse", "all", True)
    result = evaluate(policy, deals=400)
    counts = result.score.styles[0].counts
    assert result.margin_ci[0] > 2
    assert counts["right_snaps"] > 50 * counts["wrong_snaps"]


def v3_file(stem):
    return (shipped("policies") / f"champion-v3/{stem}.onnx").read_bytes()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rules", "players", "stem"),
    [
        *((rules, players, f"{rules}-{players}") for rules, players in SPECIALISTS),
        (Rules(score_limit=50, max_hand=6), 2, "standard-2"),
        (Rules.preset("cabo", next_lead="clockwise"), 4, "cabo-4"),
        ("standard", 3, "any-table"),
        ("cabo", 6, "any-table"),
        ("kings-ten", 2, "any-table"),
        (Rules(counts={"joker": 0}), 2, "any-table"),
        (Rules(counts={"joker": 1, "A": 5}), 2, "any-table"),
    ],
)
def test_a_specialist_plays_its_own_game_and_the_general_network_any_other(rules, players, stem):
    assert load_policy("champion", rules, players).model == v3_file(stem)
    assert load_policy("champion-v3", rules, players).model == v3_file(stem)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("table", [{"rules": "cabo"}, {"num_players": 3}, {"episode": "match"}], ids=str)
def test_a_loaded_champion_changes_its_file_with_the_table(table, deterministic):
    loaded = load_policy("champion", deterministic=deterministic)
    assert evaluate(loaded, deals=10, **table) == evaluate("champion", deals=10, deterministic=deterministic, **table)


def test_in_a_loop_it_takes_the_file_for_the_observations_table():
    moves = []
    for policy in (load_policy("champion", deterministic=True), load_policy("champion", "cabo", deterministic=True)):
        games = [Game("cabo", seed=seed) for seed in range(10)]
        for game in games:
            while not game.is_over:
                game.play(policy.act(game.observe(game.current_player)))
        moves.append([game.record() for game in games])
    assert moves[0] == moves[1]


@pytest.mark.parametrize(
    ("fields", "width"), [({}, 160), ({"num_players": 3}, 256), ({"houses": {"standard": 1, "cabo": 1}}, 256)], ids=str
)
def test_a_run_starts_from_the_file_that_suits_its_tables(fields, width):
    for start in ("champion", load_policy("champion")):
        assert load_recipe(None, {"start_from": start, **fields}).width == width


@pytest.mark.parametrize(("rules", "players", "deals"), [("standard", 4, 2000), ("cabo", 2, 8000)])
def test_the_champion_beats_the_one_before_it(rules, players, deals):
    assert evaluate("champion", "champion-v2", players, deals, rules=rules).margin_ci[0] > 0


def test_the_shipped_files_are_just_these():
    others = ["champion-match-v1/standard-2", "champion-memory-v1/standard-2"]
    first = [f"champion-v1/{rules}-{players}" for rules, players in TABLES]
    third = ["champion-v3/any-table", *(f"champion-v3/{rules}-{players}" for rules, players in SPECIALISTS)]
    assert [f"{path.parent.name}/{path.stem}" for path in FILES] == [*others, *first, "champion-v2/any-table", *third]
    assert sum(path.stat().st_size for path in (shipped("policies") / "champion-v3").iterdir()) < 5_000_000


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_each_file_is_small_and_has_a_card_and_the_recipe_that_made_it(path):
    recipe = Recipe.from_file(shipped("configs") / f"selfplay/{recipe_of(path)}.toml")
    metadata = load_policy(path, recipe.rules, recipe.num_players).metadata
    assert path.stat().st_size < 2_000_000
    made = upgraded({name: "none" if value is None else value for name, value in metadata.training["recipe"].items()})
    made |= {"workers": 1, "league_size": 8}  # a run may be resumed with more workers, and a memory had no snapshots
    if path.parent.name == "champion-v2":  # its first stage is a run folder, which the command names
        assert made.pop("start_from") == "runs/champion-v2-base"
    assert Recipe(rules=metadata.rules, **made) == recipe
    assert f"{metadata.training['steps']:,} decisions" in path.with_suffix(".md").read_text(encoding="utf-8")


@pytest.mark.parametrize("rules", ["standard", "cabo"])
def test_a_specialists_first_stage_has_a_recipe_for_the_same_network_and_table(rules):
    name = f"champion-v3-{rules}-4"
    first, last = (Recipe.from_file(shipped("configs") / f"selfplay/{each}.toml") for each in (f"{name}-base", name))
    assert last.start_from == f"runs/{name}-base"
    kept = {"rules", "num_players", "width", "card_width", "depth", "reads_rules"}
    assert first.model_dump(include=kept) == last.model_dump(include=kept)


def test_house_rules_get_the_nearest_champion_with_a_warning():
    with pytest.warns(UserWarning, match="other rules: values$"):
        assert load_policy("champion-v1", "kings-ten").model == load_policy("champion-v1").model


def test_a_table_without_a_file_is_refused():
    with pytest.raises(CambioError, match="champion-match: it is for 2 players, not 3"):
        load_policy("champion-match", num_players=3)


def test_a_champion_plays_without_torch():
    code = "import sys, cambio_env; cambio_env.evaluate('champion', deals=2); print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "False\n"
