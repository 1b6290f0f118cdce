"""An agent against a table of others, played through the agent's own env."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from cambio_env.agents.loading import load_all
from cambio_env.agents.own_table import table_for
from cambio_env.agents.policy import PolicyError
from cambio_env.agents.wrappers import LOAN, Inner, gathered, inner_envs
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, IllegalMove, keeping
from cambio_env.evaluation import duel
from cambio_env.evaluation.block import blocks, note_outcomes
from cambio_env.evaluation.own_env.agent import agent_for
from cambio_env.evaluation.own_env.normalizers import frozen
from cambio_env.evaluation.own_env.stepping import stepper_for
from cambio_env.evaluation.own_env.trial import Plan, Report
from cambio_env.evaluation.result import Result, Score

_FIELDS = ("rules", "num_players", "episode", "forget")
_PATIENCE = 1000  # steps, in which every env that has games left must make a move
_COUNTED = {
    "illegal": "{name} chose {count:,} illegal actions, for which its env played at random",
    "cuts": "its env cut short {count:,} episodes, and their games went on after the reset",
}


class EnvDuel:
    """The arguments of `evaluate`, checked and loaded. `table` has those that the env must agree with."""

    def __init__(
        self,
        agent: Any,
        against: Any,
        deals: int | None,
        seed: int,
        table: dict[str, Any],
        env: Any,
        deterministic: bool | None,
    ) -> None:
        self._stepper, self._inners = stepper_for(env), _ours_in(env)
        setups, self._sizes, together = zip(*gathered(self._inners, "cambio_offer"), strict=True)
        if len(set(zip(setups, together, strict=True))) > 1:
            raise CambioError("the envs within this one play at different tables, and a result is of one")
        self._own_table = setups[0]
        self._setup = _checked_table(self._own_table, table)
        if isinstance(against, list | tuple):
            duel.table_size(against, self._setup.num_players)
        opponents = load_all(against if isinstance(against, list | tuple) else [against])
        self._sides = [side.warn() for side in duel.seat_others(opponents, self._own_table)]
        self._agent = agent_for(agent, deterministic, env, self._own_table, together[0])
        deals = duel.default_deals(duel.DEALS, self._setup, opponents) if deals is None else deals
        self._deals, self._seed = duel.check_deals(deals, seed)
        self._counts: Counter[str] = Counter()
        self._plan(range(0), False).table(self._own_table, 1, together[0])  # a refusal would end a worker's process

    def play(self, progress: duel.Progress | None, by_deal: bool, keeps_losses: bool) -> Result:
        score = Score()

        def finished() -> Result | None:
            return self._result(score) if score.margins.size > 1 else None

        with keeping(finished), self._borrowing():
            for deals in blocks(self._deals, [side.policy.deals_at_once for side in self._sides]):
                score = score.plus(self._play_block(deals, keeps_losses), by_deal)
                if progress is not None:
                    progress(score.margins.size, self._deals)
        return self._result(score)

    @contextlib.contextmanager
    def _borrowing(self) -> Iterator[None]:
        """Afterwards the env and its wrappers are at the start of episodes of their own."""
        with frozen(self._stepper.env, self._inners):
            self._stepper.reset()  # so that a seed that waits for the next reset goes to its own games
            try:
                yield
            finally:
                self._lend([None] * len(self._sizes))
                self._stepper.reset()

    def _plan(self, games: range, keeps_losses: bool) -> Plan:
        return Plan(self._agent.name, [side.policy for side in self._sides], self._seed, games, keeps_losses)

    def _lend(self, plans: Sequence[Plan | None]) -> None:
        remaining = iter(plans)
        for inner in self._inners:
            inner.set(LOAN, [next(remaining) for _ in inner.get("cambio_offer")])

    def _play_block(self, deals: range, keeps_losses: bool) -> Score:
        """Each env within gets its share of the games, by how many it plays at once."""
        seats = self._setup.num_players
        games = range(deals.start * seats, deals.stop * seats)
        ends = np.cumsum(self._sizes) * len(games) // sum(self._sizes)
        self._lend([self._plan(games[start:end], keeps_losses) for start, end in zip([0, *ends], ends, strict=False)])
        (seed,) = np.random.SeedSequence([self._seed, deals.start]).generate_state(1).tolist()
        with self._agent.seeded(seed):
            self._stepper.reset(seed // 2)  # SB3 adds each env's index to it
            reports = self._play_out()
        score = Score()
        for report in reports:
            score = score.plus(Score(styles=report.styles(), losses=report.losses))
            self._counts.update({name: getattr(report, name) for name in _COUNTED})
        leads = np.concatenate([report.leads for report in reports])
        note_outcomes(score, deals, leads, np.concatenate([report.shares for report in reports]))
        return score

    def _play_out(self) -> list[Report]:
        """Step the env until all its games are played."""
        reports: list[Report] = gathered(self._inners, LOAN)
        while True:
            before = [report.steps for report in reports]
            for _ in range(_PATIENCE):
                reports = self._step()
                if not any(report.left for report in reports):
                    return reports
            if any(report.left and report.steps == steps for report, steps in zip(reports, before, strict=True)):
                raise CambioError("the steps do not reach the env that was within the wrappers when evaluation began")

    def _step(self) -> list[Report]:
        action, name = self._agent.act(self._stepper), self._agent.name
        try:
            self._stepper.step(action)
        except IllegalMove as error:
            raise PolicyError(f"policy {name} chose an illegal action: {error}") from error
        reports = gathered(self._inners, LOAN)
        if self._own_table.illegal == "terminate" and any(report.illegal for report in reports):
            raise PolicyError(f"policy {name} chose an illegal action, which ended a game with no score")
        return reports

    def _result(self, score: Score) -> Result:
        agent, opponents = self._agent, [side.name for side in self._sides]
        counted = [_COUNTED[kind].format(name=agent.name, count=count) for kind, count in self._counts.items() if count]
        notes = [*agent.notes, *duel.notes_of(self._sides), *counted]
        if self._own_table.snap_mask == "remembered":
            notes.append("as in its env, every player is asked to snap only cards that it knows to match")
        ids = [agent.identity, *(side.policy.identity for side in self._sides)]
        ways = [agent.deterministic, *(side.policy.plays_likeliest for side in self._sides)]
        against = " + ".join(opponents)
        return Result(agent.name, against, self._setup, self._seed, score, opponents, notes, ids, ways=ways)


def _ours_in(env: Any) -> list[Inner]:
    inners = inner_envs(env)
    if not inners:
        raise CambioError(
            "found no env of ours within some part of this one. It must wrap Cambio's Gymnasium, vector or parallel "
            "env, and SuperSuit's concat_vec_envs needs num_cpus=0"
        )
    return inners


def _checked_table(own: Setup, named: dict[str, Any]) -> Setup:
    """The env's table as a result states it. Raises if the caller has named another."""
    fields = {field: getattr(own, field) for field in _FIELDS}
    for field, value in named.items():
        # Without the env's rates, which would not fit another number of players.
        asked: dict[str, Any] = fields | {"forget": 0} | {field: value}
        if value is not None and getattr(table_for([None], **asked), field) != fields[field]:
            raise CambioError(f"the table is the env's, which has other {field}: leave {field} out")
    return replace(table_for([None], **fields), reward="win")
