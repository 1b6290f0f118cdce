"""A linear layer's weights as plain tensors, which can be rearranged before use.

Work that is done on weights costs a policy file nothing: onnxruntime does it once, as it opens the file.
"""

from typing import NamedTuple, Self

import torch
from torch import Tensor, nn


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor  # one row for all, or one for each input

    @classmethod
    def of(cls, layer: nn.Linear) -> Self:
        return cls(layer.weight, layer.bias)

    def __call__(self, rows: Tensor) -> Tensor:
        return torch.addmm(self.bias, rows, self.weight.T)
