"""Measure the champion under rules that it never met, beside champion-v1 tuned to each. It takes about ten minutes."""

import argparse
import warnings
from pathlib import Path

import cambio_env
from cambio_env import Rules
from scripts.doc_blocks import ROOT, table, write_block
from scripts.results import DEALS, margin_of

TUNING_MINUTES = 1.5
HELD_OUT = {
    "No snaps; a call wins 5 or loses 20": (Rules(snap="off", call_won_points=-5, call_lost_points=20), 2),
    "Six cards, three seen; red Kings -3, black Kings 25, Jokers -1": (
        Rules(hand_size=6, opening_peek=3, values={"red_king": -3, "black_king": 25, "joker": -1}),
        2,
    ),
    "`stick` with takes; 6s spy, Jacks have no power; a lost call costs 12": (
        Rules.preset("stick", take_discard=True, powers={"6": "spy", "J": "none"}, call_lost_points=12),
        2,
    ),
    "Own snaps only, a locked caller, no Jokers, Aces 11; a call wins 8": (
        Rules(snap="own", after_call="locked", counts={"joker": 0}, values={"A": 11}, call_won_points=-8),
        4,
    ),
    "No takes, own snaps only; Queens 12, Jacks 11; a call wins 4 or loses 8": (
        Rules(take_discard=False, snap="own", values={"J": 11, "Q": 12}, call_won_points=-4, call_lost_points=8),
        2,
    ),
    "No snaps, five cards, a call after the turn; a lost call costs 18": (
        Rules(snap="off", hand_size=5, call_when="after_turn", call_lost_points=18),
        3,
    ),
}


def tuned(rules: Rules, players: int, folder: Path) -> Path:
    """A finished run is not trained again."""
    if not folder.exists():
        cambio_env.train(
            out=folder, quiet=True, rules=rules, num_players=players, start_from="champion-v1", minutes=TUNING_MINUTES
        )
    return folder


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    warnings.filterwarnings("ignore", "policy champion-v1 was trained under other rules")
    rows = []
    for index, (name, (rules, players)) in enumerate(HELD_OUT.items()):
        policies = "champion-v1", tuned(rules, players, ROOT / f"runs/held-out-{index}"), "champion"
        results = [cambio_env.evaluate(each, "counter", players, DEALS[players], rules=rules) for each in policies]
        rows.append((name, players, f"{DEALS[players]:,}", *map(margin_of, results)))
    heads = ["Rules", "Players", "Deals", "`champion-v1`", "The same, tuned", "`champion`"]
    write_block("docs/champions.md", "held_out", table(heads, rows))


if __name__ == "__main__":
    main()
