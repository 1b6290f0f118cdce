"""Where the trainer uses bfloat16, in which a processor that has it multiplies matrices three or four times as fast."""

from typing import Any

import torch
from llvmlite.binding import get_host_cpu_features

from cambio_env.errors import CambioError
from cambio_env.networks.adapters import private_copy
from cambio_env.selfplay.recipe import Recipe

_ROWS = 32


class Precision:
    """Only for the layers of the default network without a memory. Weights, losses and policy files stay in float32."""

    def __init__(self, recipe: Recipe, device: torch.device) -> None:
        suits = recipe.network is None and recipe.memory == "none" and recipe.shaping is None
        if recipe.precision == "bfloat16" and not suits:
            raise CambioError("precision bfloat16 is only for the default network, without a memory or shaping")
        is_native = device.type == "cpu" and get_host_cpu_features().get("avx512bf16", False)
        self.is_low = recipe.precision == "bfloat16" or (recipe.precision == "auto" and suits and is_native)
        self.dtype = torch.bfloat16 if self.is_low else torch.float32

    def working_copy(self, network: Any) -> Any:
        """The network that plays and gives gradients. It is quicker than autocast, which converts at every layer."""
        return private_copy(network).to(self.dtype) if self.is_low else network

    def padded(self, rows: int) -> int:
        """A batch size that recurs. In bfloat16, each new size costs a millisecond for each layer."""
        return -(-rows // _ROWS) * _ROWS if self.is_low else rows
