"""Play the champion against the one before it, under each preset and under rules that neither met."""

import argparse

import joblib

import cambio_env
from cambio_env import Rules
from cambio_env.engine.rules import PRESETS
from scripts.doc_blocks import table, write_block
from scripts.results import margin_of

PREVIOUS = "champion-v2"
DEALS = {2: 45_000, 3: 14_000, 4: 8000, 5: 5000, 6: 3000}  # by table size, for about a tenth of a point either way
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


def has_room(rules: Rules, players: int) -> bool:
    return rules.num_cards >= rules.cards_needed(players)


def margin(rules: Rules, players: int) -> str:
    if not has_room(rules, players):
        return ""
    result = cambio_env.evaluate("champion", PREVIOUS, players, DEALS[players], rules=rules)
    return margin_of(result)


def margins(tables: list[tuple[Rules, int]]) -> list[str]:
    return list(joblib.Parallel(-1)(joblib.delayed(margin)(*each) for each in tables))


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rows = [(f"`{name}`", *margins([(Rules.preset(name), players) for players in DEALS])) for name in PRESETS]
    deals = ("Deals", *(f"{count:,}" for count in DEALS.values()))
    write_block("docs/champions.md", "presets", table(["Players", *map(str, DEALS)], [deals, *rows]))
    found = margins(list(HELD_OUT.values()))
    rows = [(name, str(players), each) for (name, (_, players)), each in zip(HELD_OUT.items(), found, strict=True)]
    write_block("docs/champions.md", "held_out", table(["Rules that neither met", "Players", "Margin"], rows))


if __name__ == "__main__":
    main()
