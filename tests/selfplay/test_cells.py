"""A user's own cell as the memory, networks that have no policy file, and the memory benchmark."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
import torch

from cambio_env import (
    CambioError,
    CardNetwork,
    Game,
    Rules,
    compare,
    evaluate,
    exploit,
    load_policy,
    memory_benchmark,
    train,
    write_report,
)
from cambio_env.networks.base import Inputs
from cambio_env.selfplay.memory_benchmark import BASELINES
from tests.command import cambio
from tests.selfplay.helpers import GAMES, TINY, UPDATE, OwnCell, trained, weights

GLIMPSES = TINY | {"obs_type": "glimpse", "rules": "memory-medium"}


class Matrix(torch.nn.Module):
    """Its state is a tuple with a matrix and a count, and does not start at zero."""

    def __init__(self, input_size, hidden_size):
        super().__init__()
        self.read, self.size = torch.nn.Linear(input_size, 2 * hidden_size), hidden_size

    def initial_state(self, rows):
        return torch.zeros(rows, self.size), torch.ones(rows, 2, self.size), torch.ones(rows, 1, dtype=torch.int64)

    def forward(self, inputs, state):
        _, sums, count = state
        sums = sums + self.read(inputs).unflatten(1, (2, -1))
        return (sums.sum(1) / count).tanh(), sums, count + 1


class Spinning(torch.nn.Module):
    """As an LRU has, it has complex weights and a complex state."""

    def __init__(self, input_size, hidden_size):
        super().__init__()
        self.read = torch.nn.Linear(input_size, hidden_size, dtype=torch.cfloat)
        self.turn = torch.nn.Parameter(torch.rand(hidden_size, dtype=torch.cfloat) / 2)

    def forward(self, inputs, state=None):
        spun = self.read(inputs.to(torch.cfloat)) + (0 if state is None else self.turn * state[1])
        return torch.linalg.vector_norm(torch.fft.fft(spun)[..., None], dim=2).tanh(), spun


@pytest.mark.slow
@pytest.mark.parametrize(("memory", "per_card"), [(torch.nn.LSTMCell, False), (Matrix, False), (Matrix, True)])
def test_a_cell_learns_from_the_states_that_it_played_with(memory, per_card):
    """With no learning, the update must find the very probabilities of the rollout. The file is checked on export."""
    still = {"learning_rate": 1e-12, "muon_rate": 1e-12}
    run, (row,), _ = trained(memory=memory, per_card=per_card, **GLIMPSES | still)
    assert (row["approx_kl"], row["clip_fraction"]) == (pytest.approx(0, abs=1e-7), 0)
    sizes = {(torch.nn.LSTMCell, False): 2 * 8 + 1, (Matrix, False): 3 * 8 + 2, (Matrix, True): 16 * (3 * 4 + 2) + 4}
    assert load_policy(run.folder).state_size == sizes[memory, per_card]


def test_a_cell_has_the_place_of_the_gru():
    ours, theirs = (CardNetwork(701, 77, memory=memory) for memory in ("gru", torch.nn.GRUCell))
    renamed = {name.replace("cell.", "cell.own.").removesuffix("_l0"): each for name, each in ours.state_dict().items()}
    theirs.load_state_dict(renamed)
    ours.obs_type = theirs.obs_type = "glimpse"
    inputs = Inputs(*(torch.tensor(np.array([each] * 6)) for each in Game(seed=0).observe(0, "glimpse").values()), None)
    one, other = (
        network.unroll(inputs._replace(states=torch.zeros(3, network.state_size), sizes=[3, 2, 1])).logits
        for network in (ours, theirs)
    )
    assert torch.allclose(one, other, atol=1e-6)
    assert not torch.allclose(one[0], one[5], atol=1e-6)


@pytest.mark.parametrize(("top", "matches"), [("KS", [0, 0, 0, 1]), ("3H", [0, 0, 1, 0]), ("AH", [0, 0, 0, 0])])
def test_a_card_is_compared_with_the_top_as_seen_and_as_remembered(top, matches):
    game = Game(Rules(snap="off"), deck=["AS", "2S", "3S", "KH", "5S", "6S", "7S", "8S", top], first_player=0, seed=0)
    network, compared = CardNetwork(701, 77, memory="cards", compares_top=True), []
    network.matcher.weight.data = torch.eye(32, 2)
    network.matcher.register_forward_hook(lambda *given: compared.append(given[2][:4, :2].T.round().tolist()))
    states = torch.zeros(1, network.state_size)
    for _ in range(2):
        seen = [torch.tensor(each[None]) for each in game.observe(0, "glimpse").values()]
        states = network.unroll(Inputs(*seen, states)).states
        game.play(game.legal_moves()[0])
    assert compared == [[matches, matches], [[0, 0, 0, 0], matches]]


@pytest.mark.parametrize(
    ("memory", "cause"),
    [
        ("gur", "Did you mean 'gru'"),
        (torch.nn.GRUCell(8, 8), "not an instance of GRUCell"),
        (torch.nn.GRU, "cannot use the memory: .* Like torch.nn.GRUCell"),
        (lambda *sizes: torch.nn.GRUCell(sizes[0], 3), r"its output is torch.float32 of shape \(2, 3\)"),
        (
            type("Warm", (Matrix,), {"forward": lambda own, x, h=None: x if h is None else x + 1}),
            "cannot use the memory",
        ),
    ],
)
def test_a_cell_that_does_not_fit_is_told_why(memory, cause):
    with pytest.raises(CambioError, match=cause):
        train(memory=memory, **GLIMPSES)


@pytest.mark.slow
def test_a_file_never_chooses_the_cell_that_is_imported():
    first = train(memory=torch.nn.GRUCell, quiet=True, **GLIMPSES)
    with pytest.raises(CambioError, match=r"a memory of its maker's own, 'torch.*:GRUCell'"):
        train(start_from=first.policy, **GAMES)
    again = train(start_from=first.policy, memory=torch.nn.GRUCell, quiet=True, **GAMES)
    assert load_policy(again.policy).metadata.training["teaching_aids"] == {}  # it took the weights


@pytest.mark.slow
def test_a_network_that_onnx_cannot_express_trains_resumes_and_says_so():
    options = GLIMPSES | {"memory": Spinning, "quiet": True, "checkpoint_steps": 2 * UPDATE}
    with pytest.warns(UserWarning, match=r"this run has no policy file \(cannot export the module: "):
        whole, stopped = train(out="whole", **options), train(out="part", callback=lambda *_: False, **options)
    turned = weights(stopped)["memory.cell.own.turn"]
    assert cambio("train", "--resume", "--out", "part").out.endswith("It has no policy file.\n")
    assert all(np.array_equal(array, weights(stopped)[name]) for name, array in weights(whole).items())
    assert (turned.imag != weights(whole)["memory.cell.own.turn"].imag).all()
    assert [*whole.folder.rglob("*.onnx")] == []
    assert [row["steps"] for row in whole.rows() if row["margin"] is not None] == [2 * UPDATE, 4 * UPDATE]
    assert compare([whole, stopped], 4).groups[0].runs == ["whole", "part"]
    assert evaluate(whole.policy, deals=2).setup.rules == Game("memory-medium").rules
    with pytest.raises(CambioError, match="whole: this run has no policy file"):
        evaluate("whole")
    with (
        pytest.warns(UserWarning, match="no policy file"),
        pytest.raises(CambioError, match="cannot be kept in a file"),
    ):
        exploit("greedy", out="response.onnx", memory=Spinning, **TINY)


@pytest.mark.slow
def test_the_benchmark_stops_resumes_and_gives_a_row_beside_the_baselines(capsys):
    calls = []

    def interrupt(*given):
        calls.append(signal.raise_signal(signal.SIGTERM) if len(calls) == 5 else None)
        return given[2]

    options = TINY | {"levels": ["Medium"], "seeds": [1, 0], "deals": 4, "shaping": interrupt}
    with pytest.raises(SystemExit, match="143"):
        memory_benchmark("gru", **options)
    assert "Run 2 of 4: medium-glimpse-0" in capsys.readouterr().err
    with pytest.raises(CambioError, match="memory-gru is not empty"):
        memory_benchmark("gru", **options)
    with pytest.raises(CambioError, match="holds a run with another width"):
        memory_benchmark("gru", resume=True, **{name: value for name, value in options.items() if name != "width"})
    found = memory_benchmark("gru", resume=True, **options)
    assert len(calls) == 4 * 4
    expected = {
        obs_type: [evaluate(f"runs/memory-gru/medium-{obs_type}-{seed}", deals=4, seed=seed).margin for seed in (0, 1)]
        for obs_type in ("glimpse", "recall")
    }
    assert found.margins == {obs_type: {"medium": each} for obs_type, each in expected.items()}
    own, twin, *baselines = found.rows()
    assert (own["medium"], twin["medium_high"]) == (np.mean(expected["glimpse"]), max(expected["recall"]))
    assert {row["learner"] for row in baselines} == {"none", "gru", "cards", "flat GRU"}
    assert found.rows("costs")[0]["difference"] == pytest.approx(twin["medium"] - own["medium"])
    assert "note: this is not the baselines' protocol: num_envs=16" in str(found)
    write_report(found, "report.html")
    assert "A <b>±</b> is a 95% interval" in Path("report.html").read_text(encoding="utf-8")  # and a range is not


@pytest.mark.slow
def test_the_benchmark_takes_a_whole_network():
    found = memory_benchmark(network=OwnCell, levels=["easy"], seeds=[0], twins=False, deals=2, quiet=True, **GAMES)
    assert (found.name, [*found.margins], found.rows("costs")) == ("OwnCell", ["glimpse"], [])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "a memory or a network"),
        ({"memory": "gru", "levels": "easy"}, "levels must be a list"),
        ({"memory": "gru", "levels": ["hardd"]}, "Did you mean 'hard'"),
        ({"memory": "gru", "seeds": [0, 0]}, "none twice"),
        ({"memory": "gru", "seeds": [0, -1]}, "seed should be greater"),
        ({"memory": "gru", "rules": "cabo"}, "rules cannot be set"),
    ],
)
def test_the_benchmark_refuses_before_it_trains(options, cause, tmp_path):
    with pytest.raises(CambioError, match=cause):
        memory_benchmark(**options)
    assert [*tmp_path.iterdir()] == []


def test_each_baseline_has_three_seeds_on_each_level_and_its_twin():
    for margins in json.loads(BASELINES.read_text()).values():
        assert [[len(each) for each in levels.values()] for levels in margins.values()] == [[3] * 3] * 2
