"""The package explains itself: every option has a name, a type and a meaning, in Python and in an editor."""

import inspect
import re

import jedi
import pytest

import cambio_env
from cambio_env.envs import sb3
from scripts import reference
from scripts.doc_blocks import ROOT

NAMES = [name for names in reference.SECTIONS.values() for name in names]
ONLY_RETURNED = {"Result", "Standings", "selfplay.exploit:Exploit", "selfplay.memory_benchmark:MemoryResults"}


def test_the_reference_and_the_stubs_are_current():
    for path, text in reference.files().items():
        assert (ROOT / path).read_text(encoding="utf-8") == text, "run: python -m scripts.generate_docs"


def test_every_public_name_is_listed():
    offered = {name for name in dir(cambio_env) if getattr(getattr(cambio_env, name), "__module__", "") != "typing"}
    public = {name for name in offered if callable(getattr(cambio_env, name)) and not name.startswith(("_", "require"))}
    assert public == {name for name in NAMES if name.isidentifier()} >= {"train", "export_policy", "exploit"}
    assert {"CambioVecEnv", "CardPolicy", "MarginCallback", "PPO_SETTINGS"} <= {*dir(sb3)}


@pytest.mark.parametrize("name", sorted({*NAMES} - ONLY_RETURNED))
def test_every_option_has_a_type_and_a_meaning(name):
    found = reference.find(name)
    text, meanings = reference.explained(found)
    assert text
    assert [each.name for each in reference.arguments(found) if each.annotation is each.empty] == []
    assert {each.name for each in reference.arguments(found)} == meanings.keys()
    assert not re.search(r"docs/|\.md\b", " ".join([text, *meanings.values()]))  # which the wheel lacks


@pytest.mark.parametrize("function", ["env", "raw_env", "parallel_env", "Batch"])
def test_the_options_shown_are_taken_and_their_defaults_are_true(function):
    make = getattr(cambio_env, function)
    defaults = {name: each.default for name, each in inspect.signature(make).parameters.items()}
    assert make(**defaults).setup == make().setup
    assert "snap_mask" in defaults
    assert "**" not in str(inspect.signature(make))


def test_train_names_every_field_of_a_recipe():
    assert cambio_env.Recipe.model_fields.keys() <= inspect.signature(cambio_env.train).parameters.keys()
    left_out = cambio_env.Recipe.model_fields.keys() - inspect.signature(cambio_env.exploit).parameters.keys()
    assert left_out == {"opponents", "league_share", "league_size", "league_every"}


@pytest.mark.parametrize(
    ("typed", "completed"),
    [
        ("cambio_env.env(snap", "snap_mask="),
        ("cambio_env.train(entr", "entropy="),
        ("cambio_env.Batch(obs", "obs_type="),
        ("cambio_env.Rules(call_l", "call_lost_points="),
        ("cambio_env.evaluate('greedy').margin_", "margin_ci"),
        ("from cambio_env.envs.sb3 import CambioVecEnv; CambioVecEnv(snap", "snap_mask="),
    ],
)
def test_an_editor_completes(typed, completed, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path))
    script = jedi.Script(f"import cambio_env\n{typed}", project=jedi.Project(ROOT))
    assert [each.name for each in script.complete()] == [completed]
