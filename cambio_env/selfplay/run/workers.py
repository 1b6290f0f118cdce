"""Training on several cores with no launcher: this process starts the others, and leads them."""

import contextlib
import os
import threading
import warnings
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import psutil
from joblib.externals.loky.backend import get_context

from cambio_env.errors import CambioError
from cambio_env.evaluation.workers import ctrl_c_ignored, follow, steady
from cambio_env.selfplay.run.distributed import Disconnected, ProcessGroup
from cambio_env.signals import Stop, handled

Job = Callable[[ProcessGroup, Stop], Any]

_READY = "ready"
_REPORT_SECONDS = 5
_LOST = "a worker process crashed or was killed: if memory ran out, use fewer workers"


class _Ends(NamedTuple):
    """One side of the two pipes between the leader and a worker."""

    work: Connection
    reports: Connection


@contextlib.contextmanager
def with_workers(group: ProcessGroup, count: int, job: Job) -> Iterator[None]:
    """Grow the group to `count` processes. The new ones run `job`, and the caller must do the same work."""
    if count == 1:
        yield
        return
    group.check_can_grow()
    with contextlib.ExitStack() as cleanup:
        workers = [cleanup.enter_context(_worker(count, rank, job)) for rank in range(1, count)]
        for worker in workers:
            if (said := _next_report(worker.reports)) != _READY:
                raise CambioError(said)
        group.join([steady(worker.work) for worker in workers], count, rank=0)
        try:
            yield
        except Disconnected as error:
            if failed := wait([worker.reports for worker in workers], _REPORT_SECONDS):
                raise CambioError(_next_report(failed[0])) from None
            raise error.__cause__ or error from None  # not the pipe's own: a caller's alarm, say


@contextlib.contextmanager
def _worker(size: int, rank: int, job: Job) -> Iterator[_Ends]:
    """A process for a job. It is loky's, which can send a user's classes, and needs no guard on `__main__`."""
    context = get_context("loky")
    ours, its = map(_Ends._make, zip(context.Pipe(), context.Pipe(duplex=False), strict=True))
    process = context.Process(target=_work, args=(size, rank, job, its, os.getpid()), daemon=True)
    try:
        with its.work, its.reports, ctrl_c_ignored():
            process.start()
    except Exception as error:  # pickling can raise anything
        raise CambioError(f"the run cannot be sent to other processes ({error}): use one worker") from error
    try:
        yield ours
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(process.pid).kill()  # it would take SIGTERM as a request to finish its update
        process.join()
        for end in ours:
            end.close()


def _next_report(reports: Any) -> str:
    try:
        return reports.recv()
    except EOFError:
        return _LOST


def _work(size: int, rank: int, job: Job, ends: _Ends, parent: int) -> None:
    follow(parent)
    warnings.simplefilter("ignore")  # the leader gives the same ones
    group = ProcessGroup("cpu")
    group.join([ends.work], size, rank)
    with handled(deferring=True) as stop:  # a scheduler signals every process, and the leader needs them all to save
        ends.reports.send(_READY)
        try:
            job(group, stop)
        except Exception as error:
            ends.work.close()  # only then does the leader read reports, and a long one fills its pipe
            with contextlib.suppress(OSError):  # the leader may be gone
                ends.reports.send(f"a worker process failed: {type(error).__name__}: {error}")
            os._exit(1)
        threading.Event().wait()  # a closed pipe would read as a crash
