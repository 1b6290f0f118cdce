"""One policy against a table of others, over many deals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.loading import PolicyLike, load_all, load_policy
from cambio_env.agents.own_table import table_for
from cambio_env.agents.policy import PolicyError
from cambio_env.agents.side import Side, sit_all, sit_down
from cambio_env.agents.spec import Forget
from cambio_env.documented import explained_by
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, check_int
from cambio_env.evaluation.block import DEALS_PER_SEED, Block, blocks
from cambio_env.evaluation.result import Result as Result
from cambio_env.evaluation.result import Score
from cambio_env.evaluation.worst_games import save_losses
from cambio_env.files import PathLike, check_empty_folder

DEALS = 10_000
TEXT_DEALS = 100  # each takes dozens of calls, which may be paid for
ROUNDS_PER_MATCH = 10  # or so, which the default number of deals allows for
MONITOR_SEED = DEALS_PER_SEED - 1  # the deals that training watches, apart from those that users evaluate on

Progress: TypeAlias = Callable[[int, int], None]  # is told how much is done, and of what total


@explained_by(load_policy)
def evaluate(
    policy: PolicyLike,
    against: PolicyLike | Sequence[PolicyLike] = "counter",
    num_players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    rules: RulesLike | None = None,
    episode: str | None = None,
    forget: Forget | None = None,
    save_games: PathLike | None = None,
    progress: Progress | None = None,
) -> Result:
    """Play a policy once from every seat of each deal, and give its margin and win rate with 95% intervals.

    A policy that raises or plays illegally raises `PolicyError`. Then, or after Ctrl-C, the exception's `result` is
    that of the finished deals.

    Args:
        against: A policy for all the other seats, or a list with one for each, which change places from deal to deal.
        num_players: By default, what the policies were made for, or else 2.
        deals: By default 10,000, or 100 with a text policy, and a tenth of that for matches.
        seed: Below 2**32. Deal `d` is `Game(seed=seed * 2**32 + d)`, so different seeds share no deals.
        rules: By default, what the policies were made for, or else `standard`.
        episode: `"round"` or `"match"`. By default, what the policies were made for.
        forget: One rate of forgetting for all, or the policy's and then its opponents'. By default, as in training.
        save_games: A new folder for records of the ten worst losses, which `cambio serve` replays.
        progress: Is called with the work done and its total.
    """
    table = {"rules": rules, "num_players": num_players, "episode": episode, "forget": forget}
    duel = Duel(policy, against, deals, seed, table)
    if save_games is None:
        return duel.play(Block.play, progress)
    check_empty_folder(save_games)
    result = duel.play(Block.play_keeping_losses, progress)
    return replace(result, saved=save_losses(result.score.losses, save_games))


class Duel:
    """The arguments of `evaluate`, checked and loaded."""

    def __init__(
        self,
        policy: PolicyLike,
        against: Any,
        deals: int | None,
        seed: int,
        table: dict[str, Any],
        others: Sequence[LoadedPolicy] = (),
        usual_deals: int = DEALS,
    ) -> None:
        """`table` has the arguments of `table_for`. `others` have a say in the table, and no seat."""
        if isinstance(against, list | tuple):
            table = table | {"num_players": _table_size(against, table["num_players"])}
        players = load_all([policy, *(against if isinstance(against, list | tuple) else [against])])
        self.setup = replace(table_for(players, **table, others=others), reward="win")
        deals = default_deals(usual_deals, self.setup, players) if deals is None else deals
        self.deals, self.seed = check_deals(deals, seed)
        if len(set(players[1:])) == 1:
            opponents = [sit_down(players[1], self.setup, range(1, self.setup.num_players)).warn()]
        else:
            opponents = sit_all(players[1:], self.setup, [[seat] for seat in range(1, len(players))])
        self.sides = [sit_down(players[0], self.setup).warn(), *opponents]

    def play(self, play_one: Callable[[Block], Score], progress: Progress | None = None) -> Result:
        score = Score()
        try:
            for deals in blocks(self.deals, [side.policy.deals_at_once for side in self.sides]):
                score = score.plus(play_one(Block(self.setup, self.sides, self.seed, deals)))
                if progress is not None:
                    progress(deals.stop, self.deals)
        except (PolicyError, KeyboardInterrupt) as error:
            if score.margins.size > 1:
                error.result = self._result(score)  # type: ignore[union-attr]
                error.add_note(f"The error's `result` is that of the {score.margins.size:,} deals that were finished.")
            raise
        return self._result(score)

    def _result(self, score: Score) -> Result:
        policy, *opponents = (side.name for side in self.sides)
        return Result(policy, " + ".join(opponents), self.setup, self.seed, score, opponents, notes_of(self.sides))


def _table_size(opponents: Sequence[PolicyLike], num_players: int | None) -> int:
    count = check_int("the number of opponents", len(opponents), MIN_PLAYERS - 1, MAX_PLAYERS - 1)
    if num_players is not None and check_int("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS) != count + 1:
        raise CambioError(
            f"{num_players} players need one opponent for each other seat: {num_players - 1}, not {count}"
        )
    return count + 1


def notes_of(sides: Sequence[Side]) -> list[str]:
    return list(dict.fromkeys(note for side in sides for note in side.notes))


def default_deals(of_rounds: int, setup: Setup, players: Sequence[LoadedPolicy] = ()) -> int:
    of_rounds = TEXT_DEALS if any(player.deals_at_once for player in players) else of_rounds
    return of_rounds // ROUNDS_PER_MATCH if setup.episode == "match" else of_rounds


def evaluate_under(
    setup: Setup, policy: PolicyLike, against: PolicyLike, deals: int | None, seed: int = MONITOR_SEED
) -> Result:
    """Measure a learner under the options that it trains with."""
    options: dict[str, Any] = {"rules": setup.rules, "episode": setup.episode, "forget": setup.forget}
    return evaluate(policy, against, setup.num_players, deals, seed, **options)


def check_deals(deals: int, seed: int) -> tuple[int, int]:
    """An interval needs two deals; the upper limits keep the deals of different seeds apart."""
    return check_int("deals", deals, 2, DEALS_PER_SEED), check_int("seed", seed, 0, DEALS_PER_SEED - 1)
