"""A policy is played at its own table and in its own way, unless the call names another."""

import copy
import csv
import json

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from gymnasium.envs.registration import EnvSpec
from hypothesis import given, settings
from hypothesis import strategies as st

import cambio_env
from cambio_env import (
    Batch,
    CambioError,
    Game,
    Recipe,
    Rules,
    TextPolicy,
    evaluate,
    exploit,
    export_policy,
    load_policy,
    review,
    tournament,
    train,
)
from cambio_env.envs.sb3 import CambioVecEnv
from tests.agents.test_models import decisions
from tests.command import cambio
from tests.envs.players import idle_move
from tests.helpers import DATA
from tests.recurrent import STATE_SIZE, ResetTwin, Tally

pytestmark = [pytest.mark.filterwarnings("ignore:.*other rules"), pytest.mark.usefixtures("in_tmp_path")]
TINY = {"width": 8, "card_width": 4, "num_envs": 16, "rollout_steps": 16, "minibatch": 64, "eval_deals": 2, "steps": 1}
ASSUMED = 'does not say which snap_mask it was trained with, and is played with "remembered"'


def made_for(name, **fields):
    """A two-player file with this spec."""
    model = onnx.load(DATA / "policy_v1.onnx")
    fields |= {"rules": Game(fields.get("rules", "standard")).rules.model_dump(), "version": 3}
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | fields)
    onnx.save(model, name)
    return name


def table(found):
    fields = found if isinstance(found, dict) else found.to_dict()
    return Rules(**fields["rules"]), fields["num_players"], fields["episode"], fields["forget"]


def wrong_snaps(result):
    return result.score.styles[0].counts["wrong_snaps"]


@settings(max_examples=12)
@given(
    st.sampled_from(["standard", "stick", "memory-easy"]),
    st.sampled_from(["round", "match"]),
    st.sampled_from([[0.0, 0.0], [0.3, 0.0], [0.0, 0.2], [0.1, 0.1]]),
)
def test_every_tool_plays_a_file_at_its_own_table(rules, episode, forget):
    file = made_for("mine.onnx", rules=rules, episode=episode, forget=forget)
    own, turned = ((Game(rules).rules, 2, episode, rates) for rates in (forget, forget[::-1]))
    named = evaluate(file, deals=2, rules=rules, episode=episode, forget=forget)
    for form in (file, load_policy(file)):
        assert evaluate(form, deals=2) == named
    assert (table(named), named.notes) == (own, [])
    assert table(json.loads(cambio("eval", file, "--deals", 2, "--json").out)) == own
    assert table(evaluate("greedy", file, deals=2)) == turned
    standings = tournament([file, "counter", "greedy"], deals=2, workers=1)
    assert standings.results[file, "counter"] == named
    assert table(standings.results["greedy", file]) == turned
    assert table(standings.results["counter", "greedy"])[3] == [forget[1]] * 2


def test_the_call_names_another_table_and_every_form_of_the_result_says_so(tmp_path):
    file = made_for("mine.onnx", rules="costly-call", episode="match", forget=[0.3, 0.0])
    notes = [
        "policy mine.onnx was trained under other rules: call_lost_points",
        "policy mine.onnx was trained on one match at a time, and plays a round here",
        "policy mine.onnx was trained with forget 0.3, and has another rate here",
    ]
    other = ["--deals", 2, "--rules", "standard", "--round", "--forget", 0]
    found = json.loads(cambio("eval", file, *other, "--json", "--report", "a.html").out)
    assert (table(found), found["notes"]) == ((Rules(), 2, "round", [0, 0]), notes)
    league = ["tournament", file, "greedy", "--workers", 1, *other]
    for printed in (cambio("eval", file, *other).out, cambio(*league).out):
        assert [line.removeprefix("note: ") for line in printed.splitlines() if line.startswith("note: ")] == notes
        assert "2 players" in printed
        assert "standard rules" in printed
    assert json.loads(cambio(*league, "--json").out)["notes"] == notes
    for row in csv.DictReader(cambio(*league, "--csv").out.splitlines()):
        assert [*row.values()][-10:-4] == ["standard rules", "2", "round", "0.0 0.0", "0", ". ".join(notes)]
    assert all(note[1:] in (tmp_path / "a.html").read_text(encoding="utf-8") for note in notes)
    assert review(file, reference="counter", deals=2, worst=0, effort=0.01).to_dict()["notes"] == notes[1:2]


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("rules", "stick", "a.onnx for stick rules; b.onnx for standard rules"),
        ("episode", "match", "a.onnx for one match; b.onnx for one round"),
        ("forget", [0.3, 0.0], r"a.onnx for forget \[0.3, 0.0\]; b.onnx for forget \[0.0, 0.0\]"),
    ],
)
def test_policies_that_disagree_are_named_unless_the_call_settles_it(field, value, words):
    one, other = made_for("a.onnx", **{field: value}), made_for("b.onnx", forget=[0.0, 0.0])
    for call in (
        lambda **named: evaluate(one, other, deals=2, **named),
        lambda **named: tournament([one, "greedy", other], deals=2, workers=1, **named),
    ):
        with pytest.raises(CambioError, match=f"{words}. Name the {field}"):
            call()
        call(**{field: value})
    with pytest.raises(CambioError, match=words):
        train(start_from=one, opponents=[other], **TINY)
    assert cambio("play", "--against", one, other).code == 2


def test_a_policy_keeps_the_table_that_it_was_loaded_for_and_a_bot_fits_any():
    cabo = Rules.preset("cabo")
    assert evaluate(load_policy("champion", rules="cabo"), deals=5) == evaluate("champion", deals=5, rules="cabo")
    assert table(evaluate("greedy", load_policy("counter", cabo, 3), deals=2))[:2] == (cabo, 3)
    assert evaluate(load_policy("counter"), "greedy", 3, 5, rules="cabo") == evaluate(
        "counter", "greedy", 3, 5, rules=cabo
    )
    file = made_for("stick.onnx", rules="stick")
    for policy in ("champion", load_policy("champion"), "champion-v1", "search"):
        assert table(evaluate(policy, file, deals=2))[0] == Rules.preset("stick")
    assert table(evaluate(f"search:{file}", deals=2))[0] == Rules.preset("stick")
    with pytest.raises(CambioError, match=r"champion for cabo rules; stick\.onnx for stick rules"):
        evaluate(load_policy("champion", "cabo"), file)


def test_matches_have_fewer_deals_by_default():
    file = made_for("mine.onnx", rules=Rules(max_rounds=1), episode="match")
    assert (evaluate(file).deals, evaluate(file, episode="round").deals) == (1000, 10_000)
    assert tournament([file, "greedy"], workers=1).played[0].deals == 200
    assert evaluate("champion-match", "champion", deals=2).to_dict()["episode"] == "match"


@pytest.mark.slow
def test_training_and_a_best_response_take_the_table_of_their_policies():
    file = cambio_env.files.shipped("policies") / "champion-v1/stick-4.onnx"
    run = train(start_from=file, quiet=True, **TINY)
    recipe = Recipe.from_file(run.folder / "recipe.toml")
    assert (recipe.rules, recipe.num_players) == (Rules.preset("stick"), 4)
    assert train(start_from=file, out=run.folder, resume=True, quiet=True, **TINY).finished
    target = made_for("mine.onnx", rules="stick", episode="match", forget=[0.3, 0.0])
    assert table(evaluate(train(start_from=target, quiet=True, **TINY).policy, deals=2))[2:] == ("match", [0.3, 0.0])
    assert table(exploit(target, deals=2, **TINY)) == (Rules.preset("stick"), 2, "match", [0.0, 0.3])


def test_the_terminal_plays_a_match_against_a_policy_for_matches(monkeypatch):
    typed = iter(["draw", "discard", ""] * 1000)
    monkeypatch.setattr("builtins.input", lambda prompt: next(typed))
    file = made_for("mine.onnx", rules=Rules(max_rounds=2, max_turns=2), episode="match")
    assert "The match is over" in cambio("play", "--against", file, "--seed", 1).out
    assert "Match totals" not in cambio("play", "--against", file, "--seed", 1, "--round").out


def linear():
    torch.manual_seed(0)
    return torch.nn.Linear(711, 77)


def test_a_module_that_does_not_say_snaps_only_what_it_remembers_and_so_does_its_file():
    module = linear()
    export_policy(module, "mine.onnx")
    for form, name in [(module, "Linear"), ("mine.onnx", "mine.onnx")]:
        result = evaluate(form, deals=10, deterministic=False)
        assert (wrong_snaps(result), result.notes) == (0, [f"policy {name} {ASSUMED}"])
    module.snap_mask = "all"
    result = evaluate(module, deals=10, deterministic=False)
    assert (wrong_snaps(result) > 0, result.notes) == (True, [])
    module.snap_mask = "rememberd"
    with pytest.raises(CambioError, match="Did you mean 'remembered'"):
        evaluate(module)


def test_a_module_may_say_that_it_does_not_sample_and_what_its_table_is():
    module = linear()
    module.deterministic, module.snap_mask, module.rules, module.forget = (
        True,
        "all",
        {"preset": "stick"},
        np.array([0.3, 0]),
    )
    export_policy(module, "mine.onnx")
    observations, masks = decisions(rules="stick")
    best = np.where(masks, module(torch.from_numpy(observations)).detach(), -np.inf).argmax(axis=1)
    for form in (module, "mine.onnx"):
        assert load_policy(form).act_batch(observations, masks).tolist() == best.tolist()
        assert table(evaluate(form, deals=2)) == (Rules.preset("stick"), 2, "round", [0.3, 0])


class Masked(torch.nn.Module):
    rules, deterministic = "stick", True

    def __init__(self):
        super().__init__()
        self.dropout, self.layer = torch.nn.Dropout(), linear()

    def forward(self, observations, masks):
        return self.layer(self.dropout(observations)) * masks


class Gru(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.state_size, self.head, self.cell = 77, linear(), torch.nn.GRUCell(77, 77)

    def forward(self, observations, masks, states):
        states = self.cell(self.head(observations), states)
        return 9 * states, states


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("kind", [Masked, Gru])
@pytest.mark.parametrize("wrap", [torch.compile, torch.jit.script, torch.nn.DataParallel])
def test_a_wrapped_module_plays_as_the_plain_one_does(kind, wrap):
    module = kind()
    wrapped = wrap(module)
    assert evaluate(wrapped, deals=10) == evaluate(module, deals=10)
    assert all(part.training for part in wrapped.modules())


class Hidden(Gru):
    hidden = torch.zeros(0, 77)

    def forward(self, observations):
        if self.hidden.shape[0] != observations.shape[0]:
            self.hidden = observations.new_zeros(observations.shape[0], 77)
        logits, self.hidden = super().forward(observations, None, self.hidden)
        return logits


class Differences(Gru):
    last = None

    def forward(self, observations):
        is_new = self.last is None or self.last.shape != observations.shape
        change, self.last = observations - (observations if is_new else self.last), observations
        return self.head(observations + change)


@pytest.mark.parametrize("kind", [Hidden, Differences])
@pytest.mark.parametrize("use", [evaluate, load_policy, lambda module: export_policy(module, "mine.onnx")])
def test_a_module_that_hides_a_memory_is_refused(kind, use, tmp_path):
    with pytest.raises(CambioError, match="must take and return its state, and have a state_size"):
        use(kind())
    assert not list(tmp_path.iterdir())


def test_a_memory_trained_under_remembered_is_shown_only_the_windows_that_it_was_shown_then():
    module = Tally()
    module.state_size, module.snap_mask, module.deterministic = STATE_SIZE, "remembered", True
    export_policy(module, "mine.onnx")
    for seed in range(10):
        trails = []
        for policy, snap_mask in [(module, "remembered"), (module, "all"), ("mine.onnx", "all")]:
            game, player = Game(Rules(max_turns=4), seed=seed, snap_mask=snap_mask), load_policy(policy)
            while (seat := game.current_player) is not None:
                observed = game.observe(seat)
                game.play(idle_move(observed["action_mask"]) if seat else player.act(observed))
            trails.append((game.hands, game.scores))
        assert trails[0] == trails[1] == trails[2]


def readme_loop(policies, passed_on=lambda observed: observed):
    env = cambio_env.env(obs_type="glimpse")
    env.reset(seed=0)
    for policy in policies:
        policy.deterministic = True
    for agent in env.agent_iter():
        observed, _, terminated, _, _ = env.last()
        env.step(None if terminated else policies[int(agent[-1])].act(passed_on(observed)))
    return env.unwrapped.game.record()


def test_one_object_in_two_seats_has_two_memories_or_refuses():
    one = load_policy("champion-memory")
    assert readme_loop([one, one]) == readme_loop([load_policy("champion-memory") for _ in range(2)], dict)
    with pytest.raises(CambioError, match=r"remembers another episode or seat: call reset"):
        readme_loop([one, one])
    one.reset()
    with pytest.raises(CambioError, match="load a policy for each seat"):
        readme_loop([one, one], dict)
    twin, game = load_policy(ResetTwin()), Game(Rules(snap="off"), first_player=0)
    twin.reset()
    twin.act(game.observe(0))
    game.play("call")
    with pytest.raises(CambioError, match="remembers another seat"):
        twin.act(game.observe(1))


def test_separate_envs_seat_separate_copies():
    def trace(opponents):
        envs = gymnasium.vector.SyncVectorEnv(
            [lambda each=each: gymnasium.make("cambio_env:Cambio-v0", opponents=each) for each in opponents]
        )
        infos, seen = envs.reset(seed=0)[1], []
        for _ in range(40):
            observations, *_, infos = envs.step([idle_move(mask) for mask in infos["action_mask"]])
            seen.append(observations.tolist())
        return seen

    shared = ResetTwin()
    assert trace([shared] * 3) == trace([ResetTwin() for _ in range(3)])
    assert not hasattr(shared, "state")


@pytest.mark.parametrize(
    "refused",
    [
        lambda: evaluate("champion-memory", forget=[0.3, 0]),
        lambda: evaluate("counter", "champion-memory", forget=[0, 0.3]),
        lambda: tournament(["counter", "champion-memory"], forget=[0.3, 0]),
        lambda: evaluate(TextPolicy(str, memory=False), forget=0.3),
        lambda: cambio_env.env(obs_type="glimpse", forget=[0, 0.3]),
        lambda: Batch(1, obs_type="glimpse", forget=[0, 0.3]),
        lambda: gymnasium.make("cambio_env:CambioMemoryEasy-v0", forget=0.3),
        lambda: gymnasium.make_vec("cambio_env:CambioMemoryEasy-v0", 2, forget=[0.3, 0]),
        lambda: CambioVecEnv(opponents={"counter": 1, "champion-memory": 1}, forget=[0, 0.3]),
        lambda: train(obs_type="glimpse", forget=0.3),
    ],
)
def test_forget_is_refused_where_it_would_do_nothing(refused):
    with pytest.raises(CambioError, match=r"forget would do nothing to .*, which must remember for itself"):
        refused()


def test_the_opponents_of_one_who_reads_glimpses_may_forget():
    assert evaluate("champion-memory", deals=2, forget=[0, 0.3]).notes == []
    env = gymnasium.make("cambio_env:CambioMemoryEasy-v0", forget=[0, 0.3])
    env.reset(seed=0)
    assert json.loads(env.unwrapped.game.record())["forget"] == [0, 0.3]


class Even:
    """It is no `Policy`, and its `act` hides that it would as soon play any other move."""

    def act(self, observed):
        return int(observed["action_mask"].argmax())

    def probabilities(self, observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)


def test_any_objects_probabilities_are_used():
    observations, masks = decisions()
    assert load_policy(Even()).probabilities(observations, masks).tolist() == Even().probabilities(None, masks).tolist()
    assert review("greedy", reference=Even(), deals=2, worst=0, effort=0.01).costs["total"].disputed == 0
    assert load_policy(ResetTwin()).size == STATE_SIZE  # the object's own attribute
    wrong = Even()
    wrong.probabilities = lambda observations, masks: masks
    with pytest.raises(CambioError, match="add up to 1 over the legal moves"):
        load_policy(wrong).probabilities(observations, masks)
    with pytest.raises(CambioError, match="search cannot tell the probabilities"):
        load_policy("search").probabilities(observations[:1], masks[:1])


@pytest.mark.parametrize("rules", [Rules(max_turns=3), DATA / "rules_v1.toml", "stick"])
def test_an_envs_spec_is_json_that_makes_the_same_env(rules):
    options = {"rules": rules, "forget": np.array([0.1, 0.0]), "opponents": {"greedy": 1}}
    vector = gymnasium.make_vec(
        "cambio_env:Cambio-v0", 2, autoreset_mode=gymnasium.vector.AutoresetMode.SAME_STEP, **options
    )
    assert json.loads(vector.spec.to_json())["kwargs"]["autoreset_mode"] == "SameStep"
    for env in (gymnasium.make("cambio_env:Cambio-v0", **options), CambioVecEnv(2, **options)):
        again = gymnasium.make(EnvSpec.from_json(copy.deepcopy(env).spec.to_json()))
        again.reset(seed=0)
        stored = json.loads(again.unwrapped.game.record())
        assert (Rules(**stored["rules"]), stored["forget"]) == (Game(rules).rules, [0.1, 0])
