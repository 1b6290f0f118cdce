"""A torch module as an ONNX graph, with the ports of a policy file and with each weight under its own name."""

import contextlib
import logging
import warnings
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import onnx
import onnxscript.optimizer
import torch
from torch import Tensor, nn
from torch.distributions import Distribution

from cambio_env.agents.parts import PARTS, PLAIN, UNMASKED
from cambio_env.encoding.layout import LAYOUTS
from cambio_env.engine.moves import NUM_PLAIN
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import private_copy
from cambio_env.networks.base import Inputs
from cambio_env.networks.card import CardNetwork
from cambio_env.networks.policy import MASKED, TORCH_LOCK, TorchPlayer

_OPSET = 18
_SOME_SEATS, _SOME_SLOTS = (
    3,
    7,
)  # to trace with, since a size of 1, such as one opponent, would become a constant
_GAMES = {0: "games"}

# The ports of a file for one table, around a graph from the parts to unmasked logits.
_FRAME = """
frame (float[games, {size}] observation, bool[games, {actions}] action_mask) => (float[games, {actions}] logits) {{
    scaled = Mul(observation, standing_scale)
    sizes_of_parts = Constant<value_ints = {sizes}>()
    table, seats_in_a_row, slots_in_a_row = Split<axis = 1>(scaled, sizes_of_parts)
    shape_of_seats = Constant<value_ints = {seats}>()
    seats = Reshape(seats_in_a_row, shape_of_seats)
    shape_of_slots = Constant<value_ints = {slots}>()
    slots = Reshape(slots_in_a_row, shape_of_slots)
    if_masked = Constant<value_float = {masked}>()
    logits = Where(action_mask, {unmasked}, if_masked)
}}
"""


def traced(player: TorchPlayer, observations: Array, masks: Array, states: Array) -> onnx.ModelProto:
    """The player's network. The arguments are an example of its input."""
    network, spec = player.policy.network, player.policy.spec
    inputs = player.inputs(observations, masks, states)
    if spec.reads_rules:
        inputs |= _blank_parts(spec.obs_type, len(masks), _SOME_SEATS)
        axes = {"rules": {}, "seats": _GAMES | {1: "seats"}, "slots": _GAMES | {1: "seats", 2: "slots"}}
        return _with_plain_named(_tidied(_trace(player.ports, inputs, player.ports.outputs, axes)))
    if type(network) is CardNetwork and not spec.state_size:
        parts = _blank_parts(spec.obs_type, len(masks), player.setup.num_players)
        model = _trace(_FromParts(network), parts, [UNMASKED], {"slots": _GAMES | {2: "slots"}})
        return _framed(_with_plain_named(_tidied(model)), player)
    model = _trace(player.ports, inputs, player.ports.outputs, {})
    return _tidied(model) if type(network) is CardNetwork else model


class _FromParts(nn.Module):
    """The per-card network, for any number of slots."""

    def __init__(self, network: CardNetwork) -> None:
        super().__init__()
        self.module = network

    def forward(self, *parts: Tensor) -> Tensor:
        return self.module.unroll(Inputs(parts, None, parts[0][:, :0])).logits


def _blank_parts(obs_type: str, games: int, players: int) -> dict[str, Array]:
    layout = LAYOUTS[obs_type]
    parts = layout.parts(np.zeros((games, layout.size(players, _SOME_SLOTS)), np.float32), players)
    return dict(zip(PARTS, map(np.ascontiguousarray, parts), strict=True))


def _trace(
    module: nn.Module, inputs: dict[str, Array], outputs: Sequence[str], axes: Mapping[str, dict[int, str]]
) -> onnx.ModelProto:
    """`axes` names those that may have any size. An input that it leaves out has a row for each game."""
    usual = {0: torch.export.Dim("games")} if not axes else _GAMES
    with TORCH_LOCK, _quiet(), _unchecked_distributions():
        program = torch.onnx.export(
            private_copy(module).eval(),  # tracing leaves placeholders in a module that keeps tensors
            tuple(map(torch.from_numpy, inputs.values())),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=(tuple(axes.get(name, usual) for name in inputs),),
            opset_version=_OPSET,
            optimize=False,  # it would fold weights into constants with other names
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    if model.graph.input[0].type.tensor_type.shape.dim[0].dim_value:
        raise CambioError("it fixes the number of games in a batch: write x.shape[0] in place of len(x) or a number")
    _strip_notes(model.graph)
    return model


def _tidied(model: onnx.ModelProto) -> onnx.ModelProto:
    """Without the steps that do nothing. The weights pass for inputs meanwhile, so that they stay as they are."""
    graph, ports = model.graph, len(model.graph.input)
    weights = list(graph.initializer)
    graph.input.extend(onnx.helper.make_tensor_value_info(each.name, each.data_type, each.dims) for each in weights)
    graph.ClearField("initializer")
    with _quiet():
        model = onnxscript.optimizer.optimize(model)
    del model.graph.input[ports:]
    model.graph.initializer.extend(weights)
    model.graph.ClearField("value_info")
    _strip_notes(model.graph)
    return model


def _with_plain_named(model: onnx.ModelProto) -> onnx.ModelProto:
    """The per-card network's last step joins the plain moves' logits to the others."""
    graph = model.graph
    makers = {node.output[0]: node for node in graph.node}
    joining = makers[graph.output[0].name]
    assert joining.op_type == "Concat"
    makers[joining.input[0]].output[0] = PLAIN
    joining.input[0] = PLAIN
    graph.value_info.append(onnx.helper.make_tensor_value_info(PLAIN, onnx.TensorProto.FLOAT, ["games", NUM_PLAIN]))
    return model


def _framed(model: onnx.ModelProto, player: TorchPlayer) -> onnx.ModelProto:
    """The file takes whole observations, as any other does. Its player can go straight to the parts within."""
    scale, graph = player.ports.standing_scale.numpy(), model.graph
    parts = player.encoder.layout.parts(scale, player.setup.num_players)
    sizes = {"size": len(scale), "actions": player.encoder.num_actions, "sizes": [part.size for part in parts]}
    shapes = {"seats": [-1, *parts[1].shape], "slots": [-1, *parts[2].shape]}
    frame = onnx.parser.parse_graph(_FRAME.format(**sizes, **shapes, masked=MASKED, unmasked=UNMASKED))
    *before, masking = frame.node
    nodes = [*before, *graph.node, masking]
    weights = [*graph.initializer, onnx.numpy_helper.from_array(scale, "standing_scale")]
    within = [*graph.input, *graph.output, *graph.value_info]
    graph.CopyFrom(onnx.helper.make_graph(nodes, graph.name, frame.input, frame.output, weights, value_info=within))
    return model


def _strip_notes(graph: onnx.GraphProto) -> None:
    """The exporter notes source paths and stack traces, which do not belong in a file to be shared."""
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer, *graph.value_info):
        part.ClearField("metadata_props")
        part.ClearField("doc_string")


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns about its own internals, and about libraries that a policy does not use."""
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(disabled)


@contextlib.contextmanager
def _unchecked_distributions() -> Iterator[None]:
    """A torch distribution checks its values with an `if`, which cannot be traced."""
    checking = Distribution._validate_args
    Distribution.set_default_validate_args(False)
    try:
        yield
    finally:
        Distribution.set_default_validate_args(checking)
