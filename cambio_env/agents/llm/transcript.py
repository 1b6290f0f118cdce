"""A text policy's prompts and replies on disk: lines of JSON, the first of which gives the version."""

import contextlib
import hashlib
import json
import os

from cambio_env.errors import CambioError
from cambio_env.files import PathLike, append_text, as_path, read_bytes, write_atomic
from cambio_env.settings import check_version

TRANSCRIPT_VERSION = 1
MAX_TRANSCRIPT_BYTES = 2**30


class Transcript:
    """With `reuse`, it also gives back the replies that it holds."""

    def __init__(self, path: PathLike, reuse: bool) -> None:
        self._path, self._reuse = as_path(path).absolute(), reuse
        self._replies: dict[bytes, str] = {}
        if os.path.lexists(self._path):
            self._read(read_bytes(self._path, MAX_TRANSCRIPT_BYTES))
        else:
            write_atomic(self._path, json.dumps({"version": TRANSCRIPT_VERSION, "holds": "transcript"}) + "\n")

    def _read(self, content: bytes) -> None:
        head, *lines = content.splitlines() or [b""]
        try:
            fields = json.loads(head)
            version = {"transcript": fields["version"]}[fields["holds"]]
        except (ValueError, KeyError, TypeError, RecursionError):
            raise CambioError(f"{self._path} is not a transcript, so it was left alone") from None
        check_version("transcript", version, TRANSCRIPT_VERSION)
        for line in lines if self._reuse else []:
            with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):  # cut short: it is asked again
                entry = json.loads(line)
                self._replies[_key(entry["policy"], entry["prompt"])] = str(entry["reply"])
        if not content.endswith(b"\n"):
            append_text(self._path, "\n")

    def recall(self, policy: str, prompt: str) -> str | None:
        return self._replies.get(_key(policy, prompt))

    def add(self, policy: str, prompt: str, reply: str, move: str | None) -> None:
        append_text(self._path, json.dumps({"policy": policy, "prompt": prompt, "reply": reply, "move": move}) + "\n")
        if self._reuse:
            self._replies[_key(policy, prompt)] = reply


def _key(policy: str, prompt: str) -> bytes:
    return hashlib.sha256(json.dumps([policy, prompt]).encode()).digest()
