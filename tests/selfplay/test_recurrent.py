"""Training a network with a memory."""

import pytest
import torch

from cambio_env import evaluate, load_policy, named_observation, train
from tests.players import CALL
from tests.selfplay.helpers import GAMES, SMALL, TINY, UPDATE, OwnCell, trained, transitions

pytestmark = pytest.mark.slow

MEMORIES = [*(TINY | {"memory": kind} for kind in ("cards", "gru", "lstm")), GAMES | {"network": OwnCell}]


@pytest.mark.parametrize("memory", MEMORIES, ids=["cards", "gru", "lstm", "own"])
def test_an_update_sees_the_same_memory_as_the_rollout_did_and_the_file_plays_as_the_network(memory):
    """With weights that stand still, any break in a sequence or wrong first state shows as a change of policy."""
    table = memory | {"obs_type": "glimpse", "num_players": 3, "episode": "match", "rules": {"max_rounds": 2}}
    aids = {"call_delay": 2, "snap_loss": 0.5}
    start, _, live = trained(learning_rate=0.1, muon_rate=0.1, **table | aids)
    file = load_policy(start.policy)
    assert (file.obs_type, file.state_size > 0, file.metadata.training["teaching_aids"]) == ("glimpse", True, aids)
    assert evaluate(file, deals=4).margin == evaluate(live, deals=4).margin
    still = {"learning_rate": 1e-12, "muon_rate": 1e-12, "checkpoint_steps": 1, "league_share": 0.5}
    rows = trained(start_from=start.policy, opponents=["counter"], **table | still)[1]
    assert [row["approx_kl"] for row in rows] == pytest.approx([0] * 4, abs=1e-9)


class Counting(torch.nn.Module):
    """Its state counts its seat's decisions. Each copy, as in the league, notes what it is given in play."""

    state_size, seen = 1, None

    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.head = torch.nn.Linear(observation_size, num_actions + 1)

    def forward(self, observations, masks, states):
        if torch.is_inference_mode_enabled():
            is_snapshot = not self.head.weight.requires_grad
            Counting.seen[is_snapshot] += zip(states[:, 0].tolist(), observations.clone(), masks.sum(1), strict=True)
        outputs = self.head(observations)
        return outputs[:, 1:], outputs[:, 0], states + 1


def test_the_learner_and_its_snapshots_each_see_whole_episodes(monkeypatch):
    monkeypatch.setattr(Counting, "seen", [[], []])
    rules = {"hand_size": 1, "opening_peek": 1, "snap": "off"}
    train(network=Counting, obs_type="glimpse", rules=rules, league_share=1.0, league_every=1, quiet=True, **GAMES)
    for seen in Counting.seen:
        assert len(seen) > UPDATE
        assert all((count == 0) == named_observation(each, 2, "glimpse")["new_round"] for count, each, _ in seen)
        assert min(moves for *_, moves in seen) == 1


def test_per_card_memory_learns_what_no_memory_cannot():
    small = SMALL | {"minibatch": 256, "card_width": 32, "steps": 200_000, "num_envs": 32, "rollout_steps": 128}
    none, cards = (trained("memory-baseline", memory=kind, **small)[2] for kind in ("none", "cards"))
    assert evaluate(cards, deals=300).margin_ci[0] > evaluate(none, deals=300).margin_ci[1] + 3


def test_the_call_delay_falls_to_nothing_by_half_time():
    still = {"learning_rate": 1e-9, "muon_rate": 1e-9, "rollout_steps": 96, "steps": 16 * UPDATE, "league_share": 0.0}
    seen = transitions(rules={"snap": "off"}, call_delay=4, **still)
    first_calls = [named_observation(each[actions == CALL], 2)["turns"].min() for each, actions, *_ in seen]
    assert [round(10 * float(turns)) for turns in first_calls] == [4, 2, 0, 0]


def test_the_side_losses_fall():
    fields = {"naming_loss": 1.0, "snap_loss": 1.0, "num_envs": 64, "minibatch": 64, "rollout_steps": 16}
    first, *_, last = trained(
        obs_type="glimpse", memory="cards", steps=24_000, checkpoint_steps=1, eval_deals=2, **fields
    )[1]
    assert last["naming_loss"] < first["naming_loss"] / 2
    assert last["snap_loss"] < first["snap_loss"] / 2
