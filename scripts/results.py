"""Measure every shipped policy, and write the table in docs/results.md, each policy's card and the README's figures."""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import joblib

import cambio_env
from cambio_env.agents.loading import ALIASES, any_table_policy
from cambio_env.agents.policy_file import Metadata
from cambio_env.engine.setup import Setup
from cambio_env.files import write_atomic
from scripts import generate_docs
from scripts.doc_blocks import ROOT, table, write_block

DEALS = {2: 10_000, 3: 4000, 4: 3000, 5: 2000, 6: 1500}  # by table size: larger tables need fewer, and cost more
MATCH_DEALS = 500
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
    for name, folder in ALIASES.items():
        for file in sorted((ROOT / "policies" / folder).glob("*.onnx")):
            rules, metadata = file.stem.split("-")[0], metadata_of(file)
            for against in ("counter", "greedy", *([] if name == "champion" else ["champion"])):
                yield Duel(name, rules, metadata.num_players, against, metadata.episode, file)


def metadata_of(file: Path) -> Metadata:
    return any_table_policy(str(file), Setup.of()).metadata


def measure(duel: Duel) -> list[str]:
    deals = MATCH_DEALS if duel.episode == "match" else DEALS[duel.players]
    result = cambio_env.evaluate(duel.policy, duel.against, duel.players, deals, rules=duel.rules, episode=duel.episode)
    (low, high), (fewest, most) = result.margin_ci, result.win_rate_ci
    margin = f"{result.margin:+.2f} ± {(high - low) / 2:.2f}" + (" per match" if duel.episode == "match" else "")
    wins, counts = f"{result.win_rate:.1%} ({fewest:.1%} to {most:.1%})", result.score.styles[0].counts
    return [f"`{duel.against}`", f"{deals:,}", margin, wins, f"{counts['wrong_snaps'] / counts['rounds']:.2g}"]


def card(duel: Duel, file: Path, rows: list[list[str]]) -> str:
    metadata, recipe = metadata_of(file), f"{duel.policy}-{file.stem}"
    training = metadata.training
    aids = ", ".join(f"`{name}`" for name in training.get("teaching_aids", ()))
    snaps = "snaps only cards that it remembers" if metadata.snap_mask == "remembered" else "may snap any card"
    start = training["recipe"]["start_from"]
    imitated = "imitation" in aids and training["recipe"]["imitation_share"] == 1
    origin = f"{'taught by' if imitated else 'starting from'} `{start}`" if start else "from scratch"
    return (
        f"# `{file.parent.name}` for {duel.rules}, {duel.players} players\n\n"
        f"Trained by {'imitation' if imitated else 'self-play'} "
        f"on {'whole matches' if duel.episode == 'match' else 'single rounds'}, "
        f"{origin}.\n"
        f"It reads the {metadata.obs_type}, {snaps}, and draws its moves from the network's probabilities.\n\n"
        f"- Recipe: [`cambio train {recipe}`](../../configs/selfplay/{recipe}.toml).\n"
        f"- Budget: {training['steps']:,} decisions.\n"
        f"- Teaching aids: {aids or 'none'}.\n"
        f"- Size: {file.stat().st_size / 1000:,.0f} kB.\n\n"
        "Intervals are 95%: see [the method](../../docs/results.md).\n\n"
        f"{table(HEADS, rows)}\n"
    )


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    planned = list(duels())
    measured = list(zip(planned, joblib.Parallel(-1)(map(joblib.delayed(measure), planned)), strict=True))
    rows = [[f"`{duel.policy}`", duel.rules, duel.players, *row[:-1]] for duel, row in measured]
    results = table(["Policy", "Rules", "Players", *HEADS[:-1]], rows)
    print(results)
    write_block("docs/results.md", "results", results)
    for file, duel in {duel.file: duel for duel in planned if duel.file}.items():
        write_atomic(file.with_suffix(".md"), card(duel, file, [row for each, row in measured if each.file == file]))
    generate_docs.main()


if __name__ == "__main__":
    main()
