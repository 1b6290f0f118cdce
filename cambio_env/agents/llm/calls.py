"""Sending prompts to a user's function: one at a time or in batches, and several calls at once."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any

from cambio_env.errors import CambioError, brief, is_list


def send(
    reply: Callable[[Any], Any], prompts: Sequence[str], batch: int | None, at_once: int
) -> Iterator[tuple[int, str]]:
    """Each prompt's index and its reply, as they come. If a call fails, those under way are still given first."""

    def call(first: int) -> list[tuple[int, str]]:
        given = prompts[first : first + (batch or 1)]
        replies = [reply(given[0])] if batch is None else reply(list(given))
        return list(enumerate(_checked(replies, len(given)), first))

    firsts = range(0, len(prompts), batch or 1)
    if at_once == 1:  # in the caller's thread, which some models insist on
        for first in firsts:
            yield from call(first)
        return
    pool, failure = ThreadPoolExecutor(at_once), None
    try:
        calls = [pool.submit(call, first) for first in firsts]
        for done in as_completed(calls):
            if done.cancelled():
                continue
            if done.exception() is None:
                yield from done.result()
                continue
            failure = failure or done.exception()
            for waiting in calls:
                waiting.cancel()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    if failure is not None:
        raise failure


def _checked(replies: Any, count: int) -> Sequence[str]:
    if not is_list(replies) or len(replies) != count:
        raise CambioError(f"with batch, reply must return a list with a string for each prompt, not {brief(replies)}")
    for text in replies:
        if not isinstance(text, str):
            raise CambioError(f"a reply must be a string, not {brief(text)}")
    return replies
