"""Changes to an ONNX model in memory, which make it quicker to run at one table. They need no `onnx` package.

The schema has only the fields of `onnx.proto` that they use. Protobuf keeps all the others as they are.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from cambio_env.engine.state import Array

_FIELD = descriptor_pb2.FieldDescriptorProto
_DATA_TYPES = {"float32": 1, "int64": 7}
_SCALARS = {"string": _FIELD.TYPE_STRING, "bytes": _FIELD.TYPE_BYTES, "int": _FIELD.TYPE_INT64}
# By message, each field's number and type. A star marks a list.
_SCHEMA = {
    "Model": {"graph": (7, "Graph")},
    "Graph": {
        "node": (1, "*Node"),
        "initializer": (5, "*Tensor"),
        "input": (11, "*Port"),
        "output": (12, "*Port"),
        "value_info": (13, "*Port"),
    },
    "Node": {
        "input": (1, "*string"),
        "output": (2, "*string"),
        "op_type": (4, "string"),
        "attribute": (5, "*Attribute"),
    },
    "Attribute": {"name": (1, "string"), "i": (3, "int"), "g": (6, "Graph")},
    "Tensor": {"dims": (1, "*int"), "data_type": (2, "int"), "name": (8, "string"), "raw_data": (9, "bytes")},
    "Port": {"name": (1, "string")},
}


def _model_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="model.proto")
    for name, fields in _SCHEMA.items():
        message = file.message_type.add(name=name)
        for field, (number, kind) in fields.items():
            label = _FIELD.LABEL_REPEATED if kind.startswith("*") else _FIELD.LABEL_OPTIONAL
            kind = kind.removeprefix("*")
            typed = {"type": _SCALARS[kind]} if kind in _SCALARS else {"type_name": kind}
            message.field.add(name=field, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))


Model = _model_class()


def graph_digest(graph: Any) -> str:
    """It is the same for two graphs only if they do the same with the same weights."""
    shapes = [(tensor.name, list(tensor.dims)) for tensor in graph.initializer]
    nodes = b"".join(node.SerializeToString() for node in graph.node)
    return hashlib.sha256(repr(shapes).encode() + nodes).hexdigest()[:16]


def fix_input(graph: Any, name: str, value: Array) -> None:
    """Make an input a constant, so that all that follows from it alone is worked out once."""
    _keep(graph.input, {port.name for port in graph.input} - {name})
    _add_constant(graph, name, value)


def fix_sizes(graph: Any, shapes: Mapping[str, Sequence[int]]) -> None:
    """Where the graph asks for sizes of these inputs, other than the number of games, give it constants.

    onnxruntime would do so only if it knew the number of games too.
    """
    for place in reversed(range(len(graph.node))):
        node = graph.node[place]
        if node.op_type == "Shape" and node.input[0] in shapes:
            axes = {attribute.name: attribute.i for attribute in node.attribute}
            if axes.get("start", 0) > 0:
                sizes = shapes[node.input[0]][axes["start"] : axes.get("end")]
                _add_constant(graph, node.output[0], np.array(sizes, np.int64))
                del graph.node[place]


def _add_constant(graph: Any, name: str, value: Array) -> None:
    data = value.astype(value.dtype.newbyteorder("<")).tobytes()
    graph.initializer.add(name=name, dims=value.shape, data_type=_DATA_TYPES[value.dtype.name], raw_data=data)


def cut_out(graph: Any, inputs: Sequence[str], outputs: Sequence[str]) -> None:
    """Keep only what leads from these values to those, which become its ports. onnxruntime would run all the rest."""
    ports = {port.name: port for port in (*graph.value_info, *graph.input, *graph.output)}
    needed = set(outputs)
    for place in reversed(range(len(graph.node))):
        node = graph.node[place]
        if needed.intersection(node.output).difference(inputs):
            needed.update(_read_by(node))
        else:
            del graph.node[place]
    for own, names in ((graph.input, inputs), (graph.output, outputs)):
        missing = set(names) - {port.name for port in own}
        own.extend(ports[name] for name in sorted(missing))
        _keep(own, set(names))
    _keep(graph.initializer, needed)
    _keep(graph.value_info, needed - {*inputs, *outputs})


def _read_by(node: Any) -> Iterator[str]:
    """A branch or a loop may read any value from outside it."""
    yield from filter(None, node.input)
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _read_by(inner)


def _keep(entries: Any, names: set[str]) -> None:
    for place in reversed(range(len(entries))):
        if entries[place].name not in names:
            del entries[place]
