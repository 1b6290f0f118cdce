"""Small runs, and users' own code that shows from outside what a run does."""

import csv

import numpy as np
import torch

from cambio_env import Batch, Policy, train
from tests.helpers import random_actions
from tests.players import CALL, DISCARD, PASS, first_of

UPDATE = 16 * 24
GAMES = {"num_envs": 16, "rollout_steps": 24, "minibatch": 128, "eval_deals": 2, "steps": 4 * UPDATE}
TINY = GAMES | {"width": 8, "card_width": 4}
SMALL = {"width": 32, "card_width": 16, "num_envs": 128, "minibatch": 512, "eval_deals": 2}
MANY = {"houses": {"standard": 2, "cabo": 1, "tiny": 1}, "table_sizes": {2: 3, 3: 2}}


class Mlp(torch.nn.Module):
    def __init__(self, observation_size, num_actions):
        super().__init__()
        layers = torch.nn.Linear(observation_size, 16), torch.nn.BatchNorm1d(16), torch.nn.Dropout(0.1), torch.nn.ReLU()
        self.body, self.unused = torch.nn.Sequential(*layers), torch.nn.Linear(8, 8)
        self.logits, self.value = torch.nn.Linear(16, num_actions), torch.nn.Linear(16, 1)

    def forward(self, observations):
        hidden = self.body(observations)
        return self.logits(hidden), self.value(hidden)


class OwnCell(torch.nn.Module):
    state_size = 8

    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(observation_size, 8), torch.nn.Linear(8, num_actions + 1)

    def forward(self, observations, masks, states):
        states = self.cell(observations, states)
        outputs = self.head(states)
        return outputs[:, 1:], outputs[:, 0], states


class Witness(Policy):
    """It counts its seat's decisions, and keeps each count with the observation that it was shown."""

    state_size = 1

    def __init__(self, obs_type="summary"):
        self.obs_type, self.seen = obs_type, []

    def act_with_state(self, observations, masks, states):
        self.seen += zip(states[:, 0].tolist(), observations, strict=True)
        return np.array([first_of(mask, CALL, PASS, DISCARD) for mask in masks]), states + 1


def trained(*recipe, **fields):
    """The run, and each checkpoint's metrics and policy."""
    seen = []
    run = train(*recipe, callback=lambda *given: seen.append(given), quiet=True, **fields)
    return run, [row for row, _ in seen], seen[-1][1]


def transitions(**fields):
    """What `shaping` is given in each update."""
    seen = []
    train(shaping=lambda *given: seen.append(given) or given[2], quiet=True, **TINY | fields)
    return seen


def decisions(players=2, **options):
    batch, rng = Batch(60, players, 0, **options), np.random.default_rng(0)
    for _ in range(12):
        batch.step(random_actions(batch, rng))
    return batch.observations, batch.masks


def metrics(folder):
    with open(folder / "metrics.csv", newline="") as file:
        return list(csv.DictReader(file))


def weights(run):
    with np.load(run.folder / "checkpoint.npz") as stored:
        return {name.partition("/")[2]: stored[name] for name in stored if name.startswith("network/")}
