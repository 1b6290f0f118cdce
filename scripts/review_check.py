"""Check the move review on policies whose faults are known, and write the table in docs/review.md."""

import numpy as np

import cambio_env
from cambio_env import Phase, Policy
from cambio_env.engine.moves import Verb
from cambio_env.engine.state import Array
from cambio_env.evaluation.stats import plus_minus
from scripts.doc_blocks import table, write_block

REFERENCE = "champion"
TRUE_DEALS = 20_000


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


def main() -> None:
    reference = cambio_env.load_policy(REFERENCE)
    rows = [
        row(f"`{REFERENCE}`", REFERENCE, None),
        row("The same, but it never snaps", Flawed(reference, Phase.SNAP), "snap"),
        row("The same, but it never uses a King", Flawed(reference, Phase.KING), "king"),
        row("`counter`", "counter", None),
    ]
    content = table(["Policy", "Charged to the flaw", "Charged in all", "Truly behind by"], rows)
    write_block("docs/review.md", "check", content)
    print(content)


if __name__ == "__main__":
    main()
