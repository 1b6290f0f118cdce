"""Worker processes that end with their parent, and whose failures are named."""

import contextlib
import os
import signal
import threading
import time
import warnings
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from pickle import PicklingError
from typing import Any

import joblib
from joblib.externals.loky.process_executor import TerminatedWorkerError

from cambio_env.errors import CambioError


def run_in_order(jobs: Iterable[Any], workers: int) -> Generator[Any, None, None]:
    """The results of `joblib.delayed` calls. Closing the generator early stops the workers."""
    options = {"batch_size": 1, "max_nbytes": None, "initializer": follow, "initargs": (os.getpid(),)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="joblib")  # that jobs were dropped, after an error or Ctrl-C
        try:
            with ctrl_c_ignored():
                results = joblib.Parallel(workers, return_as="generator", **options)(jobs)
            yield from results
        except TerminatedWorkerError:
            raise CambioError("a worker process crashed or was killed: if memory ran out, use fewer workers") from None
        except (PicklingError, BrokenExecutor) as error:
            raise CambioError("a policy cannot be pickled for the worker processes: use one worker") from error


@contextlib.contextmanager
def ctrl_c_ignored() -> Iterator[None]:
    """Workers started meanwhile inherit this, and leave Ctrl-C to their parent rather than each print a traceback."""
    with contextlib.ExitStack() as restore:
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is not None:
            restore.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def follow(parent: int) -> None:
    """Run in each worker: joblib's would live on for minutes after their parent was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # elsewhere an orphan keeps its parent's number
        threading.Thread(target=watch, daemon=True).start()
