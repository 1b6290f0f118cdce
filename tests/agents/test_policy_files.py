"""Exporting, loading and refusing policy files."""

import copy
import json
import pickle
import zipfile

import gymnasium
import numpy as np
import onnx
import pytest
import torch
from sb3_contrib import MaskablePPO

from cambio_env import Batch, CambioError, Game, Rules, evaluate, export_policy, load_policy
from cambio_env.files import shipped
from tests.helpers import DATA, random_actions, table


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Linear(711, 8), torch.nn.Tanh(), torch.nn.Linear(8, 77))
    path = tmp_path_factory.mktemp("policies") / "mlp.onnx"
    export_policy(module, path, snap_mask="all", training={"note": "untrained"})
    return module, path


def decisions(**options):
    batch, rng = Batch(200, seed=0, **options), np.random.default_rng(0)
    for _ in range(10):
        batch.step(random_actions(batch, rng))
    return batch.observations, batch.masks


def edited(path, tmp_path, **changes):
    model = onnx.load(path)
    model.metadata_props[0].value = json.dumps(json.loads(model.metadata_props[0].value) | changes)
    onnx.save(model, tmp_path / "edited.onnx")
    return tmp_path / "edited.onnx"


def test_a_file_gives_its_modules_probabilities(exported):
    module, path = exported
    observations, masks = decisions()
    expected = module(torch.from_numpy(observations)).masked_fill(torch.from_numpy(masks == 0), -torch.inf).softmax(1)
    policy = load_policy(path)
    assert policy.probabilities(observations, masks) == pytest.approx(expected.detach().numpy(), abs=1e-6)
    assert policy.metadata.training == {"note": "untrained"}


def test_moves_are_drawn_by_seed_unless_the_file_is_deterministic(exported, tmp_path):
    batch = decisions()
    first, again, other = (load_policy(exported[1], seed=seed).act_batch(*batch).tolist() for seed in (1, 1, 2))
    assert first == again != other
    fixed = load_policy(edited(exported[1], tmp_path, deterministic=True))
    assert fixed.act_batch(*batch).tolist() == fixed.probabilities(*batch).argmax(1).tolist()


def test_a_policy_trained_on_remembered_snaps_keeps_to_them(exported, tmp_path):
    game = table("9H 3S 4S 9S | 2H 3H 4H 9D", "9C")
    game.ask(0)
    batch = [part[None] for part in game.observe(0).values()]
    restricted = load_policy(edited(exported[1], tmp_path, snap_mask="remembered")).probabilities(*batch)
    assert [game.action_name(action) for action in np.flatnonzero(restricted)] == ["pass", "snap 0.3"]
    assert np.count_nonzero(load_policy(exported[1]).probabilities(*batch)) == 9


def test_a_policy_trained_on_rounds_ignores_the_standing_of_a_match(exported):
    games = [
        table("AS 2S 3S 4S | 5S 6S 7S 8S", "9S", snap="off", **standing)
        for standing in ({}, {"totals": [80, 3], "rounds_played": 9})
    ]
    batches = [[part[None] for part in game.observe(game.current_player).values()] for game in games]
    assert not np.array_equal(batches[0][0], batches[1][0])
    assert np.array_equal(*(load_policy(exported[1]).probabilities(*batch) for batch in batches))


def test_a_file_is_whole_and_names_no_source(exported):
    assert [path.name for path in exported[1].parent.iterdir()] == ["mlp.onnx"]
    for path in [exported[1], *shipped("policies").rglob("*.onnx")]:
        assert b"site-packages" not in path.read_bytes()
        assert b'.py"' not in path.read_bytes()


@pytest.mark.parametrize("copier", [copy.deepcopy, lambda policy: pickle.loads(pickle.dumps(policy))])
def test_a_loaded_file_can_be_copied(exported, copier):
    policy = load_policy(exported[1], seed=0)
    assert copier(policy).act_batch(*decisions()).tolist() == policy.act_batch(*decisions()).tolist()


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.97, 0.9999])
def test_a_truncated_file_is_refused(exported, tmp_path, share):
    content = exported[1].read_bytes()
    (tmp_path / "cut.onnx").write_bytes(content[: int(len(content) * share)])
    with pytest.raises(CambioError, match=r"cut\.onnx.*truncated"):
        load_policy(tmp_path / "cut.onnx")


@pytest.mark.parametrize(
    ("changes", "options", "message"),
    [
        ({}, {"num_players": 3}, "for 2 players, not 3"),
        ({}, {"rules": Rules(max_hand=6)}, "for max_hand 8, not 6"),
        ({"observation_version": 7}, {}, "observation version 7"),
        ({"version": 5}, {}, "policy file version 5 is unknown"),
        ({"version": 2, "obs_type": "smell"}, {}, "it reads the observation 'smell', which this release cannot"),
        ({"version": 2, "reads_rules": True}, {}, "it reads the rules, so the last axes of its inputs must be"),
        ({"version": 2, "state_size": 4}, {}, "its inputs and outputs are"),
        ({"num_players": 3}, {"num_players": 3}, "its inputs and outputs are"),
        ({"rules": {"snap": "sometimes"}}, {}, "unknown snap"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(exported, tmp_path, changes, options, message):
    with pytest.raises(CambioError, match=message):
        load_policy(edited(exported[1], tmp_path, **changes), **options)


def test_other_rules_bring_a_warning(exported):
    with pytest.warns(UserWarning, match="trained under other rules: call_lost_points$"):
        load_policy(exported[1], rules="costly-call")


def test_a_network_gone_to_nan_is_an_error_not_a_random_move(exported):
    observations, masks = decisions()
    with pytest.raises(CambioError, match="not finite"):
        load_policy(exported[1]).act_batch(observations * np.nan, masks)


def test_a_module_of_the_wrong_shape_is_not_exported(tmp_path):
    with pytest.raises(CambioError, match=r"logits of shape \(64, 77\), not \(64, 5\)"):
        export_policy(torch.nn.Linear(711, 5), tmp_path / "wrong.onnx")
    assert list(tmp_path.iterdir()) == []


def test_a_version_1_file_still_plays_the_same():
    result = evaluate(DATA / "policy_v1.onnx", "greedy", deals=100)
    assert (result.margin, result.win_rate) == pytest.approx((-11.585, 0.235))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("countr", "Did you mean 'counter'"),
        ("champoin", "Did you mean 'champion'"),
        ("absent.onnx", "cannot read absent.onnx: No such file"),
        ("absent:thing", "cannot load policy absent:thing: ModuleNotFoundError"),
        ("tests.players:absent", "AttributeError"),
        ("tests.players:DRAW", "an object with act or act_batch"),
        ("search:search", "itself a search"),
        (7, "an object with act or act_batch"),
    ],
)
def test_what_is_no_policy_is_refused(name, message):
    with pytest.raises(CambioError, match=message):
        load_policy(name)


@pytest.mark.parametrize("name", ["tests.players:caller", "tests.players:Caller"])
def test_a_users_object_or_class_loads_by_name(name):
    policy, game = load_policy(name), Game(Rules(snap="off"), first_player=0)
    assert (policy.name, game.action_name(policy.act(game.observe(0)))) == (name, "call")


class TestMaskablePpoZip:
    @pytest.fixture(scope="class")
    @staticmethod
    def saved(tmp_path_factory):
        options = {"net_arch": [8] * 6, "activation_fn": torch.nn.ReLU}
        model = MaskablePPO("MlpPolicy", gymnasium.make("cambio_env:Cambio-v0"), policy_kwargs=options, seed=0)
        model.policy.action_net.weight.data *= 300
        path = tmp_path_factory.mktemp("sb3") / "model.zip"
        model.save(path)
        return model, path

    def test_gives_the_models_probabilities_without_unpickling(self, saved, monkeypatch):
        model, path = saved
        observations, masks = decisions()
        expected = model.policy.get_distribution(torch.from_numpy(observations), masks).distribution.probs
        for unpickler in ("cloudpickle.loads", "pickle.loads", "pickle.load"):
            monkeypatch.setattr(unpickler, lambda *_: pytest.fail("unpickled"))
        found = load_policy(f"{path}:relu,all").probabilities(observations, masks)
        assert found == pytest.approx(expected.detach().numpy(), abs=1e-5)
        assert found != pytest.approx(load_policy(f"{path}:tanh,all").probabilities(observations, masks), abs=1e-3)

    @pytest.mark.parametrize(
        ("options", "message"),
        [(":relu,tanh", "one activation, not both relu and tanh"), (":rellu", "Did you mean 'relu'")],
    )
    def test_refuses_a_suffix_that_makes_no_sense(self, saved, options, message):
        with pytest.raises(CambioError, match=message):
            load_policy(f"{saved[1]}{options}")

    def test_refuses_another_table_size(self, saved):
        with pytest.raises(CambioError, match="it is for 2 players, not 3"):
            load_policy(f"{saved[1]}:relu,all", num_players=3)

    def test_runs_no_code_hidden_among_the_weights(self, tmp_path):
        class Payload:
            def __reduce__(self):
                return open, (str(tmp_path / "ran"), "w")

        with zipfile.ZipFile(tmp_path / "model.zip", "w") as archive, archive.open("policy.pth", "w") as member:
            torch.save(Payload(), member)
        with pytest.raises(CambioError, match="damaged or another kind"):
            load_policy(f"{tmp_path}/model.zip:relu,all")
        assert not (tmp_path / "ran").exists()


def test_a_file_that_keeps_its_weights_elsewhere_is_refused(exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(exported[1]), "split.onnx", save_as_external_data=True, location="weights.bin")
    with pytest.raises(CambioError, match="keeps its weights in another file"):
        load_policy("split.onnx")


@pytest.mark.parametrize("later", ["IR version: 99", "Opset 99"])
def test_a_file_from_a_later_onnx_is_not_called_truncated(exported, tmp_path, later):
    model = onnx.load(exported[1])
    setattr(*((model, "ir_version") if "IR" in later else (model.opset_import[0], "version")), 99)
    onnx.save(model, tmp_path / "later.onnx")
    with pytest.raises(CambioError, match=rf"later ONNX \({later}\).*upgrade onnxruntime"):
        load_policy(tmp_path / "later.onnx")


@pytest.mark.parametrize("name", ["champion", "counter"])
def test_a_folder_with_a_built_in_name_gets_a_warning(name, exported, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    (tmp_path / name / "policy.onnx").write_bytes(exported[1].read_bytes())
    with pytest.warns(UserWarning, match=rf"{name} is taken as the built-in policy. For your own, write \./{name}"):
        built_in = load_policy(name)
    assert built_in.fingerprint() != load_policy(f"./{name}").fingerprint() == load_policy(exported[1]).fingerprint()


def test_a_file_that_predates_exchanges_says_so_and_makes_none():
    with pytest.warns(UserWarning, match="does not know exchanges, and will make none"):
        champion = load_policy("champion-v1", "cabo")
    observations, masks = decisions(rules="cabo")
    sheds = [Game("cabo").action_id(f"shed {slot}") for slot in range(8)]
    assert masks[:, sheds].any()
    assert not champion.probabilities(observations, masks)[:, sheds].any()
    with pytest.warns(UserWarning, match="does not know how to call after a turn"):
        load_policy("champion-v1", "call-after-turn")
    observations, masks = decisions(rules="stick", snap_mask="remembered")
    assert (
        load_policy("champion-v1", "stick").probabilities(observations, masks)[:, sheds].any()
    )  # after a snap, it may


def test_a_file_for_later_rules_may_exchange(tmp_path):
    export_policy(torch.nn.Linear(711, 77), tmp_path / "cabo.onnx", rules="cabo")
    policy, (observations, masks) = load_policy(tmp_path / "cabo.onnx", "cabo"), decisions(rules="cabo")
    assert np.array_equal(policy.probabilities(observations, masks) > 0, masks)
