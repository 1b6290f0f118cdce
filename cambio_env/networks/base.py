"""The one signature that every network has inside the package."""

from typing import Any, NamedTuple

from torch import Tensor, nn


class Inputs(NamedTuple):
    """The rows are the steps of some sequences, `sizes` at a time, with the longest sequences first."""

    observations: Any  # a tensor, or its three parts
    masks: Any
    states: Tensor  # of each sequence, before its first step. With no memory, their width is zero
    rules: Tensor | None = None  # of each row's game, or one row for all
    sizes: list[int] | None = None  # None for a single step
    privileged: Tensor | None = None  # which only the critic may see


class Outputs(NamedTuple):
    logits: Tensor  # not masked
    values: Any  # the mover's expected return. None if there is no critic, or it lacks its privileged input
    states: Tensor  # after a single step
    unprivileged_values: Tensor | None = None  # the expected reward from what the mover sees, with no costs or shaping
    kinds: Tensor | None = None  # logits for the kind of card in each slot, for the naming loss


class Network(nn.Module):
    state_size = 0

    def unroll(self, inputs: Inputs) -> Outputs:
        raise NotImplementedError

    def hidden_weights(self) -> list[Tensor]:
        """Those that Muon trains."""
        raise NotImplementedError
