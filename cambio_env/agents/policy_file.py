"""Policy files: an ONNX network from observations and masks to logits, with metadata that says what it is for."""

import os
import warnings
from typing import Any, Literal

import numpy as np
from pydantic import Field

from cambio_env.agents.heuristics import sample
from cambio_env.agents.policy import BuiltIn
from cambio_env.encoding.layout import OBSERVATION_VERSION, observation_size, slot_feature
from cambio_env.engine.rules import Rules
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.files import parse_json
from cambio_env.settings import Settings, check_version

POLICY_VERSION = 1
METADATA_KEY = "cambio"
INPUTS, OUTPUT = ("observation", "action_mask"), "logits"
MAX_POLICY_BYTES = 512 * 2**20

# onnxruntime starts an uploader as it is imported, which `disable_telemetry_events` comes too late to stop.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


class Metadata(Settings):
    version: int = POLICY_VERSION
    observation_version: int = OBSERVATION_VERSION
    rules: dict[str, Any]
    num_players: int
    snap_mask: Literal["all", "remembered"]
    episode: Literal["round", "match"]
    deterministic: bool  # play the likeliest move, rather than draw one
    training: dict[str, Any] = Field(default={})


class NetworkPolicy(BuiltIn):
    """A policy that plays from logits. Subclasses supply `logits`."""

    remembered = False
    deterministic = False

    def logits(self, observations: Array, masks: Array) -> Array:
        raise NotImplementedError

    def probabilities(self, observations: Array, masks: Array) -> Array:
        """The network's probability of each action: zero for those that the policy would never play."""
        return self._probabilities(*self._checked(observations, masks))

    def _probabilities(self, observations: Array, masks: Array) -> Array:
        allowed = remembered_only(self.setup, observations, masks) if self.remembered else masks != 0
        probabilities = allowed.astype(np.float32)
        open_rows = np.flatnonzero(np.count_nonzero(allowed, axis=1) > 1)
        if len(open_rows):
            allowed = allowed[open_rows]
            logits = self.logits(observations[open_rows], allowed)
            if logits.shape != allowed.shape:
                raise CambioError(f"{self.name} gave logits of shape {logits.shape}, not {allowed.shape}")
            logits = np.where(allowed, logits, -np.inf)
            highest = logits.max(axis=1, keepdims=True)
            if not np.isfinite(highest).all():
                raise CambioError(f"{self.name} gave logits that are not finite")
            weights = np.exp(logits - highest)
            probabilities[open_rows] = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def _choose(self, observations: Array, masks: Array) -> Array:
        probabilities = self._probabilities(observations, masks)
        return probabilities.argmax(axis=1) if self.deterministic else sample(probabilities, self.rng)


def remembered_only(setup: Setup, observations: Array, masks: Array) -> Array:
    """The masks as `snap_mask="remembered"` would give them. Snaps are the last actions, one per slot."""
    allowed, matches = masks != 0, slot_feature(observations, setup.num_players, "matches_pile")
    allowed[:, -matches.shape[1] :] &= matches > 0
    return allowed


class FilePolicy(NetworkPolicy):
    """The contents of a policy file, run by onnxruntime."""

    def __init__(self, name: str, model: bytes, setup: Setup, seed: int | None) -> None:
        super().__init__(name, setup, seed)
        self.model = model
        try:
            self._session = _open_session(model)
            self.metadata = _read_metadata(self._session)
            self._check_fit()
        except CambioError as error:
            raise CambioError(f"policy {name}: {error}") from None
        self.remembered = self.metadata.snap_mask == "remembered"
        self.deterministic = self.metadata.deterministic

    def _check_fit(self) -> None:
        trained, wanted = Rules.from_fields(self.metadata.rules), self.setup.rules
        if self.metadata.observation_version != OBSERVATION_VERSION:
            found = self.metadata.observation_version
            raise CambioError(f"it reads observation version {found}, and this release writes {OBSERVATION_VERSION}")
        if self.metadata.num_players != self.setup.num_players:
            raise CambioError(f"it is for {self.metadata.num_players} players, not {self.setup.num_players}")
        if trained.max_hand != wanted.max_hand:
            raise CambioError(f"it is for max_hand {trained.max_hand}, not {wanted.max_hand}")
        self._check_signature()
        if differing := differences(trained, wanted):
            warnings.warn(f"policy {self.name} was trained under other rules: {', '.join(differing)}", stacklevel=2)

    def _check_signature(self) -> None:
        ports = [*self._session.get_inputs(), *self._session.get_outputs()]
        found = {port.name: (port.type, port.shape[1:]) for port in ports}
        actions = [len(self.setup.moves)]
        shapes = (
            ("tensor(float)", [observation_size(self.setup)]),
            ("tensor(bool)", actions),
            ("tensor(float)", actions),
        )
        expected = dict(zip((*INPUTS, OUTPUT), shapes, strict=True))
        if found != expected:
            raise CambioError(f"its inputs and output are {found}, not {expected}")

    def logits(self, observations: Array, masks: Array) -> Array:
        return self._session.run([OUTPUT], dict(zip(INPUTS, (observations, masks), strict=True)))[0]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_session"}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        vars(self).update(stored, _session=_open_session(stored["model"]))


def differences(rules: Rules, other: Rules) -> list[str]:
    return [name for name, value in rules if value != getattr(other, name)]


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
    try:
        return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no base class
        reason = str(error).rsplit(" : ", 1)[-1].strip().splitlines()[0][:200]
        raise CambioError(f"not a policy file, or a truncated one ({reason})") from None


def _read_metadata(session: Any) -> Metadata:
    text = session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
    fields = None if text is None else parse_json(text)
    if not isinstance(fields, dict):
        raise CambioError("an ONNX file without Cambio's metadata, or a truncated one: write it with export_policy")
    check_version("policy file", fields.get("version"), POLICY_VERSION)
    return Metadata(**fields)
