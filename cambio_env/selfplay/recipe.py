"""Everything that decides a training run."""

import os
import warnings
from typing import Any, Literal, Self

import tomli_w
from pydantic import Field, PositiveFloat, field_validator, model_validator

from cambio_env.agents.loading import load, load_all
from cambio_env.agents.spec import table_for
from cambio_env.engine.rules import MAX_TURNS, Rules, resolve_rules
from cambio_env.engine.setup import GLIMPSE, SUMMARY, Setup
from cambio_env.errors import CambioError, brief, unknown
from cambio_env.files import PathLike, shipped
from cambio_env.selfplay.own_code import label, same_code, supplied
from cambio_env.selfplay.start import start_file
from cambio_env.settings import CONFIG_VERSION, Settings

MAX_ROLLOUT = 2**20
FROM_THE_START = ("width", "card_width", "depth", "obs_type", "memory", "reads_rules")  # unless the recipe sets them
_OF_THE_DEFAULT_NETWORK = ("width", "card_width", "depth", "memory", "reads_rules")
_TABLE = ("rules", "num_players", "episode", "forget")
DRAWN = "random"  # among `houses`
MAX_WORKERS = 64
OF_THE_MACHINE = ("workers", "threads", "precision")  # a run may be resumed on another
TEACHING_AIDS = ("call_delay", "naming_loss", "snap_loss", "teacher")
# The defaults for a run that starts from a policy: those for a new network would undo it.
GENTLE = {"learning_rate": 4e-4, "muon_rate": 0.0015, "entropy": 0.005, "final_entropy": 0.002}
# The defaults for a memory, glimpses or the user's network, which gain little speed from fewer steps.
SMALL_STEPS = {"minibatch": 1024, "learning_rate": 4e-3, "muon_rate": 0.015, "final_entropy": 0.01, "sure_share": 1.0}
_MANY_TABLES = {"reads_rules": True, "league_share": 0.0}  # a league's members are made for one table


class Recipe(Settings):
    """The fields of a recipe file. docs/training.md has them in a table."""

    rules: Rules = Field(default=Rules(), description="A preset, a rule file, or a TOML table of rule fields")
    num_players: int = Field(default=2, description="Players at the table")
    episode: Literal["round", "match"] = Field(default="round", description="Single rounds or whole matches")
    reward: Literal["margin", "win"] = Field(default="margin", description="As in the environments")
    snap_mask: Literal["all", "remembered"] = Field(default="remembered", description="As in the environments")
    forget: float | list[float] = Field(default=0.0, description="As in the environments")
    obs_type: Literal["summary", "glimpse", "recall"] = Field(default="summary", description="What the learner reads")
    houses: dict[str, PositiveFloat] = Field(
        default={}, description="[Many houses](#many-houses) to train under, each with its weight"
    )
    table_sizes: dict[Literal["2", "3", "4", "5", "6"], PositiveFloat] = Field(
        default={}, description="Numbers of players to train with, each with its weight"
    )

    minutes: float = Field(default=2.0, gt=0, description="The budget, in training time")
    steps: int | None = Field(default=None, ge=1, description="The budget in decisions, in place of `minutes`")
    seed: int = Field(default=0, ge=0, lt=2**32, description="With `steps`, it decides the result")
    start_from: str | None = Field(default=None, description="A policy to [fine-tune](#fine-tuning)")
    imitation_share: float = Field(
        default=0.3, gt=0, le=1, description="The share of the budget spent imitating it, if its weights do not fit"
    )

    network: str | None = Field(default=None, description="[Your own network](#your-own-code), as `module:attribute`")
    width: int = Field(default=96, ge=8, le=4096, description="The width of the default network's trunk")
    card_width: int = Field(default=32, ge=4, le=1024, description="The size of its embeddings of cards and hands")
    depth: int = Field(default=2, ge=1, le=16, description="The layers in its trunk")
    memory: Literal["none", "gru", "lstm", "cards"] = Field(
        default="none", description="Its [memory](memory.md#train-with-our-trainer)"
    )
    reads_rules: bool = Field(default=False, description="Whether it is told the rules, and so plays at any table")

    call_delay: int = Field(
        default=0,
        ge=0,
        le=MAX_TURNS,
        description="An `earliest_call` for the learner alone, which falls to 0 by half-time",
    )
    teacher: str | None = Field(default=None, description="A policy to [learn from as well](#many-houses)")
    teaching_share: float = Field(
        default=0.25, gt=0, le=1, description="The last share of the budget, in which it teaches"
    )
    naming_loss: float = Field(
        default=0.0, ge=0, description="The weight of a side loss for naming the cards once shown"
    )
    snap_loss: float = Field(
        default=0.0, ge=0, description="The weight of a side loss for snapping them, and no others"
    )

    num_envs: int = Field(default=512, ge=2, description="Games played at once by each process")
    rollout_steps: int = Field(default=32, ge=8, description="Decisions in each game between updates")
    minibatch: int = Field(default=1536, ge=16, description="Decisions per gradient step and process")
    learning_rate: float = Field(default=5e-3, gt=0, le=1, description="Adam's learning rate, which falls linearly")
    muon_rate: float = Field(default=0.018, gt=0, le=1, description="Muon's, for the hidden layers")
    entropy: float = Field(default=0.06, ge=0, description="The entropy bonus at the start")
    final_entropy: float = Field(default=0.005, ge=0, description="The entropy bonus at the end")
    gamma: float = Field(default=1.0, gt=0, le=1, description="The discount per own decision")
    decision_cost: float = Field(default=0.0, ge=0, le=1, description="Taken off the reward for each decision")
    free_turns: int = Field(default=0, ge=0, le=MAX_TURNS, description="Turns for each player before that cost starts")
    shaping: str | None = Field(default=None, description="[Your own rewards](#your-own-code), as `module:attribute`")
    gae_lambda: float = Field(default=0.85, ge=0, le=1, description="GAE's lambda, along each player's own decisions")
    sure_share: float = Field(
        default=0.4, gt=0, le=1, description="The share of [sure moves](#how-it-learns) that are learned from"
    )
    clip: float = Field(default=0.2, gt=0, description="PPO's limit on the probability ratio")

    league_share: float = Field(default=0.125, ge=0, le=1, description="The share of games played against the league")
    league_size: int = Field(default=8, ge=0, le=256, description="Snapshots of the learner kept in the league")
    league_every: int = Field(default=20, ge=1, description="Updates between snapshots")
    opponents: list[str] = Field(default=[], description="Fixed members of the league, such as `counter`")

    workers: int = Field(
        default=1, ge=1, le=MAX_WORKERS, description="Processes that [train together](#multiple-cores-and-machines)"
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        default="auto", description="Of the default network's layers. `auto` is bfloat16 on a processor that has it"
    )
    threads: int = Field(default=1, ge=1, le=256, description="Torch's threads in each process")
    checkpoint_seconds: float = Field(default=15.0, ge=0, description="Training time between checkpoints")
    checkpoint_steps: int | None = Field(
        default=None, ge=1, description="Decisions between checkpoints, in place of `checkpoint_seconds`"
    )
    eval_deals: int = Field(default=500, ge=2, le=10**6, description="Deals against `counter` at each checkpoint")

    @field_validator("rules", mode="before")
    @classmethod
    def _resolve(cls, rules: Any) -> Rules:
        return resolve_rules(rules)

    @field_validator("network", "shaping", "start_from", "teacher", "opponents", mode="before")
    @classmethod
    def _label(cls, given: Any) -> Any:
        return [*map(label, given)] if isinstance(given, list | tuple) else label(given)

    @model_validator(mode="before")
    @classmethod
    def _all_snaps_for_glimpses(cls, fields: dict[str, Any]) -> dict[str, Any]:
        """A recall too, so that it stays a glimpse's twin."""
        return fields if fields.get("obs_type", SUMMARY) == SUMMARY else {"snap_mask": "all"} | fields

    @model_validator(mode="after")
    def _small_steps(self) -> Self:
        """They stay unset, so that the defaults for a `start_from` still come first."""
        if (self.obs_type, self.memory, self.network) != (SUMMARY, "none", None):
            vars(self).update({name: value for name, value in SMALL_STEPS.items() if name not in self.model_fields_set})
        return self

    @field_validator("table_sizes", mode="before")
    @classmethod
    def _as_in_toml(cls, sizes: Any) -> Any:
        return {str(size): weight for size, weight in sizes.items()} if isinstance(sizes, dict) else sizes

    @model_validator(mode="before")
    @classmethod
    def _for_many_tables(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return _MANY_TABLES | fields if fields.get("houses") or fields.get("table_sizes") else fields

    @model_validator(mode="after")
    def _check_tables(self) -> Self:
        needs: dict[str, Any] = {"obs_type": SUMMARY, "memory": "none"} if self.reads_rules else {}
        needs |= _MANY_TABLES | {"opponents": [], "shaping": None} if self.has_many_tables else {}
        for name, value in needs.items():
            if getattr(self, name) != value:
                cause = "houses and table_sizes" if self.has_many_tables else "reads_rules"
                raise CambioError(f"{name} cannot be {brief(getattr(self, name))} with {cause}")
        return self

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        self.setup()
        for name in _OF_THE_DEFAULT_NETWORK if self.network else ():
            if getattr(self, name) != Recipe.model_fields[name].default:
                raise CambioError(f"{name} is for the default network, and cannot go with your own")
        left_open = {"obs_type", "memory"} - self.model_fields_set if self.start_from else set()  # for it to decide
        if self.memory == "cards" and self.obs_type == SUMMARY and "obs_type" not in left_open:
            raise CambioError("memory cards follows cards as they move, which only obs_type glimpse or recall tells")
        if self.naming_loss and self.memory == "none" and "memory" not in left_open:
            raise CambioError("naming_loss needs a memory: gru, lstm or cards")
        if self.num_envs * self.rollout_steps > MAX_ROLLOUT:
            raise CambioError(f"num_envs times rollout_steps must be at most {MAX_ROLLOUT:,}")
        if self.rollout_steps < 4 * self.most_players:
            raise CambioError("rollout_steps must be at least 4 per player, for each seat to decide more than once")
        return self

    def replace(self, **changes: Any) -> Self:
        """Fields that were never set stay open, since their defaults depend on the others."""
        return type(self)(**_set_in(self) | changes)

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
        """With the defaults spelt out, so that the file means the same whatever later releases choose as defaults."""
        return tomli_w.dumps({"version": CONFIG_VERSION, **_spell_none(self.model_dump())})


def _set_in(recipe: Recipe) -> dict[str, Any]:
    return {name: getattr(recipe, name) for name in recipe.model_fields_set}


def _spell_none(fields: Any) -> Any:
    if isinstance(fields, dict):
        return {name: _spell_none(value) for name, value in fields.items()}
    return "none" if fields is None else fields


def load_recipe(recipe: Recipe | PathLike | None, changes: dict[str, Any]) -> Recipe:
    """A Recipe, a file, a shipped recipe's name, or the defaults; with changes."""
    fields = _fields(recipe, changes)
    fields = _own_table(fields, changes) | fields
    resolved = Recipe.from_fields(_from_the_start(fields, changes) | fields)
    if resolved.obs_type == GLIMPSE:
        resolved.setup().check_none_forget(range(1 if resolved.league_share == 1 else resolved.num_players))
    return resolved


def _own_table(fields: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """That of the policies that the recipe names."""
    named = Recipe(**{name: fields[name] for name in fields.keys() & {"start_from", "teacher", "opponents"}})
    start, teacher = (
        getattr(named, name) and supplied(name, getattr(named, name), given) for name in ("start_from", "teacher")
    )
    start, teacher = (each if each is None else load(each) for each in (start, teacher))
    opponents = load_all(supplied("opponents", named.opponents, given))
    table = table_for(
        [start, *opponents[:1]], others=[teacher, *opponents], **{name: fields[name] for name in fields.keys() & _TABLE}
    )
    forget = table.forget[0] if len(set(table.forget)) == 1 else list(table.forget)
    return {name: getattr(table, name) for name in _TABLE} | {"forget": forget}


def _fields(recipe: Recipe | PathLike | None, changes: dict[str, Any]) -> dict[str, Any]:
    """Those that are set. A budget replaces a budget, and a network a network."""
    if recipe is None:
        recipe = Recipe()
    elif not isinstance(recipe, Recipe):
        files = {path.stem: path for path in sorted((shipped("configs") / "selfplay").glob("*.toml"))}
        name = str(recipe)
        if name not in files and not (os.path.isfile(name) or name.endswith(".toml") or os.sep in name):
            raise unknown("recipe", name, files)
        recipe = Recipe.from_file(files.get(name, name))
    replaced: tuple[str, ...] = _OF_THE_DEFAULT_NETWORK if changes.get("network") else ()
    replaced += tuple(_MANY_TABLES) if changes.get("houses") or changes.get("table_sizes") else ()
    kept = {name: value for name, value in _set_in(recipe).items() if name not in replaced}
    return kept | ({"steps": None} if "minutes" in changes else {}) | changes


def _from_the_start(fields: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """The defaults that a policy to start from brings."""
    names = fields.keys() & {"start_from", "rules", "num_players", "rollout_steps"}
    partial = Recipe.from_fields({name: fields[name] for name in names})
    if partial.start_from is None:
        return {}
    file = start_file(supplied("start_from", partial.start_from, given), partial.setup())
    made = file.metadata.training.get("recipe") if file and fields.get("network") is None else None
    made = made if isinstance(made, dict) else {}
    found = GENTLE | {name: made.get(name, getattr(partial, name)) for name in FROM_THE_START}
    # A student with a memory has a network of another kind, and a recipe with many tables decides for itself.
    if not found["reads_rules"] or fields.get("obs_type", SUMMARY) != SUMMARY or fields.get("memory", "none") != "none":
        del found["reads_rules"]
    if made and fields.get("obs_type", made.get("obs_type", SUMMARY)) == made.get("obs_type", SUMMARY):
        found["snap_mask"] = made.get("snap_mask", partial.snap_mask)
    return found


def stored_recipe(path: PathLike) -> Recipe:
    """A run's own, which spells out every field that there was when it began."""
    recipe = Recipe.from_file(path)
    if "sure_share" in recipe.model_fields_set:
        return recipe
    if "champion" in recipe.opponents:
        warnings.warn("this run began against champion-v1, and champion now means champion-v2", stacklevel=2)
    return recipe.replace(sure_share=1.0)


def recipe_to_resume(stored: Recipe, recipe: Recipe | PathLike | None, changes: dict[str, Any]) -> Recipe:
    """A run's own recipe. The command that started it may be repeated, but only an option can change its budget."""
    budget = {} if changes.keys() & {"minutes", "steps"} else {"minutes": stored.minutes, "steps": stored.steps}
    left_open = (
        *_TABLE,
        "snap_mask",
        *SMALL_STEPS,
        *((*GENTLE, *FROM_THE_START) if stored.start_from else ()),
    )  # their defaults vary
    defaults = {name: getattr(stored, name) for name in left_open}
    wanted = Recipe.from_fields(defaults | _fields(stored if recipe is None else recipe, budget | changes))
    same = {name for name in ("network", "shaping") if same_code(getattr(wanted, name), getattr(stored, name))}
    same |= {"minutes", "steps", *OF_THE_MACHINE}
    for name, value in wanted:
        if value != getattr(stored, name) and name not in same:
            raise CambioError(f"cannot resume with another {name}: only the budget of a run can be changed")
    return stored.replace(**{name: getattr(wanted, name) for name in ("minutes", "steps", *OF_THE_MACHINE)})
