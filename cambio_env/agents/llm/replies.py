"""Finding the move in a language model's reply. Where it could mean more than one, none is found."""

import re
from collections.abc import Sequence

_ASIDES = re.compile(r"\A.*</think>|<think>.*|legal moves:[^\n]*", re.DOTALL)  # its thoughts, and an echo of the prompt
_PLAIN = r"(?P<plain>draw|take(?! a look)|call|discard(?! pile)|pass)"
_AIMED = (
    r"(?P<verb>swap|give|shed|look|switch|snap)[ _]*(?:(?:at|with|for|into|in|my|slot|card) )*(?P<place>\d+(?:\.\d+)?)"
)
_MOVE = re.compile(rf"(?<![a-z])(?:{_PLAIN}|{_AIMED})(?![a-z\d]|\.\d| of (?:spades|hearts|diamonds|clubs))")

# Each is matched against what comes just before a move.
_MARKS = r"[\s*_`\"'<\[{(]*"
_DENIED = re.compile(rf"(?:\bnot|n't|\bcannot|\bnever|\bno|rather than|instead of)(?: [a-z]+){{0,2}} {_MARKS}\Z")
_LABELLED = re.compile(rf"\b(?:move|answer|action|choice|decision){_MARKS}(?::|=|is\b:?){_MARKS}(?:to )?\Z")
_INTENDED = re.compile(rf"\b(?:i|i'll|i will|let's|choose|play|go with|going)(?: to)?[ :]{_MARKS}\Z")
_STRESSED = re.compile(r"[*`\"<\[{>]\Z")
_LOOK_BACK = 40  # characters


def find_move(reply: str, legal: Sequence[str]) -> str | None:
    """The last move that is labelled, as in `Move: draw`. Else the only one intended, stressed, or named at all."""
    text = _ASIDES.sub("", reply.lower().replace("\u2019", "'")).strip()
    found = [(text[max(0, at.start() - _LOOK_BACK) : at.start()], _name(at, legal)) for at in _MOVE.finditer(text)]
    if labelled := [move for before, move in found if _LABELLED.search(before)]:
        return labelled[-1] if labelled[-1] in legal else None
    if (last_line := text.rpartition("\n")[2].strip(" .!*`\"'")) in legal:
        return last_line
    verbs = {move.partition(" ")[0] for move in legal}  # the other verbs are just words here
    found = [(before, move) for before, move in found if move.partition(" ")[0] in verbs and not _DENIED.search(before)]
    for cue in (_INTENDED, _STRESSED, None):
        if moves := {move for before, move in found if cue is None or cue.search(before)}:
            return moves.pop() if len(moves) == 1 and moves <= set(legal) else None
    return None


def _name(mention: re.Match[str], legal: Sequence[str]) -> str:
    """A slot of one's own may be written `K` or `0.K`."""
    if mention["plain"]:
        return mention["plain"]
    verb, place = mention["verb"], mention["place"]
    spellings = [f"{verb} {each}" for each in (place, f"0.{place}", place.removeprefix("0."))]
    return next((move for move in spellings if move in legal), spellings[0])
