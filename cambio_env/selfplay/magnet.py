"""What keeps self-play from circling an equilibrium: a pull towards the learner's own recent average.

The idea is that of magnetic mirror descent (Sokota et al., 2023). An entropy bonus that is strong enough to do the same
settles far from the equilibrium, whereas the average catches up with the policy.
"""

import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel

from cambio_env.networks.base import Network
from cambio_env.networks.policy import MASKED
from cambio_env.selfplay.league import snapshot_of

SPAN = 0.25  # of the updates so far, which the average mostly covers
# A move that is never tried cannot come back when the opponent changes. So each is pulled up, less and less.
FIRST_UNIFORM, LAST_UNIFORM = 0.25, 0.012
# From this share of the budget on, a sharper average draws the policy off the moves that only that pull kept up.
# With no magnet at all, it would be circling again within a few updates.
SETTLING, SHARPER = 0.92, 1.5


def new_magnet(network: Network) -> AveragedModel:
    return AveragedModel(
        snapshot_of(network), avg_fn=lambda average, latest, count: average + (latest - average) / (1 + SPAN * count)
    )


def magnet_targets(logits: Tensor, masks: Tensor, progress: float) -> Tensor:
    """The target of the magnet's cross-entropy: its own probabilities, and a little more on every legal move."""
    logits = torch.where(masks, logits.float(), MASKED)
    if progress >= SETTLING:
        return (SHARPER * logits).softmax(1)
    uniform = FIRST_UNIFORM * (LAST_UNIFORM / FIRST_UNIFORM) ** progress
    return logits.softmax(1) + uniform * masks / masks.sum(1, keepdim=True)
