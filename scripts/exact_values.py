"""Check `move_values` against exact values on `tiny`, and write the table in docs/review.md.

Six cards have 90 orders, and nothing else is left to chance. So a move's exact value is its mean margin over the deals
in which the mover has seen the same.
"""

import itertools
import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

import cambio_env
from cambio_env import Game
from scripts.doc_blocks import table, write_block

REFERENCES = ("champion", "counter")
EFFORT = 4


class Position(NamedTuple):
    game: Game
    deals: int  # that lead to it
    values: dict[str, float]

    @property
    def stage(self) -> str:
        kinds = {event.kind for event in self.game.history(0)}
        if "reshuffle" in kinds:
            return "After a reshuffle"
        return "Before a reshuffle" if kinds & {"discard", "swap", "call"} else "The first turn"


def exact_positions(reference: str) -> list[Position]:
    """Every decision that the reference's likeliest moves lead to."""
    policy = cambio_env.load_policy(reference, "tiny")
    policy.deterministic = True
    alike = defaultdict(list)
    for ranks in sorted(set(itertools.permutations("AA4477"))):
        game = Game("tiny", deck=[rank + "SH"[rank in ranks[:at]] for at, rank in enumerate(ranks)], first_player=0)
        while (seat := game.current_player) is not None:
            alike[seat, re.sub("[SH]'", "", repr(game.history(seat)))].append(game.clone())  # without the suits
            game.play(policy.act(game.observe(seat)))
    return [_position(games, policy) for games in alike.values()]


def _position(games: list[Game], policy: Any) -> Position:
    moves = games[0].legal_moves()
    values = {move: float(np.mean([_margin(game.clone(), move, policy) for game in games])) for move in moves}
    return Position(games[0], len(games), values)


def _margin(game: Game, move: str, policy: Any) -> int:
    mover = game.current_player
    game.play(move)
    while (seat := game.current_player) is not None:
        game.play(policy.act(game.observe(seat)))
    assert mover is not None
    assert game.scores is not None
    return game.scores[1 - mover] - game.scores[mover]


def errors(reference: str, effort: float) -> dict[str, list[float]]:
    """By stage of the round, the error in each move's value, once for each deal that meets it."""
    positions, found = exact_positions(reference), defaultdict[str, list[float]](list)
    estimates = cambio_env.move_values([each.game for each in positions], reference=reference, effort=effort)
    for position, values in zip(positions, estimates, strict=True):
        found[position.stage] += [abs(values[move] - exact) for move, exact in position.values.items()] * position.deals
    return found


def main() -> None:
    found = {reference: errors(reference, EFFORT) for reference in REFERENCES}
    stages = list(found[REFERENCES[0]])
    rows = [
        [f"`{reference}`", *(f"{np.mean(each[stage]):.2f} ({max(each[stage]):.1f})" for stage in stages)]
        for reference, each in found.items()
    ]
    content = table(["Reference", *stages], rows)
    print(content)
    write_block("docs/review.md", "exact", content)


if __name__ == "__main__":
    main()
