"""`move_reward`: what a reply to one of `text_positions` is paid."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

from cambio_env.agents.llm.replies import find_move, text_in
from cambio_env.errors import CambioError, WrongType, brief, is_list

UNUSABLE_COST = 5.0  # in points, beyond what the worst move loses


def move_reward(
    completions: Sequence[Any], moves: Sequence[Sequence[str]], values: Sequence[Sequence[float]], **others: Any
) -> list[float]:
    """A reward function for TRL. The best move gets 0, and another gets minus the points that it loses.

    An unusable reply gets 5 less than the worst move. Other keywords are ignored.

    Args:
        completions: Each is a reply, or a list of messages that ends with one.
        moves: For each completion, its row's `moves`.
        values: Likewise, its `values`.
    """
    if not all(map(is_list, (completions, moves, values))) or not len(completions) == len(moves) == len(values):
        raise CambioError("completions, moves and values must be lists of one length, with an entry for each reply")
    return list(map(_reward, completions, moves, values))


def _reward(completion: Any, moves: Sequence[str], values: Sequence[float]) -> float:
    if not (is_list(moves) and is_list(values) and len(moves) == len(values) > 0):
        raise CambioError(f"each reply needs a list of moves and a value for each: not {brief(moves)}, {brief(values)}")
    if not all(isinstance(value, numbers.Real) and math.isfinite(value) for value in values):
        raise CambioError(f"the values of moves must be finite numbers, not {brief(values)}")
    by_move = dict(zip(moves, map(float, values), strict=True))
    move = find_move(_text_of(completion), list(by_move))
    value = min(by_move.values()) - UNUSABLE_COST if move is None else by_move[move]
    return value - max(by_move.values())


def _text_of(completion: Any) -> str:
    last = completion[-1] if is_list(completion) and len(completion) else completion
    text = text_in(last.get("content") if isinstance(last, Mapping) else last)
    if text is None:
        raise WrongType(f"a completion is a string or a list of messages, not {brief(completion)}")
    return text
