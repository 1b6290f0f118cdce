"""A person against policies, in a terminal."""

from collections.abc import Sequence
from dataclasses import replace

from cambio_env.agents.loading import PolicyLike, load_all
from cambio_env.agents.own_table import table_for
from cambio_env.agents.table import Table
from cambio_env.batch import Games
from cambio_env.batch.seeds import spread_seeds
from cambio_env.engine.rules import MAX_PLAYERS, Rules, RulesLike
from cambio_env.engine.setup import check_seed
from cambio_env.envs.opponents import LEARNER, seat_opponents
from cambio_env.errors import CambioError, IllegalMove
from cambio_env.files import printable
from cambio_env.game import Event, Game, Phase
from cambio_env.game.describe import NOTATION, by_seat, move_help, question, result, stakes, who_won
from cambio_env.game.game import outcome, situation, trajectory_of
from cambio_env.game.narrate import narrate, seat_names
from cambio_env.game.numbers import is_numbered
from cambio_env.game.view import UNKNOWN
from cambio_env.play.reminders import why_no_snap
from cambio_env.play.scores import reasons
from cambio_env.play.typed_moves import list_moves, read_move
from cambio_env.rendering.scene import Scene, scene_of
from cambio_env.rendering.text import as_text

PERSON = LEARNER  # seat 0, so that absolute seats are also those of the person's moves

HELP = f"""{NOTATION}
A verb may be cut short or left out: `d` for draw or discard, `2` for swap 2, `1.3` for look 1.3.
Enter alone passes. `table` shows the table, `help` shows this, and `quit` leaves."""


def play(
    against: Sequence[PolicyLike] = ("counter",),
    num_players: int | None = None,
    rules: RulesLike | None = None,
    *,
    episode: str | None = None,
    seed: int | None = None,
    memory_aid: bool = False,
) -> None:
    """Play a round or a match on standard input and output. `against` has one policy for all, or one per seat."""
    num_players, policies, seed = _table_size(len(against), num_players), load_all(against), check_seed(seed)
    setup = table_for([None, *policies], rules, num_players, episode)
    setup = replace(setup, forget=(0.0, *setup.forget[1:]))  # a person forgets unaided
    table = Table(Games(setup, 1))
    table.games.seed(table.games.rows, spread_seeds(seed, 1))  # for the opponents' luck
    table.seat(table.games.rows, seat_opponents(table, policies if len(policies) > 1 else policies[0]))
    terminal = Terminal(table, memory_aid)
    try:
        terminal.welcome(seed)
        game = Game(setup.rules, setup.num_players, seed, forget=setup.forget)
        terminal.play_match(game) if setup.episode == "match" else terminal.play_round(game)
    except (EOFError, KeyboardInterrupt):
        print("\nYou left the table.")


def _table_size(opponents: int, num_players: int | None) -> int | None:
    if not 1 <= opponents < MAX_PLAYERS:
        raise CambioError(f"name from 1 to {MAX_PLAYERS - 1} opponents, not {opponents}")
    if opponents > 1 and num_players not in (None, opponents + 1):
        raise CambioError(f"{opponents} opponents make a table of {opponents + 1} players, not {num_players}")
    return opponents + 1 if opponents > 1 else num_players


class Terminal:
    """Tells the person what their seat sees, and asks for their moves."""

    def __init__(self, table: Table, memory_aid: bool) -> None:
        self._table = table
        self._names = seat_names(table.games.setup.num_players)
        self._memory_aid = memory_aid

    def welcome(self, seed: int) -> None:
        occupants = self._table.occupants(0)
        players = ", ".join(f"{self._names[seat]} is {printable(policy.name)}" for seat, policy in occupants.items())
        print(f"Cambio, seed {seed}. {players}. The lowest score wins.\nType `help` for how to move.\n")

    def play_match(self, game: Game) -> None:
        while True:
            self.play_round(game)
            print(f"Match totals: {by_seat(game.totals, self._names)}.")
            if game.match_is_over:
                break
            self._read(game, "Press Enter for the next round. ")
            print()
            game = game.next_round()
        print(f"The match is over. {who_won(outcome(game, PERSON).leaders, self._names)}.")

    def play_round(self, game: Game) -> None:
        told = 0
        while True:
            self._table.play_on_in(game)
            is_first_question, told = not told, self._tell(game, told)
            if game.is_over:
                break
            if is_first_question or game.phase == Phase.TURN:
                self._show(game)
            game.play(self._ask(game))
        self._show(game)
        print(*reasons(game, PERSON, self._names), result(outcome(game, PERSON), self._names), sep="\n")

    def _tell(self, game: Game, told: int) -> int:
        """Tell what is new since the first `told` events. Returns how many there now are."""
        history = game.history(PERSON)
        for event in history[told:]:
            if _worth_telling(event):
                print(f"  {narrate(event, self._names, is_numbered(game.rules))}")
        return len(history)

    def _show(self, game: Game) -> None:
        scene = replace(scene_of(trajectory_of(game).state, PERSON), names=self._names)
        scene = scene if self._memory_aid or game.is_over else _face_down(scene)
        print(f"\n{as_text(scene, status=not game.is_over)}\n")  # the result says that the round is over
        if reminder := why_no_snap(game, PERSON):
            print(reminder)

    def _ask(self, game: Game) -> str:
        seen, legal = situation(game, PERSON), game.legal_moves()
        print(question(seen.view, game.rules, legal), *move_help(seen), sep="\n")
        while True:
            try:
                return read_move(self._read(game, f"[{list_moves(legal)}] > "), legal)
            except IllegalMove as error:
                print(error)

    def _read(self, game: Game, prompt: str) -> str:
        """The next line that is not a command."""
        while True:
            typed = input(prompt)
            command = typed.strip().lower()
            if command in ("quit", "q", "exit"):
                raise EOFError  # to leave is to end the input
            if command in ("help", "h", "?"):
                print(f"{HELP}\n{_card_guide(game.rules)}")
            elif command == "table":
                self._show(game)
            else:
                return typed


def _worth_telling(event: Event) -> bool:
    if event.kind == "dealt":
        return event.seat == PERSON
    if event.kind == "pass":
        return event.seat != PERSON
    if event.kind == "switch":
        return len(event.at) > 1  # the second step names both cards
    return event.kind != "reveal"  # the last table shows them


def _face_down(scene: Scene) -> Scene:
    hands = [[card and UNKNOWN for card in hand] for hand in scene.view.hands]
    return replace(scene, view=replace(scene.view, hands=hands))


def _card_guide(rules: Rules) -> str:
    kinds = [kind for kind, count in rules.counts.items() if count]
    names = {kind: str(rules.values[kind]) if is_numbered(rules) else kind.replace("_", " ") for kind in kinds}
    odd = ", ".join(f"{name} = {rules.values[kind]}" for kind, name in names.items() if name != str(rules.values[kind]))
    powers = ", ".join(f"{name} = {rules.powers[kind]}" for kind, name in names.items() if rules.powers[kind] != "none")
    lines = [f"Cards count their number{odd and f', except: {odd}'}.", f"Powers: {powers or 'none'}.", *stakes(rules)]
    return "\n".join(lines)
