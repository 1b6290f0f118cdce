"""The evaluation loop: one policy against a table of another, every deal played once from every seat."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from cambio_env.agents.asking import reseed
from cambio_env.agents.copies import needs_copies
from cambio_env.agents.loading import PolicyLike, own_options, policy_for, table_for
from cambio_env.agents.policy import Policy
from cambio_env.agents.policy_file import differences
from cambio_env.agents.seating import Seating
from cambio_env.batch import Games
from cambio_env.engine.moves import Verb
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, PRESETS, RulesLike, resolve_rules, shipped_rule_files
from cambio_env.engine.setup import SUMMARY, Setup
from cambio_env.engine.state import Array
from cambio_env.errors import check_int, is_list
from cambio_env.evaluation.losses import KEPT, Loss, save_losses, worst_losses
from cambio_env.evaluation.stats import Interval, Sums
from cambio_env.evaluation.style import Style, symptoms
from cambio_env.files import PathLike, check_empty_folder, printable

RESULT_VERSION = 1
DEALS_PER_SEED = 2**32
BLOCK = 1000  # deals played together. Policies are reseeded for each block, so blocks can run in any order
MONITOR_SEED = DEALS_PER_SEED - 1  # the deals that training watches, apart from those that users evaluate on
GROUPS = 40  # deals fall into so many groups in turn, for the intervals of ratings


@dataclass
class Score:
    """What some deals came to. One deal's rotation through the seats is one sample."""

    margins: Sums = field(default_factory=Sums)
    wins: Sums = field(default_factory=Sums)
    wins_by_group: list[float] = field(default_factory=lambda: [0.0] * GROUPS)
    styles: tuple[Style, Style] = field(default_factory=lambda: (Style(), Style()))  # the policy's, its opponents'
    losses: list[Loss] = field(default_factory=list)  # the worst, if they were asked for

    def add(self, other: "Score") -> None:
        self.margins, self.wins = self.margins.plus(other.margins), self.wins.plus(other.wins)
        self.wins_by_group = np.add(self.wins_by_group, other.wins_by_group).tolist()
        self.losses = sorted(self.losses + other.losses)[:KEPT]
        for style, more in zip(self.styles, other.styles, strict=True):
            style.add(more)


@dataclass(frozen=True)
class Result:
    """`margin` is the others' mean score less the policy's, per round or match. A win shared by k counts 1/k."""

    policy: str
    against: str
    setup: Setup = field(repr=False)
    seed: int
    score: Score = field(repr=False)
    saved: list[Path] = field(default_factory=list, repr=False, compare=False)  # what `save_games` wrote

    @property
    def deals(self) -> int:
        return self.score.margins.size

    @property
    def margin(self) -> float:
        return self.score.margins.mean

    @property
    def margin_ci(self) -> Interval:
        return self.score.margins.mean_interval()

    @property
    def win_rate(self) -> float:
        return self.score.wins.mean

    @property
    def win_rate_ci(self) -> Interval:
        return self.score.wins.rate_interval()

    def reversed(self) -> "Result":
        """A two-player result from the other side."""
        margins, wins = self.score.margins, self.score.wins
        lost = Sums(wins.size, wins.size - wins.total, wins.size - 2 * wins.total + wins.squares)
        score = Score(margins._replace(total=0 - margins.total), lost, styles=self.score.styles[::-1])
        setup = replace(self.setup, forget=self.setup.forget[::-1])
        return Result(self.against, self.policy, setup, self.seed, score)

    def figures(self) -> dict[str, Any]:
        figures = {name: getattr(self, name) for name in ("deals", "margin", "margin_ci", "win_rate", "win_rate_ci")}
        return {"policy": printable(self.policy), "against": printable(self.against), **figures}

    def to_dict(self) -> dict[str, Any]:
        """As `cambio eval --json` prints it."""
        return {"version": RESULT_VERSION, **self.figures(), **conditions(self.setup, self.seed)}

    def __str__(self) -> str:
        return printable(
            f"{self.policy} against {self.against}, {self.setup.num_players} players, {self.deals:,} deals, "
            f"{describe_conditions(self.setup)}\n"
            f"margin    {self.margin:+.2f} points per {self.setup.episode} "
            f"(95% interval {self.margin_ci[0]:+.2f} to {self.margin_ci[1]:+.2f})\n"
            f"win rate  {self.win_rate:.1%} (95% interval {self.win_rate_ci[0]:.1%} to {self.win_rate_ci[1]:.1%})"
        ) + "".join(f"\nnote: {note}" for note in symptoms(self.score.styles[0], self.setup))


def describe_conditions(setup: Setup) -> str:
    changes = {name: differences(resolve_rules(name), setup.rules) for name in [*PRESETS, *shipped_rule_files()]}
    nearest = min(changes, key=lambda name: len(changes[name]) if name in PRESETS or not changes[name] else math.inf)
    rules = f"{nearest} rules" + (f" with other {', '.join(changes[nearest])}" if changes[nearest] else "")
    return rules + (f", forget {', '.join(map(str, setup.forget))}" if any(setup.forget) else "")


def conditions(setup: Setup, seed: int) -> dict[str, Any]:
    table = {
        "num_players": setup.num_players,
        "episode": setup.episode,
        "seed": seed,
        "rules": setup.rules.model_dump(),
    }
    return table | ({"forget": list(setup.forget)} if any(setup.forget) else {})


def evaluate(
    policy: PolicyLike,
    against: PolicyLike = "counter",
    num_players: int | None = None,
    deals: int = 10_000,
    seed: int = 0,
    *,
    rules: RulesLike | None = None,
    episode: str = "round",
    forget: float | Sequence[float] | None = None,
    save_games: PathLike | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> Result:
    """Play `policy` once from every seat of each deal, with `against` in all the other seats.

    Deal `d` is `Game(seed=seed * 2**32 + d)`. A policy that raises or plays illegally raises `PolicyError`.
    `forget` is one rate for all, or the policy's and then its opponents'. It, the rules and the table size
    default to those of an SB3 model's env, or else to `standard` for two, with no forgetting.
    `save_games` is a new folder for records of the worst losses. `progress` is told the deals done, and of how many.
    """
    rules, num_players = table_for([policy, against], rules, num_players)
    own = own_options(policy)
    if forget is None:
        forget = own["forget"] if own.get("num_players") == num_players else 0.0
    setup = duel_setup(rules, num_players, episode, forget)
    deals, seed = check_deals(deals, seed)
    players, score = (policy_for(policy, setup), policy_for(against, setup)), Score()
    if save_games is not None:
        check_empty_folder(save_games)
    for block in blocks(deals):
        score.add(play_block(setup, players, seed, block, keep_losses=save_games is not None))
        if progress is not None:
            progress(block.stop, deals)
    names = players[0].name, players[1].name
    saved = [] if save_games is None else save_losses(score.losses, setup, names, save_games)
    return Result(*names, setup, seed, score, saved)


def evaluate_under(
    setup: Setup, policy: PolicyLike, against: PolicyLike, deals: int, seed: int = MONITOR_SEED
) -> Result:
    """Measure a learner under the options that it trains with."""
    options: dict[str, Any] = {"rules": setup.rules, "episode": setup.episode, "forget": setup.forget}
    return evaluate(policy, against, setup.num_players, deals, seed, **options)


def duel_setup(rules: RulesLike, num_players: int, episode: str, forget: float | Sequence[float] = 0.0) -> Setup:
    """Its `forget` goes clockwise from the policy, wherever that sits."""
    if is_list(forget) and len(forget) == 2:
        forget = [forget[0], *[forget[1]] * (check_int("num_players", num_players, MIN_PLAYERS, MAX_PLAYERS) - 1)]
    return Setup.of(rules, num_players, episode=episode, reward="win", forget=forget, illegal="raise")


def check_deals(deals: int, seed: int) -> tuple[int, int]:
    """An interval needs two deals; the upper limits keep the deals of different seeds apart."""
    return check_int("deals", deals, 2, DEALS_PER_SEED), check_int("seed", seed, 0, DEALS_PER_SEED - 1)


def blocks(deals: int) -> Iterator[range]:
    return (range(first, min(first + BLOCK, deals)) for first in range(0, deals, BLOCK))


def play_block(
    setup: Setup, players: tuple[Policy, Policy], seed: int, block: range, *, keep_losses: bool = False
) -> Score:
    seats, score = setup.num_players, Score()
    deal_seeds = np.array(block, np.uint64) + np.uint64(seed * DEALS_PER_SEED)
    # The games are dealt for whichever player reads glimpses, since those can give a summary too.
    obs_type = next((player.obs_type for player in players if player.obs_type != SUMMARY), SUMMARY)
    games = Games(setup.with_obs_type(obs_type), len(block) * seats, deal_seeds.repeat(seats))
    lineups = np.tile(1 - np.eye(seats, dtype=np.int64), (len(block), 1))  # 0: the policy; 1: its opponent
    rates = [np.roll(setup.forget, seat) for seat in range(seats)]
    games.states["options"]["forget"][:, :seats] = np.tile(rates, (len(block), 1))
    *policy_seeds, copy_seed = np.random.SeedSequence([seed, block.start]).generate_state(3).tolist()
    for player, policy_seed in zip(players, policy_seeds, strict=True):
        reseed(player, policy_seed)
    one_by_one = any(map(needs_copies, players))  # so that a `reset` policy needs a copy only for each seat
    seating, log = Seating(len(lineups), seats, players, copy_seed), []

    def watch(rows: Array, actions: Array) -> None:
        _watch(score, games, lineups, rows)
        log.append((rows, actions))

    for rows in games.rows[:, None] if one_by_one else [games.rows]:
        seating.seat(rows, lineups[rows])
        seating.advance(games, rows, watch)
        seating.vacate(rows)
    margins = _add_up(score, games, lineups, block)
    if keep_losses:
        score.losses = worst_losses(margins, deal_seeds.repeat(seats), lineups.argmin(axis=1), log)
    return score


def _watch(score: Score, games: Games, lineups: Array, rows: Array) -> None:
    rows = rows[games.states["legal"][rows, Verb.DRAW] != 0]  # those about to start a turn
    movers = lineups[rows, games.seats[rows]]
    for index in set(movers.tolist()):
        score.styles[index].watch(games, rows[movers == index])


def _add_up(score: Score, games: Games, lineups: Array, block: range) -> Array:
    """Fill in the score, and return the policy's margin in each game."""
    seats, own = games.setup.num_players, lineups == 0
    points = games.states["new_totals"][:, :seats]
    leads = points.sum(axis=1) - seats * points[own]  # whole numbers, so that a tie comes to exactly zero
    winners = games.rewards >= 0  # the `win` reward is negative for losers alone
    shares = winners[own] / winners.sum(axis=1)
    deal_leads, deal_wins = (values.reshape(-1, seats).mean(axis=1) for values in (leads, shares))
    score.margins, score.wins = Sums.of(deal_leads / (seats - 1)), Sums.of(deal_wins)
    score.wins_by_group = np.bincount(np.array(block) % GROUPS, deal_wins, GROUPS).tolist()
    tally = games.take_tally()
    for index, style in enumerate(score.styles):
        style.count({name: int(counts[lineups == index].sum()) for name, counts in tally.items()})
    return leads / (seats - 1)
