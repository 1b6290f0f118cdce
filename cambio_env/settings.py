"""The base of every validated set of fields: rules, recipes, records."""

import os
from collections.abc import Mapping
from typing import Any, Literal, Self, get_args, get_origin

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from cambio_env.errors import CambioError, brief, check_choice, unknown
from cambio_env.files import MAX_NESTING, PathLike, read_toml

CONFIG_VERSION = 1


class Settings(BaseModel):
    """A pydantic model whose fields are frozen, and refuse a bad value with one line that names the field.

    It is the base of `Rules` and `Recipe`, and of the settings of the scripts in `training/`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", strict=True, allow_inf_nan=False, validate_default=True)

    def __init__(self, /, **fields: Any) -> None:
        fields = {name: self._tidy(name, value) for name, value in fields.items()}
        try:
            super().__init__(**fields)
            return
        except ValidationError as error:  # only what is refused is converted, since a field may want a tuple or a Path
            refused = {name for fault in error.errors() for name in fault["loc"][:1]}
        try:
            super().__init__(**{name: _plain(value) if name in refused else value for name, value in fields.items()})
        except ValidationError as error:
            raise CambioError("; ".join(map(_explain, error.errors()[:3]))) from None

    @classmethod
    def _tidy(cls, name: str, value: Any) -> Any:
        if name not in cls.model_fields:
            raise unknown("field", name, list(cls.model_fields))
        annotation = cls.model_fields[name].annotation
        if get_origin(annotation) is Literal:
            return check_choice(name, value, get_args(annotation))
        if isinstance(value, str) and value.lower() == "none" and type(None) in get_args(annotation):
            return None  # TOML has no null
        return value.item() if isinstance(value, np.generic) else value

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        """From the fields of a file."""
        return cls(**fields)

    @classmethod
    def from_file(cls, path: PathLike) -> Self:
        """From a TOML file, whose optional `version` is that of the format."""
        fields = read_toml(path)
        try:
            if not fields:
                raise CambioError("the file sets no field")
            check_version("config", fields.pop("version", CONFIG_VERSION), CONFIG_VERSION)
            return cls.from_fields(fields)
        except CambioError as error:
            raise CambioError(f"{path}: {error}") from None

    def replace(self, **changes: Any) -> Self:
        """A validated copy with some fields changed."""
        return type(self)(**{**dict(self), **changes})


def check_version(what: str, found: object, current: int) -> None:
    if type(found) is not int:
        raise CambioError(f"{what} version must be a whole number without quotes, not {brief(found)}")
    if not 1 <= found <= current:
        raise CambioError(f"{what} version {brief(found)} is unknown: this release reads up to version {current}")


def _plain(value: Any, levels: int = MAX_NESTING) -> Any:
    """As a file would give it: in strings, numbers, lists and dicts."""
    if isinstance(value, os.PathLike):
        text = os.fsdecode(value)
        is_bare = not os.path.dirname(text) and not text.startswith("~")
        return os.path.join(os.curdir, text) if is_bare else text  # or Path("champion") would name the built-in
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if levels and isinstance(value, Mapping):
        return {_plain(key, 0): _plain(item, levels - 1) for key, item in value.items()}
    if levels and isinstance(value, list | tuple):
        return [_plain(item, levels - 1) for item in value]
    return value


def _explain(error: Mapping[str, Any]) -> str:
    field = ".".join(map(str, error["loc"]))
    if error["type"] == "missing":
        return f"{field} is missing"
    if error["type"] == "value_error":
        return ": ".join(filter(None, [field, str(error["ctx"]["error"])]))
    return f"{field} {error['msg'].removeprefix('Input ')}, not {brief(error['input'])}"
