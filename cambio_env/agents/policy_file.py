"""Policy files: an ONNX network from observations and masks to logits, with metadata that says what it is for."""

import contextlib
import functools
import hashlib
import os
import re
from typing import Any

from pydantic import Field

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.network_player import NetworkPlayer
from cambio_env.agents.player import Player
from cambio_env.agents.spec import Spec
from cambio_env.encoding.encoders import encoder_for
from cambio_env.encoding.house import RULES_SIZE
from cambio_env.encoding.layout import LAYOUTS, OBSERVATION_VERSION
from cambio_env.engine.setup import GLIMPSE, OBS_TYPES, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, brief
from cambio_env.files import parse_json
from cambio_env.settings import check_version
from cambio_env.version import __version__

POLICY_VERSION = 4  # 4 adds `package_version`
METADATA_KEY = "cambio"
MAX_POLICY_BYTES = 512 * 2**20
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"


class Metadata(Spec):
    version: int = POLICY_VERSION
    package_version: str | None = __version__  # the release that wrote it
    observation_version: int = OBSERVATION_VERSION
    rules: dict[str, Any]  # type: ignore[assignment]
    num_players: int
    training: dict[str, Any] = Field(default={})


class NetworkPolicy(LoadedPolicy):
    """A policy that plays from logits. The oldest saved SB3 models look for it here."""

    was_trained_with_exchanges: bool | None = None  # for one whose rules do not tell

    @property
    def gives_value(self) -> bool:
        return self.spec.gives_value and not self.spec.state_size

    @property
    def exchanges(self) -> bool | None:
        """Whether it was trained with exchanges of several cards. None if it may make them, for all that is known."""
        spec = self.spec
        if self.was_trained_with_exchanges is not None or spec.rules is None or spec.reads_rules:
            return self.was_trained_with_exchanges
        met = spec.training_range["choices"]["exchange"] if spec.training_range else [spec.rules.exchange]
        return "matching" in met


class FilePolicy(NetworkPolicy):
    """The contents of a policy file, run by onnxruntime."""

    def __init__(self, name: str, model: bytes) -> None:
        try:
            self.model, self.graph = model, _Graph(model)
            self.metadata = _read_metadata(self.graph.session)
            super().__init__(name, Spec(**{field: getattr(self.metadata, field) for field in Spec.model_fields}))
            self._check_ports()
        except CambioError as error:
            raise CambioError(f"policy {name}: {error}") from None
        self.identity = f"sha256:{hashlib.sha256(model).hexdigest()}"

    def sit(self, table: Setup) -> Player:
        return _FilePlayer(self, table)

    def _check_ports(self) -> None:
        spec, session = self.spec, self.graph.session
        layout, inputs = LAYOUTS[spec.obs_type], session.get_inputs()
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
        encoder = encoder_for(Setup.of(self.metadata.rules, self.metadata.num_players), spec.obs_type)
        found = {port.name: (port.type, port.shape[1:]) for port in [*inputs, *session.get_outputs()]}
        shapes = {"observation": [encoder.size], "logits": [encoder.num_actions]}
        shapes |= {"state": [spec.state_size], "next_state": [spec.state_size]} if spec.state_size else {}
        shapes |= {"value": []} if spec.gives_value else {}
        expected = {name: ("tensor(float)", shape) for name, shape in shapes.items()}
        if found != (expected := expected | {"action_mask": ("tensor(bool)", shapes["logits"])}):
            raise CambioError(f"its inputs and outputs are {found}, not {expected}")

    def fingerprint(self, *, by_name: bool = False) -> str:
        return f"{hashlib.sha256(self.model).hexdigest()} {self.deterministic}"


class _FilePlayer(NetworkPlayer):
    def run(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        return self.policy.graph.session.run(outputs, inputs)


class _Graph:
    """A model's session, which is opened again when it is pickled or deep-copied."""

    def __init__(self, model: bytes) -> None:
        self._model = model
        self.session = _open_session(model)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Graph, (self._model,)


@functools.cache
def _onnxruntime() -> Any:
    """Only users of policy files pay for this import.

    It starts an uploader as it is imported, unless a variable says not to. That is set for the import alone.
    """
    with contextlib.ExitStack() as restore:
        if _NO_TELEMETRY not in os.environ:
            os.environ[_NO_TELEMETRY] = "1"
            restore.callback(os.environ.pop, _NO_TELEMETRY, None)
        import onnxruntime
    onnxruntime.disable_telemetry_events()
    return onnxruntime


def _open_session(model: bytes) -> Any:
    onnxruntime = _onnxruntime()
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
    fields.setdefault("package_version", None)
    metadata = Metadata(**fields)
    if (found := metadata.observation_version) != OBSERVATION_VERSION:
        raise CambioError(f"it reads observation version {found}, and this release writes {OBSERVATION_VERSION}")
    if metadata.obs_type not in OBS_TYPES:
        raise CambioError(f"it reads the observation {brief(metadata.obs_type)}, which this release cannot give it")
    recipe = metadata.training.get("recipe")
    if metadata.version < 3 and isinstance(recipe, dict) and "forget" in recipe:  # the only place that had it
        return metadata.replace(forget=[0.0 if metadata.obs_type == GLIMPSE else recipe["forget"], recipe["forget"]])
    return metadata
