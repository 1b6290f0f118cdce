"""Writing a torch module as a policy file."""

import contextlib
import copy
import json
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
import torch
from torch.distributions import Distribution

from cambio_env.agents.any_table import AnyTable
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.own_table import table_for
from cambio_env.agents.player import Player
from cambio_env.agents.policy_file import METADATA_KEY, FilePolicy, Metadata
from cambio_env.agents.side import sit_down
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.rules import Rules
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.networks.adapters import private_copy
from cambio_env.networks.card import CardNetwork
from cambio_env.networks.cells import Cell
from cambio_env.networks.policy import TORCH_LOCK, TorchPolicy, sample_decisions

TOLERANCE = 1e-3
_GRAPHS: dict[str, onnx.ModelProto] = {}


class NotExportable(CambioError):
    """The module can play, but cannot be written as a file."""


class Exporter:
    """Traces a module once, which takes seconds, and then writes it with any weights at once."""

    def __init__(self, policy: TorchPolicy) -> None:
        self._table = table_for([policy])
        self._sample = sample_decisions(self._table.with_obs_type(policy.obs_type))
        try:
            _check_not_normalized_cards(policy.network)
            self._live: Any = self._seated(TorchPolicy(policy.name, private_copy(policy.network).cpu(), policy.spec))
            self._check_games_stay_apart()
        except Exception as error:
            raise CambioError(f"cannot export the module: {_cause(error)}") from error
        with _exporting():
            self._model = self._graph()

    def _seated(self, policy: LoadedPolicy) -> Any:
        return sit_down(policy, self._table).players[0]

    def _example(self) -> tuple[Array, Array, Array]:
        observations, masks = self._sample[-1]
        return observations, masks, np.zeros((len(masks), self._live.policy.state_size), np.float32)

    def _check_games_stay_apart(self) -> None:
        inputs = self._example()
        together = _answer(self._live, *inputs).probabilities
        few = _answer(self._live, *(array[:3] for array in inputs)).probabilities
        if not np.allclose(together[:3], few, atol=TOLERANCE):
            raise CambioError(
                "its move in one game depends on the other games in the batch, or on chance. "
                "A batch norm needs track_running_stats=True"
            )

    def _graph(self) -> onnx.ModelProto:
        """A sweep trains the same network many times. Only for ours do its layers tell all that a trace holds."""
        network, example = self._live.policy.network, self._example()
        if type(network) is not CardNetwork or any(isinstance(part, Cell) for part in network.modules()):
            return self._trace()
        key = repr((network, self._live.ports.outputs, [array.shape for array in example]))
        return copy.deepcopy(_GRAPHS.get(key) or _GRAPHS.setdefault(key, self._trace()))

    def _trace(self) -> onnx.ModelProto:
        inputs = self._live.inputs(*self._example())
        axes: list[dict[int, Any]] = [{0: torch.export.Dim("games")}] * len(inputs)
        if self._live.policy.spec.reads_rules:
            # With two players, the tracer would take the one opponent for a constant.
            example = Setup.of(Rules(max_hand=7), 3, obs_type=self._live.policy.obs_type)
            inputs |= AnyTable(example, self._live.policy.state_size).inputs(sample_decisions(example)[0][0])
            names = dict(enumerate(("games", "seats", "slots")))
            axes = [{axis: names[axis] for axis in range(count)} for count in (1, 2, 3, 0, 1)[: len(inputs)]]
        with TORCH_LOCK, _quiet(), _unchecked_distributions():
            program = torch.onnx.export(
                private_copy(self._live.ports).eval(),  # tracing leaves placeholders in a module that keeps tensors
                tuple(map(torch.from_numpy, inputs.values())),
                input_names=list(inputs),
                output_names=self._live.ports.outputs,
                dynamic_shapes=(tuple(axes),),
                opset_version=18,
                optimize=False,  # it would fold weights into constants with other names
                verbose=False,
            )
        assert program is not None
        model = program.model_proto
        if model.graph.input[0].type.tensor_type.shape.dim[0].dim_value:
            raise CambioError(
                "it fixes the number of games in a batch: write x.shape[0] in place of len(x) or a number"
            )
        _strip_notes(model.graph)
        return model

    def policy_bytes(self, policy: TorchPolicy, training: Mapping[str, Any]) -> bytes:
        """A policy file with the weights and the spec of `policy`, which must be built like the one traced."""
        self._live.policy.network.load_state_dict(policy.weights())
        self._live.policy.spec, weights = policy.spec, self._live.ports.state_dict()
        for tensor in self._model.graph.initializer:
            if tensor.name in weights:
                tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name].numpy(), tensor.name))
        table = {"rules": self._table.rules.model_dump(), "num_players": self._table.num_players}
        metadata = Metadata.from_fields(
            dict(policy.spec) | table | {"episode": self._table.episode, "training": training}
        )
        onnx.helper.set_model_props(self._model, {METADATA_KEY: json.dumps(metadata.model_dump(), default=str)})
        model = bytes(self._model.SerializeToString())
        with _exporting():
            answers = self._answers(self._seated(FilePolicy(policy.name, model)))
        if not np.allclose(answers, self._answers(self._live), rtol=TOLERANCE, atol=TOLERANCE):
            raise NotExportable("the exported network gives other probabilities or states than the module")
        return model

    def _answers(self, player: Player) -> Array:
        """Its probabilities and states. A memory goes through the whole sample, so that a drift would show."""
        answers, states = [], self._example()[2][1:]  # not the batch size traced
        for observations, masks in self._sample[0 if player.policy.state_size else -1 :]:
            _, probabilities, states = _answer(player, observations[1:], masks[1:], states)
            answers.append(np.column_stack([probabilities, states]))
        return np.array(answers)


def _answer(player: Player, observations: Array, masks: Array, states: Array) -> Any:
    decision = Decision(observations, masks, np.empty(0), np.zeros(len(masks)))
    return player.decide(decision, states, with_probabilities=True)


@contextlib.contextmanager
def _exporting() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise NotExportable(f"cannot export the module: {_cause(error)}") from error


def _cause(error: BaseException) -> str:
    """Torch's own message says only which of its steps failed, in colour."""
    while error.__cause__ is not None and not isinstance(error, CambioError):
        error = error.__cause__
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error)).strip() or type(error).__name__
    if "data-dependent" in text.lower():
        return "its code branches on a tensor's value, or takes a size from one: use torch.where, or a mask"
    return text.splitlines()[0]


def _check_not_normalized_cards(module: torch.nn.Module) -> None:
    parts = list(module.modules())
    if any(getattr(part, "statistics", None) for part in parts) and any(
        isinstance(part, CardNetwork) for part in parts
    ):
        raise CambioError("CardNetwork tells an empty slot by its zeros, which VecNormalize shifts: set norm_obs=False")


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
