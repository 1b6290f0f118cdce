"""All in surface.toml is still offered. Additions pass; a removal, a new order or a new default does not."""

import contextlib
import importlib
import inspect
import io
import operator
import re
import runpy
import sys
from unittest import mock

import gymnasium
import pettingzoo
import pytest

import cambio_env
from tests.release.helpers import DATA, SURFACE

EMPTY = inspect.Parameter.empty


def started(env):
    env.reset(seed=0)
    return env.unwrapped


def offered(module, name):
    return getattr(importlib.import_module(module), name)


def standings():
    return cambio_env.tournament(["random", "greedy"], deals=2, workers=1)


# Instances, because a class does not show the attributes that its constructor sets.
SAMPLES = {
    "Batch": lambda: cambio_env.Batch(1),
    "CambioEnv": lambda: started(gymnasium.make("Cambio-v0")),
    "CambioVecEnv": lambda: offered("cambio_env.envs.sb3", "CambioVecEnv")(),
    "CambioVectorEnv": lambda: started(gymnasium.make_vec("Cambio-v0", 1)),
    "Event": lambda: cambio_env.Game().history(0)[0],
    "Exploit": lambda: cambio_env.exploit("random", deals=2, steps=32, num_envs=4, rollout_steps=8, minibatch=16),
    "Game": lambda: cambio_env.Game(),
    "OpenSpielPolicy": lambda: offered("cambio_env.envs.openspiel", "OpenSpielPolicy"),
    "Phase": lambda: cambio_env.Phase,
    "Policy": lambda: cambio_env.Policy(),
    "Rating": lambda: standings().ratings[0],
    "Recipe": lambda: cambio_env.Recipe(),
    "Result": lambda: cambio_env.evaluate("random", "greedy", deals=2),
    "Rules": lambda: cambio_env.Rules(),
    "Standings": standings,
    "Tree": lambda: offered("cambio_env.envs.openspiel", "Tree"),
    "View": lambda: cambio_env.Game().view(0),
    "policy-file": lambda: cambio_env.load_policy(DATA / "policy_v1.onnx"),
    "raw_env": lambda: started(cambio_env.raw_env()),
    "search": lambda: cambio_env.load_policy("search"),
}
TAKEN_FROM_A_MODEL = {"rules", "num_players", "snap_mask", "episode", "deals", "deterministic"}


def broken_calls(promised, present):
    """Why a call that suited the first signature would now fail, or mean something else."""
    old, new = promised.parameters, present.parameters
    for place, was in enumerate(old.values()):
        if was.kind in (was.VAR_POSITIONAL, was.VAR_KEYWORD):
            has_named = was.name == "changes" and "entropy" in new  # test_api.py has them all
            if all(now.kind != was.kind for now in new.values()) and not has_named:
                yield f"{was} is gone"
            continue
        positional = was.kind != was.KEYWORD_ONLY
        now = next(iter([*new.values()][place:]), None) if was.kind == was.POSITIONAL_ONLY else new.get(was.name)
        if now is None:
            yield f"{was.name} is gone"
        elif now.kind not in (was.kind, now.POSITIONAL_OR_KEYWORD) or (positional and [*new].index(now.name) != place):
            yield f"{was.name} has moved"
        elif now.default is None and was.name in TAKEN_FROM_A_MODEL:
            continue
        elif was.default is not EMPTY and getattr(now.default, "value", now.default) != was.default:
            yield f"the default of {was.name} is no longer {was.default!r}"
    required = [was for was in old.values() if was.default is EMPTY and was.kind != was.VAR_KEYWORD]
    try:
        present.bind(
            *(None for was in required if was.kind != was.KEYWORD_ONLY),
            **{was.name: None for was in required if was.kind == was.KEYWORD_ONLY},
        )
    except TypeError as error:
        yield str(error)


def faults(owner, entries):
    for entry in entries:
        name, bracket, parameters = entry.partition("(")
        try:
            found = operator.attrgetter(name)(owner)
        except AttributeError:
            yield f"{name} is gone"
            continue
        if bracket:
            promised = inspect.signature(eval(f"lambda {parameters[:-1]}: None"))
            yield from (f"{name}: {fault}" for fault in broken_calls(promised, inspect.signature(found)))
        elif inspect.ismethod(found):
            yield f"{name} has become a method"


@pytest.mark.parametrize(
    ("entry", "allowed"),
    [
        ("lambda a, b=1, *, c=2: 0", True),
        ("lambda a=0, b=1, new=0, c=2, *, more=0, **options: 0", True),
        ("lambda a, b=1: 0", False),
        ("lambda renamed, b=1, *, c=2: 0", False),
        ("lambda a, new=0, b=1, *, c=2: 0", False),
        ("lambda a, *, b=1, c=2: 0", False),
        ("lambda a, b=1, *, c=3: 0", False),
        ("lambda a, b=1, *, c=2, needed: 0", False),
    ],
)
def test_the_comparison_allows_additions_and_nothing_else(entry, allowed):
    assert (list(faults(mock.Mock(call=eval(entry)), ["call(a, b=1, *, c=2)"])) == []) == allowed


@pytest.mark.parametrize("module", SURFACE["imports"])
def test_imports(module):
    assert list(faults(importlib.import_module(module), SURFACE["imports"][module])) == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", SURFACE["members"])
def test_members(kind):
    assert list(faults(SAMPLES[kind](), SURFACE["members"][kind])) == []


def test_import_star_gives_all_that_needs_no_extra():
    names = {entry.partition("(")[0] for entry in SURFACE["imports"]["cambio_env"]}
    assert names - set(cambio_env.__all__) <= {"__version__", "Recipe", "exploit", "export_policy", "train"}


def test_errors_are_caught_by_the_same_clauses():
    assert issubclass(cambio_env.CambioError, ValueError)
    assert issubclass(cambio_env.IllegalMove, cambio_env.CambioError)
    assert issubclass(cambio_env.PolicyError, cambio_env.CambioError)


def values_of(settings, names):
    return {name: "none" if (value := getattr(settings, name)) is None else value for name in names}


@pytest.mark.parametrize("name", SURFACE["rules"])
def test_named_rules(name):
    standard, changes = SURFACE["rules"]["standard"], SURFACE["rules"][name]
    expected = standard | changes | {key: standard[key] | changes.get(key, {}) for key in ("values", "counts")}
    assert values_of(cambio_env.Game(name).rules, expected) == expected
    assert cambio_env.Rules(**changes) == cambio_env.Game(name).rules


def test_the_default_recipe():
    """How it learns may be tuned. A stored run keeps its own."""
    tuned = {"minibatch": 1536, "learning_rate": 0.008, "muon_rate": 0.018, "entropy": 0.07, "final_entropy": 0.0}
    tuned |= {"gae_lambda": 0.92, "league_share": 0.0}
    expected, recipe = SURFACE["recipe"] | tuned, cambio_env.Recipe()
    assert values_of(recipe, expected) == expected
    assert (recipe.rules, list(recipe.opponents)) == (cambio_env.Rules(), [])


def test_the_observation_keeps_its_names_and_places():
    """Each name is given the first and last positions that it covers."""
    positions = cambio_env.Game().observe(0)["observation"]
    positions[:] = range(len(positions))
    named = cambio_env.named_observation(positions, 2)
    expected = SURFACE["observation"]
    assert {name: [named[name].min(), named[name].max()] for name in expected} == expected
    layout = cambio_env.observation_layout()
    plain = {name: span for name, span in expected.items() if "." not in name}
    assert {name: [layout[name].start, layout[name].stop - 1] for name in plain} == plain


def test_registered_ids():
    assert isinstance(pettingzoo.make("aec", "cambio/cambio-v0").unwrapped, cambio_env.raw_env)
    assert gymnasium.make("cambio_env:Cambio-v0").observation_space.shape == (711,)
    vector = gymnasium.make_vec("cambio_env:Cambio-v0", 2)
    assert not isinstance(vector.unwrapped, gymnasium.vector.SyncVectorEnv)
    importlib.import_module("cambio_env.envs.openspiel")
    parameters = offered("pyspiel", "load_game")("cambio").get_parameters()
    assert parameters.items() >= {"rules": "standard", "players": 2, "snap_mask": "all"}.items()


def help_of(command):
    """The help's arguments and flags, as `--flag`, `--flag VALUE` or `--flag VALUE=default`, with `!` if required."""
    printed = io.StringIO()
    with (
        mock.patch.object(sys, "argv", [*command.split(), "--help"]),
        mock.patch.dict("os.environ", COLUMNS="1000"),  # a line for each
        mock.patch("warnings.showwarning"),  # the command replaces these two
        mock.patch("sys.excepthook"),
        contextlib.redirect_stdout(printed),
        pytest.raises(SystemExit, match=r"^0$"),
    ):
        runpy.run_module("cambio_env", run_name="__main__")
    entries, panel = [], ""
    for line in re.sub(r"\x1b\[[\d;]*m", "", printed.getvalue()).splitlines():
        panel = line if line[:1] in ("╭", "┌") else panel
        if not line.startswith("│") or "Commands" in panel:
            continue
        default = re.search(r"\[default: (.*?)\]", line)
        ending = (f"={default[1]}" if default else "") + "!" * ("[required]" in line)
        if "Arguments" in panel:
            entries.append("ARGUMENT" + ending)
            continue
        names, kind = re.match(r"[│*\s]+((?:-[\w-]+[\s,]+)+)(\S*)", line).groups()
        takes_value = kind != "<bool>" and (kind.startswith(("<", "[")) or kind[:2].isupper())
        entries += [name + " VALUE" * takes_value + ending for name in re.findall(r"--[\w-]+", names)]
    return entries


@pytest.mark.parametrize("command", SURFACE["commands"])
def test_commands(command):
    promised, present = SURFACE["commands"][command], help_of(command)
    assert [entry for entry in promised if entry not in present] == []
    assert [entry for entry in present if "!" in entry] == [entry for entry in promised if "!" in entry]
