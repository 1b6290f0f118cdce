"""Sharing a tournament's games among processes, each of which loads every entrant once."""

import collections
import contextlib
import functools
import itertools
import multiprocessing
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cambio_env.agents.policy import Agent
from cambio_env.errors import CambioError
from cambio_env.evaluation.tournament.entrants import Entrant
from cambio_env.evaluation.workers import ctrl_c_ignored, follow
from cambio_env.files import write_atomic

Job: TypeAlias = Callable[[Sequence[Agent]], Any]  # is given the entrants' policies
Run: TypeAlias = Callable[[Iterable[Job]], Iterator[Any]]  # gives the jobs' results, in order

_QUEUED = 4096  # jobs, so that a slow pairing leaves no worker idle
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


@contextlib.contextmanager
def pool_of(entrants: Sequence[Entrant], workers: int) -> Iterator[Run]:
    """The processes are its own. `joblib.Parallel` would use threads inside another job, and keep stale modules."""
    if workers == 1 or multiprocessing.current_process().daemon:  # which may have no children
        policies = [entrant.policy for entrant in entrants]
        yield lambda jobs: (job(policies) for job in jobs)
        return
    with tempfile.TemporaryDirectory() as folder:
        write_atomic(path := Path(folder, "entrants"), pickle.dumps([entrant.loader() for entrant in entrants]))
        pool = ProcessPoolExecutor(workers, initializer=follow, initargs=(os.getpid(),), env=_ONE_THREAD)
        try:
            yield functools.partial(_run, pool, path)
        except BrokenProcessPool:
            raise CambioError("a worker process crashed or was killed: if memory ran out, use fewer workers") from None
        finally:
            pool.shutdown(kill_workers=True)


def _run(pool: ProcessPoolExecutor, path: Path, jobs: Iterable[Job]) -> Iterator[Any]:
    futures = (pool.submit(_work, path, job) for job in jobs)
    with ctrl_c_ignored():  # the first job starts the workers
        queued = collections.deque(itertools.islice(futures, 1))
    while queued:
        queued.extend(itertools.islice(futures, _QUEUED - len(queued)))
        yield queued.popleft().result()


def _work(path: Path, job: Job) -> Any:
    return job(_policies(path))


@functools.cache
def _policies(path: Path) -> list[Agent]:
    try:
        return [load() for load in pickle.loads(path.read_bytes())]
    except Exception as error:
        raise CambioError(f"a policy cannot be loaded in the worker processes ({error}): use one worker") from None
