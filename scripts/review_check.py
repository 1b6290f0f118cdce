"""Check the move review on policies whose faults are known, check its intervals, and write both in docs/review.md."""

from collections.abc import Iterator

import numpy as np

import cambio_env
from cambio_env import Game, Phase, Policy
from cambio_env.engine.moves import Verb
from cambio_env.engine.state import Array
from cambio_env.evaluation.stats import plus_minus
from cambio_env.play.web.review import QUICK
from scripts.doc_blocks import table, write_block

REFERENCE = "champion"
TRUE_DEALS = 20_000
ROUNDS, SEEDS, PRECISE_EFFORT = 12, 6, 5


class Flawed(Policy):
    """A policy that passes in one phase, whenever it may."""

    def __init__(self, policy: Policy, phase: Phase) -> None:
        self.policy, self.name = policy, f"{policy.name} without {phase}"
        self.column = cambio_env.observation_layout()["phase"].start + list(Phase).index(phase)

    def act_batch(self, observations: Array, masks: Array) -> Array:
        passes = (observations[:, self.column] > 0) & (masks[:, Verb.PASS] > 0)
        return np.where(passes, Verb.PASS, self.policy.act_batch(observations, masks))

    def reseed(self, seed: int) -> None:
        self.policy.reseed(seed)


def row(label: str, policy: str | Policy, kind: str | None) -> list[str]:
    costs = cambio_env.review(policy, reference=REFERENCE).costs
    behind = "0"
    if policy != REFERENCE:
        result = cambio_env.evaluate(policy, REFERENCE, deals=TRUE_DEALS, seed=1).reversed()
        behind = plus_minus(result.margin, result.margin_ci)
    charged = f"`{kind}`: {plus_minus(*costs[kind][2:])}" if kind else ""
    return [label, charged, plus_minus(*costs["total"][2:]), behind]


def rounds_of(policy: str, count: int) -> Iterator[Game]:
    """With the policy in seat 0, against the reference."""
    players = [cambio_env.load_policy(name, seed=0) for name in (policy, REFERENCE)]
    for seed in range(count):
        game = Game(seed=seed)
        while (seat := game.current_player) is not None:
            game.play(players[seat].act(game.observe(seat)))
        yield game


def coverage() -> str:
    """How often the intervals of a review as quick as the browser's hold the values of a far longer one."""
    held: dict[str, list[bool]] = {"Disputed": [], "Among the worst, with an interval above zero": []}
    for game in rounds_of("counter", ROUNDS):
        precise = cambio_env.review_game(game, 0, effort=PRECISE_EFFORT, worst=0, seed=SEEDS).moves
        values = {verdict.move: verdict.points_lost for verdict in precise}
        for seed in range(SEEDS):
            found = cambio_env.review_game(game, 0, effort=QUICK, seed=seed)
            disputed = [verdict for verdict in found.moves if verdict.better != verdict.played]
            marked = [each.verdict for each in found.worst if each.verdict.points_lost_ci[0] > 0]
            for hits, verdicts in zip(held.values(), (disputed, marked), strict=True):
                hits += [_holds(verdict.points_lost_ci, values[verdict.move]) for verdict in verdicts]
    rows = [[label, len(hits), f"{np.mean(hits):.1%}"] for label, hits in held.items()]
    return table(["Moves", "Intervals", "That hold the precise value"], rows)


def _holds(interval: tuple[float, float], value: float) -> bool:
    return interval[0] - 1e-9 <= value <= interval[1] + 1e-9


def flaws() -> str:
    reference = cambio_env.load_policy(REFERENCE)
    rows = [
        row(f"`{REFERENCE}`", REFERENCE, None),
        row("The same, but it never snaps", Flawed(reference, Phase.SNAP), "snap"),
        row("The same, but it never uses a King", Flawed(reference, Phase.KING), "king"),
        row("`counter`", "counter", None),
    ]
    return table(["Policy", "Charged to the flaw", "Charged in all", "Truly behind by"], rows)


def main() -> None:
    for name, measure in {"check": flaws, "coverage": coverage}.items():
        content = measure()
        print(content, flush=True)
        write_block("docs/review.md", name, content)


if __name__ == "__main__":
    main()
