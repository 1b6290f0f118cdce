"""Train a Cambio policy with Stable-Baselines3's MaskablePPO. Copy this file and change what you like.

    python training/sb3_maskable_ppo.py --minutes 5 --out runs/sb3
    cambio eval runs/sb3
    tensorboard --logdir runs

The learner plays a pool of heuristics and its own earlier policies. Ctrl-C stops early, and still saves.
Beside SB3's own metrics, `eval/margin` is the lead over `counter` in points per round, and `eval/cpu_seconds` is the
processor time that training had used by then. `rollout/ep_rew_mean` is the lead over the pool, in 20s of points.
"""

import argparse
import copy
import signal
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

from pydantic import Field

import cambio_env
from cambio_env.agents.policy_file import NetworkPolicy
from cambio_env.encoding.layout import SLOT_COLUMNS, SLOT_SIZE
from cambio_env.engine.setup import Setup
from cambio_env.engine.state import Array
from cambio_env.files import shipped
from cambio_env.settings import Settings

try:
    import torch
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.logger import configure
    from stable_baselines3.common.utils import ConstantSchedule
    from stable_baselines3.common.vec_env import VecMonitor
    from torch import Tensor, nn
    from tqdm import tqdm

    from cambio_env.envs.sb3 import CambioVecEnv
except ImportError as missing:
    sys.exit(f"error: this needs {missing.name}: install cambio-env with its extra, as cambio-env[train]")

# The learner is asked to snap only when it remembers a match, which spares it most of the game's decisions.
SNAP_MASK = "remembered"


class Recipe(Settings):
    """The fields of configs/recipes/sb3.toml, which explains them."""

    rules: str
    num_players: int
    minutes: float = Field(gt=0)
    seed: int = Field(ge=0, lt=2**32)
    opponents: dict[str, float]
    snapshot_weight: float = Field(ge=0)
    snapshots: int = Field(ge=1)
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


class CardNetwork(nn.Module):
    """One layer reads every card and scores the moves that name it, so what is learnt of one slot holds for all."""

    def __init__(self, setup: Setup, card_width: int, hidden_width: int) -> None:
        super().__init__()
        self.seats, self.slots = setup.num_players, setup.rules.max_hand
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
        """The logits and the value."""
        slots = observations[:, self.slots_start :].unflatten(1, (self.seats, self.slots, SLOT_SIZE))
        cards = self.card(slots) * slots[..., SLOT_COLUMNS["occupied"]]
        hidden = self.trunk(torch.cat([observations[:, : self.slots_start], cards.sum(2).flatten(1)], 1))
        by_slot = (cards * self.query(hidden).unflatten(1, (self.seats, 1, -1))).sum(3).flatten(1)
        return torch.cat([self.plain(hidden), by_slot], 1)[:, self.get_buffer("columns")], self.value(hidden)

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self(observations)[1]


class CardPolicy(MaskableActorCriticPolicy):
    """SB3's policy with a `CardNetwork` in place of all its layers."""

    def __init__(self, *args: Any, network: dict[str, Any], **kwargs: Any) -> None:
        self.network_options = network
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Any) -> None:
        self.mlp_extractor = CardNetwork(**self.network_options)  # type: ignore[assignment]
        self.action_net = self.value_net = nn.Identity()  # type: ignore[assignment]
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)


class Actor(nn.Module):
    """A frozen copy of the network, from observations to logits alone."""

    def __init__(self, model: MaskablePPO) -> None:
        super().__init__()
        self.network = copy.deepcopy(model.policy.mlp_extractor).requires_grad_(False)

    def forward(self, observations: Tensor) -> Tensor:
        return self.network.forward_actor(observations)


class Snapshot(NetworkPolicy):
    """An earlier self as an opponent. It stays in torch, because writing a policy file takes seconds."""

    remembered = SNAP_MASK == "remembered"

    def __init__(self, model: MaskablePPO, setup: Setup) -> None:
        super().__init__(f"snapshot at {model.num_timesteps} steps", setup, seed=0)
        self.actor = Actor(model)

    def logits(self, observations: Array, masks: Array) -> Array:
        return self.actor(torch.from_numpy(observations)).numpy()


class Coach(BaseCallback):
    """Runs the clock, and by it the schedules and the progress bar; refreshes the pool; logs the margin."""

    model: MaskablePPO

    def __init__(self, recipe: Recipe, env: CambioVecEnv) -> None:
        super().__init__()
        self.recipe, self.env = recipe, env
        self.snapshots: deque[Snapshot] = deque(maxlen=recipe.snapshots)
        self.updates = 0
        self.interrupted = False

    def _on_training_start(self) -> None:
        self.started, self.cpu_started = time.monotonic(), time.process_time()
        # Ctrl-C only raises a flag, so that it can cut short neither an update nor the saving.
        signal.signal(signal.SIGINT, lambda *_: setattr(self, "interrupted", True))
        self.bar = tqdm(total=1, bar_format="Training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}")

    def progress(self) -> float:
        return min(1, (time.monotonic() - self.started) / (60 * self.recipe.minutes))

    def _on_step(self) -> bool:
        return not self.interrupted and (self.progress() < 1 or self.updates == 0)

    def _on_rollout_end(self) -> None:
        progress = self.progress()
        self.model.lr_schedule = ConstantSchedule(self.recipe.learning_rate * (1 - progress))
        self.model.ent_coef = self.recipe.ent_coef * (1 - progress)
        self.bar.update(progress - self.bar.n)
        self.updates += 1
        if self.updates % self.recipe.snapshot_every == 0:
            self.snapshots.append(Snapshot(self.model, self.env.setup))
            self.log_margin(self.snapshots[-1])
            earlier: dict[Any, float] = dict.fromkeys(self.snapshots, self.recipe.snapshot_weight / len(self.snapshots))
            self.env.set_opponents(self.recipe.opponents | earlier)

    def log_margin(self, policy: Snapshot) -> None:
        setup = self.env.setup
        result = cambio_env.evaluate(policy, "counter", setup.num_players, self.recipe.eval_deals, rules=setup.rules)
        self.logger.record("eval/margin", result.margin)
        self.logger.record("eval/cpu_seconds", time.process_time() - self.cpu_started)
        self.bar.set_postfix_str(f"{self.num_timesteps:,} steps, margin {result.margin:+.1f} against counter")

    def _on_training_end(self) -> None:
        self.log_margin(Snapshot(self.model, self.env.setup))
        self.logger.record("time/total_timesteps", self.num_timesteps, exclude="tensorboard")
        self.logger.dump(self.num_timesteps)
        self.bar.update(self.progress() - self.bar.n)
        self.bar.close()


def train(recipe: Recipe, out: Path) -> MaskablePPO:
    table: dict[str, Any] = {"rules": recipe.rules, "num_players": recipe.num_players, "snap_mask": SNAP_MASK}
    env = CambioVecEnv(recipe.num_envs, opponents=recipe.opponents, illegal="raise", **table)
    network = {"setup": env.setup, "card_width": recipe.card_width, "hidden_width": recipe.hidden_width}
    model = MaskablePPO(
        CardPolicy,
        VecMonitor(env),
        policy_kwargs={"network": network},
        gamma=1.0,  # every round ends, and a point is worth as much late as early
        device="cpu",
        **recipe.model_dump(include={"n_steps", "batch_size", "n_epochs", "learning_rate", "gae_lambda", "seed"}),
    )
    claim(out)
    model.set_logger(configure(str(out), ["csv", "tensorboard"]))
    model.learn(sys.maxsize, Coach(recipe, env))
    model.logger.close()
    model.save(out / "model.zip")
    notes = {"library": "sb3-contrib MaskablePPO", "steps": model.num_timesteps, "recipe": recipe.model_dump()}
    cambio_env.export_policy(Actor(model), out / "policy.onnx", training=notes, **table)
    return model


def claim(out: Path) -> None:
    """Make the run's folder, which must be new or empty."""
    out.mkdir(parents=True, exist_ok=True)
    if any(out.iterdir()):
        raise cambio_env.CambioError(f"{out} is not empty, and a run overwrites nothing: choose another --out")
    (out / "progress.csv").touch(exist_ok=False)  # of two runs started at once, only one gets past here


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recipe", nargs="?", default=shipped("configs") / "recipes/sb3.toml", help="a TOML file")
    parser.add_argument("--minutes", type=float, help="in place of the recipe's")
    parser.add_argument("--seed", type=int, help="in place of the recipe's")
    parser.add_argument("--out", type=Path, default=time.strftime("runs/sb3-%Y%m%d-%H%M%S"), help="a new folder")
    args = parser.parse_args()
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.distributions.Distribution.set_default_validate_args(False)  # the checks cost as much as the sampling
    try:
        changes = {name: value for name in ("minutes", "seed") if (value := getattr(args, name)) is not None}
        cambio_env.errors.require_extra("train", "tensorboard", "onnx", "onnxscript")
        train(Recipe.from_file(args.recipe).replace(**changes), args.out)
    except (cambio_env.CambioError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    except KeyboardInterrupt:
        parser.exit(130, "Stopped before training began.\n")
    print(f"Wrote {args.out / 'policy.onnx'}. Measure it with `cambio eval {args.out}`.")


if __name__ == "__main__":
    main()
