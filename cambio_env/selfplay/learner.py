"""One network and all that trains it, with no files and no clock."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch

from cambio_env.agents.loading import policy_for
from cambio_env.agents.modules import ModulePolicy
from cambio_env.agents.policy import Policy
from cambio_env.agents.policy_file import FilePolicy
from cambio_env.engine.state import Array
from cambio_env.errors import CambioError
from cambio_env.selfplay.distributed import ProcessGroup
from cambio_env.selfplay.league import League
from cambio_env.selfplay.network import Network
from cambio_env.selfplay.recipe import NETWORK_SIZES, Recipe
from cambio_env.selfplay.rollout import Collector
from cambio_env.selfplay.update import Updater

WARM_UP = 3  # updates


class Learner:
    """Its luck in each update follows from the seed and the update's number, so a checkpoint needs no generator."""

    def __init__(self, recipe: Recipe, group: ProcessGroup, opponents: Sequence[Policy] = ()) -> None:
        self.recipe, self.setup, self._group = recipe, recipe.setup(), group
        self.updates = self.steps = 0
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            self.network = Network(self.setup, recipe.width, recipe.card_width, recipe.depth).to(group.device)
        fixed = [*opponents, *(policy_for(name, self.setup) for name in recipe.opponents)]
        self._league = League(recipe, fixed)
        self._updater = Updater(self.network, recipe, group)
        self._collector = Collector(recipe, self._league, self._deal_seed())
        self.games = self._collector.games

    def _rng(self, purpose: int = 0) -> np.random.Generator:
        return np.random.default_rng([self.recipe.seed, self._group.rank, self.updates, purpose])

    def _deal_seed(self) -> int:
        return int(self._rng(purpose=1).integers(2**63))

    def policy(self, name: str = "learner") -> ModulePolicy:
        return ModulePolicy(name, self.network, self.setup)

    def provenance(self) -> dict[str, Any]:
        """How the network was trained, for its policy file."""
        return {"recipe": self.recipe.model_dump(exclude={"rules"}), "steps": self.steps, "processes": self._group.size}

    def improve(self, progress: float) -> dict[str, float]:
        """Play one rollout and learn from it. `progress`, from 0 to 1, sets the schedules."""
        if self.updates % self.recipe.league_every == 0:
            self._league.add(self.network)
        rng = self._rng()
        experience = self._collector.collect(self.network, rng)
        losses = self._updater.learn(experience, progress, min(1, (self.updates + 1) / WARM_UP), rng)
        self.updates += 1
        self.steps += self.recipe.num_envs * self.recipe.rollout_steps * self._group.size
        return losses

    def start_from(self, policy: FilePolicy) -> None:
        """Take the weights out of a policy file that this trainer wrote."""
        stored = {tensor.name: tensor for tensor in onnx.load_from_string(policy.model).graph.initializer}
        for name, parameter in self.network.named_parameters():
            tensor = stored.pop(f"module.{name}", None)
            if tensor is None and name.startswith(Network.CRITIC):
                continue
            if tensor is None or tuple(tensor.dims) != parameter.shape or not tensor.raw_data:
                raise _other_network(policy)
            parameter.data.copy_(torch.tensor(onnx.numpy_helper.to_array(tensor)))
        if any(name.startswith("module.") for name in stored):
            raise _other_network(policy)
        if policy.metadata.episode == "round":
            self.network.ignore_standing()

    def arrays(self) -> dict[str, Array]:
        """All that `restore` needs, beside the counts."""
        arrays = {
            f"{group}/{name}": t.cpu().numpy()
            for group, tensors in self._tensors().items()
            for name, t in tensors.items()
        }
        return arrays | {f"games/{name}": array for name, array in self._collector.games_under_way().items()}

    def restore(self, arrays: dict[str, Array], updates: int, steps: int) -> None:
        self.updates, self.steps = updates, steps
        for _ in range(0, updates, self.recipe.league_every)[: self.recipe.league_size]:
            self._league.add(self.network)
        for group, tensors in self._tensors().items():
            for name, tensor in tensors.items():
                stored = arrays.get(f"{group}/{name}")
                if stored is None or stored.shape != tensor.shape:
                    raise CambioError(f"the checkpoint does not fit the run's recipe, at {group}/{name}")
                tensor.copy_(torch.from_numpy(stored))
        if self._group.leads:
            self._collector.resume_games(*(arrays[f"games/{name}"] for name in ("seeds", "ages", "moves")))
        else:
            self.games.start(self._deal_seed())

    def _tensors(self) -> dict[str, dict[str, torch.Tensor]]:
        league = {f"league.{index}": network.state_dict() for index, network in enumerate(self._league.snapshots)}
        return {"network": self.network.state_dict(), "optimizer": self._updater.optimizer.tensors(), **league}


def _other_network(policy: FilePolicy) -> CambioError:
    return CambioError(
        f"cannot start from {policy.name}: this trainer did not write it, or the recipe sets another "
        + " or ".join(NETWORK_SIZES)
    )
