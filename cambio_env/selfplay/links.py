"""How the processes of a group reach each other: by pipes among workers, or by torch.distributed under torchrun."""

import contextlib
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import Any

import torch
import torch.distributed as dist
from torch import Tensor


class Disconnected(Exception):
    """The process at the other end of a pipe is gone."""


class Launched:
    """The default group of torch.distributed."""

    def broadcast(self, value: Any) -> Any:
        box = [value]
        dist.broadcast_object_list(box, src=0, device=torch.device("cpu"))
        return box[0]

    def copy_leader(self, tensor: Tensor) -> None:
        dist.broadcast(tensor, src=0)

    def add(self, tensor: Tensor) -> None:
        dist.all_reduce(tensor)

    def maximum(self, tensor: Tensor) -> None:
        dist.all_reduce(tensor, dist.ReduceOp.MAX)


class Pipes:
    """The leader has a pipe to each worker. Gloo would be slower: its threads must wait for cores that are all busy."""

    def __init__(self, pipes: list[Connection], leads: bool) -> None:
        self._pipes, self._leads = pipes, leads

    def broadcast(self, value: Any) -> Any:
        with _connected():
            if not self._leads:
                return self._pipes[0].recv()
            for pipe in self._pipes:
                pipe.send(value)
        return value

    def copy_leader(self, tensor: Tensor) -> None:
        if self._leads:
            self._send(tensor)
        else:
            tensor.copy_(self._receive(tensor)[0])

    def add(self, tensor: Tensor) -> None:
        for theirs in self._gather(tensor):
            tensor += theirs
        self.copy_leader(tensor)

    def maximum(self, tensor: Tensor) -> None:
        for theirs in self._gather(tensor):
            tensor.clamp_(min=theirs)
        self.copy_leader(tensor)

    def _gather(self, tensor: Tensor) -> list[Tensor]:
        """The workers' tensors, for the leader alone."""
        if self._leads:
            return self._receive(tensor)
        self._send(tensor)
        return []

    def _send(self, tensor: Tensor) -> None:
        with _connected():
            for pipe in self._pipes:
                pipe.send_bytes(_bytes_of(tensor))

    def _receive(self, like: Tensor) -> list[Tensor]:
        received = [like.new_empty(like.shape) for _ in self._pipes]
        with _connected():
            for pipe, tensor in zip(self._pipes, received, strict=True):
                pipe.recv_bytes_into(_bytes_of(tensor))
        return received


def _bytes_of(tensor: Tensor) -> memoryview:
    return tensor.contiguous().as_strided([tensor.numel()], [1]).view(torch.uint8).numpy().data


@contextlib.contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError) as error:
        raise Disconnected from error
