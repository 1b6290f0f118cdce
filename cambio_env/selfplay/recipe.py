"""Everything that decides a training run."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, get_type_hints

import tomli_w
from pydantic import BeforeValidator, Field, PositiveFloat, ValidationInfo, field_validator, model_validator

from cambio_env.encoding.encoders import ENCODERS, Encoder
from cambio_env.engine.rules import MAX_TURNS, Rules, RulesLike, differences, resolve_rules
from cambio_env.engine.setup import GLIMPSE, RECALL, SUMMARY, Setup
from cambio_env.errors import CambioError, unknown
from cambio_env.selfplay.own_code import label
from cambio_env.settings import CONFIG_VERSION, Settings

MAX_ROLLOUT = 2**20
MAX_WORKERS = 64
OF_THE_DEFAULT_NETWORK = ("width", "card_width", "depth", "memory", "per_card", "compares_top", "reads_rules")
_OF_THE_CARD_NETWORK = ("card_width", "memory", "per_card", "reads_rules", "snap_loss")
MEMORIES = ("none", "gru", "lstm", "cards")
_LABELLED = ("network", "memory", "shaping", "start_from", "teacher", "opponents")
TEACHING_AIDS = ("call_delay", "naming_loss", "snap_loss", "teacher")
CAUTIOUS = {"gae_lambda": 0.85, "value_weight": 0.5, "adds_lead": False}
SMALL_STEPS = {"minibatch": 1024, "learning_rate": 4e-3, "muon_rate": 0.015, "entropy": 0.06, "final_entropy": 0.01}
GENTLE = {"learning_rate": 4e-4, "muon_rate": 0.0015, "entropy": 0.005, "final_entropy": 0.002}

AnyRules = Annotated[Rules, BeforeValidator(resolve_rules)]


def dependent_defaults(recipe: "Recipe") -> dict[str, Any]:
    """Every default that depends on another field. A later one wins."""
    cases: list[tuple[Any, dict[str, Any]]] = [
        (recipe.reads_glimpses, {"snap_mask": "all"}),  # a recall too, so that it stays a glimpse's twin
        (recipe.reads_glimpses and not recipe.network, {"compares_top": True}),
        (recipe.has_many_tables and not recipe.network and not recipe.needs_an_mlp, {"reads_rules": True}),
        (
            recipe.opponents or (recipe.league_size and {"league_size", "league_every"} & recipe.model_fields_set),
            {"league_share": 0.125},
        ),
        (recipe.reward != "margin", {"adds_lead": False}),
        (
            recipe.reads_glimpses or recipe.memory != "none" or recipe.network,
            CAUTIOUS | SMALL_STEPS | {"sure_share": 1.0},
        ),
        (recipe.start_from, CAUTIOUS | GENTLE),  # those for a new network would undo it
    ]
    return {name: value for applies, defaults in cases if applies for name, value in defaults.items()}


def idle_fields(recipe: "Recipe") -> dict[str, str]:
    """The fields that would have no effect, each with the reason."""
    cases: list[tuple[Any, tuple[str, ...], str]] = [
        (recipe.network, OF_THE_DEFAULT_NETWORK, "is for the default network, and cannot go with your own"),
        (recipe.network or recipe.reads_glimpses, ("adds_lead",), "needs the default network, and no glimpses"),
        (recipe.needs_an_mlp, _OF_THE_CARD_NETWORK, f"is for the per-card network, and not for {recipe.encoder.title}"),
        (not recipe.reads_glimpses and not recipe.is_open("obs_type"), ("compares_top",), "needs glimpses"),
        (not recipe.start_from, ("imitation_share",), "needs a start_from"),
        (not recipe.teacher, ("teaching_share",), "needs a teacher"),
        (not recipe.decision_cost, ("free_turns",), "needs a decision_cost"),
        (
            recipe.memory == "none" and not recipe.is_open("memory"),
            ("naming_loss", "per_card"),
            "needs a memory: gru, lstm or cards",
        ),
        (recipe.memory != "none", ("sure_share",), "cannot go with a memory, which learns from every move"),
        (recipe.rules.snap == "off" and not recipe.houses, ("snap_loss",), "needs rules with snapping"),
        (not recipe.league_size and not recipe.opponents, ("league_share",), "needs a league_size or opponents"),
        (not recipe.league_size, ("league_every",), "needs a league_size above 0"),
        (not recipe.league_share, ("opponents", "league_size", "league_every"), "needs a league_share above 0"),
    ]
    return {name: reason for applies, names, reason in cases if applies for name in names}


class Recipe(Settings):
    """Everything that decides a run of our trainer. A field that would have no effect is refused.

    Some defaults depend on other fields, and the table comes from any policies that it names. In a file, your own code
    is named as `module:attribute`.

    Args:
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
        network: Makes, from `(observation_size, num_actions)`, a module that maps observations to logits and values.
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
        magnet: The weight of a pull towards the learner's own recent average, and a little towards every legal move.
            The `tiny` recipe sets it in place of the entropy bonus, so that self-play settles.
        gamma: The discount for each of a player's own decisions.
        decision_cost: Taken off the reward for each decision.
        free_turns: Turns for each player before that cost starts.
        shaping: Returns new rewards from `(observations, actions, rewards, next_observations, dones)`, with a row for
            each of the learner's choices. A row's reward is what its player was paid up to its next.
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
        precision: `"bfloat16"` runs the layers under autocast, for a large network. `"auto"` is read as `"float32"`.
        threads: Torch's threads in each process.
        checkpoint_seconds: Training time between checkpoints.
        checkpoint_steps: Decisions between checkpoints, in its place.
        eval_deals: Deals against `counter` at each checkpoint.
    """

    rules: AnyRules = Rules()
    num_players: int = 2
    episode: Literal["round", "match"] = "round"
    reward: Literal["margin", "win"] = "margin"
    snap_mask: Literal["all", "remembered"] = "remembered"
    forget: float | list[float] = 0.0
    obs_type: Literal["summary", "compact", "glimpse", "recall"] = "summary"
    houses: dict[str, PositiveFloat] = Field(default={})
    house_rules: dict[str, AnyRules] = Field(default={})
    table_sizes: dict[Literal["2", "3", "4", "5", "6"], PositiveFloat] = Field(default={})

    minutes: float = Field(default=2.0, gt=0)
    steps: int | None = Field(default=None, ge=1)
    seed: int = Field(default=0, ge=0, lt=2**32)
    start_from: str | None = None
    imitation_share: float = Field(default=0.3, gt=0, le=1)

    network: str | None = None
    width: int = Field(default=96, ge=8, le=4096)
    card_width: int = Field(default=32, ge=4, le=1024)
    depth: int = Field(default=2, ge=1, le=16)
    memory: str = "none"
    per_card: bool = False
    compares_top: bool = False
    reads_rules: bool = False

    call_delay: int = Field(default=0, ge=0, le=MAX_TURNS)
    teacher: str | None = None
    teaching_share: float = Field(default=0.25, gt=0, le=1)
    naming_loss: float = Field(default=0.0, ge=0)
    snap_loss: float = Field(default=0.0, ge=0)

    num_envs: int = Field(default=512, ge=2)
    rollout_steps: int = Field(default=32, ge=8)
    minibatch: int = Field(default=1536, ge=16)
    learning_rate: float = Field(default=8e-3, gt=0, le=1)
    muon_rate: float = Field(default=0.018, gt=0, le=1)
    entropy: float = Field(default=0.07, ge=0)
    final_entropy: float = Field(default=0.0, ge=0)
    magnet: float = Field(default=0.0, ge=0)
    gamma: float = Field(default=1.0, gt=0, le=1)
    decision_cost: float = Field(default=0.0, ge=0, le=1)
    free_turns: int = Field(default=0, ge=0, le=MAX_TURNS)
    shaping: str | None = None
    gae_lambda: float = Field(default=0.92, ge=0, le=1)
    sure_share: float = Field(default=0.25, gt=0, le=1)
    clip: float = Field(default=0.2, gt=0)
    value_weight: float = Field(default=2.0, ge=0)
    adds_lead: bool = True

    league_share: float = Field(default=0.0, ge=0, le=1)
    league_size: int = Field(default=8, ge=0, le=256)
    league_every: int = Field(default=20, ge=1)
    opponents: list[str] = Field(default=[])

    workers: int = Field(default=1, ge=1, le=MAX_WORKERS)
    precision: Literal["float32", "bfloat16", "auto"] = "float32"
    threads: int = Field(default=1, ge=1, le=256)
    checkpoint_seconds: float = Field(default=15.0, ge=0)
    checkpoint_steps: int | None = Field(default=None, ge=1)
    eval_deals: int = Field(default=500, ge=2, le=10**6)

    @field_validator(*_LABELLED, mode="before")
    @classmethod
    def _label(cls, given: Any, info: ValidationInfo) -> Any:
        given = [given] if info.field_name == "opponents" and isinstance(given, Mapping) else given
        return [*map(label, given)] if isinstance(given, list | tuple) else label(given)

    @field_validator("memory")
    @classmethod
    def _built_in_or_own(cls, memory: str) -> str:
        if memory not in MEMORIES and not memory.startswith("<") and ":" not in memory:
            raise unknown("memory", memory, MEMORIES)
        return memory

    @field_validator("table_sizes", mode="before")
    @classmethod
    def _as_in_toml(cls, sizes: Any) -> Any:
        return {str(size): weight for size, weight in sizes.items()} if isinstance(sizes, dict) else sizes

    @field_validator("precision")
    @classmethod
    def _as_used(cls, precision: str) -> str:
        return "float32" if precision == "auto" else precision

    @model_validator(mode="after")
    def _fill_in(self) -> Self:
        """Apply the dependent defaults, and refuse an idle field unless it is off or at a default.

        The defaults stay unset, so that they follow any later change.
        """
        defaults = dependent_defaults(self)
        vars(self).update({name: value for name, value in defaults.items() if name not in self.model_fields_set})
        for name, reason in idle_fields(self).items():
            if (value := getattr(self, name)) and value not in (Recipe.model_fields[name].default, defaults.get(name)):
                raise CambioError(f"{name} {reason}")
            vars(self)[name] = defaults.get(name, value) if value else value
        return self

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        for size in {self.num_players, *map(int, self.table_sizes)}:
            if size != self.num_players and not self.reads_rules:
                raise CambioError(
                    f"{self.flat_network} has one size of input, so table_sizes can hold only num_players"
                )
            if size != self.num_players and isinstance(self.forget, list):
                raise CambioError("with table_sizes, forget must be one rate for all")
        self.setup()
        if self.encoder.snap_mask not in (None, self.snap_mask):
            raise CambioError(f"{self.encoder.title} offers only the snaps that a seat remembers: leave snap_mask out")
        if self.follows_cards and self.obs_type == SUMMARY and not self.is_open("obs_type"):
            raise CambioError(
                "a memory for each card follows cards as they move, which only obs_type glimpse or recall tells"
            )
        if strays := self.house_rules.keys() - self.houses.keys():
            raise CambioError(f"house_rules has {min(strays)}, which is not among the houses")
        if self.num_envs * self.rollout_steps > MAX_ROLLOUT:
            raise CambioError(f"num_envs times rollout_steps must be at most {MAX_ROLLOUT:,}")
        if self.rollout_steps < 4 * self.most_players:
            raise CambioError("rollout_steps must be at least 4 per player, for each seat to decide more than once")
        return self

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. Any that were never set still follow the others."""
        return type(self)(**self.set_fields() | changes)

    @classmethod
    def types_given(cls) -> dict[str, Any]:
        """What a caller may give for each field. Of their own objects, it keeps only the names."""
        return get_type_hints(cls) | dict.fromkeys((*_LABELLED, "table_sizes"), Any) | {"rules": RulesLike}

    def set_fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set}

    def is_open(self, name: str) -> bool:
        """Whether the policy to start from is still to decide it."""
        return self.start_from is not None and name not in self.model_fields_set

    def rules_of(self, house: str) -> Rules:
        return self.house_rules.get(house) or resolve_rules(house)

    @property
    def encoder(self) -> type[Encoder]:
        return ENCODERS[self.obs_type]

    @property
    def needs_an_mlp(self) -> bool:
        return not self.encoder.has_slot_actions

    @property
    def flat_network(self) -> str:
        if self.needs_an_mlp:
            return self.encoder.title
        return "your own network" if self.network else "a network with reads_rules false"

    @property
    def follows_cards(self) -> bool:
        return self.memory == "cards" or self.per_card

    @property
    def reads_glimpses(self) -> bool:
        return self.obs_type in (GLIMPSE, RECALL)

    @property
    def has_many_tables(self) -> bool:
        return bool(self.houses or self.table_sizes)

    @property
    def most_players(self) -> int:
        return max(map(int, self.table_sizes), default=self.num_players)

    def setup(self, rules: Rules | None = None, num_players: int | None = None) -> Setup:
        """The run's own table, or another with the same options."""
        options = {name: getattr(self, name) for name in ("episode", "reward", "snap_mask", "forget", "obs_type")}
        return Setup.of(rules or self.rules, num_players or self.num_players, illegal="raise", **options)

    def share_spent(self, steps: int, seconds: float) -> float:
        return min(1.0, steps / self.steps if self.steps else seconds / (60 * self.minutes))

    def to_toml(self) -> str:
        """The recipe as TOML, with the defaults spelt out, so that it means the same in later releases."""
        houses = {
            name: rules.model_dump(include={*differences(rules, Rules())}) for name, rules in self.house_rules.items()
        }
        return tomli_w.dumps({"version": CONFIG_VERSION, **_spell_none(self.model_dump() | {"house_rules": houses})})


def _spell_none(fields: Any) -> Any:
    if isinstance(fields, dict):
        return {name: _spell_none(value) for name, value in fields.items()}
    return "none" if fields is None else fields
