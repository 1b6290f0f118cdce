"""PPO by self-play in plain torch, on `Batch`. It stands alone: copy it, and change `ppo_loss` or the network.

python training/selfplay_ppo.py --out selfplay.onnx
cambio eval selfplay.onnx
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor, nn

import cambio_env

NUM_GAMES, ROLLOUT_STEPS, MINIBATCH, WIDTH = 1024, 32, 1024, 128
LEARNING_RATE, ENTROPY = 4e-3, 0.05  # both fall to zero
GAE_LAMBDA, CLIP, VALUE_WEIGHT, MAX_GRADIENT_NORM = 0.85, 0.2, 1.0, 0.5  # there is no discount: every round ends


class Network(nn.Module):
    obs_type = "compact"

    def __init__(self, observation_size: int, num_actions: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(nn.Linear(observation_size, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())
        self.logits, self.value = nn.Linear(WIDTH, num_actions), nn.Linear(WIDTH, 1)

    def forward(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        """The masked logits and the values."""
        hidden = self.trunk(observations)
        return torch.where(masks, self.logits(hidden), -1e9), self.value(hidden).squeeze(1)


class Rollout(NamedTuple):
    """By step and game. All but the last two are of the seat that moved."""

    seats: Tensor
    observations: Tensor
    masks: Tensor
    actions: Tensor
    log_probs: Tensor
    values: Tensor
    rewards: Tensor  # by seat too
    dones: Tensor


@torch.no_grad()
def collect(batch: cambio_env.Batch, network: Network) -> Rollout:
    """`torch.tensor` copies, as it must: the batch writes each step into the same arrays."""
    steps = []
    for _ in range(ROLLOUT_STEPS):
        seats, observations, masks = (
            torch.tensor(batch.seats),
            torch.tensor(batch.observations),
            torch.tensor(batch.masks != 0),
        )
        logits, values = network(observations, masks)
        actions = torch.multinomial(logits.softmax(1), 1)
        log_probs = logits.log_softmax(1).gather(1, actions).squeeze(1)
        batch.step(actions.squeeze(1))
        steps.append(
            (
                seats,
                observations,
                masks,
                actions,
                log_probs,
                values,
                torch.tensor(batch.rewards),
                torch.tensor(batch.dones),
            )
        )
    return Rollout(*map(torch.stack, zip(*steps, strict=True)))


def advantages_of(rollout: Rollout) -> tuple[Tensor, Tensor]:
    """GAE along each seat's own decisions. Along a game's moves, it would credit a move with the opponent's result.

    Also returns which decisions have one. A seat's last in an unfinished round has only its value to give.
    """
    advantages, usable = torch.zeros_like(rollout.values), torch.zeros_like(rollout.dones)
    # By game and seat: the rewards up to its next decision plus that one's estimate, and whether there is any yet.
    ahead = torch.zeros_like(rollout.rewards[0])
    has_outcome, games = torch.zeros_like(ahead, dtype=torch.bool), torch.arange(len(ahead))
    for step in reversed(range(len(advantages))):
        ahead[rollout.dones[step]], has_outcome[rollout.dones[step]] = 0, True
        ahead += rollout.rewards[step]
        mover = games, rollout.seats[step]
        usable[step] = has_outcome[mover]
        advantages[step] = (ahead[mover] - rollout.values[step]) * usable[step]
        ahead[mover], has_outcome[mover] = rollout.values[step] + GAE_LAMBDA * advantages[step], True
    return advantages, usable


def ppo_loss(network: Network, rows: Rollout, advantages: Tensor, entropy_weight: float) -> Tensor:
    logits, values = network(rows.observations, rows.masks)
    log_probs = logits.log_softmax(1)
    ratios = (log_probs.gather(1, rows.actions).squeeze(1) - rows.log_probs).exp()
    scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    policy_loss = -torch.min(ratios * scaled, ratios.clamp(1 - CLIP, 1 + CLIP) * scaled).mean()
    value_loss = (values - (rows.values + advantages)).square().mean()
    entropy = -(logits.softmax(1) * log_probs).sum(1).mean()
    return policy_loss + VALUE_WEIGHT * value_loss - entropy_weight * entropy


def train(batch: cambio_env.Batch, steps: int) -> Network:
    network = Network(batch.single_observation_space.shape[0], batch.single_action_space.n)
    optimizer = torch.optim.Adam(network.parameters(), fused=True)
    updates = max(1, steps // (NUM_GAMES * ROLLOUT_STEPS))
    for update in range(updates):
        left = 1 - update / updates
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * left
        rollout = collect(batch, network)
        advantages, usable = advantages_of(rollout)
        advantages, flat = advantages.flatten(), [column.flatten(0, 1) for column in rollout]
        kept = usable.flatten().nonzero().squeeze(1)
        for rows in kept[torch.randperm(len(kept))].tensor_split(len(kept) // MINIBATCH):
            optimizer.zero_grad()
            ppo_loss(network, Rollout(*(column[rows] for column in flat)), advantages[rows], ENTROPY * left).backward()
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
            optimizer.step()
        if update % 50 == 49:
            margin = cambio_env.evaluate(network, "counter", batch.num_players, deals=500, seed=1).margin
            print(f"{(update + 1) * NUM_GAMES * ROLLOUT_STEPS:,} decisions: margin about {margin:+.1f}", flush=True)
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=8_000_000, help="the decisions of all the seats")
    parser.add_argument("--players", type=int, choices=range(2, 7), default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default="selfplay.onnx", help="a new policy file")
    args = parser.parse_args()
    if args.out.exists() or not args.out.parent.is_dir():
        parser.error(f"--out must be a new file in a folder that exists, not {args.out}")
    torch.set_num_threads(1)  # the network is too small to gain from more
    torch.manual_seed(args.seed)
    network = train(cambio_env.Batch(NUM_GAMES, args.players, args.seed, obs_type=Network.obs_type), args.steps)
    cambio_env.export_policy(network, args.out, num_players=args.players)
    print(cambio_env.evaluate(args.out, "counter"))


if __name__ == "__main__":
    main()
