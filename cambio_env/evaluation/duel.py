"""One policy against a table of others, over many deals."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from cambio_env.agents.loading import PolicyLike, own_options, policy_for, table_for
from cambio_env.agents.policy import PolicyError
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, check_int, is_list
from cambio_env.evaluation.block import DEALS_PER_SEED, Block, blocks
from cambio_env.evaluation.cautions import kept_warnings
from cambio_env.evaluation.losses import save_losses
from cambio_env.evaluation.result import Result as Result
from cambio_env.evaluation.result import Score
from cambio_env.files import PathLike, check_empty_folder

MONITOR_SEED = DEALS_PER_SEED - 1  # the deals that training watches, apart from those that users evaluate on

Progress: TypeAlias = Callable[[int, int], None]  # is told how much is done, and of what total
Forget: TypeAlias = float | Sequence[float]


def evaluate(
    policy: PolicyLike,
    against: PolicyLike | Sequence[PolicyLike] = "counter",
    num_players: int | None = None,
    deals: int = 10_000,
    seed: int = 0,
    *,
    rules: RulesLike | None = None,
    episode: str = "round",
    forget: Forget | None = None,
    save_games: PathLike | None = None,
    progress: Progress | None = None,
) -> Result:
    """Play `policy` once from every seat of each deal, with `against` in all the other seats, or a list of one each.

    Deal `d` is `Game(seed=seed * 2**32 + d)`. A policy that raises or plays illegally raises `PolicyError`.
    `forget` is one rate for all, or the policy's and then its opponents'. It, the rules and the table size
    default to those of an SB3 model's env, or else to `standard` for two, with no forgetting.
    `save_games` is a new folder for records of the worst losses. `progress` is told the deals done, and of how many.
    """
    duel = Duel(policy, against, num_players, deals, seed, rules, episode, forget)
    if save_games is None:
        return duel.play(Block.play, progress)
    check_empty_folder(save_games)
    result = duel.play(Block.play_keeping_losses, progress)
    return replace(result, saved=save_losses(result.score.losses, duel.setup, save_games))


class Duel:
    """The arguments of `evaluate`, checked and loaded."""

    def __init__(
        self,
        policy: PolicyLike,
        against: PolicyLike | Sequence[PolicyLike],
        num_players: int | None,
        deals: int,
        seed: int,
        rules: RulesLike | None,
        episode: str,
        forget: Forget | None,
    ) -> None:
        own = own_options(policy)
        if isinstance(against, list | tuple):
            opponents, num_players = list(against), _table_size(against, num_players)
        else:
            opponents, num_players = [against], own.get("num_players") if num_players is None else num_players
        rules, num_players = table_for(opponents, own.get("rules") if rules is None else rules, num_players)
        if forget is None:
            forget = own["forget"] if own.get("num_players") == num_players else 0.0
        self.setup = duel_setup(rules, num_players, episode, forget)
        self.deals, self.seed = check_deals(deals, seed)
        if all(_is_same(opponent, opponents[0]) for opponent in opponents):
            del opponents[1:]
        with kept_warnings() as self.warnings:
            self.players = [policy_for(player, self.setup) for player in (policy, *opponents)]

    def play(self, play_one: Callable[[Block], Score], progress: Progress | None = None) -> Result:
        score = Score()
        try:
            for deals in blocks(self.deals, [player.deals_at_once for player in self.players]):
                score.add(play_one(Block(self.setup, self.players, self.seed, deals)))
                if progress is not None:
                    progress(deals.stop, self.deals)
        except PolicyError as error:
            if score.margins.size > 1:
                error.result = self._result(score)
                error.add_note(f"The error's `result` is that of the {score.margins.size:,} deals that were finished.")
            raise
        return self._result(score)

    def _result(self, score: Score) -> Result:
        policy, *opponents = (player.name for player in self.players)
        mixed = opponents if len(opponents) > 1 else []
        return Result(policy, " + ".join(opponents), self.setup, self.seed, score, mixed, self.warnings)


def _table_size(opponents: Sequence[PolicyLike], num_players: int | None) -> int:
    count = check_int("the number of opponents", len(opponents), MIN_PLAYERS - 1, MAX_PLAYERS - 1)
    if num_players is not None and check_int("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS) != count + 1:
        raise CambioError(
            f"{num_players} players need one opponent for each other seat: {num_players - 1}, not {count}"
        )
    return count + 1


def _is_same(one: PolicyLike, other: PolicyLike) -> bool:
    return one is other or (isinstance(one, str | os.PathLike) and one == other)


def evaluate_under(
    setup: Setup, policy: PolicyLike, against: PolicyLike, deals: int, seed: int = MONITOR_SEED
) -> Result:
    """Measure a learner under the options that it trains with."""
    options: dict[str, Any] = {"rules": setup.rules, "episode": setup.episode, "forget": setup.forget}
    return evaluate(policy, against, setup.num_players, deals, seed, **options)


def duel_setup(rules: RulesLike, num_players: int, episode: str, forget: Forget = 0.0) -> Setup:
    """Its `forget` goes clockwise from the policy, wherever that sits."""
    if is_list(forget) and len(forget) == 2:
        forget = [forget[0], *[forget[1]] * (check_int("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS) - 1)]
    return Setup.of(rules, num_players, episode=episode, reward="win", forget=forget, illegal="raise")


def check_deals(deals: int, seed: int) -> tuple[int, int]:
    """An interval needs two deals; the upper limits keep the deals of different seeds apart."""
    return check_int("deals", deals, 2, DEALS_PER_SEED), check_int("seed", seed, 0, DEALS_PER_SEED - 1)
