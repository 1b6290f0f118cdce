"""Sharing games among processes, each of which loads every policy once."""

import collections
import contextlib
import functools
import itertools
import multiprocessing
import os
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, TypeAlias

from cambio_env.agents.loaded import LoadedPolicy
from cambio_env.agents.loading import PolicyLike, load
from cambio_env.errors import CambioError, check_int
from cambio_env.evaluation.workers import ctrl_c_ignored, feeders_awaited, follow, result_of
from cambio_env.files import temporary_folder, working_folder_importable, write_atomic

Job: TypeAlias = Callable[[Sequence[LoadedPolicy]], Any]  # is given the loaded policies
Run: TypeAlias = Callable[[Iterable[Job]], Iterator[Any]]  # gives the jobs' results, in order

MAX_WORKERS = 1024
_QUEUED = 4096  # jobs, so that a slow pairing leaves no worker idle
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


def check_workers(workers: int) -> int:
    return check_int("workers", workers, 1, MAX_WORKERS)


@contextlib.contextmanager
def pool_of(policies: Sequence[LoadedPolicy], sources: Sequence[PolicyLike], workers: int) -> Iterator[Run]:
    """`sources` are what the policies were loaded from.

    The processes are its own. `joblib.Parallel` would use threads inside another job, and keep stale modules.
    """
    if workers == 1 or multiprocessing.current_process().daemon:  # which may have no children
        yield lambda jobs: (job(policies) for job in jobs)
        return
    from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor  # slow to import

    loaders = {policy: _loader(policy, source) for policy, source in zip(policies, sources, strict=True)}
    # The workers start with this process's import path, and must find a user's `module:attribute` on it.
    with working_folder_importable(), temporary_folder() as folder, feeders_awaited():
        path = Path(folder, "policies")
        write_atomic(path, pickle.dumps([loaders[policy] for policy in policies]))
        pool = ProcessPoolExecutor(workers, initializer=follow, initargs=(os.getpid(),), env=_ONE_THREAD)
        try:
            yield functools.partial(_run, pool, path)
        except BrokenProcessPool:
            raise CambioError("a worker process crashed or was killed: if memory ran out, use fewer workers") from None
        finally:
            pool.shutdown(kill_workers=True)


def _loader(policy: LoadedPolicy, source: PolicyLike) -> Callable[[], LoadedPolicy]:
    """For another process. It gives the policy as it was loaded here, unless that cannot be pickled."""
    from joblib.externals.loky.backend.reduction import dumps

    try:
        pickled = bytes(dumps(policy))
        pickle.loads(pickled)  # some objects fail only on the way back
        return functools.partial(pickle.loads, pickled)
    except Exception as error:
        if not isinstance(source, str | os.PathLike):
            raise CambioError(f"{policy.name} cannot be pickled for the worker processes: use one worker") from error
        return functools.partial(load, source)


def _run(pool: Executor, path: Path, jobs: Iterable[Job]) -> Iterator[Any]:
    futures = (pool.submit(_work, path, job) for job in jobs)
    with ctrl_c_ignored():  # the first job starts the workers
        queued = collections.deque(itertools.islice(futures, 1))
    while queued:
        queued.extend(itertools.islice(futures, _QUEUED - len(queued)))
        yield result_of(queued.popleft())


def _work(path: Path, job: Job) -> Any:
    return job(_policies(path))


@functools.cache
def _policies(path: Path) -> list[LoadedPolicy]:
    """One that comes twice stays one, as it is in the parent."""
    try:
        loaders = pickle.loads(path.read_bytes())
        loaded = {loader: loader() for loader in dict.fromkeys(loaders)}
        return [loaded[loader] for loader in loaders]
    except Exception as error:
        raise CambioError(f"a policy cannot be loaded in the worker processes ({error}): use one worker") from None
