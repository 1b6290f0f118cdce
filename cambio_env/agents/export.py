"""Writing a torch module as a policy file."""

import contextlib
import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
import torch
from torch.distributions import Distribution

from cambio_env.agents.any_table import AnyTable
from cambio_env.agents.loading import model_policy
from cambio_env.agents.modules import AnyTablePolicy, ModulePolicy, private_copy
from cambio_env.agents.policy_file import (
    INPUTS,
    METADATA_KEY,
    OUTPUT,
    POLICY_VERSION,
    STATE_INPUT,
    STATE_OUTPUT,
    VALUE_OUTPUT,
    FilePolicy,
    Metadata,
    NetworkPolicy,
)
from cambio_env.agents.trained_on import is_model, trained_on
from cambio_env.agents.training_range import TrainingRange
from cambio_env.batch import Games
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.errors import CambioError, WrongType, brief
from cambio_env.files import PathLike, write_atomic

TOLERANCE = 1e-3


def export_policy(
    module: Any,
    path: PathLike,
    *,
    rules: RulesLike | None = None,
    num_players: int | None = None,
    snap_mask: str | None = None,
    episode: str | None = None,
    deterministic: bool = False,
    training: Mapping[str, Any] | None = None,
    state_size: int | None = None,
    obs_type: str | None = None,
) -> None:
    """Write a torch module or an SB3 model as a file that `load_policy` opens, after checking that the two agree.

    A module maps a batch of observations to a logit per action; if its `forward` requires a second argument,
    that is the boolean mask. It need not mask its logits. Give the options that it was trained with: an SB3 model
    knows its own. With a `state_size`, `forward(observations, masks, states)` returns logits and new states.
    `deterministic` makes the policy play its likeliest move, and `training` is any JSON to keep with it.
    """
    if not is_model(module):
        raise WrongType(f"export_policy takes a torch module or an SB3 model, not {brief(module)}")
    given: dict[str, Any] = {
        "rules": rules,
        "num_players": num_players,
        "snap_mask": snap_mask,
        "episode": episode,
        "obs_type": obs_type,
    }
    setup = Setup.of(**trained_on(module) | {name: value for name, value in given.items() if value is not None})
    policy = model_policy(module, setup, state_size=state_size)
    deterministic = deterministic or policy.deterministic
    write_atomic(path, Exporter(policy).policy_bytes(policy, deterministic, training or {}))


class Exporter:
    """Traces a module once, which takes seconds, and then writes it with any weights at once."""

    _kind = ModulePolicy

    def __init__(self, policy: ModulePolicy) -> None:
        self._setup, self._state_size = policy.setup, policy.state_size
        self._sample = sample_decisions(self._setup)
        try:
            module = private_copy(policy.network.module).cpu().eval()
            self._live = self._kind("the module", module, self._setup, 0, self._state_size)
            self._check_games_stay_apart()
            self._model = self._trace()
        except Exception as error:
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise CambioError(f"cannot export the module: {reason}") from error

    def _inputs(self, observations: Array, masks: Array) -> list[Array]:
        return [observations, masks, *[np.zeros((len(masks), self._state_size), np.float32)] * bool(self._state_size)]

    def _check_games_stay_apart(self) -> None:
        inputs = self._inputs(*self._sample[-1])
        together, few = (self._live.probabilities(*(array[:count] for array in inputs)) for count in (None, 3))
        if not np.allclose(together[:3], few, atol=TOLERANCE):
            raise CambioError(
                "its move in one game depends on the other games in the batch, on chance or on its earlier calls. "
                "A batch norm needs track_running_stats=True, and a memory needs a state_size"
            )

    def _ports(self) -> tuple[dict[str, Array], list[str], list[dict[int, Any]]]:
        """An example of each input, the outputs' names, and the inputs' axes whose length may vary."""
        inputs, has_state = self._inputs(*self._sample[-1]), bool(self._state_size)
        named = dict(zip([*INPUTS, *[STATE_INPUT] * has_state], inputs, strict=True))
        return named, [OUTPUT, *[STATE_OUTPUT] * has_state], [{0: torch.export.Dim("games")}] * len(inputs)

    def _later_fields(self) -> dict[str, Any]:
        return {"state_size": self._state_size}

    def _trace(self) -> onnx.ModelProto:
        inputs, outputs, axes = self._ports()
        with _quiet(), _unchecked_distributions():
            program = torch.onnx.export(
                private_copy(self._live.network).eval(),  # tracing leaves placeholders in a module that keeps tensors
                tuple(map(torch.from_numpy, inputs.values())),
                input_names=list(inputs),
                output_names=outputs,
                dynamic_shapes=axes,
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

    def policy_bytes(self, policy: ModulePolicy, deterministic: bool, training: Mapping[str, Any]) -> bytes:
        """A policy file with the weights of `policy`, which must be built like the one traced."""
        self._live.network.load_state_dict(policy.network.state_dict())
        weights = self._live.network.state_dict()
        for tensor in self._model.graph.initializer:
            if tensor.name in weights:
                tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name].numpy(), tensor.name))
        metadata = Metadata(
            version=POLICY_VERSION,
            rules=self._setup.rules.model_dump(),
            num_players=self._setup.num_players,
            **{option: getattr(self._setup, option) for option in ("snap_mask", "episode", "obs_type")},
            deterministic=deterministic,
            training=dict(training),
            **self._later_fields(),
        )
        onnx.helper.set_model_props(self._model, {METADATA_KEY: json.dumps(metadata.stored(), default=str)})
        model = bytes(self._model.SerializeToString())
        with warnings.catch_warnings():
            warnings.filterwarnings(
                "ignore", ".*outside its training range"
            )  # it may have trained at other tables only
            written = FilePolicy("being exported", model, self._setup, 0)
        file, module_itself = map(self._answers, (written, self._live))
        if not np.allclose(file, module_itself, rtol=TOLERANCE, atol=TOLERANCE):
            raise CambioError("the exported network gives other probabilities or states than the module")
        return model

    def _answers(self, policy: NetworkPolicy) -> Array:
        """Its probabilities and, if it has one, its state: through the whole sample, so that a drift would show."""
        steps = [(observations[1:], masks[1:]) for observations, masks in self._sample]  # not the batch size traced
        if not self._state_size:
            return policy.probabilities(*steps[-1])
        answers, states = [], self._inputs(*steps[0])[-1]
        for step in steps:
            probabilities = policy.probabilities(*step, states)
            states = policy.act_with_state(*step, states)[1]
            answers.append(np.hstack([probabilities, states]))
        return np.array(answers)


class AnyTableExporter(Exporter):
    """For a network that reads the rules."""

    _kind = AnyTablePolicy

    def __init__(self, policy: ModulePolicy, training_range: TrainingRange) -> None:
        self._range = training_range
        super().__init__(policy)

    def _ports(self) -> tuple[dict[str, Array], list[str], list[dict[int, Any]]]:
        example = Setup.of(num_players=3)  # with two, the tracer would take the one opponent for a constant
        axes = dict(enumerate(("games", "seats", "slots")))
        by_input = [dict(list(axes.items())[:count]) for count in (1, 2, 3, 0)]
        return AnyTable(example).inputs(sample_decisions(example)[0][0]), [OUTPUT, VALUE_OUTPUT], by_input

    def _later_fields(self) -> dict[str, Any]:
        return {"reads_rules": True, "gives_value": self._live.gives_value, "training_range": self._range.model_dump()}


def sample_decisions(setup: Setup) -> list[tuple[Array, Array]]:
    """Real observations and masks, from some steps of random play."""
    games, rng, steps = Games(setup, 64, seed=0), np.random.default_rng(0), []
    for _ in range(12):
        observations, masks = games.observe(games.rows)
        steps.append((observations, masks != 0))
        games.step(games.rows, (masks * (1 + rng.random(masks.shape))).argmax(axis=1))
        games.restart(games.rows[games.seats == NOBODY])
    return steps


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
