"""The command line: its output, and one clear line for bad input."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
import typer.main

from cambio_env import __version__
from cambio_env.cli.commands import app
from tests.command import cambio


def test_version_through_python_m():
    ran = subprocess.run([sys.executable, "-m", "cambio_env", "--version"], capture_output=True, text=True, check=True)
    assert ran.stdout == f"cambio-env {__version__}\n"


def test_eval_in_words():
    assert cambio("eval", "greedy", "--against", "greedy", "--players", 4, "--rules", "stick", "--deals", 100).out == (
        "greedy against greedy, 4 players, 100 deals, stick rules\n"
        "margin    +0.00 points per round (95% interval +0.00 to +0.00), playing its likeliest moves\n"
        "win rate  25.0% (95% interval 17.5% to 34.4%)\n"
        "It plays alone against the 3 others, so an even share of wins is 25%.\n"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval countr", "unknown policy 'countr'. Did you mean 'counter'?"),
        ("eval greedy --against gredy", "Did you mean 'greedy'?"),
        ("eval greedy --rules standrd", "unknown preset 'standrd'. Did you mean 'standard'?"),
        ("eval greedy --rules absent.toml", "cannot read absent.toml: No such file"),
        ("eval greedy --players 1", "num_players must be from 2 to 6, not 1"),
        ("eval greedy --deals 0", "deals must be from 2"),
        ("eval greedy --seed -1", "seed must be from 0"),
        ("eval greedy --report file/report.html", f"cannot write {Path('file/report.html')}"),
        ("eval tests.players:Broken", "policy tests.players:Broken failed: KeyError: 'lost'"),
        ("eval greedy --against greedy --against random --players 4", "4 players need one opponent for each other"),
        ("eval greedy" + " --against greedy" * 6, "the number of opponents must be from 1 to 5, not 6"),
        ("eval greedy --forget 0 --forget 0 --forget 0", "forget has 3 numbers, but there are 2 seats"),
        ("review greedy --seat 1", "--seat is for the review of a record"),
        ("review game.json --deals 9", "--deals is for the review of a policy"),
        ("review absent.json", "cannot read absent.json: No such file"),
        ("review greedy --reference countr", "Did you mean 'counter'?"),
        ("tournament greedy counter --forget 2", "forget must be from 0 to 1, not 2.0"),
        ("tournament greedy counter --json --csv", "choose one of"),
        ("tournament greedy counter --workers 0", "workers must be from 1"),
        ("exploit countr", "Did you mean 'counter'?"),
        ("exploit greedy --minutes -1", "minutes should be greater than 0"),
        ("rules kings-10", "Did you mean 'kings-ten'?"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").touch()
    ran = cambio(*arguments.split())
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1)
    assert message in ran.err
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]


def test_no_command_drops_a_repeated_option():
    refused = []
    for name, command in typer.main.get_command(app).commands.items():
        for option in command.params:
            if option.param_type_name == "option" and not (option.multiple or option.is_flag):
                flag = option.opts[0]
                expected = 2, "", f"error: {flag} is given 2 times, but takes one value\n"
                assert cambio(name, flag, 1, f"{flag}=2") == expected
                refused.append(f"{name} {flag}")
    assert {"train --seed", "eval --deals", "tournament --rules", "play --players", "serve --port"} < set(refused)
    assert cambio("eval", "greedy", "--deals", 2, "--json", "--json").code == 0  # which drops nothing


def test_a_missing_extra_is_named(monkeypatch):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "torch" else find_spec(name))
    assert cambio("train").err == "error: this needs torch: install cambio-env with its extra, as cambio-env[train]\n"


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("standard", "The caller adds -10 if strictly lowest, and 10 otherwise.", "shed"),
        ("stick", "you may shed one more", "give them one of yours"),
        ("tiny", "There is no snapping.", "may still snap"),
        ("costly-call", "and 25 otherwise", "and 10 otherwise"),
        ("kings-ten", "2 x red King 10 points", "-1 point"),
        ("locked-caller", "The caller's hand is locked", "may still snap"),
        ("high-courts", "4 x Queen 12 points switch any two cards without looking", "Jack 10 points"),
    ],
)
def test_rules_in_plain_words(name, said, unsaid):
    text = " ".join(cambio("rules", name).out.split())
    assert said in text
    assert unsaid not in text
