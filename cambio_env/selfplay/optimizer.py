"""Muon for the hidden layers' weights, and Adam for the rest.

Muon is written out here because torch's own always works in bfloat16, which many CPUs can only emulate.
"""

from collections.abc import Callable

import torch
from torch import Tensor

from cambio_env.networks.base import Network

MAX_GRADIENT_NORM = 1.0
MOMENTUM = 0.9
ADAM_BETAS = (0.9, 0.99)
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the coefficients of Jordan et al., 2024
NEWTON_SCHULZ_STEPS = 4
ADAM_STEP_SIZE = 0.2  # the typical size of an entry of Adam's step, which Muon's is scaled to match


class Optimizer:
    def __init__(self, network: Network, adam_rate: float, muon_rate: float) -> None:
        self._adam_rate, self._muon_rate = adam_rate, muon_rate
        weights = [weight for weight in network.parameters() if weight.requires_grad]
        self._gradients = _joined_gradients(weights)
        self._matrices = network.hidden_weights()
        self._momenta = [torch.zeros_like(matrix) for matrix in self._matrices]
        rest = [_real(weight) for weight in weights if not any(weight is matrix for matrix in self._matrices)]
        self._adam = torch.optim.Adam([{"params": rest}], lr=0.0, betas=ADAM_BETAS, fused=True)
        self._adam.step()  # it moves nothing, but Adam's state then exists for a checkpoint to fill

    @torch.no_grad()
    def step(self, scale: float, average: Callable[[Tensor], None]) -> None:
        """Take one gradient step. `average` shares the gradient with the other processes."""
        for gradient in self._gradients:
            average(gradient)
        norm = torch.linalg.vector_norm(torch.cat(self._gradients))
        for gradient in self._gradients:
            gradient /= (norm / MAX_GRADIENT_NORM).clamp_(min=1)
        self._adam.param_groups[0]["lr"] = self._adam_rate * scale
        self._adam.step()
        for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - MOMENTUM)
            rate = self._muon_rate * scale * ADAM_STEP_SIZE * max(matrix.shape) ** 0.5
            matrix.add_(orthogonalised(matrix.grad.lerp(momentum, MOMENTUM)), alpha=-rate)
        for gradient in self._gradients:
            gradient.zero_()

    def tensors(self) -> dict[str, Tensor]:
        """The optimizer's live state, to be read or written in place."""
        states = enumerate(self._adam.state.values())
        adam = {f"adam.{index}.{name}": tensor for index, state in states for name, tensor in state.items()}
        return adam | {f"muon.{index}": momentum for index, momentum in enumerate(self._momenta)}


def _joined_gradients(weights: list[torch.nn.Parameter]) -> list[Tensor]:
    """Make the weights' gradients parts of one tensor for each dtype, to be averaged, clipped and cleared at once."""
    joined = []
    for dtype in dict.fromkeys(weight.dtype for weight in weights):
        alike = [weight for weight in weights if weight.dtype == dtype]
        sizes = [weight.numel() for weight in alike]
        joined.append(alike[0].new_zeros(sum(sizes)))
        for weight, part in zip(alike, joined[-1].split(sizes), strict=True):
            weight.data = weight.data.contiguous()  # fused Adam pairs a weight with its gradient by place in memory
            weight.grad = part.view_as(weight)
    return joined


def _real(weight: Tensor) -> Tensor:
    """A weight as real numbers. Fused Adam takes a complex one only as a view of its two parts."""
    if not weight.is_complex() or weight.grad is None:
        return weight
    parts = torch.view_as_real(weight.detach())
    parts.grad = torch.view_as_real(weight.grad)
    return parts


def orthogonalised(matrix: Tensor) -> Tensor:
    """A matrix with the same singular vectors, and every singular value brought near to 1, as Muon does."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (torch.linalg.vector_norm(matrix) + 1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix
