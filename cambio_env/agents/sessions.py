"""Running a policy file in onnxruntime, with a session for each table and size of input that it meets.

A session that knows its sizes and its rules works out once all that follows from them and from the weights.
"""

import contextlib
import functools
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from cambio_env.agents.parts import PARTS, PLAIN, UNMASKED
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.files import shipped

LEAN_GRAPHS = shipped("policies") / "lean"
_MOST_HOUSES = 8  # that get sessions of their own. A trainer may meet thousands, and the rest share theirs
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"


class Port(NamedTuple):
    type: str
    shape: list[Any]


class Sessions:
    """Those of one model. A copy or a pickle opens its own."""

    def __init__(self, model: bytes) -> None:
        """Raises if onnxruntime cannot run the model."""
        plain = _open_session(model, {}, optimizes=False)
        self.properties: dict[str, str] = plain.get_modelmeta().custom_metadata_map
        self.inputs = {port.name: Port(port.type, port.shape) for port in plain.get_inputs()}
        self.outputs = {port.name: Port(port.type, port.shape) for port in plain.get_outputs()}
        self._model = model
        self._lean, self.within = _leanest(model)
        self._houses: set[bytes] = set()
        self._open: dict[Any, Any] = {}

    def run(self, outputs: list[str], inputs: dict[str, Array]) -> list[Array]:
        """`inputs` are the model's own, or the parts if those are `within` it. They may lose the rules."""
        house = inputs["rules"].tobytes() if "rules" in inputs else None
        if house is not None and house not in self._houses:
            house = self._admitted(house)
        rules = None if house is None else inputs.pop("rules")
        size = inputs["slots"].shape[1:] if "slots" in inputs else len(inputs["observation"]) == 1
        key = house, size, *outputs
        if key not in self._open:
            self._open[key] = (
                self._for_parts(outputs, inputs, rules) if "slots" in inputs else self._for_whole(outputs, inputs)
            )
        session, names = self._open[key]
        return session.run(names, inputs)

    @property
    def is_full(self) -> bool:
        return len(self._houses) >= _MOST_HOUSES

    def _admitted(self, house: bytes) -> bytes | None:
        if self.is_full:
            return None
        self._houses.add(house)
        return house

    def _for_whole(self, outputs: list[str], inputs: dict[str, Array]) -> tuple[Any, list[str]]:
        """A session, and its names for the outputs. With one row, the steps that work out shapes can go too."""
        return _open_session(self._lean, {"games": 1} if len(inputs["observation"]) == 1 else {}), outputs

    def _for_parts(self, outputs: list[str], inputs: dict[str, Array], rules: Array | None) -> tuple[Any, list[str]]:
        from cambio_env.agents import onnx_edits

        model = onnx_edits.Model.FromString(self._lean)
        names = [UNMASKED if name == "logits" and UNMASKED in self.within else name for name in outputs]
        if rules is not None:
            onnx_edits.fix_input(model.graph, "rules", rules)
        onnx_edits.fix_sizes(model.graph, {name: inputs[name].shape for name in PARTS})
        onnx_edits.cut_out(model.graph, list(inputs), names)
        _, seats, slots, _ = inputs["slots"].shape
        return _open_session(model.SerializeToString(), {"seats": seats, "slots": slots}), names

    def __reduce__(self) -> tuple[Any, ...]:
        return sessions_of, (self._model,)


_recent = functools.lru_cache(maxsize=4)(Sessions)


def sessions_of(model: bytes) -> Sessions:
    """A file that is loaded again and again, as `champion` is, is not opened each time, if it has room for a house."""
    if _recent(model).is_full:
        _recent.cache_clear()
    return _recent(model)


def _leanest(model: bytes) -> tuple[bytes, set[str]]:
    """The model, or its weights in a shipped graph that does the same in fewer steps, and the places to stop in it."""
    from cambio_env.agents import onnx_edits  # only users of policy files pay for importing protobuf

    parsed = onnx_edits.Model.FromString(model)
    path = LEAN_GRAPHS / f"{onnx_edits.graph_digest(parsed.graph)}.graph"
    if path.is_file():
        weights, parsed = parsed.graph.initializer, onnx_edits.Model.FromString(path.read_bytes())
        parsed.graph.initializer.extend(weights)
        model = parsed.SerializeToString()
    return model, {PLAIN, UNMASKED}.intersection(value.name for value in parsed.graph.value_info)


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


def _open_session(model: bytes, sizes: Mapping[str, int], *, optimizes: bool = True) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # callers spread work by process
    options.log_severity_level = 4
    if not optimizes:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    for axis, size in sizes.items():
        options.add_free_dimension_override_by_name(axis, size)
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
