"""The players and rule sets on offer. A request can only pick from these, so it never names a file or a module."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from cambio_env.agents.file_set import FileSet
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.loading import load
from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.agents.seated import SeatedPolicy, as_policy
from cambio_env.agents.side import Side, sit_down
from cambio_env.agents.table import OUTSIDE, Table, one_lineup
from cambio_env.batch import Games
from cambio_env.batch.seeds import spread_seeds
from cambio_env.engine.rules import PRESETS, Rules, resolve_rules, shipped_rule_files
from cambio_env.engine.setup import Setup
from cambio_env.errors import CambioError, check_choice
from cambio_env.evaluation.worst_games import record_fingerprint
from cambio_env.files import printable
from cambio_env.game import Game
from cambio_env.game.narrate import YOU
from cambio_env.play.web.titles import short_names


@dataclass(frozen=True)
class Profile:
    """A policy with a memory of some quality."""

    title: str
    about: str = field(compare=False)
    policy: str
    forget: float = field(default=0.0, compare=False)
    file: LoadedPolicy | None = field(default=None, repr=False)  # read once, at the start

    def sit(self, setup: Setup, seats: Sequence[int] = (0,)) -> tuple[Side, list[str]]:
        """Its side at this table, and any notice. The package's own words name files and fields, so these don't."""
        policy = (self.file or load(self.policy)).for_table(setup)
        if not policy.spec.fits(setup):
            size = policy.spec.num_players
            need = "with as many cards as it learnt to hold" if size == setup.num_players else f"in a game for {size}"
            raise CambioError(f"{self.title} can only play {need}")
        side = sit_down(policy, setup, seats)
        return side, [f"{self.title} did not learn this kind of game, and may play it badly."] if side.cautions else []

    def load(self, setup: Setup) -> tuple[SeatedPolicy, list[str]]:
        """The same as a policy to ask about positions."""
        side, notices = self.sit(setup)
        return as_policy(side, setup), notices


LEVELS = {
    "beginner": Profile("Beginner", "Simple play, and often forgets a card", "greedy", forget=0.15),
    "casual": Profile("Casual", "Simple play, with a perfect memory", "greedy"),
    "skilled": Profile("Skilled", "Counts cards, but sometimes forgets one", "counter", forget=0.1),
    "expert": Profile("Expert", "Counts cards, and forgets nothing", "counter"),
    "champion": Profile("Champion", "A network trained by self-play", "champion"),
    "champion-memory": Profile(
        "Memory champion", "A network that must remember, as you do. Two players", "champion-memory"
    ),
    "random": Profile("Random", "Any legal move, wild snaps included", "random"),
}
ADVISER = "champion"


@dataclass(frozen=True)
class Lineup:
    """Who sits where. The person's seat has no player and no policy."""

    setup: Setup
    players: list[Profile | None]
    sides: dict[Profile, Side]
    notices: list[str]
    seed: int  # of the policies' luck

    @property
    def titles(self) -> list[str]:
        """By seat, as a record names them."""
        return [player.title if player else YOU for player in self.players]

    def record(self, game: Game, focus_seat: int | None = None) -> str:
        fingerprints = [record_fingerprint(self.sides[player].policy) if player else None for player in self.players]
        return game.record(players=self.titles, fingerprints=fingerprints, focus_seat=focus_seat)

    def sit_down(self) -> Table:
        """The policies' table, for one round or match."""
        games, distinct = Games(self.setup, 1), list(self.sides)
        games.seed(games.rows, spread_seeds(self.seed, 1))
        table = Table(games, list(self.sides.values()))
        table.seat(games.rows, one_lineup(*(distinct.index(player) if player else OUTSIDE for player in self.players)))
        return table


class Roster:
    def __init__(self, policy_files: Sequence[str] = ()) -> None:
        titles = short_names(policy_files, taken=[YOU, *(level.title for level in LEVELS.values())])
        files = map(_file_player, policy_files, titles)
        self.files = {f"file-{number}": player for number, player in enumerate(files, 1)}
        self.players = LEVELS | self.files
        self.rule_sets: dict[str, Rules] = {name: resolve_rules(name) for name in [*PRESETS, *shipped_rule_files()]}

    def player(self, key: str) -> Profile:
        return self.players[check_choice("player", key, self.players)]

    def by_fingerprint(self, setup: Setup) -> dict[str, Profile]:
        """Those who can play at this table."""
        found = {record_fingerprint(side.policy): self.players[key] for key, side in self._seated(self.players, setup)}
        return {fingerprint: player for fingerprint, player in found.items() if fingerprint}

    def stand_in(self, setup: Setup) -> str:
        """The key of the first file that can play at this table, or else the adviser's."""
        return next((key for key, _ in self._seated(self.files, setup)), ADVISER)

    def _seated(self, keys: Iterable[str], setup: Setup) -> Iterator[tuple[str, Side]]:
        for key in keys:
            with contextlib.suppress(CambioError):  # it cannot play at this table
                yield key, self.players[key].sit(setup)[0]

    def lineup(self, rule_set: str, keys: Sequence[str | None], seed: int) -> Lineup:
        """A table with a player for each key, and the person where the key is None."""
        players = [None if key is None else self.player(key) for key in keys]
        forget = [player.forget if player else 0.0 for player in players]
        rules = self.rule_sets[check_choice("rule set", rule_set, self.rule_sets)]
        if rules.num_cards < rules.cards_needed(len(players)):
            raise CambioError(f"the {rule_set} rules have too few cards for {len(players)} players")
        setup = Setup.of(rules, len(players), forget=forget)
        distinct = dict.fromkeys(filter(None, players))
        seated = {player: player.sit(setup, [players.index(player)]) for player in distinct}
        sides = {player: side for player, (side, _) in seated.items()}
        return Lineup(setup, players, sides, [notice for _, notices in seated.values() for notice in notices], seed)


def _file_player(path: str, title: str) -> Profile:
    policy = load(path)
    if not isinstance(policy, NetworkPolicy | FileSet):
        raise CambioError(f"{path} is not a policy file")
    spec = policy.spec
    table = "any table" if spec.reads_rules or not spec.num_players else f"{spec.num_players} players"
    return Profile(title, f"{printable(path)}, for {table}", path, spec.forget[0] if spec.forget else 0.0, policy)
