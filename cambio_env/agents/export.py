"""Writing a torch module as a policy file."""

import contextlib
import copy
import inspect
import json
import logging
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import onnx
import torch

from cambio_env.agents.policy_file import INPUTS, METADATA_KEY, OUTPUT, FilePolicy, Metadata, remembered_only
from cambio_env.batch import Games
from cambio_env.encoding.layout import standing_mask
from cambio_env.engine.rules import RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import NOBODY, Array
from cambio_env.errors import CambioError
from cambio_env.files import PathLike, write_atomic


def export_policy(
    module: torch.nn.Module,
    path: PathLike,
    *,
    rules: RulesLike = "standard",
    num_players: int = 2,
    snap_mask: str = "all",
    episode: str = "round",
    deterministic: bool = False,
    training: Mapping[str, Any] | None = None,
) -> None:
    """Write `module` as a file that `load_policy` opens, after checking that the file agrees with it.

    The module maps a batch of observations to a logit per action; if its `forward` requires a second argument,
    that is the boolean mask. It need not mask its logits. Give the options that it was trained with.
    `deterministic` makes the policy play its likeliest move, and `training` is any JSON to keep with it.
    """
    setup = Setup.of(rules, num_players, snap_mask=snap_mask, episode=episode)
    write_atomic(path, Exporter(module, setup).policy_bytes(module, deterministic, training or {}))


class _Logits(torch.nn.Module):
    """The signature of a policy file, around a private copy of any module."""

    standing_scale: torch.Tensor

    def __init__(self, module: torch.nn.Module, setup: Setup) -> None:
        super().__init__()
        self.module = copy.deepcopy(module).cpu().eval()
        parameters = inspect.signature(module.forward).parameters.values()
        self.takes_mask = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) > 1
        # Weights on the match's standing are untrained after single rounds, and would add noise in a match.
        ignored = standing_mask(setup) & (setup.episode == "round")
        self.register_buffer("standing_scale", torch.from_numpy(~ignored).float())

    def forward(self, observation: torch.Tensor, action_mask: torch.Tensor) -> torch.Tensor:
        observation = observation * self.standing_scale
        logits = self.module(observation, action_mask) if self.takes_mask else self.module(observation)
        if not isinstance(logits, torch.Tensor) or logits.shape != action_mask.shape:
            found = tuple(logits.shape) if isinstance(logits, torch.Tensor) else type(logits).__name__
            raise CambioError(f"it must return logits of shape {tuple(action_mask.shape)}, not {found}")
        return torch.where(action_mask, logits.float(), -1e9)


class Exporter:
    """Traces a module once, which takes seconds, and then writes it with any weights at once."""

    def __init__(self, module: torch.nn.Module, setup: Setup) -> None:
        self._setup = setup
        self._sample = _sample_decisions(setup)
        self._wrapped = _Logits(module, setup).eval()
        inputs = tuple(map(torch.from_numpy, self._sample))
        try:
            self._wrapped(*inputs)
            with _quiet():
                program = torch.onnx.export(
                    self._wrapped,
                    inputs,
                    input_names=INPUTS,
                    output_names=[OUTPUT],
                    dynamic_shapes=[{0: torch.export.Dim("games")}] * 2,
                    opset_version=18,
                    optimize=False,  # it would fold weights into constants with other names
                    verbose=False,
                )
        except Exception as error:
            reason = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise CambioError(f"cannot export the module: {reason}") from error
        assert program is not None
        self._model = program.model_proto
        _strip_notes(self._model.graph)

    def policy_bytes(self, module: torch.nn.Module, deterministic: bool, training: Mapping[str, Any]) -> bytes:
        """A policy file with the weights of `module`, which must be built like the one traced."""
        self._wrapped.module.load_state_dict(module.state_dict())
        weights = self._wrapped.state_dict()
        for tensor in self._model.graph.initializer:
            if tensor.name in weights:
                tensor.CopyFrom(onnx.numpy_helper.from_array(weights[tensor.name].numpy(), tensor.name))
        metadata = Metadata(
            rules=self._setup.rules.model_dump(),
            num_players=self._setup.num_players,
            **{option: getattr(self._setup, option) for option in ("snap_mask", "episode")},
            deterministic=deterministic,
            training=dict(training),
        )
        onnx.helper.set_model_props(self._model, {METADATA_KEY: json.dumps(metadata.model_dump(), default=str)})
        model = bytes(self._model.SerializeToString())
        self._check_agreement(FilePolicy("being exported", model, self._setup, 0))
        return model

    @torch.no_grad()
    def _check_agreement(self, policy: FilePolicy) -> None:
        observations, masks = (array[1:] for array in self._sample)  # another batch size than the one traced
        expected = self._wrapped(torch.from_numpy(observations), torch.from_numpy(masks)).softmax(dim=1).numpy()
        if not np.allclose(policy.probabilities(observations, masks), expected, atol=1e-3):
            raise CambioError("the exported network gives other probabilities than the module")


def _sample_decisions(setup: Setup) -> tuple[Array, Array]:
    """Real observations and masks, from random play."""
    games, rng = Games(setup, 64, seed=0), np.random.default_rng(0)
    for _ in range(6):
        masks = games.observe(games.rows)[1]
        games.step(games.rows, (masks * (1 + rng.random(masks.shape))).argmax(axis=1))
        games.restart(games.rows[games.seats == NOBODY])
    observations, masks = games.observe(games.rows)
    return observations, remembered_only(setup, observations, masks) if setup.snap_mask == "remembered" else masks != 0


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
