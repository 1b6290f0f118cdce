"""The players and rule sets on offer. A request can only pick from these, so it never names a file or a module."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from cambio_env.agents.loading import any_table_policy, policy_for
from cambio_env.agents.policy import Policy
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.agents.seating import OUTSIDE, Seating
from cambio_env.batch.one_game import ONLY
from cambio_env.engine.rules import PRESETS, Rules, resolve_rules, shipped_rule_files
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, unknown
from cambio_env.files import printable
from cambio_env.game.narrate import YOU
from cambio_env.play.web.titles import short_names

T = TypeVar("T")


@dataclass(frozen=True)
class Player:
    """A policy with a memory of some quality."""

    title: str
    about: str
    policy: str
    forget: float = 0.0
    model: bytes | None = field(default=None, repr=False)  # a file's contents, read once at the start

    def load(self, setup: Setup, seed: int | None) -> tuple[Policy, list[str]]:
        """The policy for this table, and any warnings that the person should see."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                policy = self._policy_for(setup, seed)
            except CambioError as error:
                raise CambioError(f"{self.title} cannot play at this table: {error}") from None
        return policy, [str(warning.message) for warning in caught if warning.category is UserWarning]

    def _policy_for(self, setup: Setup, seed: int | None) -> Policy:
        if self.model is None:
            return policy_for(self.policy, setup, seed)
        return FilePolicy(self.policy, self.model, setup, seed)


LEVELS = {
    "beginner": Player("Beginner", "Simple play, and often forgets a card", "greedy", forget=0.15),
    "casual": Player("Casual", "Simple play, with a perfect memory", "greedy"),
    "skilled": Player("Skilled", "Counts cards, but sometimes forgets one", "counter", forget=0.1),
    "expert": Player("Expert", "Counts cards, and forgets nothing", "counter"),
    "champion": Player("Champion", "A network trained by self-play", "champion"),
    "champion-memory": Player(
        "Memory champion", "A network that must remember, as you do. Two players", "champion-memory"
    ),
    "random": Player("Random", "Any legal move, wild snaps included", "random"),
}
ADVISER = "champion"


@dataclass(frozen=True)
class Lineup:
    """Who sits where. The person's seat has no player and no policy."""

    setup: Setup
    players: list[Player | None]
    policies: dict[Player, Policy]
    notices: list[str]

    @property
    def titles(self) -> list[str]:
        """By seat, as a record names them."""
        return [player.title if player else YOU for player in self.players]

    def sit_down(self) -> Seating:
        """For one round or match."""
        seating, distinct = Seating(1, len(self.players), list(self.policies.values())), list(self.policies)
        seating.seat(ONLY, [OUTSIDE if player is None else distinct.index(player) for player in self.players])
        return seating


class Roster:
    def __init__(self, policy_files: Sequence[str] = ()) -> None:
        titles = short_names(policy_files, taken=[YOU, *(level.title for level in LEVELS.values())])
        files = map(_file_player, policy_files, titles)
        self.files = {f"file-{number}": player for number, player in enumerate(files, 1)}
        self.players = LEVELS | self.files
        self.rule_sets: dict[str, Rules] = {name: resolve_rules(name) for name in [*PRESETS, *shipped_rule_files()]}

    def player(self, key: str) -> Player:
        return _pick("player", key, self.players)

    def known_as(self, name: str) -> Player | None:
        """The player that a record means: the browser writes titles, and evaluation writes what was typed."""
        for player in self.players.values():
            if name == player.title or (name == player.policy and not player.forget):
                return replace(player, title=name)
        return None

    def lineup(self, rule_set: str, keys: Sequence[str | None], seed: int) -> Lineup:
        """A table with a player for each key, and the person where the key is None."""
        players = [None if key is None else self.player(key) for key in keys]
        forget = [player.forget if player else 0.0 for player in players]
        setup = Setup.of(_pick("rule set", rule_set, self.rule_sets), len(players), forget=forget)
        distinct = dict.fromkeys(filter(None, players))
        loaded = {player: player.load(setup, seed + number) for number, player in enumerate(distinct)}
        policies = {player: policy for player, (policy, _) in loaded.items()}
        return Lineup(setup, players, policies, [notice for _, notices in loaded.values() for notice in notices])


def _pick(what: str, key: str, options: Mapping[str, T]) -> T:
    if key not in options:
        raise unknown(what, key, options)
    return options[key]


def _file_player(path: str, title: str) -> Player:
    policy = any_table_policy(path, Setup.of())
    table = "any table" if policy.metadata.reads_rules else f"{policy.setup.num_players} players"
    return Player(title, f"{printable(path)}, for {table}", path, model=policy.model)
