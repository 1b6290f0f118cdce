"""An option is defined and explained once. Whatever passes it on shows it under `help` as its own."""

import inspect
import re
import textwrap
from collections.abc import Callable, Collection
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

_ARGS = "\n\nArgs:\n"


class _Unset:
    """The default of a field that a recipe decides."""

    def __repr__(self) -> str:
        return "..."


def parts_of(documented: Any) -> tuple[str, dict[str, str]]:
    """A docstring's text, and the meaning of each argument in its last section."""
    text, _, listed = inspect.cleandoc(documented.__doc__ or "").partition(_ARGS)
    entries = re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", listed, re.MULTILINE)
    return text, {name: " ".join(meaning.split()) for name, meaning in entries}


def explained_by(*sources: Any, but: Collection[str] = ()) -> Callable[[Function], Function]:
    """The sources explain the arguments that the function does not, and their options take the place of its `**`."""

    def decorate(function: Function) -> Function:
        signature, (text, meanings) = inspect.signature(function), parts_of(function)
        named = {name: each for name, each in signature.parameters.items() if each.kind != each.VAR_KEYWORD}
        passes_on = len(named) < len(signature.parameters)
        for source in sources:
            meanings = parts_of(source)[1] | meanings
            named |= {each.name: each for each in _options(source) if passes_on and each.name not in {*named, *but}}
        function.__signature__ = signature.replace(parameters=[*named.values()])  # type: ignore[attr-defined]
        entries = (f"    {name}: {meanings[name]}" for name in named if name in meanings)
        function.__doc__ = text + _ARGS + "\n".join(textwrap.fill(e, 110, subsequent_indent=" " * 8) for e in entries)
        return function

    return decorate


def _options(source: Any) -> list[inspect.Parameter]:
    found = [each for each in inspect.signature(source).parameters.values() if each.default is not each.empty]
    if hasattr(source, "model_fields"):
        types = source.types_given()
        found = [each.replace(default=_Unset(), annotation=types[each.name]) for each in found]
    return [each.replace(kind=each.KEYWORD_ONLY) for each in found]
