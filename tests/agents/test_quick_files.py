"""However a file is cut and fixed to its table for speed, it gives what plain onnxruntime makes of its bytes."""

import hashlib

import numpy as np
import onnx
import onnxruntime
import pytest
import torch

from cambio_env import Batch, CambioError, CardNetwork, Rules, load_policy, named_observation
from cambio_env.agents.masks import remembered_only
from cambio_env.agents.parts import PLAIN
from cambio_env.agents.spec import Spec
from cambio_env.encoding.house import encode_rules
from cambio_env.files import shipped
from cambio_env.networks.export import Exporter
from cambio_env.networks.policy import TorchPolicy
from tests.helpers import DATA, play, random_actions, table

STORED_RUNS = [DATA / f"policy_v3_{recipe}.onnx" for recipe in ("default", "quickstart")]


def decisions(rules="standard", players=2, obs_type="summary"):
    """Hands as they were dealt, and hands that wrong snaps have made larger."""
    batch, rng, found = Batch(100, players, seed=0, rules=rules, obs_type=obs_type), np.random.default_rng(0), []
    careful = np.arange(100) < 70
    for step in range(16 * players):
        batch.step(np.where(careful & (batch.masks[:, 4] > 0), 4, random_actions(batch, rng)))
        if step % players == 0:
            found.append((batch.observations.copy(), batch.masks.copy()))
    return [np.concatenate(part) for part in zip(*found, strict=True)]


def plainly(policy, observations, allowed, states=None):
    """The file's outputs, through its documented ports."""
    inputs = {"observation": observations, "action_mask": allowed}
    if policy.spec.reads_rules:
        parts = policy._player.encoder.layout.parts(observations, policy.setup.num_players)
        inputs = dict(zip(("table", "seats", "slots"), map(np.ascontiguousarray, parts), strict=True))
        inputs["rules"] = encode_rules(policy.setup.rules, policy.setup.num_players)
    logits, *rest = onnxruntime.InferenceSession(policy.model).run(None, inputs | ({} if states is None else states))
    return softmax(logits, allowed), *rest


def softmax(logits, allowed):
    return torch.as_tensor(logits).masked_fill(torch.from_numpy(~allowed), -torch.inf).softmax(1).detach().numpy()


@pytest.mark.parametrize(
    ("name", "rules", "players"),
    [
        ("champion", "standard", 2),
        ("champion", "stick", 6),
        ("champion", "cabo", 3),
        ("champion", "tiny", 2),
        ("champion-v2", "standard", 2),
        ("champion-v2", "cabo", 3),
        ("champion-v1", "standard", 2),
        ("champion-v1", "stick", 4),
        *((path, "standard", 2) for path in STORED_RUNS),
    ],
)
def test_a_stored_file_gives_the_probabilities_of_its_own_graph(name, rules, players):
    policy, (observations, masks) = load_policy(name, rules, players), decisions(rules, players)
    expected, *values = plainly(policy, observations, remembered_only(policy.setup, observations, masks))
    assert np.abs(policy.probabilities(observations, masks) - expected).max() < 1e-4
    for row in range(0, len(masks), 97):
        assert np.abs(policy.probabilities(observations[row, None], masks[row, None]) - expected[row]).max() < 1e-4
    if values:
        assert np.abs(policy.values(observations, masks) - values[0]).max() < 1e-3


def test_the_decisions_above_have_every_kind_of_row():
    observations, masks = decisions()
    is_large = named_observation(observations, 2)["slots.occupied"][:, :, 4:].any(axis=(1, 2))
    is_plain = ~masks[:, 5:].any(axis=1)
    assert min(is_large.sum(), (is_plain & ~is_large).sum(), (~is_plain & ~is_large).sum()) > 192


def test_a_shipped_memory_gives_the_states_of_its_own_graph():
    policy, (observations, masks) = load_policy("champion-memory"), decisions(obs_type="glimpse")
    states = np.random.default_rng(0).normal(size=(len(masks), policy.state_size)).astype(np.float32)
    expected, after = plainly(policy, observations, masks != 0, {"state": states})
    assert np.abs(policy.probabilities(observations, masks, states) - expected).max() < 1e-3
    assert np.abs(policy.act_with_state(observations, masks, states)[1] - after).max() < 1e-3


def test_every_known_file_runs_in_a_lean_graph_and_keeps_the_fingerprint_of_its_bytes():
    for path in [*shipped("policies").rglob("*.onnx"), *STORED_RUNS]:
        policy = load_policy(path)
        assert policy.stateful or PLAIN in policy.sessions.within
        assert policy.fingerprint() == f"{hashlib.sha256(path.read_bytes()).hexdigest()} False"


def test_a_file_for_any_table_with_no_lean_graph_plays_the_same(tmp_path, monkeypatch):
    model = onnx.load_from_string(load_policy("champion-v2").model)
    monkeypatch.setattr("cambio_env.agents.sessions.LEAN_GRAPHS", tmp_path)
    model.doc_string = "other bytes, which are opened anew"
    onnx.save(model, tmp_path / "stored.onnx")
    policy, (observations, masks) = load_policy(tmp_path / "stored.onnx", "stick", 3), decisions("stick", 3)
    expected, _ = plainly(policy, observations, remembered_only(policy.setup, observations, masks))
    assert np.abs(policy.probabilities(observations, masks) - expected).max() < 1e-4
    assert not policy.sessions.within


def test_each_of_many_houses_is_played_by_its_own_rules():
    """Only the first few get sessions with their rules built in."""
    champion = load_policy("champion-v2")
    for points in range(0, 48, 4):
        rules = Rules(call_lost_points=points, values={"A": points // 4})
        policy, (observations, masks) = load_policy(champion, rules), [part[-200:] for part in decisions(rules)]
        expected, _ = plainly(policy, observations, remembered_only(policy.setup, observations, masks))
        assert np.abs(policy.probabilities(observations, masks) - expected).max() < 1e-4
    assert (policy.sessions.is_full, load_policy("champion-v2").sessions.is_full) == (True, False)


def test_a_new_file_agrees_with_its_network_through_its_ports_and_through_its_parts(tmp_path):
    """With a gap that a give must fill, which is picked though it is empty, and with a match's standing."""
    torch.manual_seed(0)
    network = CardNetwork(711, 77, width=16, card_width=8)
    network.head.weight.data *= 20
    trained = TorchPolicy("mine", network, Spec(num_players=2, rules="standard", episode="round"))
    (tmp_path / "mine.onnx").write_bytes(Exporter(trained).policy_bytes(trained, {}))
    policy = load_policy(tmp_path / "mine.onnx")
    give = play(table("2S 3S 4S 5S | 9H 3H 4H 5H", "9C", totals=[40, 3], rounds_played=2), "0: snap 1.0").observe(0)
    observations, masks = (np.vstack(pair) for pair in zip(decisions(), give.values(), strict=True))
    found = policy.probabilities(observations, masks), plainly(policy, observations, masks != 0)[0]
    named = named_observation(observations, 2)
    named["round"][:] = named["seats.total"][:] = 0
    expected = softmax(network(torch.from_numpy(observations))[0], masks != 0)
    assert np.abs(np.array(found) - expected).max() < 1e-5
    assert PLAIN in policy.sessions.within


@pytest.mark.parametrize("bias", [np.nan, np.inf, -np.inf])
def test_logits_that_are_not_finite_are_refused(bias):
    module = torch.nn.Linear(711, 77)
    policy = load_policy(module)
    module.bias.data[:] = bias
    with pytest.raises(CambioError, match="not finite"):
        policy.act_batch(*decisions())
