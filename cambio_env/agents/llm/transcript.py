"""A text policy's prompts and replies on disk: lines of JSON, the first of which gives the version."""

import contextlib
import hashlib
import json
import os
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from cambio_env.agents.llm.chat import Prompt
from cambio_env.errors import CambioError
from cambio_env.files import PathLike, append_text, as_path, read_lines, write_atomic
from cambio_env.settings import check_version

TRANSCRIPT_VERSION = 3  # 2 adds `deal` and `repeat`. 3 adds `style`, and prompts that are lists of messages


class Question(NamedTuple):
    """What identifies a reply. A model that samples answers equal prompts in different ways, so a prompt cannot."""

    prompt: Prompt
    deal: str | None = None  # the seed of its round
    repeat: int = 0  # how often the prompt had come up in that deal

    def key(self) -> bytes:
        return hashlib.sha256(json.dumps(self).encode()).digest()


class Transcript:
    """A file of prompts and replies. With `reuse`, it also gives back the replies that it holds for this policy."""

    def __init__(self, path: PathLike, policy: str, style: str, reuse: bool) -> None:
        self._path, self._policy, self._style, self._reuse = as_path(path).absolute(), policy, style, reuse
        self._replies: dict[bytes, str] = {}
        if os.path.lexists(self._path):
            self._read(read_lines(self._path))
        else:
            write_atomic(self._path, json.dumps({"version": TRANSCRIPT_VERSION, "holds": "transcript"}) + "\n")

    def _read(self, lines: Iterator[bytes]) -> None:
        line = next(lines, b"")
        try:
            fields = json.loads(line)
            version = {"transcript": fields["version"]}[fields["holds"]]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise CambioError(f"{self._path} is not a transcript, so it was left alone") from None
        check_version("transcript", version, TRANSCRIPT_VERSION)
        styles = set()
        for line in lines:
            with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):  # cut short: it is asked again
                if self._reuse and (entry := json.loads(line))["policy"] == self._policy:
                    question = Question(entry["prompt"], entry.get("deal"), entry.get("repeat", 0))
                    self._replies[question.key()] = str(entry["reply"])
                    styles.add(entry.get("style"))
        if styles and self._style not in styles:
            kind = "the words of an earlier release" if None in styles else "another style"
            warnings.warn(f"{self._path} holds replies to prompts in {kind}, so the model is asked anew", stacklevel=4)
        if not line.endswith(b"\n"):
            append_text(self._path, "\n")

    def recall(self, question: Question) -> str | None:
        """The stored reply to a question, or None. A line of version 1 names no deal, and serves for any."""
        return self._replies.get(question.key(), self._replies.get(Question(question.prompt).key()))

    def add(self, question: Question, reply: str, move: str | None) -> None:
        entry = {"policy": self._policy, "style": self._style, **question._asdict(), "reply": reply, "move": move}
        append_text(self._path, json.dumps(entry) + "\n")
        if self._reuse:
            self._replies[question.key()] = reply
