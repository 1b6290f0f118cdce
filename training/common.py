"""What the training scripts share: the recipe, the pool of opponents, a run's clock and folder, and the command line.

Copy this file together with the script that you start from.
"""

import argparse
import copy
import csv
import signal
import time
import warnings
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import gymnasium
import onnxscript  # noqa: F401  # the export needs it: fail now, rather than when the training is done
import torch
from pydantic import Field
from tqdm import tqdm

import cambio_env

# The learner is asked to snap only when it remembers a match, which spares it most of the game's decisions.
SNAP_MASK = "remembered"
GAMMA = 1.0  # every round ends, and a point is worth as much late as early
MAX_GRAD_NORM, VALUE_COEF, ADAM_EPS = 0.5, 0.5, 1e-5  # SB3's defaults, so that the libraries train alike


class Recipe(cambio_env.Settings):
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

    def network(self) -> Callable[[int, int], torch.nn.Module]:
        """What makes the network from the observation's size and the number of actions. Put your own here."""
        return partial(cambio_env.CardNetwork, width=self.hidden_width, card_width=self.card_width)


class PoolRecipe(Recipe):
    """For a learner in one seat, against heuristics and its own earlier policies."""

    opponents: dict[str, float]
    snapshot_weight: float = Field(ge=0)
    snapshots: int = Field(ge=1)

    def games(self) -> Any:
        """The Gymnasium vector env, seeded."""
        options: dict[str, Any] = self.table() | {"opponents": self.opponents, "illegal": "raise"}
        games = gymnasium.make_vec("cambio_env:Cambio-v0", self.num_envs, **options)
        games.reset(seed=self.seed)
        return games


class Pool:
    """Keeps the latest snapshots among the opponents of a vector env."""

    def __init__(self, recipe: PoolRecipe, env: Any) -> None:
        self.recipe, self.env = recipe, env
        self.snapshots: deque[cambio_env.Policy] = deque(maxlen=recipe.snapshots)

    def add(self, player: cambio_env.Policy, steps: int) -> None:
        snapshot = copy.deepcopy(player)  # the copy keeps the weights of this moment
        snapshot.name = f"snapshot at {steps} steps"
        self.snapshots.append(snapshot)
        earlier: dict[Any, float] = dict.fromkeys(self.snapshots, self.recipe.snapshot_weight / len(self.snapshots))
        self.env.set_opponents(self.recipe.opponents | earlier)


class Run:
    """Keeps the time, measures the model, fills the pool and writes the policy file. Making one starts it.

    `model` is a torch module or an SB3 model. `log` gets each measurement. Without it, they go to progress.csv.
    """

    def __init__(
        self,
        recipe: Recipe,
        out: Path,
        model: Any,
        pool: Pool | None = None,
        log: Callable[[dict[str, float]], None] | None = None,
    ) -> None:
        self.recipe, self.out, self.model, self.pool = recipe, out, model, pool
        self.log = log or ProgressFile(out / "progress.csv").add
        if isinstance(model, torch.nn.Module):  # an SB3 model knows its env's
            self.model.snap_mask = SNAP_MASK
        self.player = cambio_env.load_policy(model, recipe.rules, recipe.num_players, seed=0)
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
            self._measure(steps)
            if self.pool is not None:
                self.pool.add(self.player, steps)

    def finish(self, library: str, steps: int) -> None:
        self._measure(steps)
        self.bar.update(1 - self.left() - self.bar.n)
        self.bar.close()
        notes = {"library": library, "steps": steps, "recipe": self.recipe.model_dump()}
        cambio_env.export_policy(self.model, self.out / "policy.onnx", training=notes, **self.recipe.table())

    def _measure(self, steps: int) -> None:
        recipe = self.recipe
        result = cambio_env.evaluate(self.player, "counter", recipe.num_players, recipe.eval_deals, rules=recipe.rules)
        cpu_seconds = time.process_time() - self.cpu_started
        self.log({"time/total_timesteps": steps, "eval/margin": result.margin, "eval/cpu_seconds": cpu_seconds})
        self.bar.set_postfix_str(f"{steps:,} steps, margin {result.margin:+.1f} against counter")


class ProgressFile:
    """On Windows a spreadsheet locks the file that it shows. The rows then wait, and the training goes on."""

    def __init__(self, path: Path) -> None:
        self.path, self.waiting = path, list[dict[str, float]]()

    def add(self, row: dict[str, float]) -> None:
        self.waiting.append(row)
        try:
            with self.path.open("a", newline="") as file:
                writer = csv.DictWriter(file, list(row))
                if not file.tell():
                    writer.writeheader()
                writer.writerows(self.waiting)
            self.waiting.clear()
        except PermissionError as error:
            warnings.warn(f"cannot write {self.path}: {error.strerror}. Close it to get the new rows", stacklevel=1)


def check_unused(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise cambio_env.CambioError(f"{out} is not empty, and a run overwrites nothing: choose another --out")


def claim(out: Path) -> None:
    """Make the run's folder, which must be new or empty. Call it once all else is known to be in order."""
    check_unused(out)
    out.mkdir(parents=True, exist_ok=True)
    (out / "progress.csv").touch(exist_ok=False)  # of two runs started at once, only one gets past here


R = TypeVar("R", bound=Recipe)


def main(name: str, usage: str | None, kind: type[R], train: Callable[[R, Path], object]) -> None:
    """Read the command line, and train by configs/recipes/`name`.toml unless it names another recipe."""
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawDescriptionHelpFormatter)
    usual = cambio_env.shipped("configs") / f"recipes/{name}.toml"
    parser.add_argument("recipe", nargs="?", default=usual, help="a TOML file")
    parser.add_argument("--minutes", type=float, help="in place of the recipe's")
    parser.add_argument("--seed", type=int, help="in place of the recipe's")
    parser.add_argument("--out", type=Path, default=time.strftime(f"runs/{name}-%Y%m%d-%H%M%S"), help="a new folder")
    args = parser.parse_args()
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.distributions.Distribution.set_default_validate_args(False)  # the checks cost as much as the sampling
    try:
        changes = {field: value for field in ("minutes", "seed") if (value := getattr(args, field)) is not None}
        train(kind.from_file(args.recipe).replace(**changes), args.out)
    except (cambio_env.CambioError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped before training began.\n")
    print(f"Wrote {args.out / 'policy.onnx'}. Measure it with `cambio eval {args.out}`.")
