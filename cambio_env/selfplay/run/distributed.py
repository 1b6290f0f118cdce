"""The processes that train one network together. Alone, every call here does nothing."""

import contextlib
import ipaddress
import os
import socket
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

import psutil
import torch
import torch.distributed as dist

from cambio_env.errors import CambioError, brief

Shared = TypeVar("Shared")

_INTERFACE = "GLOO_SOCKET_IFNAME"


class Disconnected(Exception):
    """The process at the other end of a pipe is gone."""


class ProcessGroup:
    """The processes that train one network. They talk by torch.distributed under torchrun, or else by pipes.

    Gloo would be slower there: its threads must wait for cores that are all busy.
    """

    def __init__(self, device: str) -> None:
        self.size, self.rank = _place_in_group()
        self.device, self._pipes = _check_device(device), list[Connection]()
        self._joined = self.size > 1 and not dist.is_initialized()
        if self._joined:
            _connect("cpu:gloo,cuda:nccl" if self.device.type == "cuda" else "gloo")

    @property
    def leads(self) -> bool:
        """Whether this process is the leader, which alone reads and writes the run's folder."""
        return self.rank == 0

    def check_can_grow(self) -> None:
        if self.size > 1 or dist.is_initialized():
            raise CambioError("workers cannot go with torchrun, which starts the processes itself")
        if self.device.type != "cpu":
            raise CambioError("workers is for the processor's cores: for several GPUs, use torchrun")

    def join(self, pipes: list[Connection], size: int, rank: int) -> None:
        """Form a group with other processes of this machine. The leader has a pipe to each of them."""
        self._pipes, self.size, self.rank = pipes, size, rank

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._joined:
            dist.destroy_process_group()

    def _reduce(self, value: Any, combine: Callable[[list[Any]], Shared]) -> Shared:
        """Give every process what `combine` makes of all their values, in order of rank."""
        if self.size > 1 and not self._pipes:
            values: list[Any] = [None] * self.size
            dist.all_gather_object(values, value)
            return combine(values)
        with _connected():
            if not self.leads:
                self._pipes[0].send(value)
                return self._pipes[0].recv()
            combined = combine([value, *(pipe.recv() for pipe in self._pipes)])
            for pipe in self._pipes:
                pipe.send(combined)
            return combined

    def on_leader(self, work: Callable[[], Shared]) -> Shared:
        """Have the leader do some work, and give every process its result or its error."""
        try:
            result: Any = work() if self.leads else None
        except CambioError as error:
            result = error
        if isinstance(result := self._reduce(result, lambda results: results[0]), CambioError):
            raise result
        return result

    def highest(self, *values: float) -> list[float]:
        """The highest of each value over the group: how all come to the same decision."""
        return self._reduce(values, lambda rows: list(map(max, zip(*rows, strict=True))))

    def average(self, tensor: torch.Tensor) -> None:
        """Replace a tensor, in place, by its mean over the group."""
        if self._pipes:
            tensor.copy_(torch.from_numpy(self._reduce(tensor.numpy(), sum) / self.size))
        elif self.size > 1:
            dist.all_reduce(tensor.div_(self.size))


@contextlib.contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise Disconnected from error


def _connect(backend: str) -> None:
    """Join torchrun's group, on the interface that leads to its master.

    Gloo would offer the address of this host's name, which on Debian and Ubuntu is loopback.
    """
    try:
        os.environ[_INTERFACE] = os.environ.get(_INTERFACE) or _interface_towards(os.environ["MASTER_ADDR"])
        dist.init_process_group(backend)
    except (RuntimeError, OSError, LookupError) as error:
        raise CambioError(
            f"cannot join the other processes ({str(error).splitlines()[0]}): give --master-addr as an IP address, "
            f"or set {_INTERFACE} to the network interface that reaches the other machines, such as eth0"
        ) from None


def _interface_towards(master: str) -> str:
    family, kind, _, _, address = socket.getaddrinfo(master, 1, type=socket.SOCK_DGRAM)[0]
    with socket.socket(family, kind) as probe:
        probe.connect(address)  # it only chooses a route, and sends nothing
        own = probe.getsockname()[0]
    spans_hosts = os.environ.get("LOCAL_WORLD_SIZE") not in (None, os.environ["WORLD_SIZE"])
    if spans_hosts and ipaddress.ip_address(own).is_loopback and master not in (address[0], "localhost"):
        raise LookupError(f"{master} is loopback here")
    return {each.address: name for name, addresses in psutil.net_if_addrs().items() for each in addresses}[own]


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
