"""One policy against a table of others, over many deals."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.loading import PolicyLike, check_deterministic, load, load_all, load_playing, load_policy
from cambio_env.agents.own_table import table_for
from cambio_env.agents.side import Side, sit_all, sit_down
from cambio_env.agents.spec import Forget
from cambio_env.agents.stated import notes_on_sampling
from cambio_env.documented import explained_by
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, RulesLike
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, check_int, keeping
from cambio_env.evaluation.baseline import Comparison, seat_baseline
from cambio_env.evaluation.block import DEALS_PER_SEED, EVALUATED_DEALS, Block, blocks
from cambio_env.evaluation.pool import check_workers, pool_of
from cambio_env.evaluation.result import Result as Result
from cambio_env.evaluation.result import Score
from cambio_env.evaluation.stats import Sums
from cambio_env.evaluation.worst_games import save_losses
from cambio_env.files import PathLike, check_empty_folder

DEALS = 10_000
TEXT_DEALS = 100  # each takes dozens of calls, which may be paid for
ROUNDS_PER_MATCH = 10  # or so, which the default number of deals allows for
BASELINE_DEALS, _BASELINE_BLOCK = 500, 100  # each deal takes thousands of play-outs
MONITOR_SEED = DEALS_PER_SEED - 1  # the deals that training watches, apart from those that users evaluate on

Progress: TypeAlias = Callable[[int, int], None]  # is told how much is done, and of what total
PlayOne: TypeAlias = Callable[..., Score]  # is given a block and, with a baseline, a watch


@explained_by(load_policy)
def evaluate(
    policy: PolicyLike,
    against: PolicyLike | Sequence[PolicyLike] = "counter",
    num_players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    baseline: PolicyLike | None = None,
    rules: RulesLike | None = None,
    episode: str | None = None,
    forget: Forget | None = None,
    env: Any = None,
    deterministic: bool | None = None,
    by_deal: bool = False,
    workers: int = 1,
    save_games: PathLike | None = None,
    progress: Progress | None = None,
) -> Result:
    """Play a policy once from every seat of each deal, and give its margin and win rate with 95% intervals.

    A policy that raises or plays illegally raises `PolicyError`. After any error, or Ctrl-C, the exception's `result`
    is that of the finished deals.

    Args:
        against: A policy for all the other seats, or a list with one for each, which change places from deal to deal.
        num_players: By default, what the policies were made for, or else 2.
        deals: By default 10,000, or 500 with a baseline, or 100 with a text policy, and a tenth of that for matches.
        seed: Below 2**32. Deal `d` is `Game(seed=seed * 2**32 + d)`, so different seeds share no deals.
        baseline: A policy with no memory. The result then has `gain`: the policy's margin less the one that this would
            have. It costs the policy no move, and needs far fewer deals than a margin if the two play much alike.
        rules: By default, what the policies were made for, or else `standard`.
        episode: `"round"` or `"match"`. By default, what the policies were made for.
        forget: One rate of forgetting for all, or the policy's and then its opponents'. By default, as in training.
        env: Play through this env and all its wrappers, at its table: a Gymnasium env or vector env, an SB3 `VecEnv` or
            a PettingZoo parallel env. The policy may then be any model with SB3's `predict`, or a function of the
            observation and the info. Afterwards the env is reset, with its own opponents.
        by_deal: Keep each deal's margin, for `rows("deals")` and `to_dict()`.
        workers: Processes, which take 1,000 deals at a time, and do not change the result. An object that cannot be
            pickled needs 1.
        save_games: A new folder for records of the ten worst losses, which `cambio serve` replays.
        progress: Is called with the work done and its total.
    """
    table = {"rules": rules, "num_players": num_players, "episode": episode, "forget": forget}
    workers = check_workers(workers)
    deterministic = check_deterministic(deterministic)
    if save_games is not None:
        check_empty_folder(save_games)
    if env is None:
        policy = policy if deterministic is None else load_playing(policy, deterministic)
        duel = Duel(policy, against, deals, seed, table, baseline=baseline)
        result = duel.play(Block.play if save_games is None else Block.play_keeping_losses, progress, by_deal, workers)
    elif baseline is not None:
        raise CambioError("a baseline needs copies of each game, which an env cannot give: leave out one of the two")
    elif workers == 1:
        from cambio_env.evaluation.own_env.duel import EnvDuel  # which builds on this module

        in_env = EnvDuel(policy, against, deals, seed, table, env, deterministic)
        result = in_env.play(progress, by_deal, keeps_losses=save_games is not None)
    else:
        raise CambioError("an env cannot be shared among workers: leave workers out, or give an env with more games")
    if save_games is None:
        return result
    with keeping(lambda: result):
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
        baseline: PolicyLike | None = None,
    ) -> None:
        """`table` has the arguments of `table_for`. `others` have a say in the table, and no seat."""
        if isinstance(against, list | tuple):
            table = table | {"num_players": table_size(against, table["num_players"])}
        self._sources = [policy, *(against if isinstance(against, list | tuple) else [against])]
        players = load_all(self._sources)
        self._loaded = list(players)
        if baseline is not None:  # which goes last to the workers
            self._sources.append(baseline)
            self._loaded.append(load(baseline))
            others, usual_deals = [*others, self._loaded[-1]], BASELINE_DEALS
        self.setup = replace(table_for(players, **table, others=others), reward="win")
        deals = default_deals(usual_deals, self.setup, players) if deals is None else deals
        self.deals, self.seed = check_deals(deals, seed)
        self.sides = _seated(players, self.setup)
        self._baseline = None if baseline is None else seat_baseline(self._loaded[-1], self.setup, self.sides)
        for side in dict.fromkeys(filter(None, [*self.sides, self._baseline])):
            side.warn()

    def play(
        self, play_one: PlayOne, progress: Progress | None = None, by_deal: bool = False, workers: int = 1
    ) -> Result:
        """Blocks come in order, so that sums round alike for any number of workers."""
        limits = [player.deals_at_once for player in self._loaded]
        job, limits = (_play_block, limits) if self._baseline is None else (_play_compared, [*limits, _BASELINE_BLOCK])
        jobs = (partial(job, play_one, self.setup, self.seed, deals) for deals in blocks(self.deals, limits))
        score = Score()

        def finished() -> Result | None:
            return self._result(score) if score.margins.size > 1 else None

        with keeping(finished), pool_of(self._loaded, self._sources, workers) as run:
            for more in run(jobs):
                score = score.plus(more, by_deal)
                if progress is not None:
                    progress(score.margins.size, self.deals)
        return self._result(score)

    def _result(self, score: Score) -> Result:
        policy, *opponents = (side.name for side in self.sides)
        notes = notes_of([*filter(None, [*self.sides, self._baseline])])
        ids, ways = [side.policy.identity for side in self.sides], [side.policy.plays_likeliest for side in self.sides]
        result = Result(policy, " + ".join(opponents), self.setup, self.seed, score, opponents, notes, ids, ways=ways)
        if self._baseline is None:
            return result
        return replace(result, baseline=self._baseline.name, baseline_id=self._baseline.policy.identity)


def _seated(players: Sequence[LoadedPolicy], setup: Setup) -> list[Side]:
    return [sit_down(players[0], setup), *seat_others(players[1:], setup)]


def seat_others(opponents: Sequence[LoadedPolicy], setup: Setup) -> list[Side]:
    """One side for all the seats but the first, or one for each."""
    if len(set(opponents)) == 1:
        return [sit_down(opponents[0], setup, range(1, setup.num_players))]
    return sit_all(opponents, setup, [[seat] for seat in range(1, setup.num_players)], quiet=True)


def _play_block(play_one: PlayOne, setup: Setup, seed: int, deals: range, players: Sequence[LoadedPolicy]) -> Score:
    return play_one(Block(setup, _seated(players, setup), seed, deals))


def _play_compared(play_one: PlayOne, setup: Setup, seed: int, deals: range, players: Sequence[LoadedPolicy]) -> Score:
    """The last of the players is the baseline."""
    block = Block(setup, _seated(players[:-1], setup), seed, deals)
    comparison = Comparison(seat_baseline(players[-1], setup, block.sides), block)
    score = play_one(block, comparison.watch)
    score.gains = Sums.of(comparison.gains())
    return score


def table_size(opponents: Sequence[PolicyLike], num_players: int | None) -> int:
    count = check_int("the number of opponents", len(opponents), MIN_PLAYERS - 1, MAX_PLAYERS - 1)
    if num_players is not None and check_int("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS) != count + 1:
        raise CambioError(
            f"{num_players} players need one opponent for each other seat: {num_players - 1}, not {count}"
        )
    return count + 1


def notes_of(sides: Sequence[Side]) -> list[str]:
    on_sampling = [note for side in sides for player in side.players for note in notes_on_sampling(player)]
    return list(dict.fromkeys([*(note for side in sides for note in side.notes), *on_sampling]))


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
    return check_int("deals", deals, 2, EVALUATED_DEALS), check_int("seed", seed, 0, DEALS_PER_SEED - 1)
