"""A network with a memory, whose moves show at once if its state is lost, shared or carried over."""

import numpy as np
import torch

from cambio_env import Policy

STATE_SIZE = 3


class Tally(torch.nn.Module):
    """It adds up its decisions, the legal moves and the cards of its hand, and takes its move from the sums.

    They are small whole numbers, so that torch and onnxruntime agree exactly. It never snaps.
    """

    def forward(self, observations, masks, states):
        offered = masks.float().sum(1)
        states = (states + torch.stack([torch.ones_like(offered), offered, observations[:, 0]], 1)) % 7
        actions = torch.arange(masks.shape[1])
        return (states.sum(1, keepdim=True) * 3 + actions * 5) % 11 - 20.0 * (actions > 60), states


class ResetTwin(Policy):
    """The same module behind `reset` and `act`."""

    def __init__(self, module=None, state_size=STATE_SIZE):
        self.module, self.size = module or Tally(), state_size

    def reset(self):
        self.state = torch.zeros(1, self.size)

    @torch.no_grad()
    def act(self, observed):
        observation, mask = (torch.from_numpy(observed[name])[None] for name in ("observation", "action_mask"))
        logits, self.state = self.module(observation, mask != 0, self.state)
        return int(np.where(observed["action_mask"], logits[0].numpy(), -np.inf).argmax())
