"""An ONNX graph from any framework as a policy file. It needs the `onnx` package, and no torch."""

import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.own_table import table_for
from cambio_env.agents.policy_file import MAX_POLICY_BYTES, METADATA_KEY, FilePolicy, Metadata
from cambio_env.agents.samples import sample_decisions
from cambio_env.agents.stated import check_reads_mask, spec_of, what_to_state
from cambio_env.encoding.encoders import Encoder, encoder_for
from cambio_env.encoding.layout import standing_mask
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError
from cambio_env.files import read_bytes

_MASKED = np.float32(-1e9)
_PREFIX = "network/"  # for the user's names, which could be those of a policy file's ports
_OLDEST_OPSET = 9  # which brought `Where`
_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)
_TOLERANCE = 1e-3


def graph_bytes(source: Any, fields: dict[str, Any], training: Mapping[str, Any]) -> bytes:
    """The policy file for a graph from observations to logits: a path, or a `ModelProto`. `fields` are its spec's."""
    name = "the graph" if isinstance(source, onnx.ModelProto) else os.fspath(source)
    check_reads_mask(name, fields)
    spec = spec_of(fields)
    table = table_for([LoadedPolicy(name, spec)]).with_obs_type(spec.obs_type)
    own_table = {"rules": table.rules.model_dump(), "num_players": table.num_players, "episode": table.episode}
    metadata = Metadata.from_fields(dict(spec) | own_table | {"training": training})
    try:
        if spec.state_size:
            raise CambioError("a graph can have no state_size. Measure a memory with evaluate(..., env=...)")
        model = _read(source)
        _check_ports(model, encoder_for(table))
        model = _with_our_ports(model, table)
        helper.set_model_props(model, {METADATA_KEY: json.dumps(metadata.model_dump(), default=str)})
        content = bytes(model.SerializeToString())
        _check_logits(FilePolicy(name, content), table)
    except CambioError as error:
        raise CambioError(f"cannot export {name}: {str(error).removeprefix(f'policy {name}: ')}") from None
    return content


def _read(source: Any) -> onnx.ModelProto:
    """A copy of the model, with any weights that lie in files beside it."""
    is_in_memory = isinstance(source, onnx.ModelProto)
    content = source.SerializeToString() if is_in_memory else read_bytes(source, MAX_POLICY_BYTES)
    try:
        model = onnx.load_model_from_string(content)
        if not is_in_memory:
            onnx.load_external_data_for_model(model, os.path.dirname(os.path.abspath(os.path.expanduser(source))))
        onnx.checker.check_model(model)
    except Exception as error:  # protobuf's errors and ONNX's share no base class
        raise CambioError(f"it is not a whole ONNX model ({_first_line(error)})") from None
    if any(entry.key == METADATA_KEY for entry in model.metadata_props):
        raise CambioError("it is a policy file already")
    opset = max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=0)
    if opset < _OLDEST_OPSET:
        raise CambioError(f"it has opset {opset}: write it with {_OLDEST_OPSET} or later")
    return model


def _inputs(graph: onnx.GraphProto) -> list[onnx.ValueInfoProto]:
    """Some exporters list the weights as inputs too."""
    weights = {tensor.name for tensor in graph.initializer}
    return [port for port in graph.input if port.name not in weights]


def _check_ports(model: onnx.ModelProto, encoder: Encoder) -> None:
    inputs, outputs = _inputs(model.graph), model.graph.output
    if (len(inputs), len(outputs)) != (1, 1):
        raise CambioError(
            f"it must have one input (observations) and one output (logits), not {len(inputs)} and {len(outputs)}"
        )
    taken, given = inputs[0].type.tensor_type, outputs[0].type.tensor_type
    if taken.elem_type not in _FLOATS or given.elem_type not in _FLOATS:
        raise CambioError("it must take and give floats: a logit for each action, and not the action itself")
    shape = [axis.dim_value or None for axis in taken.shape.dim]
    if len(shape) != 2 or shape[1] not in (None, encoder.size):
        advice = what_to_state(shape[-1] if shape else None, encoder)
        raise CambioError(f"its input has shape {shape}, and not (games, {encoder.size}){advice}")


def _with_our_ports(model: onnx.ModelProto, table: Setup) -> onnx.ModelProto:
    """The graph between a policy file's inputs and its output, for any number of games."""
    model = onnx.compose.add_prefix(model, _PREFIX, rename_functions=False)
    graph, encoder = model.graph, encoder_for(table)
    (taken,), (given,) = _inputs(graph), graph.output
    # Weights on the match's standing are untrained after single rounds, and would add noise in a match.
    scale = ~(standing_mask(table) & (table.episode == "round"))
    constants = {"standing_scale": scale.astype(np.float32), "masked": np.array(_MASKED)}
    graph.initializer.extend(numpy_helper.from_array(value, name) for name, value in constants.items())
    nodes = [
        helper.make_node("Mul", ["observation", "standing_scale"], ["scaled"]),
        helper.make_node("Cast", ["scaled"], [taken.name], to=taken.type.tensor_type.elem_type),
        *graph.node,
        helper.make_node("Cast", [given.name], ["unmasked"], to=TensorProto.FLOAT),
        helper.make_node("Where", ["action_mask", "unmasked", "masked"], ["logits"]),
    ]
    inputs = [
        helper.make_tensor_value_info("observation", TensorProto.FLOAT, ["games", encoder.size]),
        helper.make_tensor_value_info("action_mask", TensorProto.BOOL, ["games", encoder.num_actions]),
    ]
    outputs = [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["games", encoder.num_actions])]
    for node in nodes:  # exporters note source paths, which do not belong in a file to be shared
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
    graph.CopyFrom(helper.make_graph(nodes, "policy", inputs, outputs, graph.initializer))
    model.ir_version = max(model.ir_version, 4)  # before which weights had to be inputs
    return model


def _check_logits(policy: FilePolicy, table: Setup) -> None:
    observations, masks = sample_decisions(table)[-1]

    def logits(count: int) -> Any:
        inputs = {"observation": observations[:count], "action_mask": np.ones_like(masks[:count])}
        try:
            return policy.sessions.run(["logits"], inputs)[0]
        except Exception as error:  # onnxruntime's errors share no base class
            raise CambioError(
                f"it must give {masks.shape[1]} logits for each of any number of games, and failed on {count} "
                f"({_first_line(error)})"
            ) from None

    together, alone = logits(len(masks)), logits(1)
    if not np.isfinite(together).all():
        raise CambioError("it gives logits that are not finite")
    if together.shape != masks.shape or (together == together[:, :1]).all():
        raise CambioError(f"it must give {masks.shape[1]} logits for each game, and gives one number for all actions")
    if not np.allclose(together[:1], alone, rtol=_TOLERANCE, atol=_TOLERANCE):
        raise CambioError("its move in one game depends on the other games in the batch, or on chance")
    if (together >= 0).all() and np.allclose(together.sum(axis=1), 1, atol=_TOLERANCE):
        raise CambioError("it gives probabilities, and must give logits: leave out its last softmax")


def _first_line(error: Exception) -> str:
    return (str(error).strip() or type(error).__name__).splitlines()[0].rsplit(" : ", 1)[-1][:200]
