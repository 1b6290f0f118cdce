"""What a function does, and what it reads from outside itself.

Both come from its bytecode. A notebook's classes have no source, and a file may have been edited since it was imported.
"""

import contextlib
import dis
import inspect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any

_READS_ATTRIBUTE = ("LOAD_ATTR", "LOAD_METHOD")
_READS_ITEM = ("BINARY_SUBSCR", "BINARY_OP")  # Python 3.14 has only the second


def instructions(code: CodeType) -> str:
    """Comments, docstrings and line numbers leave no trace in them."""
    arguments = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    steps = [f"{step.opname} {_operand(step)}" for step in _steps(code)]
    return "\n".join([repr(arguments), *steps, *map(instructions, _inner(code))])


def variables(function: FunctionType) -> dict[str, Any]:
    """The values of its defaults, and of the globals and outer variables that it reads.

    Of `args.cost` or `config["cost"]`, only that part counts, since the rest may hold a run's seed.
    A list that it appends to is taken for a log, and left out.
    """
    defaults, outer = _defaults(function), closure(function)
    found, logs = dict(defaults), set()
    for code in _with_inner(function.__code__):
        steps = _steps(code)
        for place, step in enumerate(steps[:-1]):
            if steps[place + 1].opname in _READS_ATTRIBUTE and steps[place + 1].argval == "append":
                logs.add(step.argval[-1] if isinstance(step.argval, tuple) else step.argval)
            scope = {"LOAD_GLOBAL": function.__globals__, "LOAD_DEREF": outer}.get(step.opname, {})
            if scope and step.argval in scope:
                name, value = _part_read(step.argval, scope[step.argval], steps[place + 1 :])
                found[name] = value
    return {name: value for name, value in found.items() if name not in logs}


def _part_read(name: str, value: Any, following: Sequence[dis.Instruction]) -> tuple[str, Any]:
    """Follow the attributes and the keys that are read next. A method may read all of its object."""
    with contextlib.suppress(AttributeError, IndexError):
        step = following[0]
        if step.opname in _READS_ATTRIBUTE:
            part = getattr(value, step.argval)
            if isinstance(value, ModuleType) or not callable(part):
                return _part_read(f"{name}.{step.argval}", part, following[1:])
        is_key = step.opname == "LOAD_CONST" and following[1].opname in _READS_ITEM
        if is_key and isinstance(value, Mapping) and isinstance(step.argval, str) and step.argval in value:
            return _part_read(f"{name}[{step.argval}]", value[step.argval], following[2:])
    return name, value


def _defaults(function: FunctionType) -> dict[str, Any]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    by_place = zip(reversed(names), reversed(function.__defaults__ or ()), strict=False)
    return dict(by_place) | (function.__kwdefaults__ or {})


def closure(function: FunctionType) -> dict[str, Any]:
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # it has no value yet
            found[name] = cell.cell_contents
    return found


def _steps(code: CodeType) -> list[dis.Instruction]:
    return [step for step in dis.get_instructions(code) if step.opname not in ("EXTENDED_ARG", "NOP")]


def _operand(step: dis.Instruction) -> str:
    """As text that is the same in every process."""
    if inspect.iscode(step.argval):
        return "code"
    if isinstance(step.argval, frozenset):
        return repr(sorted(map(repr, step.argval)))
    return repr(step.argval)


def _inner(code: CodeType) -> list[CodeType]:
    return list(filter(inspect.iscode, code.co_consts))


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    return itertools.chain([code], *map(_with_inner, _inner(code)))
