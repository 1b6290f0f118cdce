"""The docs' examples run, their links lead somewhere, and their generated tables are current."""

import functools
import re
import shlex
import shutil

import pytest
import typer.main
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO

from cambio_env import __version__
from cambio_env.cli.commands import app
from scripts import doc_blocks
from scripts.doc_blocks import ROOT, with_block
from scripts.generate_docs import blocks

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("policies/**/*.md")),
]


def code(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def pages_with(language):
    return pytest.mark.parametrize("page", [page for page in PAGES if code(page, language)], ids=lambda page: page.name)


def one_update(model, learn, steps, **options):
    return learn(model, 1, **options)


@pytest.mark.slow
@pages_with("python")
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for learner in (MaskablePPO, PPO):  # one update shows that an example works: the docs have what whole runs give
        monkeypatch.setattr(learner, "learn", functools.partialmethod(one_update, learner.learn))
    names = {"__name__": "example"}
    for block in code(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pages_with("sh")
def test_shell_examples_name_real_scripts_commands_and_options(page):
    commands = typer.main.get_command(app).commands
    for line in "".join(code(page, "sh")).replace("\\\n", "").splitlines():
        words = [word.removeprefix(".venv/bin/") for word in shlex.split(line, comments=True)]
        assert all((ROOT / word).exists() for word in words if word.startswith(("scripts/", "training/"))), line
        if "cambio" in words[:-1] and words[words.index("cambio") + 1] != "--version":
            name, *arguments = words[words.index("cambio") + 1 :]
            options = {
                option for parameter in commands[name].params for option in (*parameter.opts, *parameter.secondary_opts)
            }
            assert {word for word in arguments if word.startswith("--")} <= options, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_generated_tables_are_current():
    for (page, name), content in blocks().items():
        text = (ROOT / page).read_text(encoding="utf-8")
        assert with_block(text, name, content) == text, "run: python -m scripts.generate_docs"


@pytest.mark.parametrize(
    ("page", "stored", "column", "figure", "block", "shown"),
    [
        ("docs/results.md", "results", "Margin", "+9.99 ± 0.01", "strength", "+9.99 ± 0.01"),
        ("docs/results.md", "quickstart", "Margin", "+9.99 ± 0.01", "strength", "+9.99 ± 0.01"),
        ("docs/speed.md", "peers", "Decisions/s", "1,234,567", "speed", "1,230,000"),
        ("docs/speed.md", "waiting", "Ahead of `counter` after", "987 s", "waiting", "987 s"),
        ("docs/speed.md", "startup", "First-ever use", "99.2 s", "startup", "99 seconds"),
    ],
)
def test_the_readme_follows_the_stored_results(page, stored, column, figure, block, shown, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    monkeypatch.setattr(doc_blocks, "ROOT", tmp_path)
    rows = [row | {column: figure} for row in doc_blocks.read_rows(page, stored)]
    doc_blocks.write_block(page, stored, doc_blocks.table(list(rows[0]), [row.values() for row in rows]))
    assert shown in blocks()["README.md", block]


def test_the_readme_has_no_figure_outside_its_generated_blocks():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    prose = re.sub(r"<!-- (\w+) -->.*?<!-- /\1 -->", "", readme, flags=re.DOTALL)
    assert re.findall(r"±|\d,\d{3}|\d (?:times|seconds)", prose) == []


def test_the_citation_is_of_this_version():
    assert f"\nversion: {__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_the_manual_stays_short():
    pages = [ROOT / "README.md", *(page for page in ROOT.glob("docs/*.md") if page.name != "api.md")]
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in pages) <= 25_000


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []
