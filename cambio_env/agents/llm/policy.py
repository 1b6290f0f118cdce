"""A player made of any function from a prompt to a reply, such as a language model."""

import inspect
import os
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from cambio_env.agents.llm.calls import send
from cambio_env.agents.llm.chat import FULL, Chat, Chats, Prompt, Style, only_move
from cambio_env.agents.llm.replies import find_move
from cambio_env.agents.llm.transcript import Question, Transcript
from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.loading import load_policy, versioned
from cambio_env.agents.player import Answer, Player, blaming, failure
from cambio_env.agents.policy import Policy, PolicyError
from cambio_env.agents.seated import needs_a_game
from cambio_env.agents.spec import TEXT, Spec
from cambio_env.documented import explained_by
from cambio_env.encoding.encoders import Decision
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError, WrongType, brief, check_int
from cambio_env.files import PathLike
from cambio_env.game import Game
from cambio_env.game.game import trajectory_of

MAX_AT_ONCE = 1024
_AGAIN = 'Your reply did not end with "Move:" and just one legal move. This is try {} of {}.'


class TextPolicy(LoadedPolicy, Policy):  # type: ignore[override]
    """A player made of any function from a prompt to a reply, such as a language model."""

    _source = ""  # what tells its model from others of its name, in transcripts and journals

    @explained_by(Style.of)
    def __init__(
        self,
        reply: Callable[[Any], Any],
        *,
        name: str | None = None,
        style: str = FULL,
        memory: bool = True,
        retries: int = 2,
        fallback: str | None = None,
        skip_snaps: bool = False,
        batch: int | None = None,
        concurrency: int = 1,
        transcript: PathLike | None = None,
        reuse: bool = False,
    ) -> None:
        """A prompt is a string in the full style. In the others it is a list of messages, as in `TextGame`.

        Args:
            reply: Returns text that ends with `Move:` and a move, or is only a move.
            name: What results, transcripts and journals call it.
            retries: How often to ask again after an unusable reply, up to 100.
            fallback: The name of a policy that moves once the retries are used up. Without one, that is a
                `PolicyError`.
            batch: `reply` takes a list of up to so many prompts, and returns a list.
            concurrency: Calls made at once, each in a thread. This and `batch` go up to 1,024.
            transcript: A file to which each prompt and reply is added.
            reuse: Replay the transcript's replies under this `name`, in place of calls.
        """
        if not callable(reply) or inspect.iscoroutinefunction(reply):
            raise WrongType(f"reply must be a function from a prompt to a reply, and not async: not {brief(reply)}")
        if not isinstance(fallback, str | None):
            raise WrongType(f"fallback must be the name of a policy, such as 'random', not {brief(fallback)}")
        if reuse and (transcript is None or not name):
            raise CambioError("reuse needs a transcript and a name, which tells this model's replies from another's")
        super().__init__(name or type(self).__name__, Spec(obs_type=TEXT))
        self._reply, self._fallback = reply, fallback
        self._style, self._chats = Style.of(style, memory, skip_snaps), Chats()
        self._tries = check_int("retries", retries, 0, 100) + 1
        self._batch = None if batch is None else check_int("batch", batch, 1, MAX_AT_ONCE)
        self._concurrency = check_int("concurrency", concurrency, 1, MAX_AT_ONCE)
        self.deals_at_once = (self._batch or 1) * self._concurrency
        self._transcript = (
            None if transcript is None else Transcript(transcript, self._known_as, self._style.name, reuse)
        )
        self._asked = Counter[bytes]()  # since the last reseed
        self._stand_ins: dict[tuple[str, int], Any] = {}  # the fallback, by rules and table size
        self._counts = Counter[str]()
        self._seed: int | None = None
        self._own_mark = os.urandom(16).hex()

    def prompt(self, game: Game, attempt: int = 1) -> Prompt:
        """The prompt for the seat that is to move. Its last line lists the legal moves."""
        messages = self._chat(game).ask(game, [_AGAIN.format(attempt, self._tries)] if attempt > 1 else [])
        return messages[0]["content"] if self._style.name == FULL else messages

    def _chat(self, game: Game) -> Chat:
        seat = _mover(game)
        return self._chats.setdefault(game, {}).setdefault(seat, Chat(self._style, seat))

    def choose(self, game: Game) -> str:
        """The move of the seat that is to move, for a loop of your own."""
        return self.choose_all([game])[0]

    def choose_all(self, games: Sequence[Game], seeds: Sequence[int] | None = None) -> list[str]:
        # With `seeds`, the fallback's luck in one game owes nothing to the others.
        stand_ins = list(map(self._stand_in, games))  # first, so that a bad name costs no call
        moves = {index: move for index, game in enumerate(games) if (move := self._without_asking(game))}
        for attempt in range(1, self._tries + 1):
            waiting = {index: game for index, game in enumerate(games) if index not in moves}
            for index, reply, move in self._ask(waiting, attempt):
                self._counts.update(prompts=1, unusable_replies=int(move is None))
                if move is None and attempt < self._tries:
                    continue
                seed = None if seeds is None else seeds[index]
                moves[index] = move or self._fall_back(stand_ins[index], games[index], reply, seed)
                self._chat(games[index]).answer(games[index], reply)
        return [moves[index] for index in range(len(games))]

    def _without_asking(self, game: Game) -> str | None:
        _mover(game)
        if self._style.skips(game):
            self._counts["skipped_snaps"] += 1
            return "pass"
        return only_move(game)

    def _ask(self, games: dict[int, Game], attempt: int) -> list[tuple[int, str, str | None]]:
        """Each game's index, its reply and the move in that, in order, however the replies arrive."""
        questions = {index: self._question(game, attempt) for index, game in games.items()}
        answers = {i: found for i in games if (found := self._recall(questions[i], games[i], attempt))}
        unanswered = [index for index in games if index not in answers]
        prompts = [questions[index].prompt for index in unanswered]
        try:
            for place, reply in send(self._reply, prompts, self._batch, self._concurrency):
                index = unanswered[place]
                answers[index] = reply, find_move(reply, games[index].legal_moves())
                if self._transcript is not None:
                    self._transcript.add(questions[index], *answers[index])
        except Exception as error:
            raise failure(self.name, "", error) from error
        return [(index, *answers[index]) for index in games]

    def _question(self, game: Game, attempt: int) -> Question:
        question = Question(self.prompt(game, attempt), str(trajectory_of(game).state["seed"]))
        self._asked[key := question.key()] += 1
        return question._replace(repeat=self._asked[key] - 1)

    def _recall(self, question: Question, game: Game, attempt: int) -> tuple[str, str | None] | None:
        """The transcript's reply and its move, unless that would stop the run again."""
        if self._transcript is None or (reply := self._transcript.recall(question)) is None:
            return None
        move = find_move(reply, game.legal_moves())
        if not (move or self._fallback or attempt < self._tries):
            return None
        self._counts["reused_replies"] += 1
        return reply, move

    def _stand_in(self, game: Game) -> Any:
        if self._fallback is None:
            return None
        table = repr(game.rules), game.num_players
        if table not in self._stand_ins:
            policy = load_policy(self._fallback, game.rules, game.num_players, self._seed)
            if policy.stateful or policy.obs_type == TEXT:
                raise CambioError(f"{policy.name} cannot be a fallback: it has a memory, or reads text")
            self._stand_ins[table] = policy
        return self._stand_ins[table]

    def _fall_back(self, stand_in: Any, game: Game, reply: str, seed: int | None) -> str:
        if stand_in is None:
            legal = ", ".join(game.legal_moves())
            raise PolicyError(
                f"policy {self.name} ended no reply with 'Move:' and a legal move in {self._tries} tries, and has no "
                f"fallback. Its last reply was {brief(reply)}, and the legal moves were: {legal}"
            )
        self._counts["fallback_moves"] += 1
        with blaming(stand_in.name, ""):
            if seed is not None:
                stand_in.reseed(seed)
            move = game.action_name(stand_in.act(game.observe(_mover(game), stand_in.obs_type)), stand_in.obs_type)
        if move not in game.legal_moves():
            raise PolicyError(f"policy {stand_in.name} chose an illegal action: {move}")
        return move

    def sit(self, table: Setup) -> Player:
        return _TextPlayer(self, table)

    def take_counts(self) -> dict[str, int]:
        """The prompts, replies and fallbacks since the last call. An option in force has its count even at 0."""
        counts = self._counts.copy()
        self._counts.clear()
        in_force = {"fallback_moves": self._fallback, "skipped_snaps": self._style.skip_snaps}
        zeros = dict.fromkeys(["prompts", "unusable_replies", *filter(in_force.get, in_force)], 0)
        how = "unaided" if self._style.name == FULL and not self._style.memory else self._style.name
        return zeros | counts | ({} if how == FULL else {f"{how}_prompts": counts["prompts"]})

    @property
    def can_forget(self) -> bool:
        return self._style.memory

    def act_batch(self, observations: Array, masks: Array) -> NoReturn:
        raise needs_a_game(self.name)

    def reseed(self, seed: int) -> None:
        self._seed = seed
        self._asked.clear()
        for policy in self._stand_ins.values():
            policy.reseed(seed)

    def fingerprint(self, *, by_name: bool = False) -> str:
        """Only its name tells what model lies behind its function. Without one, it stands only for itself."""
        if by_name:
            return self.origin
        options = *self._style, self._tries, self._fallback and versioned(self._fallback)
        return repr(("text", self._known_as, *options)) if self.is_named else self._own_mark

    @property
    def _known_as(self) -> str:
        return self.name + self._source

    @property
    def is_named(self) -> bool:
        return self.name != type(self).__name__


class _TextPlayer(Player):
    """Its decisions have a `Game` for each row, in place of an observation."""

    def decide(self, decision: Decision, states: Array, with_probabilities: bool = False) -> Answer:
        games = decision.observations
        actions = list(map(Game.action_id, games, self.policy.choose_all(games, decision.seeds())))
        return Answer(np.array(actions), None, states)

    def reseed(self, seed: int) -> None:
        self.policy.reseed(seed)


def _mover(game: Game) -> int:
    if not isinstance(game, Game):
        raise WrongType(f"a text policy is given a Game, not {brief(game)}")
    if game.current_player is None:
        raise CambioError("the round is over: there is no move to choose")
    return game.current_player
