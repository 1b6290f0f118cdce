# Written by `python -m scripts.generate_docs`, for editors.
import collections.abc
import os
import typing

import numpy
import pettingzoo.utils.env

import cambio_env.agents.llm.served
import cambio_env.agents.policy
import cambio_env.engine.rules
import cambio_env.envs.aec
import cambio_env.envs.batch
import cambio_env.evaluation.compare
import cambio_env.evaluation.result
import cambio_env.evaluation.review.findings
import cambio_env.evaluation.tournament.standings
import cambio_env.game.game
import cambio_env.selfplay.exploit
import cambio_env.selfplay.memory_benchmark
import cambio_env.selfplay.recipe
import cambio_env.selfplay.run.train
from cambio_env.agents.export_policy import export_policy as export_policy
from cambio_env.agents.llm.policy import TextPolicy as TextPolicy
from cambio_env.agents.loading import load_policy as load_policy
from cambio_env.agents.policy import Policy as Policy
from cambio_env.agents.policy import PolicyError as PolicyError
from cambio_env.engine.rules import Rules as Rules
from cambio_env.envs.text.game import TextGame as TextGame
from cambio_env.envs.text.reward import move_reward as move_reward
from cambio_env.errors import CambioError as CambioError
from cambio_env.errors import IllegalMove as IllegalMove
from cambio_env.evaluation.move_values import move_values as move_values
from cambio_env.evaluation.report.write import write_report as write_report
from cambio_env.evaluation.result import Result as Result
from cambio_env.evaluation.tournament.standings import Standings as Standings
from cambio_env.files import shipped as shipped
from cambio_env.game.game import Game as Game
from cambio_env.game.history import Event as Event
from cambio_env.game.view import Phase as Phase
from cambio_env.game.view import View as View
from cambio_env.networks.card import CardNetwork as CardNetwork
from cambio_env.selfplay.recipe import Recipe as Recipe
from cambio_env.settings import Settings as Settings

def env(
    num_players: int = 2,
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = "standard",
    *,
    max_cycles: int | None = None,
    episode: str = "round",
    reward: str = "margin",
    snap_mask: str = "all",
    forget: float | collections.abc.Sequence[float] = 0.0,
    illegal: str = "terminate",
    obs_type: str = "summary",
    render_mode: str | None = None,
    render_seat: int | str = 0,
    render_all_up: bool = False,
) -> pettingzoo.utils.env.AECEnv:
    """A PettingZoo AEC environment, in which you move for every player, one at a time.

    Args:
        num_players: 2 to 6.
        rules: A preset's name, a TOML file, a `Rules` or a dict of its fields.
        max_cycles: Truncate an episode after so many steps for each agent. By default, never.
        episode: `"round"` for one deal, or `"match"` for a series with running totals.
        reward: `"margin"` pays the others' mean score less your own, over 20, after each round. `"win"` pays the
            winners at the end.
        snap_mask: `"all"` allows wrong snaps. `"remembered"` asks a player, opponents too, to snap only cards
            that they know to match.
        forget: The chance, each turn, that a player forgets each card that they know: one for all, or one for
            each seat. It must be 0 for a seat that reads glimpses.
        illegal: What a masked action does. `"terminate"` ends the episode with the worst reward, `"random"` plays
            a legal move, and `"raise"` raises `IllegalMove`.
        obs_type: `"summary"` remembers seen cards for the agent, and so does `"compact"`, which needs no mask.
            `"glimpse"` shows each card once, and `"recall"` is its twin that remembers.
        render_mode: `"rgb_array"` returns an image of 640 by 960, `"ansi"` returns text, and `"human"` prints
            that text at every step.
        render_seat: The seat whose view is drawn, or `"mover"`.
        render_all_up: Draw every card in play face up.
    """

class raw_env(cambio_env.envs.aec.raw_env):
    """The environment of `env`, without the wrapper that checks the order of calls."""
    def __init__(
        self,
        num_players: int = 2,
        rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = "standard",
        *,
        max_cycles: int | None = None,
        episode: str = "round",
        reward: str = "margin",
        snap_mask: str = "all",
        forget: float | collections.abc.Sequence[float] = 0.0,
        illegal: str = "terminate",
        obs_type: str = "summary",
        render_mode: str | None = None,
        render_seat: int | str = 0,
        render_all_up: bool = False,
    ) -> None:
        """Agent `player_k` sits in seat `k`.

        Args:
            num_players: 2 to 6.
            rules: A preset's name, a TOML file, a `Rules` or a dict of its fields.
            max_cycles: Truncate an episode after so many steps for each agent. By default, never.
            episode: `"round"` for one deal, or `"match"` for a series with running totals.
            reward: `"margin"` pays the others' mean score less your own, over 20, after each round. `"win"` pays the
                winners at the end.
            snap_mask: `"all"` allows wrong snaps. `"remembered"` asks a player, opponents too, to snap only cards
                that they know to match.
            forget: The chance, each turn, that a player forgets each card that they know: one for all, or one for
                each seat. It must be 0 for a seat that reads glimpses.
            illegal: What a masked action does. `"terminate"` ends the episode with the worst reward, `"random"` plays
                a legal move, and `"raise"` raises `IllegalMove`.
            obs_type: `"summary"` remembers seen cards for the agent, and so does `"compact"`, which needs no mask.
                `"glimpse"` shows each card once, and `"recall"` is its twin that remembers.
            render_mode: `"rgb_array"` returns an image of 640 by 960, `"ansi"` returns text, and `"human"` prints
                that text at every step.
            render_seat: The seat whose view is drawn, or `"mover"`.
            render_all_up: Draw every card in play face up.
        """

def parallel_env(
    num_players: int = 2,
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = "standard",
    *,
    max_cycles: int | None = None,
    episode: str = "round",
    reward: str = "margin",
    snap_mask: str = "all",
    forget: float | collections.abc.Sequence[float] = 0.0,
    illegal: str = "terminate",
    obs_type: str = "summary",
    render_mode: str | None = None,
    render_seat: int | str = 0,
    render_all_up: bool = False,
) -> pettingzoo.utils.env.ParallelEnv:
    """A PettingZoo parallel environment. A waiting agent's action is ignored, and a snap window is one step.

    Args:
        num_players: 2 to 6.
        rules: A preset's name, a TOML file, a `Rules` or a dict of its fields.
        max_cycles: Truncate an episode after so many steps for each agent. By default, never.
        episode: `"round"` for one deal, or `"match"` for a series with running totals.
        reward: `"margin"` pays the others' mean score less your own, over 20, after each round. `"win"` pays the
            winners at the end.
        snap_mask: `"all"` allows wrong snaps. `"remembered"` asks a player, opponents too, to snap only cards
            that they know to match.
        forget: The chance, each turn, that a player forgets each card that they know: one for all, or one for
            each seat. It must be 0 for a seat that reads glimpses.
        illegal: What a masked action does. `"terminate"` ends the episode with the worst reward, `"random"` plays
            a legal move, and `"raise"` raises `IllegalMove`.
        obs_type: `"summary"` remembers seen cards for the agent, and so does `"compact"`, which needs no mask.
            `"glimpse"` shows each card once, and `"recall"` is its twin that remembers.
        render_mode: `"rgb_array"` returns an image of 640 by 960, `"ansi"` returns text, and `"human"` prints
            that text at every step.
        render_seat: The seat whose view is drawn, or `"mover"`.
        render_all_up: Draw every card in play face up.
    """

class Batch(cambio_env.envs.batch.Batch):
    """The fastest way to play every seat of many games. One whose episode ends restarts in the same step.

    Each array has a row for each game. `seats`, `observations` and `masks` are of the seat to move. `rewards` is what
    the last step paid each seat, `dones` whether it ended the episode, and `illegal` whether its action was. A seat
    often moves several times running, so keep advantages for each seat."""
    def __init__(
        self,
        num_envs: int = 1024,
        num_players: int = 2,
        seed: int | collections.abc.Sequence[int] | None = None,
        *,
        threads: int = 1,
        in_place: bool = False,
        rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = "standard",
        episode: str = "round",
        reward: str = "margin",
        snap_mask: str = "all",
        forget: float | collections.abc.Sequence[float] = 0.0,
        illegal: str = "terminate",
        obs_type: str = "summary",
    ) -> None:
        """Its spaces have the names of a Gymnasium vector env's.

        Args:
            num_envs: The number of games, up to 1,000,000.
            num_players: 2 to 6.
            seed: One for all the games, a list with one for each, or None for a random one.
            threads: How many cores share the games. The results do not depend on it.
            in_place: Refill the same arrays at every step. By default, one that you still hold is left as it is.
            rules: A preset's name, a TOML file, a `Rules` or a dict of its fields.
            episode: `"round"` for one deal, or `"match"` for a series with running totals.
            reward: `"margin"` pays the others' mean score less your own, over 20, after each round. `"win"` pays the
                winners at the end.
            snap_mask: `"all"` allows wrong snaps. `"remembered"` asks a player, opponents too, to snap only cards
                that they know to match.
            forget: The chance, each turn, that a player forgets each card that they know: one for all, or one for
                each seat. It must be 0 for a seat that reads glimpses.
            illegal: What a masked action does. `"terminate"` ends the episode with the worst reward, `"random"` plays
                a legal move, and `"raise"` raises `IllegalMove`.
            obs_type: `"summary"` remembers seen cards for the agent, and so does `"compact"`, which needs no mask.
                `"glimpse"` shows each card once, and `"recall"` is its twin that remembers.
        """

def named_observation(
    observations: numpy.ndarray[typing.Any, typing.Any], num_players: int, obs_type: str = "summary"
) -> dict[str, numpy.ndarray[typing.Any, typing.Any]]:
    """Every feature by name, as views: `top`, `seats.cards`, `slots.kind` and so on.

    Seat features have an axis of seats, slot features two, of seats and slots, and action features one of actions.

    Args:
        observations: One, or a batch.
        num_players: 2 to 6.
        obs_type: `"summary"` remembers seen cards for the agent, and so does `"compact"`, which needs no mask.
            `"glimpse"` shows each card once, and `"recall"` is its twin that remembers.
    """

def observation_layout(
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = "standard",
    num_players: int = 2,
    obs_type: str = "summary",
) -> dict[str, slice]:
    """Each part's place in the observation. `seats`, `slots` and any `actions` are tables: see `named_observation`.

    Args:
        rules: A preset's name, a TOML file, a `Rules` or a dict of its fields.
        num_players: 2 to 6.
        obs_type: `"summary"` remembers seen cards for the agent, and so does `"compact"`, which needs no mask.
            `"glimpse"` shows each card once, and `"recall"` is its twin that remembers.
    """

class ServedPolicy(cambio_env.agents.llm.served.ServedPolicy):
    """A `TextPolicy` that asks a server, through the `openai` extra. Results count its tokens."""
    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        request: collections.abc.Mapping[str, typing.Any] | None = None,
        name: str | None = None,
        style: str = "full",
        memory: bool = True,
        retries: int = 2,
        fallback: str | None = None,
        skip_snaps: bool = False,
        concurrency: int = 1,
        transcript: str | os.PathLike[str] | None = None,
        reuse: bool = False,
    ) -> None:
        """Any key is read from `OPENAI_API_KEY`, and goes only to that server. A busy server is retried for a minute.

        Transcripts and journals keep each server's replies apart, unless you give a `name`.

        Args:
            model: The server's name for it.
            base_url: Such as `http://localhost:8000/v1`. By default `OPENAI_BASE_URL`: there is no default host.
            request: More fields for each request, such as `temperature`. They become part of the default `name`.
            name: What results, transcripts and journals call it.
            style: `"full"` is one message with the rules and the position. `"chat"` only grows: the rules once, and
                then what has happened. `"short"` is one position in few tokens, for a model that is trained on it.
            memory: The full style shows all that the seat knows. If false, it lists what has happened, as a chat
                does.
            retries: How often to ask again after an unusable reply, up to 100.
            fallback: The name of a policy that moves once the retries are used up. Without one, that is a
                `PolicyError`.
            skip_snaps: Ask in a snap window only if the seat knows of a match. That saves prompts, and wrong snaps.
            concurrency: Calls made at once, each in a thread. This and `batch` go up to 1,024.
            transcript: A file to which each prompt and reply is added.
            reuse: Replay the transcript's replies under this `name`, in place of calls.
        """

def text_positions(
    count: int,
    seed: int = 0,
    *,
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = "standard",
    num_players: int = 2,
    style: str = "full",
    memory: bool = True,
    skip_snaps: bool = False,
    teacher: str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any = "champion",
    mistakes: float = 0.05,
    values: bool = True,
    reference: str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any = "champion",
    effort: float = 0.25,
    progress: collections.abc.Callable[[int, int], None] | None = None,
) -> list[dict[str, typing.Any]]:
    """Rows for `datasets.Dataset.from_list`, from games that a teacher plays in every seat.

    A row has a `prompt` and the teacher's `completion`, both lists of messages, the legal `moves`, and their `values`.

    Args:
        count: Up to 10,000,000.
        seed: Below `2**32`. Different seeds share no deals, and none shares any with `evaluate`.
        rules: As in the envs, or `"random"` for new house rules every 32 rows.
        num_players: 2 to 6.
        style: `"full"` is one message with the rules and the position. `"chat"` only grows: the rules once, and
            then what has happened. `"short"` is one position in few tokens, for a model that is trained on it.
        memory: The full style shows all that the seat knows. If false, it lists what has happened, as a chat
            does.
        skip_snaps: Ask in a snap window only if the seat knows of a match. That saves prompts, and wrong snaps.
        teacher: Any policy, at its likeliest moves.
        mistakes: The share of the games' moves that are random, so that rows also show how to go on after a
            mistake.
        values: Give the points of `move_values`. They take most of the time, and imitation needs none.
        reference: That of `move_values`.
        effort: Likewise.
        progress: Is called with the rows done and their total.
    """

def evaluate(
    policy: str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any,
    against: str
    | os.PathLike[str]
    | cambio_env.agents.policy.Policy
    | typing.Any
    | collections.abc.Sequence[str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any] = "counter",
    num_players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    baseline: str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any | None = None,
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] | None = None,
    episode: str | None = None,
    forget: float | collections.abc.Sequence[float] | None = None,
    env: typing.Any = None,
    deterministic: bool | None = None,
    by_deal: bool = False,
    workers: int = 1,
    save_games: str | os.PathLike[str] | None = None,
    progress: collections.abc.Callable[[int, int], None] | None = None,
) -> cambio_env.evaluation.result.Result:
    """Play a policy once from every seat of each deal, and give its margin and win rate with 95% intervals.

    A policy that raises or plays illegally raises `PolicyError`. After any error, or Ctrl-C, the exception's `result`
    is that of the finished deals.

    Args:
        policy: `random`, `greedy`, `counter`, `champion`, `search` or `search:POLICY`; a policy file, a run's
            folder or an SB3 zip; a torch module or an SB3 model; an object with `act` or `act_batch`, or its
            `module:attribute`; `openai:MODEL`; or a dict of policies and weights, from which one is drawn for
            each episode.
        against: A policy for all the other seats, or a list with one for each, which change places from deal to
            deal.
        num_players: By default, what the policies were made for, or else 2.
        deals: By default 10,000, or 500 with a baseline, or 100 with a text policy, and a tenth of that for
            matches.
        seed: Below 2**32. Deal `d` is `Game(seed=seed * 2**32 + d)`, so different seeds share no deals.
        baseline: A policy with no memory. The result then has `gain`: the policy's margin less the one that this
            would have. It costs the policy no move, and needs far fewer deals than a margin if the two play much
            alike.
        rules: By default, what the policies were made for, or else `standard`.
        episode: `"round"` or `"match"`. By default, what the policies were made for.
        forget: One rate of forgetting for all, or the policy's and then its opponents'. By default, as in
            training.
        env: Play through this env and all its wrappers, at its table: a Gymnasium env or vector env, an SB3
            `VecEnv` or a PettingZoo parallel env. The policy may then be any model with SB3's `predict`, or a
            function of the observation and the info. Afterwards the env is reset, with its own opponents.
        deterministic: Whether it plays its likeliest move, rather than draw one. By default, as the policy says.
        by_deal: Keep each deal's margin, for `rows("deals")` and `to_dict()`.
        workers: Processes, which take 1,000 deals at a time, and do not change the result. An object that cannot
            be pickled needs 1.
        save_games: A new folder for records of the ten worst losses, which `cambio serve` replays.
        progress: Is called with the work done and its total.
    """

def play_games(
    policies: collections.abc.Sequence[str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any],
    deals: int = 1,
    seed: int = 0,
    *,
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] | None = None,
    episode: str | None = None,
    forget: float | collections.abc.Sequence[float] | None = None,
    snap_mask: str = "all",
) -> list[cambio_env.game.game.Game]:
    """Play policies against each other, and give each round as a finished `Game`, deal by deal.

    A match gives all its rounds in order, and `match_is_over` marks the last.

    Args:
        policies: One for each seat, from seat 0.
        deals: How many rounds or matches to play, up to 1,000,000.
        seed: For its random moves.
        rules: By default, those that the policy was made for, or else `standard`.
        episode: `"round"` or `"match"`. By default, what the policies were made for.
        forget: One rate of forgetting for all, or one for each seat. By default, as in training.
        snap_mask: With `"remembered"`, a player is asked to snap only cards that they know to match.
    """

def tournament(
    policies: collections.abc.Iterable[str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any]
    | collections.abc.Mapping[str, str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any],
    num_players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] | None = None,
    episode: str | None = None,
    forget: float | collections.abc.Sequence[float] | None = None,
    by_deal: bool = False,
    workers: int | None = None,
    journal: str | os.PathLike[str] | None = None,
    progress: collections.abc.Callable[[int, int], None] | None = None,
) -> cambio_env.evaluation.tournament.standings.Standings:
    """Play each policy against every other. Each pairing is what `evaluate` gives for the same arguments.

    After an error or Ctrl-C, the exception's `result` has the standings of the finished pairings.

    Args:
        policies: Up to 100. In a list, a run's folder enters all of its checkpoints. A dict gives each policy a
            name.
        num_players: By default, what the policies were made for, or else 2.
        deals: For each pairing. By default 2,000, or 100 with a text policy, and a tenth of that for matches.
        seed: Below 2**32. Deal `d` is `Game(seed=seed * 2**32 + d)`, so different seeds share no deals.
        rules: By default, what the policies were made for, or else `standard`.
        episode: `"round"` or `"match"`. By default, what the policies were made for.
        forget: One rate of forgetting for all, or the policy's and then its opponents'. By default, as in
            training.
        by_deal: Keep each deal's margin, for `rows("deals")` and `to_dict()`.
        workers: Processes, which do not change the result. By default one for each core, or just one with a text
            policy. An object that cannot be pickled needs 1.
        journal: A file that keeps finished pairings, so that a later call plays only the rest.
        progress: Is called with the work done and its total.
    """

def review(
    policy: str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any,
    against: str
    | os.PathLike[str]
    | cambio_env.agents.policy.Policy
    | typing.Any
    | collections.abc.Sequence[str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any]
    | None = None,
    num_players: int | None = None,
    deals: int | None = None,
    seed: int = 0,
    *,
    reference: str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any = "champion",
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] | None = None,
    forget: float | collections.abc.Sequence[float] | None = None,
    worst: int = 5,
    effort: float = 1.0,
    save_games: str | os.PathLike[str] | None = None,
    progress: collections.abc.Callable[[int, int], None] | None = None,
) -> cambio_env.evaluation.review.findings.Review:
    """Evaluate a policy over single rounds, and find the points that it loses by not playing as a reference would.

    Args:
        policy: `random`, `greedy`, `counter`, `champion`, `search` or `search:POLICY`; a policy file, a run's
            folder or an SB3 zip; a torch module or an SB3 model; an object with `act` or `act_batch`, or its
            `module:attribute`; `openai:MODEL`; or a dict of policies and weights, from which one is drawn for
            each episode.
        against: By default, the reference.
        num_players: By default, what the policies were made for, or else 2.
        deals: By default 500, or 100 with a text policy.
        seed: Below 2**32. Deal `d` is `Game(seed=seed * 2**32 + d)`, so different seeds share no deals.
        reference: A policy that keeps no memory, and is neither a search, a mixture nor a text policy.
        rules: By default, what the policies were made for, or else `standard`.
        forget: One rate of forgetting for all, or the policy's and then its opponents'. By default, as in
            training.
        worst: How many moves to list at most, up to 99.
        effort: Up to 100. Four times the effort takes four times as long, and halves the interval of a move's
            value.
        save_games: A new folder for the worst moves' games.
        progress: Is called with the work done and its total.
    """

def review_game(
    game: cambio_env.game.game.Game | str | bytes | collections.abc.Mapping[str, typing.Any],
    seat: int | None = None,
    *,
    reference: str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any = "champion",
    seed: int = 0,
    worst: int = 5,
    effort: float = 1.0,
    save_games: str | os.PathLike[str] | None = None,
    progress: collections.abc.Callable[[int, int], None] | None = None,
) -> cambio_env.evaluation.review.findings.GameReview:
    """Give a verdict on each move of one game, valued on what its mover knew then.

    Args:
        game: A `Game` or a record, finished or not.
        seat: By default all, which share one allowance of work.
        reference: A policy that keeps no memory, and is neither a search, a mixture nor a text policy.
        seed: For the guesses at the hidden cards.
        worst: How many moves to list at most, up to 99.
        effort: Up to 100. Four times the effort takes four times as long, and halves the interval of a move's
            value.
        save_games: A new folder for the worst moves' games.
        progress: Is called with the work done and its total.
    """

def compare(
    runs: collections.abc.Iterable[str | os.PathLike[str] | typing.Any],
    deals: int | None = None,
    *,
    progress: collections.abc.Callable[[int, int], None] | None = None,
) -> cambio_env.evaluation.compare.Comparison:
    """Group training runs by recipe, and compare the groups' margins against `counter`, with intervals over seeds.

    Args:
        runs: 2 to 200 folders of runs, or what `train` returned.
        deals: For each run's last policy. By default 10,000, or 1,000 of matches.
        progress: Is called with the work done and its total.
    """

def train(
    recipe: cambio_env.selfplay.recipe.Recipe | str | os.PathLike[str] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    device: str = "cpu",
    quiet: bool = False,
    callback: collections.abc.Callable[[dict[str, float | None], cambio_env.agents.policy.Policy], typing.Any]
    | None = None,
    tracker: collections.abc.Callable[[dict[str, float]], typing.Any] | None = None,
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = ...,
    num_players: int = ...,
    episode: typing.Literal["round", "match"] = ...,
    reward: typing.Literal["margin", "win"] = ...,
    snap_mask: typing.Literal["all", "remembered"] = ...,
    forget: float | list[float] = ...,
    obs_type: typing.Literal["summary", "compact", "glimpse", "recall"] = ...,
    houses: dict[str, float] = ...,
    house_rules: dict[str, cambio_env.engine.rules.Rules] = ...,
    table_sizes: typing.Any = ...,
    minutes: float = ...,
    steps: int | None = ...,
    seed: int = ...,
    start_from: typing.Any = ...,
    imitation_share: float = ...,
    network: typing.Any = ...,
    width: int = ...,
    card_width: int = ...,
    depth: int = ...,
    memory: typing.Any = ...,
    per_card: bool = ...,
    compares_top: bool = ...,
    reads_rules: bool = ...,
    call_delay: int = ...,
    teacher: typing.Any = ...,
    teaching_share: float = ...,
    naming_loss: float = ...,
    snap_loss: float = ...,
    num_envs: int = ...,
    rollout_steps: int = ...,
    minibatch: int = ...,
    learning_rate: float = ...,
    muon_rate: float = ...,
    entropy: float = ...,
    final_entropy: float = ...,
    magnet: float = ...,
    gamma: float = ...,
    decision_cost: float = ...,
    free_turns: int = ...,
    shaping: typing.Any = ...,
    gae_lambda: float = ...,
    sure_share: float = ...,
    clip: float = ...,
    value_weight: float = ...,
    adds_lead: bool = ...,
    league_share: float = ...,
    league_size: int = ...,
    league_every: int = ...,
    opponents: typing.Any = ...,
    workers: int = ...,
    precision: typing.Literal["float32", "bfloat16", "auto"] = ...,
    threads: int = ...,
    checkpoint_seconds: float = ...,
    checkpoint_steps: int | None = ...,
    eval_deals: int = ...,
) -> cambio_env.selfplay.run.train.Run:
    """Train a policy by self-play. The fields of `Recipe`, given as options, override the recipe.

    After Ctrl-C or SIGTERM the run is saved, and then KeyboardInterrupt or SystemExit is raised.

    Args:
        recipe: A `Recipe`, a TOML file of its fields, or a shipped one's name, such as `quickstart` or `tiny`.
        out: A new or empty folder for the run. By default, one in `runs/`.
        resume: Go on with the run in `out`, or else the latest. A new budget is the total for the whole run. Of
            the other fields, only `workers`, `threads` and `precision` may change.
        device: `cpu`, `cuda` or `cuda:N`, for the network. The games stay on the CPU.
        quiet: Show no progress.
        callback: Is called at each checkpoint with the metrics and the policy, and stops the run by returning
            False.
        tracker: Is called after every update with its metrics, which are all numbers, as `wandb.log` takes them.
        rules: A preset, a rule file, or a table of rule fields.
        num_players: At the table, 2 to 6.
        episode: `"round"` or `"match"`.
        reward: `"margin"` or `"win"`.
        snap_mask: `"remembered"` offers only snaps that are known to match, and `"all"` allows wrong ones.
        forget: The chance, each turn, of forgetting each known card.
        obs_type: `"summary"`, `"compact"` (for a plain MLP), `"glimpse"` or `"recall"`.
        houses: Rule sets to train under, each with its weight: presets, files or `random`.
        house_rules: The rules of any of those, by name. A run fills in those of its files.
        table_sizes: Numbers of players to train with, each with its weight.
        minutes: The budget, in training time. Start-up, measuring and saving do not count.
        steps: The budget in decisions, counting every seat's, in place of `minutes`.
        seed: With `steps`, it decides the result.
        start_from: A policy to fine-tune.
        imitation_share: The share of the budget spent imitating it, if its weights do not fit.
        network: Makes, from `(observation_size, num_actions)`, a module that maps observations to logits and
            values.
        width: Of the default network's trunk.
        card_width: Of its embeddings of cards and hands.
        depth: The layers in its trunk.
        memory: Its memory: `none`, `gru`, `lstm`, `cards`, or a class like `torch.nn.GRUCell` or `LSTMCell`.
        per_card: Run that cell for each card, and not once for the table.
        compares_top: Compare each card, as seen or remembered, with the pile's top, which a glimpse does not do.
        reads_rules: Tell it the rules, so that it plays at any table.
        call_delay: An `earliest_call` for the learner alone, which falls to 0 by half-time.
        teacher: A policy whose moves are taught beside PPO, at the table of `rules` and `num_players`.
        teaching_share: The last share of the budget, in which it teaches.
        naming_loss: The weight of a side loss for naming the cards once shown.
        snap_loss: The weight of a side loss for snapping them, and no others.
        num_envs: Games played at once by each process. Times `rollout_steps`, it is at most 2**20.
        rollout_steps: Decisions in each game between updates: at least 4 for each player.
        minibatch: Decisions for each gradient step and process.
        learning_rate: Adam's, which falls linearly.
        muon_rate: Muon's, for the hidden layers.
        entropy: The entropy bonus at the start.
        final_entropy: The entropy bonus at the end.
        magnet: The weight of a pull towards the learner's own recent average, and a little towards every legal
            move. The `tiny` recipe sets it in place of the entropy bonus, so that self-play settles.
        gamma: The discount for each of a player's own decisions.
        decision_cost: Taken off the reward for each decision.
        free_turns: Turns for each player before that cost starts.
        shaping: Returns new rewards from `(observations, actions, rewards, next_observations, dones)`, with a row
            for each of the learner's choices. A row's reward is what its player was paid up to its next.
        gae_lambda: GAE's lambda, along each player's own decisions.
        sure_share: The least share of nearly certain moves that are learned from.
        clip: PPO's limit on the probability ratio.
        value_weight: The weight of the critic's loss.
        adds_lead: Add the estimated lead to the critic's output.
        league_share: The share of episodes played against the league.
        league_size: Snapshots of the learner kept in the league.
        league_every: Updates between snapshots.
        opponents: Fixed members of the league, such as `counter` or a mixture.
        workers: Processes that train together.
        precision: `"bfloat16"` runs the layers under autocast, for a large network. `"auto"` is read as
            `"float32"`.
        threads: Torch's threads in each process.
        checkpoint_seconds: Training time between checkpoints.
        checkpoint_steps: Decisions between checkpoints, in its place.
        eval_deals: Deals against `counter` at each checkpoint.
    """

def exploit(
    policy: str | os.PathLike[str] | cambio_env.agents.policy.Policy | typing.Any,
    minutes: float | None = None,
    *,
    deals: int | None = None,
    out: str | os.PathLike[str] | None = None,
    recipe: cambio_env.selfplay.recipe.Recipe | str | os.PathLike[str] | None = None,
    device: str = "cpu",
    progress: collections.abc.Callable[[float], None] | None = None,
    rules: cambio_env.engine.rules.Rules | dict[str, typing.Any] | str | os.PathLike[str] = ...,
    num_players: int = ...,
    episode: typing.Literal["round", "match"] = ...,
    reward: typing.Literal["margin", "win"] = ...,
    snap_mask: typing.Literal["all", "remembered"] = ...,
    forget: float | list[float] = ...,
    obs_type: typing.Literal["summary", "compact", "glimpse", "recall"] = ...,
    houses: dict[str, float] = ...,
    house_rules: dict[str, cambio_env.engine.rules.Rules] = ...,
    table_sizes: typing.Any = ...,
    steps: int | None = ...,
    seed: int = ...,
    start_from: typing.Any = ...,
    imitation_share: float = ...,
    network: typing.Any = ...,
    width: int = ...,
    card_width: int = ...,
    depth: int = ...,
    memory: typing.Any = ...,
    per_card: bool = ...,
    compares_top: bool = ...,
    reads_rules: bool = ...,
    call_delay: int = ...,
    teacher: typing.Any = ...,
    teaching_share: float = ...,
    naming_loss: float = ...,
    snap_loss: float = ...,
    num_envs: int = ...,
    rollout_steps: int = ...,
    minibatch: int = ...,
    learning_rate: float = ...,
    muon_rate: float = ...,
    entropy: float = ...,
    final_entropy: float = ...,
    magnet: float = ...,
    gamma: float = ...,
    decision_cost: float = ...,
    free_turns: int = ...,
    shaping: typing.Any = ...,
    gae_lambda: float = ...,
    sure_share: float = ...,
    clip: float = ...,
    value_weight: float = ...,
    adds_lead: bool = ...,
    workers: int = ...,
    precision: typing.Literal["float32", "bfloat16", "auto"] = ...,
    threads: int = ...,
    checkpoint_seconds: float = ...,
    checkpoint_steps: int | None = ...,
    eval_deals: int = ...,
) -> cambio_env.selfplay.exploit.Exploit:
    """Train a response to a frozen policy, and measure it: a lower bound on how badly the policy can be beaten.

    Without `start_from`, it explores more than `train` does: `entropy` is 0.5 and `gae_lambda` 0.35, or 1 and 0.2
    in rounds of at most three turns each, and `sure_share` is 1.

    After Ctrl-C or SIGTERM the response so far is written to `out`, and then KeyboardInterrupt or SystemExit is raised.
    If `out` cannot be written after the training, the error's `result` has the figures.

    Args:
        policy: Anything that `load_policy` takes. It fills all the other seats.
        minutes: The budget, in training time. Start-up, measuring and saving do not count.
        deals: To measure the response on. By default 10,000, or 1,000 of matches.
        out: A new policy file for the response.
        recipe: A `Recipe`, a TOML file of its fields, or a shipped one's name, such as `quickstart` or `tiny`.
        device: `cpu`, `cuda` or `cuda:N`, for the network. The games stay on the CPU.
        progress: Is called with the share of the budget that is spent.
        rules: A preset, a rule file, or a table of rule fields.
        num_players: At the table, 2 to 6.
        episode: `"round"` or `"match"`.
        reward: `"margin"` or `"win"`.
        snap_mask: `"remembered"` offers only snaps that are known to match, and `"all"` allows wrong ones.
        forget: The chance, each turn, of forgetting each known card.
        obs_type: `"summary"`, `"compact"` (for a plain MLP), `"glimpse"` or `"recall"`.
        houses: Rule sets to train under, each with its weight: presets, files or `random`.
        house_rules: The rules of any of those, by name. A run fills in those of its files.
        table_sizes: Numbers of players to train with, each with its weight.
        steps: The budget in decisions, counting every seat's, in place of `minutes`.
        seed: With `steps`, it decides the result.
        start_from: A policy to fine-tune.
        imitation_share: The share of the budget spent imitating it, if its weights do not fit.
        network: Makes, from `(observation_size, num_actions)`, a module that maps observations to logits and
            values.
        width: Of the default network's trunk.
        card_width: Of its embeddings of cards and hands.
        depth: The layers in its trunk.
        memory: Its memory: `none`, `gru`, `lstm`, `cards`, or a class like `torch.nn.GRUCell` or `LSTMCell`.
        per_card: Run that cell for each card, and not once for the table.
        compares_top: Compare each card, as seen or remembered, with the pile's top, which a glimpse does not do.
        reads_rules: Tell it the rules, so that it plays at any table.
        call_delay: An `earliest_call` for the learner alone, which falls to 0 by half-time.
        teacher: A policy whose moves are taught beside PPO, at the table of `rules` and `num_players`.
        teaching_share: The last share of the budget, in which it teaches.
        naming_loss: The weight of a side loss for naming the cards once shown.
        snap_loss: The weight of a side loss for snapping them, and no others.
        num_envs: Games played at once by each process. Times `rollout_steps`, it is at most 2**20.
        rollout_steps: Decisions in each game between updates: at least 4 for each player.
        minibatch: Decisions for each gradient step and process.
        learning_rate: Adam's, which falls linearly.
        muon_rate: Muon's, for the hidden layers.
        entropy: The entropy bonus at the start.
        final_entropy: The entropy bonus at the end.
        magnet: The weight of a pull towards the learner's own recent average, and a little towards every legal
            move. The `tiny` recipe sets it in place of the entropy bonus, so that self-play settles.
        gamma: The discount for each of a player's own decisions.
        decision_cost: Taken off the reward for each decision.
        free_turns: Turns for each player before that cost starts.
        shaping: Returns new rewards from `(observations, actions, rewards, next_observations, dones)`, with a row
            for each of the learner's choices. A row's reward is what its player was paid up to its next.
        gae_lambda: GAE's lambda, along each player's own decisions.
        sure_share: The least share of nearly certain moves that are learned from.
        clip: PPO's limit on the probability ratio.
        value_weight: The weight of the critic's loss.
        adds_lead: Add the estimated lead to the critic's output.
        workers: Processes that train together.
        precision: `"bfloat16"` runs the layers under autocast, for a large network. `"auto"` is read as
            `"float32"`.
        threads: Torch's threads in each process.
        checkpoint_seconds: Training time between checkpoints.
        checkpoint_steps: Decisions between checkpoints, in its place.
        eval_deals: Deals against `counter` at each checkpoint.
    """

def memory_benchmark(
    memory: str | collections.abc.Callable[..., typing.Any] | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    resume: bool = False,
    levels: collections.abc.Sequence[str] = ...,
    seeds: collections.abc.Sequence[int] = ...,
    twins: bool = True,
    deals: int = 3000,
    device: str = "cpu",
    quiet: bool = False,
    num_players: int = ...,
    episode: typing.Literal["round", "match"] = ...,
    reward: typing.Literal["margin", "win"] = ...,
    snap_mask: typing.Literal["all", "remembered"] = ...,
    forget: float | list[float] = ...,
    houses: dict[str, float] = ...,
    house_rules: dict[str, cambio_env.engine.rules.Rules] = ...,
    table_sizes: typing.Any = ...,
    minutes: float = ...,
    steps: int | None = ...,
    start_from: typing.Any = ...,
    imitation_share: float = ...,
    network: typing.Any = ...,
    width: int = ...,
    card_width: int = ...,
    depth: int = ...,
    per_card: bool = ...,
    compares_top: bool = ...,
    reads_rules: bool = ...,
    call_delay: int = ...,
    teacher: typing.Any = ...,
    teaching_share: float = ...,
    naming_loss: float = ...,
    snap_loss: float = ...,
    num_envs: int = ...,
    rollout_steps: int = ...,
    minibatch: int = ...,
    learning_rate: float = ...,
    muon_rate: float = ...,
    entropy: float = ...,
    final_entropy: float = ...,
    magnet: float = ...,
    gamma: float = ...,
    decision_cost: float = ...,
    free_turns: int = ...,
    shaping: typing.Any = ...,
    gae_lambda: float = ...,
    sure_share: float = ...,
    clip: float = ...,
    value_weight: float = ...,
    adds_lead: bool = ...,
    league_share: float = ...,
    league_size: int = ...,
    league_every: int = ...,
    opponents: typing.Any = ...,
    workers: int = ...,
    precision: typing.Literal["float32", "bfloat16", "auto"] = ...,
    threads: int = ...,
    checkpoint_seconds: float = ...,
    checkpoint_steps: int | None = ...,
    eval_deals: int = ...,
) -> cambio_env.selfplay.memory_benchmark.MemoryResults:
    """Train and measure a memory, or a whole `network`, on each level and its twin, and give it beside the baselines.

    The result notes any field of `Recipe` that departs from the protocol.

    Args:
        memory: A recurrent cell's class, or a built-in memory's name.
        out: The folder for the runs. By default it is in `runs/`, and named after the memory.
        resume: Go on with the runs in that folder, if the code is the same. Ctrl-C saves the one under way.
        levels: Some of `easy`, `medium` and `hard`.
        seeds: There is a run for each.
        twins: Whether to train on `recall` too, which doubles the time.
        deals: How many each run is measured on.
        device: `cpu`, `cuda` or `cuda:N`, for the network. The games stay on the CPU.
        quiet: Show no progress.
        num_players: At the table, 2 to 6.
        episode: `"round"` or `"match"`.
        reward: `"margin"` or `"win"`.
        snap_mask: `"remembered"` offers only snaps that are known to match, and `"all"` allows wrong ones.
        forget: The chance, each turn, of forgetting each known card.
        houses: Rule sets to train under, each with its weight: presets, files or `random`.
        house_rules: The rules of any of those, by name. A run fills in those of its files.
        table_sizes: Numbers of players to train with, each with its weight.
        minutes: The budget, in training time. Start-up, measuring and saving do not count.
        steps: The budget in decisions, counting every seat's, in place of `minutes`.
        start_from: A policy to fine-tune.
        imitation_share: The share of the budget spent imitating it, if its weights do not fit.
        network: Makes, from `(observation_size, num_actions)`, a module that maps observations to logits and
            values.
        width: Of the default network's trunk.
        card_width: Of its embeddings of cards and hands.
        depth: The layers in its trunk.
        per_card: Run that cell for each card, and not once for the table.
        compares_top: Compare each card, as seen or remembered, with the pile's top, which a glimpse does not do.
        reads_rules: Tell it the rules, so that it plays at any table.
        call_delay: An `earliest_call` for the learner alone, which falls to 0 by half-time.
        teacher: A policy whose moves are taught beside PPO, at the table of `rules` and `num_players`.
        teaching_share: The last share of the budget, in which it teaches.
        naming_loss: The weight of a side loss for naming the cards once shown.
        snap_loss: The weight of a side loss for snapping them, and no others.
        num_envs: Games played at once by each process. Times `rollout_steps`, it is at most 2**20.
        rollout_steps: Decisions in each game between updates: at least 4 for each player.
        minibatch: Decisions for each gradient step and process.
        learning_rate: Adam's, which falls linearly.
        muon_rate: Muon's, for the hidden layers.
        entropy: The entropy bonus at the start.
        final_entropy: The entropy bonus at the end.
        magnet: The weight of a pull towards the learner's own recent average, and a little towards every legal
            move. The `tiny` recipe sets it in place of the entropy bonus, so that self-play settles.
        gamma: The discount for each of a player's own decisions.
        decision_cost: Taken off the reward for each decision.
        free_turns: Turns for each player before that cost starts.
        shaping: Returns new rewards from `(observations, actions, rewards, next_observations, dones)`, with a row
            for each of the learner's choices. A row's reward is what its player was paid up to its next.
        gae_lambda: GAE's lambda, along each player's own decisions.
        sure_share: The least share of nearly certain moves that are learned from.
        clip: PPO's limit on the probability ratio.
        value_weight: The weight of the critic's loss.
        adds_lead: Add the estimated lead to the critic's output.
        league_share: The share of episodes played against the league.
        league_size: Snapshots of the learner kept in the league.
        league_every: Updates between snapshots.
        opponents: Fixed members of the league, such as `counter` or a mixture.
        workers: Processes that train together.
        precision: `"bfloat16"` runs the layers under autocast, for a large network. `"auto"` is read as
            `"float32"`.
        threads: Torch's threads in each process.
        checkpoint_seconds: Training time between checkpoints.
        checkpoint_steps: Decisions between checkpoints, in its place.
        eval_deals: Deals against `counter` at each checkpoint.
    """

__version__: str
