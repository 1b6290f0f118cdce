"""The move that a language model's reply ends with. Nothing is read into its prose."""

import re
from collections.abc import Mapping, Sequence

from cambio_env.errors import is_list
from cambio_env.game.labels import place_in_full

_TAG = r"(?:think|thinking|thought|reasoning|analysis)"
_THOUGHTS = re.compile(rf"\A.*[<\[]/{_TAG}[>\]]|[<\[]{_TAG}[>\]].*", re.DOTALL)  # to their end, or left unfinished
_MARKUP = re.compile(r"(?:\\boxed|\\text\w*|[^\S\n]|[*_`$\"'#\\(){}\[\]<>])+")
_OPENS_A_SENTENCE = re.compile(r"(?:\A|[\n.!?]) ?(?:my )?(?:final )?\Z")


def find_move(reply: str, legal: Sequence[str]) -> str | None:
    """The legal move that a reply names, or None. It must end with a sentence such as `Move: swap 2`, or be a move."""
    text = _MARKUP.sub(" ", _THOUGHTS.sub("", reply.lower())).replace(" :", ":")
    before, _, answer = text.rpartition("move:")
    named = _parts(answer.strip().rstrip(".! "))
    if not _OPENS_A_SENTENCE.search(before):
        return None
    return next((move for move in legal if _parts(move) == named), None)


def text_in(content: object) -> str | None:
    """That of a message's content, which may be missing or in parts. None if it is no content at all."""
    if content is None:
        return ""
    if is_list(content) and all(isinstance(part, Mapping) for part in content):
        return "".join(part.get("text") or "" for part in content)
    return content if isinstance(content, str) else None


def _parts(move: str) -> tuple[str, str]:
    verb, _, place = move.partition(" ")
    return verb, place_in_full(place)
