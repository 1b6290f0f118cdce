"""An ONNX graph from any framework, as a policy file."""

import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from cambio_env import Batch, CambioError, evaluate, export_policy, load_policy, observation_layout

COMPACT = {"obs_type": "compact", "reads_mask": True}
SIZE = Batch(1, obs_type="compact").observations.shape[1]

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def weights_of(size=SIZE, actions=9, dtype=np.float32):
    return np.random.default_rng(0).normal(size=(size, actions)).astype(dtype)


def graph_of(weights, *then, games="n", outputs=("logits",), constants=()):
    """A linear layer, and any further nodes from `linear` to `logits`. Its names are those of our own ports."""
    kind = helper.np_dtype_to_tensor_dtype(weights.dtype)
    nodes = [helper.make_node("MatMul", ["observation", "w"], ["linear"])]
    nodes += then or [helper.make_node("Identity", ["linear"], ["logits"])]
    graph = helper.make_graph(
        nodes,
        "mine",
        [helper.make_tensor_value_info("observation", kind, [games, len(weights)])],
        [helper.make_tensor_value_info(name, kind, [games, weights.shape[1]]) for name in outputs],
        [numpy_helper.from_array(weights, "w"), *constants],
    )
    return helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])


def softmax(logits):
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


@pytest.mark.parametrize(("games", "dtype", "apart"), [("n", np.float32, False), (1, np.float64, True)])
@pytest.mark.parametrize("options", [COMPACT, {"num_players": 3, "rules": "stick", "snap_mask": "all"}])
def test_the_file_gives_the_graphs_probabilities(options, games, dtype, apart, tmp_path):
    batch = Batch(40, seed=0, **{name: value for name, value in options.items() if name != "reads_mask"})
    weights = weights_of(batch.observations.shape[1], batch.masks.shape[1], dtype)
    (tmp_path / "from").mkdir()
    onnx.save(graph_of(weights, games=games), "from/graph.onnx", save_as_external_data=apart)
    export_policy("from/graph.onnx", "mine.onnx", training={"by": "hand"}, **options)
    policy = load_policy("mine.onnx")
    expected = softmax(np.where(batch.masks, batch.observations @ weights, -np.inf))
    assert policy.probabilities(batch.observations, batch.masks) == pytest.approx(expected, abs=1e-4)
    assert (policy.setup.rules, policy.metadata.training) == (batch.setup.rules, {"by": "hand"})


def test_one_for_rounds_ignores_a_matchs_standing():
    batch, column = Batch(4, seed=0, obs_type="compact"), observation_layout(obs_type="compact")["round"]
    later = batch.observations.copy()
    later[:, column] = 0.5
    for episode, is_same in (("round", True), ("match", False)):
        export_policy(graph_of(weights_of()), "mine.onnx", episode=episode, **COMPACT)
        found = [load_policy("mine.onnx").probabilities(each, batch.masks) for each in (batch.observations, later)]
        assert np.array_equal(*found) == is_same


def test_it_needs_no_torch():
    onnx.save(graph_of(weights_of()), "graph.onnx")
    code = f"import sys, cambio_env; cambio_env.export_policy('graph.onnx', 'mine.onnx', **{COMPACT})"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
    assert evaluate("mine.onnx", deals=2).deals == 2


def then(op, *more, **attributes):
    return helper.make_node(op, ["linear", *more], ["logits"], **attributes)


ONE_ROW = numpy_helper.from_array(np.array([1, 9]), "shape")
CENTRED = [helper.make_node("ReduceMean", ["linear"], ["mean"], axes=[0]), then("Sub", "mean")]


@pytest.mark.parametrize(
    ("graph", "options", "message"),
    [
        (graph_of(weights_of()), {}, r"fits obs_type='compact', num_players=2 and rules with hand_size=4.*reads_mask"),
        (graph_of(weights_of()), {"obs_type": "compact"}, "say which, with its attribute reads_mask"),
        (graph_of(weights_of()), COMPACT | {"state_size": 4}, "can have no state_size"),
        (graph_of(weights_of(actions=8)), COMPACT, "must give 9 logits|Incompatible dimensions"),
        (graph_of(weights_of(actions=1)), COMPACT, "one number for all actions"),
        (graph_of(weights_of(), outputs=("logits", "linear")), COMPACT, "not 1 and 2"),
        (graph_of(weights_of(), then("Softmax")), COMPACT, "leave out its last softmax"),
        (graph_of(weights_of(), then("Log")), COMPACT, "not finite"),
        (graph_of(weights_of(), *CENTRED), COMPACT, "depends on the other games"),
        (graph_of(weights_of(), then("Reshape", "shape"), constants=[ONE_ROW]), COMPACT, "any number of games"),
        (graph_of(weights_of(dtype=np.int64)), COMPACT, "must take and give floats"),
    ],
)
def test_a_graph_that_would_play_wrongly_is_refused(graph, options, message, tmp_path):
    with pytest.raises(CambioError, match=message):
        export_policy(graph, "mine.onnx", **options)
    assert list(tmp_path.iterdir()) == []


def test_slips_with_files_are_named_and_lose_nothing(tmp_path):
    onnx.save(graph_of(weights_of()), "graph.onnx")
    before = (tmp_path / "graph.onnx").read_bytes()
    (tmp_path / "cut.onnx").write_bytes(before[:100])
    export_policy("graph.onnx", "mine.onnx", **COMPACT)
    for source, target, message in [
        ("graph.onnx", "./graph.onnx", "is the graph itself"),
        ("cut.onnx", "new.onnx", "not a whole ONNX model"),
        ("absent.onnx", "new.onnx", "absent.onnx"),
        ("mine.onnx", "new.onnx", "a policy file already"),
    ]:
        with pytest.raises(CambioError, match=message):
            export_policy(source, target, **COMPACT)
    assert (tmp_path / "graph.onnx").read_bytes() == before
    assert onnx.load("mine.onnx").graph.input[1].type.tensor_type.elem_type == TensorProto.BOOL
