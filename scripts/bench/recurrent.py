"""What glimpses and memories cost, each beside its peer."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

import cambio_env
from cambio_env.engine.state import Array
from cambio_env.selfplay.run.distributed import ProcessGroup
from cambio_env.selfplay.run.learner import Learner
from cambio_env.selfplay.run.planning import load_recipe
from scripts.bench import loops
from scripts.bench.timing import Loop, rates, timed
from scripts.doc_blocks import table

_STATE_SIZE, _DEALS = 32, 200


class Gru(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(711, _STATE_SIZE), torch.nn.Linear(_STATE_SIZE, 77)

    def forward(self, observations: Tensor, masks: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        states = self.cell(observations, states)
        return self.head(states), states


class OneAtATime(cambio_env.Policy):
    def __init__(self, module: Gru) -> None:
        self.module = module

    def reset(self) -> None:
        self.state = torch.zeros(1, _STATE_SIZE)

    @torch.no_grad()
    def act(self, observed: Mapping[str, Array]) -> int:
        logits, self.state = self.module(torch.from_numpy(observed["observation"])[None], None, self.state)
        return int(np.where(observed["action_mask"], logits[0], -np.inf).argmax())


def recurrent() -> str:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    module = Gru()
    with tempfile.TemporaryDirectory() as folder:
        cambio_env.export_policy(module, Path(folder, "gru.onnx"), state_size=_STATE_SIZE, deterministic=True)
        file = cambio_env.load_policy(Path(folder, "gru.onnx"))
    pairs = {
        ("`Batch.step` with glimpses", "With the summary"): (loops.batch(obs_type="glimpse"), loops.batch()),
        ("Evaluating a GRU's file", "The module behind `reset` and `act`"): map(
            _evaluating, (file, OneAtATime(module))
        ),
        ("Training per-card memory on Easy", "No memory"): map(_training, ("cards", "none")),
    }
    rows = [(*names, f"**{ours / peer:.2f}**") for names, pair in pairs.items() for ours, peer in [rates(*pair)]]
    return table(["Job", "Peer", "Speed ratio"], rows)


def _evaluating(policy: Any) -> Loop:
    return Loop("evaluation", 0, lambda: (_DEALS, timed(lambda: cambio_env.evaluate(policy, deals=_DEALS))))


def _training(memory: str) -> Loop:
    recipe = load_recipe("memory-baseline", {"memory": memory})
    learner = Learner(recipe, ProcessGroup("cpu"), {})
    learner.start()
    return Loop("training", 0, lambda: (recipe.num_envs * recipe.rollout_steps, timed(learner.improve, 0)))
