"""docs/api.md, and the stubs from which editors complete options, both from the signatures and docstrings."""

import enum
import importlib
import inspect
import re
import subprocess
import sys
import textwrap
from typing import Any

import cambio_env
from cambio_env.documented import parts_of
from cambio_env.evaluation.report.rows import Shown
from cambio_env.settings import Settings
from scripts.doc_blocks import ROOT, table

SB3, SPIEL = "cambio_env.envs.sb3", "cambio_env.envs.openspiel"
# A name with no module is in `cambio_env`. One with a colon is reached only through a function or a registry.
SECTIONS = {
    "Environments": [
        *("env", "raw_env", "parallel_env", "envs.single:CambioEnv", "envs.vector:CambioVectorEnv", "Batch"),
        *("named_observation", "observation_layout"),
    ],
    "Stable-Baselines3": [f"{SB3}.{name}" for name in ("CambioVecEnv", "CardPolicy", "MarginCallback")],
    "Games": ["Rules", "Game", "View", "Event", "Phase"],
    "Policies": ["load_policy", "Policy", "export_policy", "CardNetwork"],
    "Language models": ["TextPolicy", "ServedPolicy", "TextGame", "text_positions", "move_reward"],
    "Evaluation": [
        "evaluate",
        "play_games",
        "Result",
        "tournament",
        "Standings",
        "review",
        "review_game",
        "move_values",
        "compare",
        "write_report",
    ],
    "Training": [
        *("Recipe", "train", "selfplay.run.train:Run", "exploit", "selfplay.exploit:Exploit", "memory_benchmark"),
        "selfplay.memory_benchmark:MemoryResults",
    ],
    "OpenSpiel": [f"{SPIEL}.{name}" for name in ("OpenSpielPolicy", "Tree")],
    "For your own scripts": ["Settings", "shipped"],
    "Errors": ["CambioError", "IllegalMove", "PolicyError"],
}
_INSIDE = {
    "unroll",
    "hidden_weights",
    "ignore_standing",
    "from_fields",
    "types_given",
    "set_fields",
    "is_open",
    "setup",
}
_INSIDE |= {"cambio_loan", "cambio_offer", "tables", "circumstances", "styles", "forgetting", "cards_needed"}
_INSIDE |= {"take_counts", "fingerprint"}
_GENERATED = "Written by `python -m scripts.generate_docs`"


def find(name: str) -> Any:
    if ":" in name:
        module, attribute = name.split(":")
        return getattr(importlib.import_module(f"cambio_env.{module}"), attribute)
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module or "cambio_env"), attribute)


def explained(found: Any) -> tuple[str, dict[str, str]]:
    """Its text and its arguments' meanings. A class has its constructor's too."""
    parts = [parts_of(found)]
    if inspect.isclass(found) and hasattr(found.__init__, "__signature__"):
        parts.append(parts_of(found.__init__))
    return "\n\n".join(text for text, _ in parts), {name: text for _, each in parts for name, text in each.items()}


def arguments(found: Any) -> list[inspect.Parameter]:
    if inspect.isclass(found) and issubclass(found, Exception | enum.Enum):
        return []
    given = inspect.signature(found).parameters.values()
    return [each for each in given if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]


def _default(argument: inspect.Parameter) -> str:
    if argument.default is argument.empty:
        return ""
    if isinstance(argument.default, cambio_env.Rules):
        return '`"standard"`'
    named = argument.default if isinstance(argument.default, enum.Enum) else getattr(argument.default, "__name__", None)
    return f"`{named or repr(argument.default).replace(chr(39), chr(34))}`"


def _members(found: Any) -> list[tuple[str, str]]:
    rows = []
    shared = [vars(base) for base in (Settings, Shown) if issubclass(found, base)]
    for name, member in {name: each for own in [*shared, vars(found)] for name, each in own.items()}.items():
        inner = getattr(member, "fget", getattr(member, "func", getattr(member, "__func__", member)))
        if inspect.isfunction(inner) and inner.__doc__ and not name.startswith("_") and name not in _INSIDE:
            given = [each.replace(annotation=each.empty) for each in inspect.signature(inner).parameters.values()]
            call = str(inspect.Signature(given[1:])) if callable(getattr(found, name)) else ""
            rows.append((f"`{name}{call}`".replace("'", '"'), " ".join(inner.__doc__.split())))
    return rows


def _entry(name: str, homes: dict[tuple[str, str], str]) -> list[str]:
    """`homes` has the first entry to explain each argument in those words, which later ones point to."""
    found, short = find(name), re.split("[.:]", name)[-1]
    (text, meanings), rows, shared = explained(found), [], dict[str, list[str]]()
    for each in (each for each in arguments(found) if each.name in meanings):
        if (home := homes.setdefault((each.name, meanings[each.name]), short)) == short:
            rows.append((f"`{each.name}`", _default(each), meanings[each.name]))
        else:
            shared.setdefault(home, []).append(f"`{each.name}`")
    blocks = [f"### {short}", *([f"In `{name.rpartition('.')[0]}`."] if name.startswith("cambio_env.") else []), text]
    blocks += [table(["Argument", "Default", "Meaning"], rows)] if rows else []
    blocks += [f"As for [`{home}`](#{home.lower()}): {', '.join(names)}." for home, names in shared.items()]
    if inspect.isclass(found) and issubclass(found, enum.Enum):
        blocks.append(", ".join(f"`{member.value}`" for member in found))
    if inspect.isclass(found) and (members := _members(found)):
        blocks.append(table(["Member", "Meaning"], members))
    return blocks


def page() -> str:
    homes: dict[tuple[str, str], str] = {}
    blocks = [
        "# Reference",
        f"<!-- {_GENERATED}: edit the docstrings. -->",
        "Every public name, as `help` and your editor show it. A name is in `cambio_env` unless its entry says "
        "otherwise. For the commands, run `cambio COMMAND --help`.",
    ]
    for heading, names in SECTIONS.items():
        blocks += [f"## {heading}", *(block for name in names for block in _entry(name, homes))]
    return "\n\n".join(blocks) + "\n"


class _Code(str):
    __repr__ = str.__str__


def _type(annotation: Any) -> Any:
    text = re.sub(r"\btyping\.", "", inspect.formatannotation(annotation)).replace("NoneType", "None")
    return _Code(re.sub(r"\b(Any|Literal|Optional|Union)\b", r"typing.\1", text))


def _definition(name: str, function: Any, returns: Any) -> str:
    given = [
        each.replace(
            annotation=each.annotation if each.name == "self" else _type(each.annotation),
            default=each.default
            if isinstance(each.default, str | int | float | None) or each.default is each.empty
            else _Code("..."),
        )
        for each in inspect.signature(function).parameters.values()
    ]
    body = textwrap.indent(f'"""{function.__doc__}\n"""', "    ")
    return f"def {name}{inspect.Signature(given, return_annotation=_type(returns))}:\n{body}\n"


def _passes_on(function: Any) -> bool:
    return hasattr(function, "__signature__") and bool(function.__code__.co_flags & inspect.CO_VARKEYWORDS)


def _stub_of(name: str, found: Any) -> str:
    """Only what passes its options on needs more than an import."""
    if inspect.isfunction(found) and hasattr(found, "__signature__"):
        return _definition(name, found, inspect.signature(found).return_annotation)
    if inspect.isclass(found) and _passes_on(found.__init__):
        parts = (
            f'"""{inspect.getdoc(found)}"""\n',
            _definition("__init__", found.__init__, None),
        )
        return f"class {name}({found.__module__}.{name}):\n{textwrap.indent(''.join(parts), '    ')}"
    return f"from {found.__module__} import {name} as {name}\n"


def stub(module: str, other: str) -> str:
    names = [name for each in SECTIONS.values() for name in each if ":" not in name]
    own = [name for name in names if (name.rpartition(".")[0] or "cambio_env") == module]
    parts = sorted((_stub_of(name.rpartition(".")[2], find(name)) for name in own), key=lambda part: part[0] != "f")
    code = re.sub(r'""".*?"""|^from .*?$', "", "".join(parts), flags=re.DOTALL | re.MULTILINE)
    imports = [f"import {used}\n" for used in set(re.findall(r"\b([a-z_][\w.]*)\.\w+", code))]
    text = f"# {_GENERATED}, for editors.\n" + "".join([*imports, *parts, other])
    for command in (["check", "--fix-only", "--quiet"], ["format"]):
        arguments = [sys.executable, "-m", "ruff", *command, "--stdin-filename", "cambio_env/stub.pyi", "-"]
        text = subprocess.run(arguments, input=text, capture_output=True, text=True, check=True, cwd=ROOT).stdout
    return text


def files() -> dict[str, str]:
    return {
        "docs/api.md": page(),
        "cambio_env/__init__.pyi": stub("cambio_env", "__version__: str\n"),
        "cambio_env/envs/sb3.pyi": stub(SB3, "PPO_SETTINGS: dict[str, typing.Any]\n"),
    }
