"""Policy files: an ONNX network from observations and masks to logits, with metadata that says what it is for."""

import hashlib
import os
import re
from typing import Any

import numpy as np
from pydantic import Field

from cambio_env.agents.any_table import AnyTable
from cambio_env.agents.masks import counted_round, folded, remembered_only, without_exchanges
from cambio_env.agents.policy import Agent, Step, sample
from cambio_env.agents.spec import Spec
from cambio_env.encoding.house import RULES_SIZE
from cambio_env.encoding.layout import LAYOUTS, OBSERVATION_VERSION, observation_size
from cambio_env.engine.setup import COMPACT, GLIMPSE, OBS_TYPES, Setup
from cambio_env.engine.state import Array, Phase
from cambio_env.errors import CambioError, brief
from cambio_env.files import parse_json
from cambio_env.settings import check_version

POLICY_VERSION = 3
METADATA_KEY = "cambio"
MAX_POLICY_BYTES = 512 * 2**20

# onnxruntime starts an uploader as it is imported, which `disable_telemetry_events` comes too late to stop.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Metadata(Spec):
    version: int = POLICY_VERSION
    observation_version: int = OBSERVATION_VERSION
    rules: dict[str, Any]  # type: ignore[assignment]
    num_players: int
    training: dict[str, Any] = Field(default={})


class NetworkPolicy(Agent):
    """A policy that plays from logits. Subclasses write `run`. The oldest saved SB3 models look for it here."""

    exchanges: bool | None = None  # whether it was trained with them, if its rules do not tell
    gives_value: Any = property(lambda self: self.spec.gives_value and not self.spec.state_size)

    def _sit_down(self) -> None:
        spec = self.spec
        self._any_table = AnyTable(self.setup, spec.state_size) if spec.reads_rules else None
        if self.exchanges is None and spec.rules is not None and not spec.reads_rules:
            met = spec.training_range["choices"]["exchange"] if spec.training_range else [spec.rules.exchange]
            self.exchanges = "matching" in met

    def inputs(self, observations: Array, masks: Array, states: Array) -> dict[str, Array]:
        """Under their names in a policy file."""
        seen = (
            self._any_table.inputs(observations)
            if self._any_table
            else {"observation": observations, "action_mask": masks}
        )
        return seen | ({"state": states} if self.state_size else {})

    def run(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        raise NotImplementedError

    def step(self, observations: Array, masks: Array, states: Array, with_probabilities: bool = False) -> Step:
        allowed = self._allowed(observations, masks)
        rows, counts_round = self._shown(observations, allowed), not self.spec.reads_mask
        open_to_it = np.ones_like(allowed) if counts_round else allowed
        probabilities = allowed.astype(np.float32)
        if len(rows) and self.state_size:
            states = states.copy()
            inputs = self.inputs(observations[rows], open_to_it[rows], states[rows])
            logits, states[rows] = self.run(["logits", "next_state"], inputs)
        elif len(rows):
            (logits,) = self.run(["logits"], self.inputs(observations[rows], open_to_it[rows], states))
        if len(rows):
            probabilities[rows] = self._softmax(logits, open_to_it[rows])
        actions = probabilities.argmax(axis=1) if self.deterministic else sample(probabilities, self.rng)
        if counts_round:  # as the compact env did with its actions
            actions, probabilities = counted_round(actions, allowed), folded(probabilities, allowed)
        return Step(actions, probabilities, states)

    def values(self, observations: Array, masks: Array) -> Array:
        """The mover's expected margin in points, from here on, if all play as this policy does."""
        if not self.gives_value:
            raise CambioError(f"{self.name} has no value output")
        observations, masks, states = self._checked(observations, masks, None)
        return self.run(["value"], self.inputs(observations, masks != 0, states))[0]

    def _allowed(self, observations: Array, masks: Array) -> Array:
        """The legal moves that it would ever play."""
        if self.obs_type == COMPACT:
            return masks != 0
        allowed = (
            remembered_only(self.setup, observations, masks) if self.spec.snap_mask == "remembered" else masks != 0
        )
        return without_exchanges(self.setup, allowed) if self.exchanges is False else allowed

    def _shown(self, observations: Array, allowed: Array) -> Array:
        """The rows that the network is run on. A forced move needs no network, unless that must remember it."""
        has_choice = np.count_nonzero(allowed, axis=1) > 1
        if not self.state_size:
            return np.flatnonzero(has_choice)
        return np.flatnonzero(has_choice | ~((observations[:, Phase.SNAP] > 0) & self.spec.skips_windows))

    def _softmax(self, logits: Array, allowed: Array) -> Array:
        logits = np.where(allowed, logits if self._any_table is None else self._any_table.by_action(logits), -np.inf)
        highest = logits.max(axis=1, keepdims=True)
        if not np.isfinite(highest).all():
            raise CambioError(f"{self.name} gave logits that are not finite")
        weights = np.exp(logits - highest)
        return weights / weights.sum(axis=1, keepdims=True)


class FilePolicy(NetworkPolicy):
    """The contents of a policy file, run by onnxruntime."""

    def __init__(self, name: str, model: bytes) -> None:
        try:
            self.model, self._session = model, _open_session(model)
            self.metadata = _read_metadata(self._session)
            super().__init__(name, Spec(**{field: getattr(self.metadata, field) for field in Spec.model_fields}))
            self._check_ports()
        except CambioError as error:
            raise CambioError(f"policy {name}: {error}") from None

    def _check_ports(self) -> None:
        spec, layout, inputs = self.spec, LAYOUTS[self.spec.obs_type], self._session.get_inputs()
        if spec.reads_rules:
            sizes = {
                "table": layout.table.size,
                "seats": layout.seat.size,
                "slots": layout.slot.size,
                "rules": RULES_SIZE,
            }
            sizes |= {"state": spec.state_size} if spec.state_size else {}
            found: Any = {port.name: port.shape[-1:] for port in inputs}
            if found != {name: [size] for name, size in sizes.items()}:
                raise CambioError(f"it reads the rules, so the last axes of its inputs must be {sizes}, not {found}")
            return
        setup = Setup.of(self.metadata.rules, self.metadata.num_players, obs_type=spec.obs_type)
        found = {port.name: (port.type, port.shape[1:]) for port in [*inputs, *self._session.get_outputs()]}
        shapes = {"observation": [observation_size(setup)], "logits": [setup.num_actions]}
        shapes |= {"state": [spec.state_size], "next_state": [spec.state_size]} if spec.state_size else {}
        shapes |= {"value": []} if spec.gives_value else {}
        expected = {name: ("tensor(float)", shape) for name, shape in shapes.items()}
        if found != (expected := expected | {"action_mask": ("tensor(bool)", shapes["logits"])}):
            raise CambioError(f"its inputs and outputs are {found}, not {expected}")

    def run(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        return self._session.run(outputs, inputs)

    def fingerprint(self, *, by_name: bool = False) -> str:
        return f"{hashlib.sha256(self.model).hexdigest()} {self.deterministic}"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored, _session=_open_session(stored["model"]))


def _open_session(model: bytes) -> Any:
    import onnxruntime  # only users of policy files pay for this import

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # callers spread work by process
    options.log_severity_level = 4
    # Or weights that a model keeps in other files would be read from the working folder.
    options.add_session_config_entry("session.model_external_initializers_file_folder_path", os.devnull)
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        raise CambioError(_why_unreadable(str(error), onnxruntime.__version__)) from None


def _why_unreadable(complaint: str, version: str) -> str:
    if re.search("external data|" + re.escape(os.devnull), complaint, re.IGNORECASE):
        return "it keeps its weights in another file, but a policy is one file: write it with export_policy"
    if found := re.search(r"IR version: \d+|Opset \d+", complaint):
        return f"it uses a later ONNX ({found[0]}) than onnxruntime {version} reads: upgrade onnxruntime"
    return f"not a policy file, or a truncated one ({complaint.rsplit(' : ', 1)[-1].strip().splitlines()[0][:200]})"


def _read_metadata(session: Any) -> Metadata:
    text = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
    fields = None if text is None else parse_json(text)
    if not isinstance(fields, dict):
        raise CambioError("an ONNX file without Cambio's metadata, or a truncated one: write it with export_policy")
    check_version("policy file", fields.get("version"), POLICY_VERSION)
    metadata = Metadata(**fields)
    if (found := metadata.observation_version) != OBSERVATION_VERSION:
        raise CambioError(f"it reads observation version {found}, and this release writes {OBSERVATION_VERSION}")
    if metadata.obs_type not in OBS_TYPES:
        raise CambioError(f"it reads the observation {brief(metadata.obs_type)}, which this release cannot give it")
    recipe = metadata.training.get("recipe")
    if metadata.version < 3 and isinstance(recipe, dict) and "forget" in recipe:  # the only place that had it
        return metadata.replace(forget=[0.0 if metadata.obs_type == GLIMPSE else recipe["forget"], recipe["forget"]])
    return metadata
