"""The processes that train one network together. Alone, every call here does nothing."""

import os
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

import torch
import torch.distributed as dist

from cambio_env.errors import CambioError, brief
from cambio_env.selfplay.links import Launched, Pipes

Shared = TypeVar("Shared")


class ProcessGroup:
    def __init__(self, device: str) -> None:
        self.size, self.rank = _place_in_group()
        self.leads = self.rank == 0  # the leader alone reads and writes the run's folder
        self.device = _check_device(device)
        self._links: Launched | Pipes = Launched()
        self._joined = self.size > 1 and not dist.is_initialized()
        if self._joined:
            dist.init_process_group("cpu:gloo,cuda:nccl" if self.device.type == "cuda" else "gloo")

    def check_can_grow(self) -> None:
        if self.size > 1 or dist.is_initialized():
            raise CambioError("workers cannot go with torchrun, which starts the processes itself")
        if self.device.type != "cpu":
            raise CambioError("workers is for the processor's cores: for several GPUs, use torchrun")

    def join(self, pipes: list[Connection], size: int, rank: int) -> None:
        """Form a group with other processes of this machine. The leader has a pipe to each of them."""
        self.size, self.rank, self.leads = size, rank, rank == 0
        self._links = Pipes(pipes, self.leads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._joined:
            dist.destroy_process_group()

    def on_leader(self, work: Callable[[], Shared]) -> Shared:
        """The leader does the work, and all get its result, or its complaint."""
        if self.size == 1:
            return work()
        try:
            result: Any = work() if self.leads else None
        except CambioError as error:
            result = error
        if isinstance(result := self._links.broadcast(result), CambioError):
            raise result
        return result

    def share_weights(self, network: torch.nn.Module) -> None:
        if self.size > 1:
            for tensor in network.state_dict().values():
                self._links.copy_leader(tensor)

    def highest(self, *values: float) -> list[float]:
        """The highest of each value over the group: how all come to the same decision."""
        tensor = torch.tensor(values, dtype=torch.float64)
        if self.size > 1:
            self._links.maximum(tensor)
        return tensor.tolist()

    def average(self, tensor: torch.Tensor) -> None:
        """In place."""
        if self.size > 1:
            self._links.add(tensor.div_(self.size))


def _place_in_group() -> tuple[int, int]:
    """The group's size and this process's rank. Other launchers leave a `RANK` behind, which alone means nothing."""
    size = _number_in("WORLD_SIZE") if os.environ.get("WORLD_SIZE") else 1
    if size <= 1:
        return 1, 0
    missing = [name for name in ("RANK", "MASTER_ADDR", "MASTER_PORT") if name not in os.environ]
    if missing and not dist.is_initialized():
        raise CambioError(
            f"WORLD_SIZE is {size}, but {missing[0]} is not set: start with torchrun, or unset WORLD_SIZE"
        )
    if (rank := _number_in("RANK")) >= size:
        raise CambioError(f"RANK is {rank}, which must be below WORLD_SIZE, {size}")
    return size, rank


def _number_in(variable: str) -> int:
    text = os.environ.get(variable, "")
    if not text.isdecimal():
        raise CambioError(f"the environment variable {variable} must be a whole number, not {brief(text)}")
    return int(text)


def _check_device(name: str) -> torch.device:
    kind, _, index = name.lower().partition(":")
    if kind not in ("cpu", "cuda") or (index and not index.isdecimal()):
        raise CambioError(f"device must be cpu, cuda or cuda:N, not {brief(name)}")
    if kind == "cpu":
        return torch.device("cpu")
    device = torch.device("cuda", int(index or os.environ.get("LOCAL_RANK", "0")))
    if device.index >= torch.cuda.device_count():
        raise CambioError(f"device {device} is not available: torch finds {torch.cuda.device_count()} CUDA devices")
    torch.cuda.set_device(device)
    return device
