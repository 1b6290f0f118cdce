"""Policy files: an ONNX network from observations and masks to logits, with metadata that says what it is for."""

import hashlib
import os
import re
import warnings
from typing import Any, Literal

import numpy as np
from pydantic import Field

from cambio_env.agents.any_table import LAST_AXES, AnyTable
from cambio_env.agents.heuristics import sample
from cambio_env.agents.masks import remembered_only, without_exchanges
from cambio_env.agents.policy import BuiltIn
from cambio_env.agents.training_range import TrainingRange
from cambio_env.encoding.layout import OBSERVATION_VERSION, observation_size
from cambio_env.engine.rules import Rules, later_rules
from cambio_env.engine.setup import OBS_TYPES, SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, brief
from cambio_env.files import parse_json
from cambio_env.settings import Settings, check_version

POLICY_VERSION = 2
METADATA_KEY = "cambio"
INPUTS, OUTPUT = ("observation", "action_mask"), "logits"
STATE_INPUT, STATE_OUTPUT, VALUE_OUTPUT = "state", "next_state", "value"
MAX_STATE_SIZE = 2**16
MAX_POLICY_BYTES = 512 * 2**20
_UNKNOWN_MOVES = {
    ("exchange", "matching"): "It does not know exchanges, and will make none",
    ("call_when", "after_turn"): "It does not know how to call after a turn, and will choose badly when to",
}

# onnxruntime starts an uploader as it is imported, which `disable_telemetry_events` comes too late to stop.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Metadata(Settings):
    version: int
    observation_version: int = OBSERVATION_VERSION
    rules: dict[str, Any]
    num_players: int
    snap_mask: Literal["all", "remembered"]
    episode: Literal["round", "match"]
    deterministic: bool  # play the likeliest move, rather than draw one
    training: dict[str, Any] = Field(default={})
    # From version 2
    obs_type: str = SUMMARY
    state_size: int = Field(default=0, ge=0, le=MAX_STATE_SIZE)
    reads_rules: bool = False  # it plays at any table: `rules` and `num_players` are then only its defaults
    gives_value: bool = False  # it has a further output, `value`
    training_range: dict[str, Any] | None = None  # if it reads the rules

    def stored(self) -> dict[str, Any]:
        """In the lowest version that can hold it, so that earlier releases open all that they can play."""
        unused = {name for name in _LATER_FIELDS if getattr(self, name) == Metadata.model_fields[name].default}
        is_plain = unused == _LATER_FIELDS and not later_rules(Rules.from_fields(self.rules))
        return self.model_dump(exclude=unused) | {"version": 1 if is_plain else POLICY_VERSION}


_LATER_FIELDS = {"obs_type", "state_size", "reads_rules", "gives_value", "training_range"}


class NetworkPolicy(BuiltIn):
    """A policy that plays from logits. Subclasses supply `logits` or, with a `state_size`, `logits_with_state`."""

    remembered = False
    deterministic = False
    knows_exchanges = True
    gives_value = False

    @property
    def guesses_snaps(self) -> bool:  # type: ignore[override]
        return not self.remembered

    def logits(self, observations: Array, masks: Array) -> Array:
        raise NotImplementedError

    def logits_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        raise NotImplementedError

    def values(self, observations: Array, masks: Array) -> Array:
        """The mover's expected margin in points, from here on, if all play as this policy does."""
        if not self.gives_value:
            raise CambioError(f"{self.name} has no value output")
        return self._values(*self._checked(observations, masks))

    def _values(self, observations: Array, masks: Array) -> Array:
        raise NotImplementedError

    def probabilities(self, observations: Array, masks: Array, states: Array | None = None) -> Array:
        """The network's probability of each action: zero for those that the policy would never play."""
        if self.state_size:
            return self._with_state(observations, masks, states)[0]
        return self._probabilities(*self._checked(observations, masks))

    def act_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        if not self.state_size:
            return self.act_batch(observations, masks), states
        probabilities, states = self._with_state(observations, masks, states)
        return self._pick(probabilities), states

    def _choose(self, observations: Array, masks: Array) -> Array:
        return self._pick(self._probabilities(observations, masks))

    def _pick(self, probabilities: Array) -> Array:
        return probabilities.argmax(axis=1) if self.deterministic else sample(probabilities, self.rng)

    def _probabilities(self, observations: Array, masks: Array) -> Array:
        allowed = self._allowed(observations, masks)
        probabilities = allowed.astype(np.float32)
        open_rows = np.flatnonzero(np.count_nonzero(allowed, axis=1) > 1)  # a forced move needs no network
        if len(open_rows):
            allowed = allowed[open_rows]
            probabilities[open_rows] = self._softmax(self.logits(observations[open_rows], allowed), allowed)
        return probabilities

    def _with_state(self, observations: Array, masks: Array, states: Any) -> tuple[Array, Array]:
        """The network runs on forced moves too: it must remember them."""
        observations, masks = self._checked(observations, masks)
        if np.shape(states) != (len(masks), self.state_size):
            raise CambioError(f"{self.name} has a memory, and needs states of shape {len(masks), self.state_size}")
        allowed = self._allowed(observations, masks)
        logits, states = self.logits_with_state(observations, allowed, np.asarray(states, np.float32))
        return self._softmax(logits, allowed), states

    def _allowed(self, observations: Array, masks: Array) -> Array:
        """The legal moves that it would ever play."""
        allowed = remembered_only(self.setup, observations, masks) if self.remembered else masks != 0
        return allowed if self.knows_exchanges else without_exchanges(self.setup, allowed)

    def _softmax(self, logits: Array, allowed: Array) -> Array:
        if logits.shape != allowed.shape:
            raise CambioError(f"{self.name} gave logits of shape {logits.shape}, not {allowed.shape}")
        logits = np.where(allowed, logits, -np.inf)
        highest = logits.max(axis=1, keepdims=True)
        if not np.isfinite(highest).all():
            raise CambioError(f"{self.name} gave logits that are not finite")
        weights = np.exp(logits - highest)
        return weights / weights.sum(axis=1, keepdims=True)


class FilePolicy(NetworkPolicy):
    """The contents of a policy file, run by onnxruntime."""

    def __init__(self, name: str, model: bytes, setup: Setup, seed: int | None) -> None:
        self.name, self.model = name, model
        try:
            self._session = _open_session(model)
            self.metadata = _read_metadata(self._session)
            self._check_fit(setup)
        except CambioError as error:
            raise CambioError(f"policy {name}: {error}") from None
        self.remembered = self.metadata.snap_mask == "remembered"
        self.deterministic = self.metadata.deterministic
        self._any_table = AnyTable(setup) if self.metadata.reads_rules else None
        self.knows_exchanges = (
            self.metadata.reads_rules or Rules.from_fields(self.metadata.rules).exchange == "matching"
        )
        self.gives_value = self.metadata.gives_value and not self.metadata.state_size
        self.obs_type, self.state_size = self.metadata.obs_type, self.metadata.state_size
        super().__init__(name, setup, seed)

    def _check_fit(self, setup: Setup) -> None:
        if self.metadata.observation_version != OBSERVATION_VERSION:
            found = self.metadata.observation_version
            raise CambioError(f"it reads observation version {found}, and this release writes {OBSERVATION_VERSION}")
        if self.metadata.obs_type not in OBS_TYPES:
            raise CambioError(
                f"it reads the observation {brief(self.metadata.obs_type)}, which this release cannot give it"
            )
        if self.metadata.reads_rules:
            self._check_any_table(setup)
        else:
            self._check_own_table(setup)

    def _check_any_table(self, setup: Setup) -> None:
        found = {port.name: port.shape[-1:] for port in self._session.get_inputs()}
        if found != {name: [size] for name, size in LAST_AXES.items()}:
            raise CambioError(f"it reads the rules, so the last axes of its inputs must be {LAST_AXES}, not {found}")
        if outside := TrainingRange(**self.metadata.training_range or {}).outside(setup):
            warnings.warn(f"policy {self.name} is outside its training range: {', '.join(outside)}", stacklevel=3)

    def _check_own_table(self, setup: Setup) -> None:
        trained, wanted = Rules.from_fields(self.metadata.rules), setup.rules
        if self.metadata.num_players != setup.num_players:
            raise CambioError(f"it is for {self.metadata.num_players} players, not {setup.num_players}")
        if trained.max_hand != wanted.max_hand:
            raise CambioError(f"it is for max_hand {trained.max_hand}, not {wanted.max_hand}")
        self._check_signature(setup.with_obs_type(self.metadata.obs_type))
        warn_of_other_rules(f"policy {self.name} was trained under", trained, wanted)

    def _check_signature(self, setup: Setup) -> None:
        ports = [*self._session.get_inputs(), *self._session.get_outputs()]
        found = {port.name: (port.type, port.shape[1:]) for port in ports}
        numbers, actions = "tensor(float)", [len(setup.moves)]
        shapes = (numbers, [observation_size(setup)]), ("tensor(bool)", actions), (numbers, actions)
        expected = dict(zip((*INPUTS, OUTPUT), shapes, strict=True))
        if self.metadata.state_size:
            expected |= dict.fromkeys((STATE_INPUT, STATE_OUTPUT), (numbers, [self.metadata.state_size]))
        if self.metadata.gives_value:
            expected[VALUE_OUTPUT] = numbers, []
        if found != expected:
            raise CambioError(f"its inputs and outputs are {found}, not {expected}")

    def logits(self, observations: Array, masks: Array) -> Array:
        logits = self._run(OUTPUT, observations, masks)
        return logits if self._any_table is None else self._any_table.by_action(logits)

    def _values(self, observations: Array, masks: Array) -> Array:
        return self._run(VALUE_OUTPUT, observations, masks != 0)

    def _run(self, output: str, observations: Array, masks: Array) -> Array:
        if self._any_table is not None:
            return self._session.run([output], self._any_table.inputs(observations))[0]
        return self._session.run([output], dict(zip(INPUTS, (observations, masks), strict=True)))[0]

    def logits_with_state(self, observations: Array, masks: Array, states: Array) -> tuple[Array, Array]:
        given = dict(zip((*INPUTS, STATE_INPUT), (observations, masks, states), strict=True))
        logits, states = self._session.run([OUTPUT, STATE_OUTPUT], given)
        return logits, states

    def fingerprint(self, *, as_loaded: bool = False) -> str:
        return f"{hashlib.sha256(self.model).hexdigest()} {self.deterministic}"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored, _session=_open_session(stored["model"]))


def differences(rules: Rules, other: Rules) -> list[str]:
    return [name for name, value in rules if value != getattr(other, name)]


def warn_of_other_rules(opening: str, own: Rules, table: Rules) -> None:
    if differing := differences(own, table):
        gaps = [
            gap for (name, value), gap in _UNKNOWN_MOVES.items() if name in differing and getattr(table, name) == value
        ]
        warnings.warn(". ".join([f"{opening} other rules: {', '.join(differing)}", *gaps]), stacklevel=3)


def trained_setup(name: str, model: bytes) -> Setup:
    """The rules and table size that a policy file was made for."""
    try:
        metadata = _read_metadata(_open_session(model))
        return Setup.of(Rules.from_fields(metadata.rules), metadata.num_players)
    except CambioError as error:
        raise CambioError(f"policy {name}: {error}") from None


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
    return Metadata(**fields)
