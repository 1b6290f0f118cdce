"""Masked PPO with an LSTM, on a level of the memory benchmark. It stands alone: copy it, and replace `Memory`.

python training/recurrent_ppo.py --level Easy --out lstm.onnx
cambio eval lstm.onnx
"""

import argparse
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import torch
from torch import Tensor, nn
from torch.distributions import Categorical

import cambio_env

NUM_ENVS, ROLLOUT_STEPS, MINIBATCHES = 256, 16, 8
LEARNING_RATE, ENTROPY = 4e-3, 0.03  # both fall to zero
GAE_LAMBDA, CLIP, VALUE_WEIGHT, MAX_GRADIENT_NORM = 0.85, 0.2, 0.5, 0.5  # there is no discount: every round ends

PLAYERS, HAND = 2, 8
SLOTS = cambio_env.observation_layout(obs_type="glimpse")["slots"]
SLOT_SIZE = (SLOTS.stop - SLOTS.start) // (PLAYERS * HAND)
CARD_WIDTH, WIDTH = 16, 96


class Memory(nn.Module):
    """One LSTM, run for each slot apart. It can hold a card in mind, but cannot follow one to another slot.

    A replacement needs a `state_size`, and a `forward` from one step's slots and states to cards and new states.
    """

    state_size = PLAYERS * HAND * 2 * CARD_WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.cell = nn.LSTMCell(SLOT_SIZE, CARD_WIDTH)

    def forward(self, slots: Tensor, states: Tensor) -> tuple[Tensor, Tensor]:
        """`slots` is (games, players, slots, SLOT_SIZE), and the cards are (games, players, slots, CARD_WIDTH)."""
        hidden, cell = self.cell(slots.reshape(-1, SLOT_SIZE), states.reshape(-1, 2 * CARD_WIDTH).chunk(2, 1))
        return hidden.reshape(-1, PLAYERS, HAND, CARD_WIDTH), torch.cat([hidden, cell], 1).reshape(states.shape)


class Agent(nn.Module):
    """The memory gives a vector for each card. A move that names a card is scored from that card's vector."""

    def __init__(self) -> None:
        super().__init__()
        self.memory = Memory()
        self.state_size = self.memory.state_size
        entry = nn.Linear(SLOTS.start + PLAYERS * CARD_WIDTH, WIDTH)
        self.trunk = nn.Sequential(entry, nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.plain = nn.Linear(WIDTH, 5)  # draw, take, call, discard, pass
        self.query, self.value = nn.Linear(WIDTH, PLAYERS * CARD_WIDTH), nn.Linear(WIDTH, 1)

    def forward(self, observations: Tensor, masks: Tensor, states: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The masked logits, the values and the new states, for one step of some games."""
        cards, states = self.memory(observations[:, SLOTS].unflatten(1, (PLAYERS, HAND, SLOT_SIZE)), states)
        hidden = self.trunk(torch.cat([observations[:, : SLOTS.start], cards.sum(2).flatten(1)], 1))
        own, theirs = (cards * self.query(hidden).unflatten(1, (PLAYERS, 1, CARD_WIDTH))).sum(3).unbind(1)
        # Swap, give and shed name an own card; look, switch and snap name any.
        logits = torch.cat([self.plain(hidden), *[own] * 3, *[own, theirs] * 3], 1)
        return logits.masked_fill(~masks, -1e9), self.value(hidden).squeeze(1), states


class Rollout(NamedTuple):
    """Each is by step and game."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor
    dones: Tensor


class Player:
    """Plays the games, and carries the agent's states from one rollout to the next."""

    def __init__(self, envs: gymnasium.vector.VectorEnv, agent: Agent, seed: int) -> None:
        self.envs, self.agent = envs, agent
        self.states = torch.zeros(NUM_ENVS, agent.state_size)
        self._see(*envs.reset(seed=seed))

    def _see(self, observations: Any, info: dict[str, Any]) -> None:
        self.observations, self.masks = torch.from_numpy(observations), torch.from_numpy(info["action_mask"]).bool()

    @torch.no_grad()
    def play(self) -> tuple[Rollout, Tensor]:
        """Returns a rollout, and the values of the positions that follow it."""
        steps = []
        for _ in range(ROLLOUT_STEPS):
            logits, values, self.states = self.agent(self.observations, self.masks, self.states)
            policy = Categorical(logits=logits, validate_args=False)
            actions = policy.sample()
            observations, rewards, dones, _, info = self.envs.step(actions.numpy())
            outcome = torch.from_numpy(rewards).float(), torch.from_numpy(dones)
            steps.append((self.observations, self.masks, actions, policy.log_prob(actions), values, *outcome))
            self.states[dones] = 0  # a new episode starts with nothing in mind
            self._see(observations, info)
        rollout = Rollout(*map(torch.stack, zip(*steps, strict=True)))
        return rollout, self.agent(self.observations, self.masks, self.states)[1]


def advantages_of(rollout: Rollout, next_values: Tensor) -> Tensor:
    advantages, ahead = torch.zeros_like(rollout.values), next_values
    for step in reversed(range(ROLLOUT_STEPS)):
        advantages[step] = rollout.rewards[step] + ahead * ~rollout.dones[step] - rollout.values[step]
        ahead = rollout.values[step] + GAE_LAMBDA * advantages[step]
    return advantages


def ppo_loss(agent: Agent, rollout: Rollout, states: Tensor, advantages: Tensor, entropy: float) -> Tensor:
    """Runs the agent through the games again, in order, so that the gradient reaches back through its memory."""
    steps = []
    for observations, masks, dones in zip(rollout.observations, rollout.masks, rollout.dones, strict=True):
        logits, values, states = agent(observations, masks, states)
        steps.append((logits, values))
        states = states * ~dones[:, None]
    logits, values = map(torch.stack, zip(*steps, strict=True))
    policy = Categorical(logits=logits, validate_args=False)
    ratios = (policy.log_prob(rollout.actions) - rollout.log_probs).exp()
    scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    gains = torch.min(ratios * scaled, ratios.clamp(1 - CLIP, 1 + CLIP) * scaled)
    errors = (values - rollout.values - advantages).square()
    return (VALUE_WEIGHT * errors - gains - entropy * policy.entropy()).mean()


def train(envs: gymnasium.vector.VectorEnv, steps: int, seed: int) -> Agent:
    torch.manual_seed(seed)
    agent = Agent()
    player, optimizer = Player(envs, agent, seed), torch.optim.Adam(agent.parameters(), eps=1e-5)
    updates = max(1, steps // (NUM_ENVS * ROLLOUT_STEPS))
    for update in range(updates):
        left, first_states = 1 - update / updates, player.states
        rollout, next_values = player.play()
        advantages = advantages_of(rollout, next_values)
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        for games in torch.randperm(NUM_ENVS).chunk(MINIBATCHES):  # whole games: shuffled steps would break the memory
            chosen = Rollout(*(column[:, games] for column in rollout))
            optimizer.zero_grad()
            ppo_loss(agent, chosen, first_states[games], advantages[:, games], ENTROPY * left).backward()
            nn.utils.clip_grad_norm_(agent.parameters(), MAX_GRADIENT_NORM)
            optimizer.step()
        if update % 20 == 0:
            margin = 20 * rollout.rewards.sum() / rollout.dones.sum().clamp(min=1)  # a reward is in 20s of points
            print(f"{(update + 1) * NUM_ENVS * ROLLOUT_STEPS:,} steps: margin about {margin:+.1f}", flush=True)
    return agent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--level", choices=["Easy", "Medium", "Hard"], default="Easy")
    parser.add_argument("--obs-type", choices=["glimpse", "recall"], default="glimpse")
    parser.add_argument("--steps", type=int, default=1_000_000, help="the learner's decisions")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="recurrent.onnx", help="a new policy file")
    args = parser.parse_args()
    if args.out.exists():
        parser.error(f"{args.out} exists already: choose another --out")
    torch.set_num_threads(1)  # the network is too small to gain from more
    options = {"obs_type": args.obs_type, "autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    agent = train(gymnasium.make_vec(f"CambioMemory{args.level}-v0", NUM_ENVS, **options), args.steps, args.seed)
    rules = f"memory-{args.level.lower()}"
    cambio_env.export_policy(agent, args.out, rules=rules, obs_type=args.obs_type)
    print(cambio_env.evaluate(args.out, "counter", deals=3000, rules=rules))


if __name__ == "__main__":
    main()
