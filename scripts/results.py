"""Measure the bots and the newest champions, and write docs/results.md, their cards and the README's figures."""

import argparse
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import joblib

import cambio_env
from cambio_env.agents.bots.heuristics import BOTS
from cambio_env.agents.file_set import GENERAL, FileSet
from cambio_env.agents.loading import ALIASES
from cambio_env.agents.policy_file import FilePolicy, Metadata
from cambio_env.engine.setup import Setup
from cambio_env.files import write_atomic
from scripts import generate_docs
from scripts.doc_blocks import ROOT, table, write_block

DEALS = {2: 10_000, 3: 4000, 4: 3000, 5: 2000, 6: 1500}  # by table size: larger tables need fewer, and cost more
MATCH_DEALS = 500
SELF_PLAY_ROUNDS = 1800
TABLES = [
    *(("standard", players) for players in DEALS),
    *((rules, players) for rules in ("stick", "cabo") for players in (2, 4)),
    ("tiny", 2),
]
HEADS = ["Against", "Deals", "Margin", "Win rate", "Wrong snaps per round"]


class Duel(NamedTuple):
    policy: str
    rules: str
    players: int
    against: str
    episode: str = "round"
    file: Path | None = None


def duels() -> Iterator[Duel]:
    yield from (Duel("greedy", "standard", 2, "random"), Duel("counter", "standard", 2, "greedy"))
    for rules, players in TABLES:
        for against in ("counter", *["greedy"] * (players == 2), "champion"):
            yield Duel("champion", rules, players, against, file=file_of("champion", rules, players))
    for name, episode in (("champion-match", "match"), ("champion-memory", "round")):
        for against in ("counter", "champion-v1"):
            yield Duel(name, "standard", 2, against, episode, file_of(name, "standard", 2))


def file_of(alias: str, rules: str, players: int) -> Path:
    return FileSet(alias, ROOT / "policies" / ALIASES[alias]).path_for(Setup.of(rules, players))


def recipe_of(file: Path) -> str:
    """The first two champions' recipes were named more briefly."""
    version = file.parent.name
    return version if version == "champion-v2" else f"{version.removesuffix('-v1')}-{file.stem}"


def metadata_of(file: Path) -> Metadata:
    return FilePolicy(str(file), file.read_bytes()).metadata


def measure(duel: Duel) -> dict[str, str]:
    deals = MATCH_DEALS if duel.episode == "match" else DEALS[duel.players]
    if duel.policy == duel.against:
        deals = SELF_PLAY_ROUNDS // duel.players
    result = cambio_env.evaluate(duel.policy, duel.against, duel.players, deals, rules=duel.rules, episode=duel.episode)
    (fewest, most), counts = result.win_rate_ci, result.score.styles[0].counts
    return {
        "Policy": f"`{duel.policy}`",
        "Rules": duel.rules,
        "Players": str(duel.players),
        "Against": f"`{duel.against}`",
        "Deals": f"{deals:,}",
        "Margin": margin_of(result) + (" per match" if duel.episode == "match" else ""),
        "Win rate": f"{result.win_rate:.1%} ({fewest:.1%} to {most:.1%})",
        "Wrong snaps per round": f"{counts['wrong_snaps'] / counts['rounds']:.2g}",
        "No caller": f"{counts['capped_rounds'] / counts['rounds']:.1%}",
        "Turns each": f"{counts['turns'] / counts['rounds'] / duel.players:.1f}",
    }


def margin_of(result: cambio_env.Result) -> str:
    return f"{result.margin:+z.2f} ± {result.margin_ci[1] - result.margin:.2f}"


def table_of(heads: list[str], rows: Iterable[dict[str, str]]) -> str:
    return table(heads, [[row[head] for head in heads] for row in rows])


def training_range(met: dict[str, Any]) -> str:
    rows = [(name, f"{low} to {high}") for name, (low, high) in met["numbers"].items()]
    rows += [(name, ", ".join(choices)) for name, choices in met["choices"].items()]
    note = "Other rules do not change its play. A `max_turns` above 40 counts as 40, and no `kamikaze_points` as 0."
    return f"\n## Training range\n\n{table(['Rule', 'Met in training'], rows)}\n\n{note}\n"


def start_in_words(start: str) -> str:
    """How a card names a `start_from`: as it is, or for a first stage in `runs/RECIPE`, with a link to that recipe."""
    if (recipe := start.removeprefix("runs/")) == start:
        return f"`{start}`"
    return f"a run of [`{recipe}`](../../configs/selfplay/{recipe}.toml) in `{start}`"


def card(duel: Duel, file: Path, rows: list[dict[str, str]]) -> str:
    metadata, recipe = metadata_of(file), recipe_of(file)
    training = metadata.training
    aids = ", ".join(f"`{name}`" for name in training.get("teaching_aids", ()))
    snaps = "snaps only cards that it remembers" if metadata.snap_mask == "remembered" else "may snap any card"
    start = training["recipe"]["start_from"]
    imitated = "imitation" in aids and training["recipe"]["imitation_share"] == 1
    origin = f"{'taught by' if imitated else 'starting from'} {start_in_words(start)}" if start else "from scratch"
    met = metadata.training_range if file.name == GENERAL else None
    return (
        f"# `{file.parent.name}` for {'any table' if met else f'{duel.rules}, {duel.players} players'}\n\n"
        f"Trained by {'imitation' if imitated else 'self-play'} "
        f"on {'whole matches' if duel.episode == 'match' else 'single rounds'}, "
        f"{origin}.\n"
        f"It reads the {metadata.obs_type}, {snaps}, and draws its moves from the network's probabilities.\n\n"
        f"- Recipe: [`cambio train {recipe}`](../../configs/selfplay/{recipe}.toml).\n"
        f"- Budget: {training['steps']:,} decisions.\n"
        f"- Teaching aids: {aids or 'none'}.\n"
        f"- Size: {file.stat().st_size / 1000:,.0f} kB.\n\n"
        "Intervals are 95%: see [the method](../../docs/results.md).\n\n"
        f"{table_of(['Rules', 'Players', *HEADS] if met else HEADS, rows)}\n"
        f"{training_range(met) if met else ''}"
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    planned = list(duels())
    measured = dict(zip(planned, joblib.Parallel(-1)(map(joblib.delayed(measure), planned)), strict=True))
    rows = {duel: row for duel, row in measured.items() if duel.policy != duel.against}
    alone = [row for duel, row in measured.items() if duel not in rows and duel.rules != "tiny"]  # which has two turns
    main_rows = [row for duel, row in rows.items() if duel.policy in BOTS or duel.against == "counter"]  # see the cards
    write_block("docs/results.md", "results", table_of(["Policy", "Rules", "Players", *HEADS[:-1]], main_rows))
    write_block("docs/champions.md", "self_play", table_of(["Rules", "Players", "No caller", "Turns each"], alone))
    for file, duel in {duel.file: duel for duel in rows if duel.file}.items():
        write_atomic(
            file.with_suffix(".md"), card(duel, file, [row for each, row in rows.items() if each.file == file])
        )
    generate_docs.write_blocks()


if __name__ == "__main__":
    main()
