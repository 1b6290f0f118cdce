"""Playing any policies at a table, for the finished games themselves."""

from collections.abc import Sequence

import numpy as np

from cambio_env.agents.loading import PolicyLike, load_all, load_policy
from cambio_env.agents.own_table import table_for
from cambio_env.agents.side import sit_all
from cambio_env.agents.spec import Forget
from cambio_env.agents.table import Table, one_lineup
from cambio_env.batch import Games
from cambio_env.documented import explained_by
from cambio_env.engine.rules import MAX_PLAYERS, MIN_PLAYERS, RulesLike
from cambio_env.errors import WrongType, brief, check_int
from cambio_env.evaluation.block import DEALS_PER_SEED, blocks, deal_seeds
from cambio_env.evaluation.duel import evaluate
from cambio_env.game import Game

MAX_DEALS = 1_000_000


@explained_by(load_policy, evaluate)
def play_games(
    policies: Sequence[PolicyLike],
    deals: int = 1,
    seed: int = 0,
    *,
    rules: RulesLike | None = None,
    episode: str | None = None,
    forget: Forget | None = None,
    snap_mask: str = "all",
) -> list[Game]:
    """Play policies against each other, and give each round as a finished `Game`, deal by deal.

    A match gives all its rounds in order, and `match_is_over` marks the last.

    Args:
        policies: One for each seat, from seat 0.
        deals: How many rounds or matches to play, up to 1,000,000.
        forget: One rate of forgetting for all, or one for each seat. By default, as in training.
        snap_mask: With `"remembered"`, a player is asked to snap only cards that they know to match.
    """
    if not isinstance(policies, list | tuple):
        raise WrongType(f"policies must be a list with one for each seat, not {brief(policies)}")
    num_players = check_int("the number of policies", len(policies), MIN_PLAYERS, MAX_PLAYERS)
    deals, seed = check_int("deals", deals, 1, MAX_DEALS), check_int("seed", seed, 0, DEALS_PER_SEED - 1)
    loaded = load_all(policies)
    setup = table_for(loaded, rules, num_players, episode, forget).with_snap_masks(snap_mask)
    by_seat = sit_all(loaded, setup, [[seat] for seat in range(num_players)])
    sides = list(dict.fromkeys(by_seat))
    lineup = one_lineup(*map(sides.index, by_seat))
    rounds = []
    for block in blocks(deals, [policy.deals_at_once for policy in loaded]):
        games = Games(setup, len(block), logged=True)
        games.seed(games.rows, deal_seeds(seed, block))
        table = Table(games, sides)
        table.reseed(np.random.default_rng([seed, block.start]))
        for rows in table.batches():
            table.deal(rows, lineup)
            table.play_on(rows)
            table.vacate(rows)
        rounds += [game for row in games.rows.tolist() for game in games.rounds(row)]
    return rounds
