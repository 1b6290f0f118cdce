"""What the training scripts share: the recipe, the per-card network, a run's clock and folder, and the command line.

Copy this file together with the script that you start from.
"""

import argparse
import copy
import csv
import signal
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
from pydantic import Field
from torch import Tensor, nn
from tqdm import tqdm

import cambio_env
from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.encoding.layout import SLOT_COLUMNS, SLOT_SIZE
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.errors import require_extra
from cambio_env.files import shipped
from cambio_env.settings import Settings

# The learner is asked to snap only when it remembers a match, which spares it most of the game's decisions.
SNAP_MASK = "remembered"
GAMMA = 1.0  # every round ends, and a point is worth as much late as early
MAX_GRAD_NORM, VALUE_COEF, ADAM_EPS = 0.5, 0.5, 1e-5  # SB3's defaults, so that the libraries train alike


class Recipe(Settings):
    """The fields of every recipe. The files in configs/recipes/ explain them."""

    rules: str
    num_players: int
    minutes: float = Field(gt=0)
    seed: int = Field(ge=0, lt=2**32)
    snapshot_every: int = Field(ge=1)
    eval_deals: int = Field(ge=2)
    card_width: int = Field(ge=1)
    hidden_width: int = Field(ge=1)
    num_envs: int = Field(ge=1)
    n_steps: int = Field(ge=2)
    batch_size: int = Field(ge=2)
    n_epochs: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    ent_coef: float = Field(ge=0)
    gae_lambda: float = Field(ge=0, le=1)

    def table(self) -> dict[str, Any]:
        """The options that the environment and the policy file must agree on."""
        return {"rules": self.rules, "num_players": self.num_players, "snap_mask": SNAP_MASK}

    def network(self) -> dict[str, Any]:
        """The arguments of `CardNetwork`."""
        return {"setup": Setup.of(**self.table()), "card_width": self.card_width, "hidden_width": self.hidden_width}


class PoolRecipe(Recipe):
    """For a learner in one seat, against heuristics and its own earlier policies."""

    opponents: dict[str, float]
    snapshot_weight: float = Field(ge=0)
    snapshots: int = Field(ge=1)


class CardNetwork(nn.Module):
    """One layer reads every card and scores the moves that name it, so what is learnt of one slot holds for all."""

    def __init__(self, setup: Setup, card_width: int, hidden_width: int) -> None:
        super().__init__()
        self.setup, self.seats, self.slots = setup, setup.num_players, setup.rules.max_hand
        self.slots_start = cambio_env.observation_layout(setup.rules, self.seats)["slots"].start
        self.card = nn.Sequential(nn.Linear(SLOT_SIZE, card_width), nn.ReLU())
        first = nn.Linear(self.slots_start + self.seats * card_width, hidden_width)
        self.trunk = nn.Sequential(first, nn.ReLU(), nn.Linear(hidden_width, hidden_width), nn.ReLU())
        # A move that names no slot has a logit of its own. The others take their slot's: the phase tells the verb.
        places = [place for _, place in setup.moves.parts]
        plain = places.count(None)
        columns = [*range(plain), *(plain + seat * self.slots + slot for seat, slot in filter(None, places))]
        self.register_buffer("columns", torch.tensor(columns))
        self.plain = nn.Linear(hidden_width, plain)
        self.query = nn.Linear(hidden_width, self.seats * card_width)
        self.value = nn.Linear(hidden_width, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The logits, unmasked, and the value. Any leading dimensions are a batch."""
        slots = observations[..., self.slots_start :].unflatten(-1, (self.seats, self.slots, SLOT_SIZE))
        cards = self.card(slots) * slots[..., SLOT_COLUMNS["occupied"]]
        hidden = self.trunk(torch.cat([observations[..., : self.slots_start], cards.sum(-2).flatten(-2)], -1))
        by_slot = (cards * self.query(hidden).unflatten(-1, (self.seats, 1, -1))).sum(-1).flatten(-2)
        return torch.cat([self.plain(hidden), by_slot], -1)[..., self.get_buffer("columns")], self.value(hidden)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]


def masked(logits: Tensor, mask: Tensor) -> Tensor:
    """Not minus infinity, which would make the entropy NaN."""
    return logits.masked_fill(mask == 0, -1e9)


class Actor(nn.Module):
    """A frozen copy of the network, from observations to logits alone."""

    def __init__(self, network: CardNetwork) -> None:
        super().__init__()
        self.network = copy.deepcopy(network).requires_grad_(False)

    def forward(self, observations: Tensor) -> Tensor:
        return self.network.forward_actor(observations)


class Snapshot(NetworkPolicy):
    """An earlier self as a player. It stays in torch, because writing a policy file takes seconds."""

    remembered = SNAP_MASK == "remembered"

    def __init__(self, network: CardNetwork, steps: int) -> None:
        super().__init__(f"snapshot at {steps} steps", network.setup, seed=0)
        self.actor = Actor(network)

    def logits(self, observations: Array, masks: Array) -> Array:
        return self.actor(torch.from_numpy(observations)).numpy()


class Pool:
    """Keeps the latest snapshots among the opponents of a vector env."""

    def __init__(self, recipe: PoolRecipe, env: Any) -> None:
        self.recipe, self.env = recipe, env
        self.snapshots: deque[Snapshot] = deque(maxlen=recipe.snapshots)

    def add(self, snapshot: Snapshot) -> None:
        self.snapshots.append(snapshot)
        earlier: dict[Any, float] = dict.fromkeys(self.snapshots, self.recipe.snapshot_weight / len(self.snapshots))
        self.env.set_opponents(self.recipe.opponents | earlier)


class Run:
    """Keeps the time, shows progress, takes and measures snapshots, and writes the policy file. Making one starts it.

    `log` gets each measurement. Without it, they go to progress.csv.
    """

    def __init__(
        self,
        recipe: Recipe,
        out: Path,
        network: CardNetwork,
        pool: Pool | None = None,
        log: Callable[[dict[str, float]], None] | None = None,
    ) -> None:
        self.recipe, self.out, self.network, self.pool, self.log = recipe, out, network, pool, log or self._write_row
        self.updates, self.interrupted = 0, False
        self.started, self.cpu_started = time.monotonic(), time.process_time()
        # Ctrl-C only raises a flag, so that it can cut short neither an update nor the saving.
        signal.signal(signal.SIGINT, lambda *_: setattr(self, "interrupted", True))
        self.bar = tqdm(total=1, bar_format="Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}")

    def left(self) -> float:
        """The share of the time that remains, by which the learning rate and the entropy bonus are scaled."""
        return max(0, 1 - (time.monotonic() - self.started) / (60 * self.recipe.minutes))

    def goes_on(self) -> bool:
        return not self.interrupted and (self.left() > 0 or self.updates == 0)

    def count_update(self, steps: int) -> None:
        self.updates += 1
        self.bar.update(1 - self.left() - self.bar.n)
        if self.updates % self.recipe.snapshot_every == 0:
            snapshot = self._measured_snapshot(steps)
            if self.pool is not None:
                self.pool.add(snapshot)

    def finish(self, library: str, steps: int) -> None:
        self._measured_snapshot(steps)
        self.bar.update(1 - self.left() - self.bar.n)
        self.bar.close()
        notes = {"library": library, "steps": steps, "recipe": self.recipe.model_dump()}
        cambio_env.export_policy(Actor(self.network), self.out / "policy.onnx", training=notes, **self.recipe.table())

    def _measured_snapshot(self, steps: int) -> Snapshot:
        snapshot, setup = Snapshot(self.network, steps), self.network.setup
        result = cambio_env.evaluate(snapshot, "counter", setup.num_players, self.recipe.eval_deals, rules=setup.rules)
        cpu_seconds = time.process_time() - self.cpu_started
        self.log({"time/total_timesteps": steps, "eval/margin": result.margin, "eval/cpu_seconds": cpu_seconds})
        self.bar.set_postfix_str(f"{steps:,} steps, margin {result.margin:+.1f} against counter")
        return snapshot

    def _write_row(self, row: dict[str, float]) -> None:
        with (self.out / "progress.csv").open("a", newline="") as file:
            csv.writer(file).writerows([row.values()] if file.tell() else [row.keys(), row.values()])


def check_unused(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise cambio_env.CambioError(f"{out} is not empty, and a run overwrites nothing: choose another --out")


def claim(out: Path) -> None:
    """Make the run's folder, which must be new or empty. Call it once all else is known to be in order."""
    check_unused(out)
    out.mkdir(parents=True, exist_ok=True)
    (out / "progress.csv").touch(exist_ok=False)  # of two runs started at once, only one gets past here


R = TypeVar("R", bound=Recipe)


def main(name: str, usage: str | None, kind: type[R], train: Callable[[R, Path], object], extra: str) -> None:
    """Read the command line, and train by configs/recipes/`name`.toml unless it names another recipe."""
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipe", nargs="?", default=shipped("configs") / f"recipes/{name}.toml", help="a TOML file")
    parser.add_argument("--minutes", type=float, help="in place of the recipe's")
    parser.add_argument("--seed", type=int, help="in place of the recipe's")
    parser.add_argument("--out", type=Path, default=time.strftime(f"runs/{name}-%Y%m%d-%H%M%S"), help="a new folder")
    args = parser.parse_args()
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.distributions.Distribution.set_default_validate_args(False)  # the checks cost as much as the sampling
    try:
        changes = {field: value for field in ("minutes", "seed") if (value := getattr(args, field)) is not None}
        require_extra(extra, "onnx", "onnxscript")  # now, rather than when the training is done
        train(kind.from_file(args.recipe).replace(**changes), args.out)
    except (cambio_env.CambioError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped before training began.\n")
    print(f"Wrote {args.out / 'policy.onnx'}. Measure it with `cambio eval {args.out}`.")
