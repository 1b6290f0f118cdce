"""Tournaments, their journal, their output and the report."""

import csv
import io
import itertools
import json
import math
import os
import re
import shutil
import sys
import threading
from dataclasses import replace
from pathlib import Path

import joblib
import pytest
import torch
from stable_baselines3 import DQN, PPO

from cambio_env import (
    CambioError,
    PolicyError,
    Rules,
    Standings,
    TextPolicy,
    __version__,
    evaluate,
    load_policy,
    tournament,
    write_report,
)
from cambio_env.evaluation.tournament import entrants, journal, schedule
from cambio_env.files import shipped, write_atomic
from tests import players as own
from tests.command import cambio
from tests.helpers import DATA
from tests.players import Apart, Caller, Idler

HEURISTICS = ["random", "greedy", "counter"]

pytestmark = pytest.mark.usefixtures("in_tmp_path")


@pytest.fixture
def blocks_played(monkeypatch):
    played, block = [], schedule.Block

    def spy(setup, players, seed, deals):
        played.append(tuple(player.name for player in players))
        return block(setup, players, seed, deals)

    monkeypatch.setattr(schedule, "Block", spy)
    return played


def named(name):
    policy = Caller()
    policy.name = name
    return policy


@pytest.mark.parametrize(("players", "episode"), [(2, "round"), (3, "round"), (2, "match")])
def test_each_cell_is_what_evaluate_gives(players, episode):
    options = {"rules": "stick", "episode": episode}
    standings = tournament(["greedy", "counter"], players, 30, 4, workers=1, **options)
    assert list(standings.results) == [("greedy", "counter"), ("counter", "greedy")]
    for pair, result in standings.results.items():
        expected = evaluate(*pair, players, 30, 4, **options).figures()
        assert result.figures() == {name: pytest.approx(value) for name, value in expected.items()}


@pytest.mark.parametrize(("forget", "pairings"), [(0.3, 1), ([0.3, 0.0], 2), ([0.0, 0.3], 2)])
def test_each_cell_forgets_as_evaluate_does(forget, pairings, blocks_played):
    tournament(["greedy", "counter"], deals=20, workers=1, journal="kept.json")
    for _ in range(2):
        standings = tournament(["greedy", "counter"], deals=20, forget=forget, workers=1, journal="kept.json")
    assert len(blocks_played) == 1 + pairings
    for pair, result in standings.results.items():
        expected = evaluate(*pair, deals=20, forget=forget)
        assert (result.margin, result.setup) == (expected.margin, expected.setup)


def test_the_command_records_the_forgetting():
    command = ["tournament", "greedy", "counter", "--deals", 2, "--workers", 1, "--forget", 0.5, "--forget", 0]
    assert "0.5 for the row's policy, and 0.0 for the column's" in cambio(*command).out
    assert json.loads(cambio(*command, "--json").out)["forget"] == [0.5, 0]
    assert [row["forget"] for row in csv.DictReader(io.StringIO(cambio(*command, "--csv").out))] == ["0.5 0.0"] * 2


def test_a_dict_names_the_policies_whatever_else_has_those_names():
    shutil.copytree(DATA / "run_memory", "run")
    write_atomic("run/checkpoints/step-1.onnx", "never read")
    policies = {"champion": "greedy", "greedy": Caller(), "Ann": {"random": 1, "counter": 1}}
    standings = tournament(policies, deals=4, workers=1)
    assert sorted(rating.policy for rating in standings.ratings) == ["Ann", "champion", "greedy"]
    for (one, other), result in zip(itertools.combinations(policies, 2), standings.played, strict=True):
        assert (result.policy, result.against) == (one, other)
        assert result.score == evaluate(policies[one], policies[other], deals=4).score
    assert tournament({"last": "run", "Bo": "greedy"}, deals=2, workers=1).names == ["last", "Bo"]


def test_a_numbered_name_is_never_one_that_is_taken():
    assert tournament([named("a"), named("a (2)"), named("a")], deals=2, workers=1).names == ["a", "a (2)", "a (3)"]


def test_the_number_of_workers_changes_nothing():
    one, two = (tournament(["random", "greedy", "tests.players:Caller"], deals=1100, workers=count) for count in (1, 2))
    assert one.to_dict() == two.to_dict()


@pytest.mark.parametrize("players", [2, 3])
def test_ratings_rank_by_strength(players):
    ratings = tournament(HEURISTICS, players, 100, workers=1).ratings
    assert [rating.policy for rating in ratings] == HEURISTICS[::-1]
    assert sum(rating.rating for rating in ratings) == pytest.approx(0, abs=1e-6)
    assert ratings[0].rating_ci[0] > ratings[1].rating_ci[1]


def test_two_ratings_differ_by_the_log_odds_of_a_win():
    standings = tournament(["counter", "greedy"], deals=200, workers=1)
    wins = standings.results["counter", "greedy"].win_rate * 200
    assert standings.ratings[0].rating == pytest.approx(200 * math.log10((wins + 0.5) / (200 - wins + 0.5)))


def test_a_policy_entered_twice_is_level_with_itself():
    ratings = tournament(["greedy", "greedy"], 3, 20, workers=1).ratings
    assert {rating.policy: round(rating.rating, 6) for rating in ratings} == {"greedy": 0, "greedy (2)": 0}


def test_an_interrupted_tournament_resumes(blocks_played):
    def interrupt(done, total):
        if done == 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tournament(HEURISTICS, deals=20, workers=1, journal="kept.json", progress=interrupt)
    blocks_played.clear()
    resumed = tournament(HEURISTICS, deals=20, workers=1, journal="kept.json")
    assert blocks_played == [("greedy", "counter")]
    assert resumed == tournament(HEURISTICS, deals=20, workers=1)


def test_a_journal_is_not_used_for_a_changed_file_or_seed(blocks_played):
    old, new = DATA / "policy_v1.onnx", shipped("policies") / "champion-v1/standard-2.onnx"
    for source, seed in [(old, 0), (old, 0), (old, 1), (new, 1)]:
        shutil.copy(source, "mine.onnx")
        tournament(["mine.onnx", "greedy"], deals=2, seed=seed, workers=1, journal="kept.json")
    assert len(blocks_played) == 3


@pytest.mark.parametrize("stored", ["journal_v1.json", "journal_v2.jsonl"])
def test_a_stored_journal_still_resumes(blocks_played, stored):
    shutil.copy(DATA / stored, "kept.json")
    resumed = tournament(["counter", "greedy"], deals=20, seed=3, workers=1, journal="kept.json")
    assert blocks_played == []
    assert resumed.played[0].margin == json.loads((DATA / "result_v1.json").read_text())["margin"]


@pytest.mark.parametrize(
    ("stored", "tail"), [("journal_v1.json", ""), ("journal_v2.jsonl", ""), ("journal_v2.jsonl", '{"cut": {"marg')]
)
def test_a_journal_grows_by_a_line_for_each_pairing(tmp_path, monkeypatch, blocks_played, stored, tail):
    (tmp_path / "kept.json").write_text((DATA / stored).read_text() + tail)
    rewrites = []
    monkeypatch.setattr(journal, "write_atomic", lambda *given: rewrites.append(write_atomic(*given)))
    for _ in range(2):
        tournament(["counter", "greedy", "random"], deals=20, seed=3, workers=1, journal="kept.json")
    assert (blocks_played, len(rewrites)) == ([("counter", "random"), ("greedy", "random")], 1)
    lines = (tmp_path / "kept.json").read_text().splitlines()
    head, pairing = (json.loads(line) for line in lines[:2])
    assert (head, len(lines)) == ({"version": 3, "package_version": __version__}, 4)
    stored = json.loads((DATA / "journal_v2.jsonl").read_text().splitlines()[1])
    assert pairing == {key: score | {"deal_margins": []} for key, score in stored.items()}


@pytest.mark.parametrize("text", ['{"mine": 1}', '{"version": 2, "mine": 1}\n', '{"version": 2}\nmy notes\n'])
def test_another_file_is_not_taken_for_a_journal(tmp_path, text):
    (tmp_path / "notes.json").write_text(text)
    with pytest.raises(CambioError, match="not a tournament's journal"):
        tournament(HEURISTICS, deals=2, journal="notes.json")
    assert (tmp_path / "notes.json").read_text() == text


def test_workers_are_sent_the_loaded_policy(monkeypatch):
    lock, load = threading.Lock(), entrants.load
    monkeypatch.setattr(entrants, "load", lambda given: load(Idler() if given is lock else given))
    assert tournament([lock, "greedy"], deals=2, workers=2) == tournament([Idler(), "greedy"], deals=2, workers=1)


def test_a_policy_that_cannot_be_pickled_needs_one_worker():
    policy = Idler()
    policy.lock = threading.Lock()
    with pytest.raises(CambioError, match="cannot be pickled for the worker processes: use one worker"):
        tournament([policy, "greedy"], deals=2, workers=2)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("name", ["tests.players:Cheat", "tests.players:Broken"])
def test_a_failing_policy_is_named(name, workers):
    with pytest.raises(PolicyError, match=f"policy {name} (chose an illegal|failed)"):
        tournament(["greedy", name], deals=2, workers=workers)


def test_the_command_prints_a_table_json_or_csv_and_leaves_no_file(tmp_path):
    command = ["tournament", "greedy", "counter", "--deals", 20, "--seed", 3, "--workers", 1]
    margin = json.loads((DATA / "result_v1.json").read_text())["margin"]
    assert re.search(rf"1. counter +{re.escape(f'{margin:+.2f}')} ±", cambio(*command).out)
    assert [pairing["margin"] for pairing in json.loads(cambio(*command, "--json").out)["pairings"]] == [
        -margin,
        margin,
    ]
    rows = list(csv.DictReader(io.StringIO(cambio(*command, "--csv").out)))
    assert [(row["policy"], float(row["margin"])) for row in rows] == [("greedy", -margin), ("counter", margin)]
    assert list(tmp_path.iterdir()) == []


def test_the_command_keeps_finished_pairings_after_a_failure(blocks_played, monkeypatch):
    monkeypatch.setattr(own, "model", TextPolicy(lambda prompt: 1 / 0), raising=False)
    command = ["tournament", "greedy", "counter", "tests.players:model", "--deals", 2, "--workers", 1]
    assert [cambio(*command).code for _ in range(2)] == [2, 2]
    assert blocks_played.count(("greedy", "counter")) == 1


def test_names_stay_text(tmp_path):
    standings = tournament([named("=1+1"), named("<script>alert(1)</script>")], deals=2, workers=1)
    assert [row[0] for row in csv.reader(io.StringIO(standings.to_csv()))][1:] == ["'=1+1", "<script>alert(1)</script>"]
    write_report(standings, "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page


def test_the_report_on_a_run_has_every_section_and_needs_no_other_file(tmp_path):
    command = ["tournament", "run", "greedy", "--workers", 1]
    for name in ("policy", "checkpoints/step-000001000000", "checkpoints/step-000002500000"):
        write_atomic(f"run/{name}.onnx", (DATA / "policy_v1.onnx").read_bytes())
    assert cambio(*command, "--deals", 10, "--report", "report.html").code == 0
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*?)</h2>", page) == [
        *("Ratings", "Head to head", "Strength over checkpoints", "How each policy plays", "Hand total by turn"),
        "The rules",
    ]
    assert f"<b>{evaluate('run/checkpoints/step-000002500000.onnx', 'greedy', deals=10).margin:+.2f}</b>" in page
    assert "run at 1M is a checkpoint: that run's policy after 1,000,000 decisions of training." in page
    assert "run at 2.5M" in page
    assert not re.search(r"src=|href=|url\(|@import|\bnan\b", page)


@pytest.mark.parametrize(
    ("count", "size", "last_head"), [(8, "", "v p7"), (13, "dense", "v p12"), (25, "colours", "v 25")]
)
def test_the_heat_map_says_less_in_each_cell_as_it_grows(tmp_path, count, size, last_head):
    result = evaluate("counter", "random", deals=4)
    pairs = itertools.combinations(range(count), 2)
    write_report(Standings([replace(result, policy=f"p{a}", against=f"p{b}") for a, b in pairs]), "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    heat = re.search(rf'<table class="heat {size}">.*?</table>', page, re.DOTALL)[0]
    assert f">{last_head}</th></tr>" in heat
    assert heat.count(f"<b>{result.margin:+.2f}") == heat.count(f"<b>{-result.margin:+.2f}") == count * (count - 1) // 2
    assert page.count("<polyline") == 8
    assert heat.count(f'data-head="v p{count - 1}"') == count - 1  # which is what a phone shows


def test_a_report_states_the_house_rules_and_the_warnings(tmp_path):
    rules = Rules.preset("stick", score_limit=50, values={"red_king": 10})
    with pytest.warns(UserWarning, match="policy champion-v1 was trained under other rules"):
        standings = tournament(["champion-v1", Caller()], deals=20, rules=rules, forget=0.1, workers=1)
    write_report(standings, "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "The rules are stick, except that score_limit = 50, values.red_king = 10." in page
    assert "2 x red King   10 points" in page
    assert "Rates of forgetting: 0.1 for champion-v1, 0.1 for Caller." in page
    assert "<li>Note: policy champion-v1 was trained under other rules: score_limit, values</li>" in page
    assert "<li>Note: about Caller: it nearly always calls on its first turn." in page


def test_a_report_on_a_policy_against_itself(tmp_path):
    write_report(evaluate("greedy", "greedy", deals=2), "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<h1>greedy is not clearly ahead of or behind greedy.</h1>" in page
    assert page.count("<polyline") == 2


@pytest.mark.parametrize(
    ("policies", "message"),
    [
        (["greedy"], "number of policies must be from 2"),
        ("greedy", "must be a list"),
        ([".", "greedy"], "holds no policy file"),
        ({"Ann": "greedy"}, "number of policies must be from 2"),
        ({"greedy": 1, "counter": 2}, "names and policies, not weights: put a mixture in a list"),
        ({1: "greedy", 2: "counter"}, "a name in a tournament must be some text, not 1"),
    ],
)
def test_bad_entries(policies, message):
    with pytest.raises(CambioError, match=message):
        tournament(policies)


def test_a_report_replaces_no_file_but_a_page(tmp_path):
    (tmp_path / "mine.onnx").write_text("precious")
    assert "exists already" in cambio("tournament", "--report", "mine.onnx", "greedy", "counter").err
    assert (tmp_path / "mine.onnx").read_text() == "precious"


def test_too_many_checkpoints_are_explained_before_any_is_read(tmp_path):
    for run, step in itertools.product(range(12), range(9)):
        write_atomic(f"run{run}/checkpoints/step-{step}.onnx", "")
    with pytest.raises(CambioError, match=r"not 109\. A folder stands for all .* hold 108: .* FOLDER/policy\.onnx"):
        tournament(["greedy", *tmp_path.iterdir()])


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch, blocks_played):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    write_atomic("home/run/checkpoints/step-1.onnx", (DATA / "policy_v1.onnx").read_bytes())
    files = ["--journal", "~/kept", "--report", "~/report.html"]
    assert cambio("tournament", "~/run", "greedy", "--deals", 2, "--workers", 1, *files).code == 0
    tournament(["~/run", "greedy"], deals=2, workers=1, journal="~/kept")
    assert len(blocks_played) == 1
    assert sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("*/*")) == [
        *("home/kept", "home/report.html", "home/run")
    ]


def test_a_name_that_is_not_utf8_is_escaped(tmp_path):
    standings = tournament([named("caf\udce9.onnx"), "greedy"], deals=2, workers=1)
    write_report(standings, "report.html")
    found, escaped = standings.to_dict(), r"caf\udce9.onnx"
    assert f">{escaped}</th>" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert standings.to_csv().splitlines()[1].startswith(f"{escaped},greedy,")
    assert {row["policy"] for row in found["ratings"] + found["pairings"]} == {escaped, "greedy"}


def test_a_policy_that_is_changed_after_loading_has_results_of_its_own():
    one, other = (load_policy("tests.players:Idler") for _ in range(2))
    other.act_batch = load_policy("greedy").act_batch
    standings = tournament([one, other, "counter"], deals=10, workers=1)
    margins = [result.margin for (_, against), result in standings.results.items() if against == "counter"]
    assert margins == [evaluate(policy, deals=10).margin for policy in (one, other)]


WEIGHTED = """
import os, pathlib, subprocess, threading
from tests.players import Apart, Caller, Idler

class Mine:
    def __init__(self):
        self.calls, self.lock = pathlib.Path("weights").read_text() == "call", {lock}
        with open("built", "a") as file:
            print(os.getpid(), file=file)

    def act(self, observed):
        return (Caller() if self.calls else Idler()).act(observed)
"""


@pytest.fixture
def own_class(monkeypatch):
    """Writes a module whose class reads its weights from a file, and notes each process that builds it."""

    def write(lock="None"):
        Path("weighted.py").write_text(WEIGHTED.format(lock=lock))
        Path("weights").write_text("call")
        return "weighted:Mine"

    monkeypatch.syspath_prepend(Path.cwd())
    yield write
    sys.modules.pop("weighted", None)


@pytest.mark.parametrize("workers", [1, 2])
def test_entrants_play_as_they_were_loaded_whatever_becomes_of_their_files(own_class, workers):
    def train_on(done, total):
        shutil.copy(shipped("policies") / "champion-v1/standard-2.onnx", "mine.onnx")
        Path("weights").write_text("idle")

    shutil.copy(DATA / "policy_v1.onnx", "mine.onnx")
    standings = tournament(["greedy", "counter", "mine.onnx", own_class()], deals=4, workers=workers, progress=train_on)
    expected = tournament(["greedy", "counter", DATA / "policy_v1.onnx", Caller()], deals=4, workers=1)
    assert [result.score for result in standings.played] == [result.score for result in expected.played]
    assert Path("built").read_text().split() == [str(os.getpid())]


@pytest.mark.parametrize("lock", ["threading.Lock()", "subprocess.CalledProcessError(returncode=1, cmd='')"])
def test_a_class_that_cannot_be_pickled_or_unpickled_is_built_once_in_each_process(own_class, lock):
    standings = tournament([*HEURISTICS, own_class(lock), Idler()], deals=2, workers=2)
    builders = Path("built").read_text().split()
    assert len(builders) == len(set(builders)) > 1
    assert standings.results["weighted:Mine", "greedy"].margin == evaluate(Caller(), "greedy", deals=2).margin


def test_a_journal_is_not_used_for_a_class_whose_weights_have_changed(own_class, blocks_played):
    name, margins = own_class(), []
    for weights in ("call", "call", "idle", "call"):
        Path("weights").write_text(weights)
        margins.append(tournament([name, "counter"], deals=4, workers=1, journal="kept.json").played[0].margin)
    calling, idling = (evaluate(policy, deals=4).margin for policy in (Caller(), Idler()))
    assert (margins, len(blocks_played)) == ([calling, calling, idling, calling], 2)


def test_a_journal_knows_a_torch_module_by_its_weights_and_its_code(blocks_played):
    def forward(self, observations):
        return torch.nn.Linear.forward(self, 1 - observations)

    for seed, kind, played in [(0, {}, 1), (0, {}, 1), (1, {}, 2), (1, {"forward": forward}, 3)]:
        torch.manual_seed(seed)
        module = type("Mine", (torch.nn.Linear,), kind)(711, 77)
        tournament([module, "counter"], deals=2, workers=1, journal="kept.json")
        assert len(blocks_played) == played


@pytest.mark.parametrize(
    ("learner", "options"), [(PPO, {"n_steps": 8, "batch_size": 8}), (DQN, {"learning_starts": 0, "buffer_size": 100})]
)
def test_a_journal_knows_an_sb3_model_until_it_trains_on(blocks_played, learner, options):
    model = learner("MlpPolicy", "cambio_env:CambioCompact-v0", seed=0, **options)
    for played in (1, 2):
        model.learn(8)
        for _ in range(2):
            tournament([model, "counter"], deals=2, workers=1, journal="kept.json")
            model.predict(model.observation_space.sample())
        assert len(blocks_played) == played


def test_a_journal_is_not_used_for_an_object_that_it_cannot_read_whole(blocks_played):
    for attribute, played in [(lambda: 1, 1), (lambda: 1, 1), (threading.Lock(), 2), (threading.Lock(), 3)]:
        policy = Idler()
        policy.engine = attribute
        tournament([policy, "counter"], deals=2, workers=1, journal="kept.json")
        assert len(blocks_played) == played


class Shifty:
    """Its weights are not among its attributes."""

    plays_as = Caller()

    def act(self, observed):
        return self.plays_as.act(observed)


def test_a_journal_is_not_used_for_an_object_whose_weights_have_changed(monkeypatch):
    for policy in (Caller(), Idler()):
        monkeypatch.setattr(Shifty, "plays_as", policy)
        standings = tournament([Shifty(), "counter"], deals=4, workers=1, journal="kept.json")
        assert standings.played[0].margin == evaluate(policy, deals=4).margin


def test_a_journal_costs_a_language_model_no_call(monkeypatch):
    prompts = []
    model = TextPolicy(lambda prompt: prompts.append(prompt) or "Hm.", fallback="greedy", retries=0)
    monkeypatch.setattr(own, "model", model, raising=False)
    for _ in range(2):
        standings = tournament(["tests.players:model", "counter"], deals=2, journal="kept.json")
    assert len(prompts) == standings.played[0].text_counts["policy"]["prompts"]


def test_inside_a_joblib_job_it_still_plays_in_processes():
    def margins(policy, workers):
        return [result.margin for result in tournament(["random", "greedy", policy()], deals=4, workers=workers).played]

    (found,) = joblib.Parallel(2)([joblib.delayed(margins)(Apart, 2)])
    assert found == margins(Idler, 1)
