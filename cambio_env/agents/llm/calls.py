"""Sending prompts to a user's function: one at a time or in batches, and several calls at once."""

import contextlib
import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.pool import ThreadPool
from typing import Any

from cambio_env.agents.llm.chat import Prompt
from cambio_env.errors import CambioError, brief, is_list


def send(
    reply: Callable[[Any], Any], prompts: Sequence[Prompt], batch: int | None, at_once: int
) -> Iterator[tuple[int, str]]:
    """Each prompt's index and its reply, as they come. If a call fails, those under way are still given first."""
    firsts, failures = range(0, len(prompts), batch or 1), list[BaseException]()

    def call(first: int) -> list[tuple[int, str]]:
        given = prompts[first : first + (batch or 1)]
        try:
            if not failures:
                replies = [reply(given[0])] if batch is None else reply(list(given))
                return list(enumerate(_checked(replies, len(given)), first))
        except BaseException as error:
            failures.append(error)
        return []

    for answers in _in_threads(call, firsts, at_once):
        yield from answers
    if failures:
        raise failures[0]


def _in_threads(call: Callable[[int], Any], items: range, threads: int) -> Iterator[Any]:
    if threads == 1 or not items:  # in the caller's thread, which some models insist on
        yield from map(call, items)
        return
    with ThreadPool(min(threads, len(items))) as pool:  # unlike an executor's, a stuck thread does not hold up the exit
        results, left = pool.imap_unordered(call, items), len(items)
        while left:
            with contextlib.suppress(multiprocessing.TimeoutError):
                yield results.next(0.1)  # an endless wait misses a Ctrl-C that lands on another thread
                left -= 1


def _checked(replies: Any, count: int) -> Sequence[str]:
    if not is_list(replies) or len(replies) != count:
        raise CambioError(f"with batch, reply must return a list with a string for each prompt, not {brief(replies)}")
    for text in replies:
        if not isinstance(text, str):
            raise CambioError(f"a reply must be a string, not {brief(text)}")
    return replies
