"""Training on several cores with no launcher: this process starts the others, and leads them."""

import contextlib
import functools
import os
import tempfile
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import psutil
from joblib.externals.loky.backend import get_context

from cambio_env.errors import CambioError
from cambio_env.evaluation.workers import ctrl_c_ignored, follow
from cambio_env.selfplay.distributed import ProcessGroup

_READY = "ready"
_LOST = "a worker process crashed or was killed: if memory ran out, use fewer workers"


@contextlib.contextmanager
def with_workers(group: ProcessGroup, count: int, job: Callable[[ProcessGroup], Any]) -> Iterator[None]:
    """Grow the group to `count` processes. The new ones run `job`, and the caller must do the same work."""
    if count == 1:
        yield
        return
    group.check_can_grow()
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as cleanup:
        join = functools.partial(ProcessGroup.join, meeting_file=os.path.join(folder, "meeting"), size=count)
        reports = [cleanup.enter_context(_worker(functools.partial(join, rank=rank), job)) for rank in range(1, count)]
        for report in reports:
            if (said := _next_report(report)) != _READY:
                raise CambioError(said)
        join(group, rank=0)
        try:
            yield
        except RuntimeError:  # as torch reports a lost connection, among much else
            if failed := [report for report in reports if report.poll(1)]:
                raise CambioError(_next_report(failed[0])) from None
            raise


@contextlib.contextmanager
def _worker(join: Callable[[ProcessGroup], None], job: Callable[[ProcessGroup], Any]) -> Iterator[Any]:
    """Gives the pipe that it reports on. Loky can send a user's own classes, and needs no guard on `__main__`."""
    context = get_context("loky")
    reports, its_end = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(join, job, its_end, os.getpid()), daemon=True)
    try:
        with its_end, ctrl_c_ignored():
            process.start()
    except Exception as error:  # pickling can raise anything
        raise CambioError(f"the run cannot be sent to other processes ({error}): use one worker") from error
    try:
        yield reports
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            psutil.Process(process.pid).kill()  # it would take SIGTERM as a request to finish its update
        process.join()
        reports.close()


def _next_report(reports: Any) -> str:
    try:
        return reports.recv()
    except EOFError:
        return _LOST


def _work(join: Callable[[ProcessGroup], None], job: Callable[[ProcessGroup], Any], reports: Any, parent: int) -> None:
    follow(parent)
    warnings.simplefilter("ignore")  # the leader gives the same ones
    group = ProcessGroup("cpu")
    reports.send(_READY)
    try:
        join(group)
        job(group)
    except Exception as error:
        with contextlib.suppress(OSError):  # the leader may be gone
            reports.send(f"a worker process failed: {type(error).__name__}: {error}")
        os._exit(1)
    threading.Event().wait()  # a closed pipe would read as a crash
