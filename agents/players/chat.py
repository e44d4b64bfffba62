"""`chat:MODEL`: a language model behind an OpenAI-compatible endpoint, through the official client.

The address and the key come from the environment alone, so no spec can send a key elsewhere.
"""

import collections
import functools
import hashlib
import json
import os
import re
import threading
import time
from dataclasses import asdict, dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from uno_env import Rules, UnoError
from uno_env.support.errors import choose, quoted, real_number, whole_number
from uno_env.support.files import open_text, user_path

from ..support.terminal import notify
from .endpoint import Unavailable, is_temporary, retry_after
from .faults import FatalFault
from .journal import Reply
from .spec import CHAT_SETTING
from .text import MAX_CONCURRENCY, TextPlayer

ADDRESS, KEY, TIMEOUT = "OPENAI_BASE_URL", "OPENAI_API_KEY", "UNO_CHAT_TIMEOUT"
_DEFAULT_ADDRESS, _NO_KEY = "https://api.openai.com/v1", "none"
# A shorter key is a placeholder such as "none", and may well be a word of a reply.
_SHORTEST_SECRET = 6
_LONGEST_ERROR, _SECONDS_BETWEEN_NOTICES = 500, 60
# The codes with which a server's filter refuses one prompt. Asking again would never get past it.
_FILTERED = ("content_filter", "content_policy_violation", "invalid_prompt")


@dataclass(frozen=True)
class ChatSettings:
    """What a spec says of its model. None leaves a setting to the server."""

    model: str
    temperature: float | None = None
    max_tokens: int | None = None
    concurrency: int = 8
    system: str | None = None  # the prompt itself, of which a spec names the file

    @classmethod
    def parse(cls, text: str) -> "ChatSettings":
        """Read `MODEL[,KEY=VALUE...]`, which is what follows `chat:` in a spec."""
        model, *parts = (part.strip() for part in CHAT_SETTING.split(text))
        if not model or "," in model or "=" in model:
            raise UnoError(
                f"Write chat:MODEL, or chat:MODEL,temperature=0.7,max_tokens=500 for settings, not "
                f"{quoted(f'chat:{text}')}."
            )
        values: dict[str, Any] = {}
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            name = choose("setting of chat:", key, _READERS)
            if name in values:
                raise UnoError(f"chat:{model} has {name} twice. Remove one.")
            values[name] = _READERS[name](value)
        return cls(model, **values)

    def sha256(self) -> str:
        """Return a hash of the settings, however the spec spelled and ordered them."""
        return hashlib.sha256(json.dumps(asdict(self)).encode()).hexdigest()

    def asks_as(self, sha256: str) -> bool:
        """Whether the settings of this hash are these, except perhaps for `concurrency`."""
        others = (replace(self, concurrency=n) for n in range(1, MAX_CONCURRENCY + 1))
        return any(each.sha256() == sha256 for each in others)


def _read_system_prompt(file: str) -> str:
    try:
        with open_text(user_path(file)) as stream:
            prompt = stream.read().strip()
    except OSError as error:
        raise UnoError(
            f"system= names the file of a system prompt. Cannot read {quoted(file)}: "
            f"{error.strerror}."
        ) from None
    if not prompt:
        raise UnoError(
            f"{quoted(file)} is empty. Write the system prompt in it, or remove system=."
        )
    return prompt


_READERS = {
    "temperature": lambda text: real_number("temperature", text, 0, 100),
    "max_tokens": lambda text: whole_number("max_tokens", text, 1, 10_000_000),
    "concurrency": lambda text: whole_number("concurrency", text, 1, MAX_CONCURRENCY),
    "system": _read_system_prompt,
}


class ChatPlayer(TextPlayer):
    """The player of a `chat:` spec. Making one checks the settings, and calls nothing.

    Attributes:
        spec: The spec that loads this player.
        model: The `ChatModel` that it asks.
    """

    def __init__(self, text: str, rules: Rules):
        self.spec, self.model = f"chat:{text}", ChatModel(ChatSettings.parse(text))
        super().__init__(self.model, rules, self.model.settings.concurrency)


class ChatModel:
    """A function from a prompt to the model's `Reply`. No error or pickle of it holds the key.

    Attributes:
        address: The endpoint's URL, without any login or query.
    """

    def __init__(self, settings: ChatSettings):
        self.settings = settings
        self._client, self.address = _connect()
        self._limit_name = "max_tokens"
        self._used, self._lock = collections.Counter[str](), threading.Lock()
        self._last_notice = time.monotonic()

    def __reduce__(self) -> tuple[Any, ...]:
        return _reconnect, (self.settings, self.address)

    def __call__(self, prompt: str) -> Reply:
        """Ask once. Raises `Unavailable` if waiting may help, and otherwise `FatalFault`."""
        try:
            reply = self._ask(prompt)
        except Exception as error:
            failure = self._describe_failure(error)
        else:
            self._show_progress(reply)
            return reply._replace(text=reply.text and self._without_key(reply.text))
        raise failure  # out here, it has no link to the client's error, which may quote the key

    def _ask(self, prompt: str) -> Reply:
        import openai

        settings, limit_name = self.settings, self._limit_name
        messages = [{"role": "system", "content": settings.system}] if settings.system else []
        messages.append({"role": "user", "content": prompt})
        options = {"temperature": settings.temperature, limit_name: settings.max_tokens}
        given = {name: value for name, value in options.items() if value is not None}
        try:
            create = self._client.chat.completions.create
            return _read_completion(create(model=settings.model, messages=messages, **given))
        except (openai.BadRequestError, ServerError) as error:
            if error.code in _FILTERED:
                _warn_of_filter()
                return Reply("")
            # Some servers ignore the newer name of the limit, and some models refuse the older.
            if "max_tokens" not in given or "max_completion_tokens" not in str(error):
                raise
        self._limit_name = "max_completion_tokens"
        return self._ask(prompt)

    def _describe_failure(self, error: Exception) -> Exception:
        status = getattr(error, "status_code", None)
        said = self._without_key(str(error))[:_LONGEST_ERROR].rstrip(".")
        if status == 401:  # its message often quotes a part of the key
            return FatalFault(f"was refused by {self.address}. Set {KEY} to a key that it takes.")
        # JSON that does not parse is a response that broke off.
        if is_temporary(error) or isinstance(error, json.JSONDecodeError):
            cause = f"status {status}" if status else type(error).__name__
            return Unavailable(f"{cause} at {self.address}: {said}", retry_after(error))
        return FatalFault(
            f"got an error from {self.address}: {said}. Check the model's name, its settings and "
            f"{ADDRESS}."
        )

    def _without_key(self, text: str) -> str:
        key = self._client.api_key
        return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text

    def _show_progress(self, reply: Reply) -> None:
        """Print the totals now and then, since a batch of games may take an hour to finish."""
        with self._lock:
            self._used.update(reply.usage())
            if time.monotonic() > self._last_notice + _SECONDS_BETWEEN_NOTICES:
                self._last_notice = time.monotonic()
                calls, read, written = self._used.values()
                notify(
                    f"{self.settings.model} has answered {calls:,} calls, with {read:,} prompt "
                    f"tokens and {written:,} completion tokens."
                )


def _connect() -> tuple[Any, str]:
    """Return a client for the endpoint that the environment names, and its printable address."""
    try:
        import openai
    except ImportError:
        raise UnoError('chat: needs openai. Install the extra: pip install ".[chat]"') from None
    url, key = os.environ.get(ADDRESS, _DEFAULT_ADDRESS).strip(), os.environ.get(KEY, "").strip()
    if not key and ADDRESS not in os.environ:
        raise UnoError(f"chat: needs your server's address in {ADDRESS}, or OpenAI's key in {KEY}.")
    if not re.fullmatch(r"[!-~]*", key):
        raise UnoError(f"{KEY} has a space or a character that no key has. Copy it again.")
    try:
        parts = urlsplit(url)
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url:
        raise UnoError(f"{ADDRESS} must be a URL, such as http://localhost:8000/v1.")
    seconds = real_number(TIMEOUT, os.environ.get(TIMEOUT, "600"), 0.001, 86_400)
    # `Endpoint` waits and asks again, so the client need not.
    client = openai.OpenAI(
        base_url=url,
        api_key=key or _NO_KEY,
        timeout=openai.Timeout(seconds, connect=min(seconds, 10)),
        max_retries=0,
    )
    return client, f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def _reconnect(settings: ChatSettings, address: str) -> ChatModel:
    """Return the model of a pickle, with this process's key, if its address is the same here."""
    model = ChatModel(settings)
    if model.address != address:
        raise UnoError(f"chat:{settings.model} was loaded for {address}. Set {ADDRESS} to that.")
    return model


class ServerError(ConnectionError):
    """An error that a server reports in a response of status 200, as gateways do.

    It counts as temporary, unless it names a status that is not.
    """

    def __init__(self, reported: Any):
        details = reported if isinstance(reported, dict) else {}
        super().__init__(str(details.get("message") or reported))
        self.code = details.get("code")
        self.status_code = self.code if isinstance(self.code, int) else None


def _read_completion(completion: Any) -> Reply:
    """Return a completion's tokens and its text: without thoughts, and None if it was cut off."""
    if isinstance(completion, str) and completion.strip():
        raise ValueError("It answered with a page, not a chat completion")
    choice = next(iter(getattr(completion, "choices", None) or ()), None)
    if choice is None or choice.finish_reason in ("error", "abort"):
        reported = getattr(completion, "error", None) or getattr(choice, "error", None)
        raise ServerError(reported or "It broke off its reply")
    text = getattr(choice.message, "content", None) or ""
    if isinstance(text, list):  # parts, of which some are thoughts
        text = "".join(part["text"] for part in text if part["type"] == "text")
    if choice.finish_reason == "content_filter":
        _warn_of_filter()
        text = ""
    names = ("prompt_tokens", "completion_tokens")
    tokens = (int(getattr(completion.usage, name, None) or 0) for name in names)
    return Reply(None if choice.finish_reason == "length" else text, *tokens)


@functools.cache  # once in a process
def _warn_of_filter() -> None:
    notify("The server's content filter stopped a prompt or a reply, which counts as empty.")
