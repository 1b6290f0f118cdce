"""Muon for the hidden layers' weights, and Adam for the rest.

Muon is written out here because torch's own works in bfloat16, which most CPUs can only emulate.
"""

import torch
from torch import Tensor

from cambio_env.selfplay.network import Trainable

MOMENTUM = 0.9
ADAM_BETAS = (0.9, 0.99)
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the coefficients of Jordan et al., 2024
NEWTON_SCHULZ_STEPS = 4
ADAM_STEP_SIZE = 0.2  # the typical size of an entry of Adam's step, which Muon's is scaled to match


class Optimizer:
    def __init__(self, network: Trainable, adam_rate: float, muon_rate: float) -> None:
        self._adam_rate, self._muon_rate = adam_rate, muon_rate
        self._matrices = network.hidden_weights()
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        rest = [p for p in network.parameters() if p.requires_grad and not any(p is m for m in self._matrices)]
        self._adam = torch.optim.Adam([{"params": rest}], lr=0.0, betas=ADAM_BETAS, fused=True)
        for parameter in rest:  # a step that moves nothing, so that Adam's state exists for a checkpoint to fill
            parameter.grad = torch.zeros_like(parameter)
        self._adam.step()

    @torch.no_grad()
    def step(self, scale: float) -> None:
        self._adam.param_groups[0]["lr"] = self._adam_rate * scale
        self._adam.step()
        for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
            if matrix.grad is None:  # a layer that the user's network does not use
                continue
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            rate = self._muon_rate * scale * ADAM_STEP_SIZE * max(matrix.shape) ** 0.5
            matrix.add_(orthogonalised(matrix.grad.lerp(momentum, MOMENTUM)), alpha=-rate)

    def tensors(self) -> dict[str, Tensor]:
        """The live state, to be read or written in place."""
        states = enumerate(self._adam.state.values())
        adam = {f"adam.{index}.{name}": tensor for index, state in states for name, tensor in state.items()}
        return adam | {f"muon.{index}": momentum for index, momentum in enumerate(self._momenta)}


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same directions, with every singular value brought near to 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
