"""Drawing the learner's moves. It is compiled, since torch takes several passes over all the illegal ones."""

import numpy as np

from cambio_env.compiler.jit import kernel
from cambio_env.engine.state import Array


@kernel
def draw_actions(logits: Array, masks: Array, luck: Array, actions: Array, log_probs: Array) -> None:
    """From the softmax over each row's legal actions. `luck` is uniform from 0 to 1."""
    for row in range(len(masks)):
        highest = -np.inf
        for action in range(masks.shape[1]):
            if masks[row, action]:
                highest = max(highest, logits[row, action])
        total = 0.0
        for action in range(masks.shape[1]):
            if masks[row, action]:
                total += np.exp(logits[row, action] - highest)
        left = luck[row] * total
        for action in range(masks.shape[1]):
            if masks[row, action] and left >= 0:
                left -= np.exp(logits[row, action] - highest)
                actions[row] = action
        log_probs[row] = logits[row, actions[row]] - highest - np.log(total)
