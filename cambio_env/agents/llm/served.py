"""A model behind a server that speaks OpenAI's chat protocol."""

import hashlib
import json
import os
import socket
from collections import Counter, deque
from collections.abc import Mapping
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from cambio_env.agents.llm.chat import Prompt, message
from cambio_env.agents.llm.policy import TextPolicy
from cambio_env.agents.llm.replies import text_in
from cambio_env.documented import explained_by
from cambio_env.errors import CambioError, WrongType, brief, require_extra
from cambio_env.files import printable

KEY_VARIABLE, URL_VARIABLE = "OPENAI_API_KEY", "OPENAI_BASE_URL"
_RETRIES = 10  # with the client's growing waits, about a minute, which outlasts most rate limits
_SHORTEST_KEY = 8  # a shorter one is a placeholder, and may be a word of a reply
_OURS = {"model", "messages", "stream", "n"}  # fields of a request that a user may not set


class ServedPolicy(TextPolicy):
    """A `TextPolicy` that asks a server, through the `openai` extra. Results count its tokens."""

    @explained_by(TextPolicy.__init__, but=["batch"])
    def __init__(
        self, model: str, base_url: str | None = None, *, request: Mapping[str, Any] | None = None, **options: Any
    ) -> None:
        """Any key is read from `OPENAI_API_KEY`, and goes only to that server. A busy server is retried for a minute.

        Transcripts and journals keep each server's replies apart, unless you give a `name`.

        Args:
            model: The server's name for it.
            base_url: Such as `http://localhost:8000/v1`. By default `OPENAI_BASE_URL`: there is no default host.
            request: More fields for each request, such as `temperature`. They become part of the default `name`.
        """
        require_extra("openai", "openai")
        if not (isinstance(model, str) and model.strip()):
            raise CambioError(f"name the model as the server knows it, as in openai:MODEL, not {brief(model)}")
        if options.get("batch") is not None:
            raise CambioError("a server takes one prompt a call: in place of batch, give concurrency")
        self._server = _Server(model, _checked_url(base_url), _checked_request(request))
        fields = "".join(f" {name}={json.dumps(value)}" for name, value in sorted(self._server.request.items()))
        name = options.pop("name", None)
        if not name:  # servers give different models one name, so only the user's own can vouch for its replies
            name, self._source = f"openai:{model}{fields}", f" at {_digest(self._server.url)}"
        super().__init__(self._server, name=name, **options)
        self.origin = self.fingerprint()

    def take_counts(self) -> dict[str, int]:
        return super().take_counts() | self._server.take_counts()


def _checked_url(base_url: str | None) -> str:
    """The address is never quoted, since it may hold a secret."""
    url = os.environ.get(URL_VARIABLE, "") if base_url is None else base_url
    if not url:
        raise CambioError(f"there is no default server: name one with --base-url, or in {URL_VARIABLE}")
    try:
        parts = urlsplit(url.strip())
        is_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except (ValueError, AttributeError):
        is_address = False
    if not is_address:
        raise CambioError("the base URL must be an address such as http://localhost:8000/v1")
    return url.strip()


def _digest(url: str) -> str:
    """Of the address, without any password."""
    return hashlib.sha256(url.rpartition("@")[2].rstrip("/").encode()).hexdigest()[:12]


def _checked_request(request: Mapping[str, Any] | None) -> dict[str, Any]:
    try:
        fields: dict[str, Any] = json.loads(json.dumps({**(request or {})}, allow_nan=False))
    except (TypeError, ValueError):
        raise WrongType(f"request must be a dict that JSON can hold, not {brief(request)}") from None
    if taken := sorted(_OURS & fields.keys()):
        raise CambioError(f"a request's {taken[0]} cannot be set")
    return fields


class _Server:
    """From a prompt to a reply. It is called from several threads."""

    def __init__(self, model: str, url: str, request: dict[str, Any]) -> None:
        self.model, self.url, self.request = model, url, request
        self._usages = deque[Any]()
        self._has_answered = False

    @cached_property
    def _client(self) -> Any:
        import openai

        return openai.OpenAI(base_url=self.url, api_key=_key() or "none", max_retries=_RETRIES)

    def __call__(self, prompt: Prompt) -> str:
        import openai

        try:
            answer = self._ask([message("user", prompt)] if isinstance(prompt, str) else prompt)
        except openai.APIConnectionError as error:
            raise CambioError(f"{self._host} cannot be reached: {_shown(error.__cause__ or error)}") from None
        except (openai.OpenAIError, ValueError) as error:  # a server's words may quote the key
            raise CambioError(f"{self._host} refused: {_shown(error)}") from None
        if not isinstance(getattr(answer, "choices", None), list):
            raise CambioError(f"{self._host} gave no chat completion. Check the base URL. It sent: {_shown(answer)}")
        self._usages.append(answer.usage)
        return _without_key(_reply_in(answer.choices[0])) if answer.choices else ""

    def _ask(self, messages: Any) -> Any:
        """Until a server has answered once, it is not waited for if nobody is there: the address is probably wrong."""
        import openai

        request = {"model": self.model, "messages": messages, "extra_body": self.request}
        if not self._has_answered:
            try:
                answer = self._client.with_options(max_retries=0).chat.completions.create(**request)
            except (openai.APIStatusError, openai.APIConnectionError) as error:
                if _found_nobody(error):
                    raise
                answer = None  # the client knows which are worth another try
            self._has_answered = True
            if answer is not None:
                return answer
        return self._client.chat.completions.create(**request)

    @property
    def _host(self) -> str:
        return f"the server at {printable(urlsplit(self.url).netloc.rpartition('@')[2])}"

    def take_counts(self) -> dict[str, int]:
        counts = Counter[str](prompt_tokens=0, reply_tokens=0)
        while self._usages:
            usage = self._usages.popleft()
            read, written = getattr(usage, "prompt_tokens", None), getattr(usage, "completion_tokens", None)
            if isinstance(read, int) and isinstance(written, int):
                counts.update(prompt_tokens=read, reply_tokens=written)
            else:
                counts["uncounted_replies"] += 1
        return dict(counts)

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the client, which holds the key."""
        return _Server, (self.model, self.url, self.request)


def _reply_in(choice: Any) -> str:
    """One that was cut off is marked, and so unusable: the start of `look 1.2` would read as another move."""
    text = text_in(getattr(choice.message, "content", None)) or ""
    return f"{text} [cut off]" if choice.finish_reason == "length" else text


def _found_nobody(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, ConnectionRefusedError | socket.gaierror):
        error = error.__cause__ or error.__context__
    return error is not None


def _key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()


def _without_key(text: str) -> str:
    if len(_key()) < _SHORTEST_KEY:
        return text
    return text.replace(_key(), "[key]").replace(repr(_key())[1:-1], "[key]")


def _shown(said: object) -> str:
    return printable(" ".join(_without_key(str(said)).split())[:300])
