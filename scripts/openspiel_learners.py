"""OpenSpiel's own Deep CFR and NFSP, on the information state tensor. Its Deep CFR needs `dm-tree`."""

from typing import Any

import numpy as np
import torch
from open_spiel.python import policy, rl_environment
from open_spiel.python.pytorch import deep_cfr, nfsp

LAYERS, BATCH, CAPACITY = (64, 64), 256, 50_000


def solve_deep_cfr(game: Any, iterations: int, traversals: int = 100, steps: int = 150) -> Any:
    np.random.seed(0)
    solver = deep_cfr.DeepCFRSolver(
        game,
        policy_network_layers=LAYERS,
        advantage_network_layers=LAYERS,
        num_iterations=iterations,
        num_traversals=traversals,
        learning_rate=3e-3,
        batch_size_advantage=min(BATCH, traversals),
        batch_size_strategy=min(BATCH, traversals),
        memory_capacity=CAPACITY,
        policy_network_train_steps=20 * steps,
        advantage_network_train_steps=steps,
    )
    solver.solve()
    return solver


class AveragePolicy(policy.Policy):
    """Of NFSP's agents."""

    def __init__(self, game: Any, agents: list[Any]) -> None:
        super().__init__(game, list(range(len(agents))))
        self._agents = agents

    @torch.no_grad()
    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        seat, legal = state.current_player(), state.legal_actions()
        seen = {"info_state": {seat: state.information_state_tensor()}, "legal_actions": {seat: legal}}
        with self._agents[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            step = rl_environment.TimeStep(seen | {"current_player": seat}, None, None, rl_environment.StepType.MID)
            odds = self._agents[seat].step(step, is_evaluation=True).probs
        return {action: float(odds[action]) for action in legal}


def train_nfsp(game: Any, episodes: int) -> AveragePolicy:
    env = rl_environment.Environment(game, observation_type=rl_environment.ObservationType.INFORMATION_STATE)
    env.seed(0)
    sizes = game.information_state_tensor_size(), game.num_distinct_actions(), LAYERS
    settings = {"reservoir_buffer_capacity": CAPACITY, "replay_buffer_capacity": CAPACITY // 5, "optimizer_str": "adam"}
    settings |= {"anticipatory_param": 0.25, "rl_learning_rate": 1e-3, "sl_learning_rate": 1e-3, "learn_every": 16}
    settings |= {"update_target_network_every": 256, "epsilon_start": 0.2, "epsilon_end": 0.02}
    agents = [nfsp.NFSP(seat, *sizes, **settings, epsilon_decay_duration=episodes) for seat in range(2)]
    for _ in range(episodes):
        step = env.reset()
        while not step.last():
            step = env.step([agents[step.current_player()].step(step).action])
        for agent in agents:
            agent.step(step)
    return AveragePolicy(game, agents)
