"""Reach a language model: at an OpenAI-compatible address, or through the person's own coding agent."""

import http.client
import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import urllib.error
import urllib.request
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Protocol
from urllib.parse import urlsplit

from memd.errors import Unavailable, suggest
from memd.llm.request import INSTRUCTIONS, SCHEMA, Nonsense
from memd.runtime.config import Llm
from memd.runtime.plugins import installed_names, load_plugins
from memd.sdk.one_shot import OneShot, Program
from memd.system.endpoint import is_loopback
from memd.text.clean import one_line, sanitize

_GROUP = "memd.programs"
_MAX_REPLY_BYTES = 2**20
_MAX_ANSWER_TOKENS = 4000
"""A model's thinking counts too."""
_REASON_CHARS = 200
_BUSY_STATUSES = (408, 429, 500, 502, 503, 504, 529)
_BAD_REQUEST_STATUSES = (400, 422)
_ABOUT_FORMAT = re.compile("response_format|json_schema")  # Some servers refuse a format with the status 500.


class Busy(Unavailable):
    """The server has turned the request down for now. `seconds` is how long it asks to be left alone, or 0."""

    def __init__(self, message: str, seconds: int) -> None:
        super().__init__(message)
        self.seconds = seconds


class TimedOut(Unavailable):
    """The model was sent the request, and did not answer in time."""


class _Rejected(Unavailable):
    """The server does not take the request in this form."""


class Reply(NamedTuple):
    """What a model has sent back."""

    text: str
    tokens: int = 0
    """How many the request and its answer took, or 0 if that is not told."""
    is_cut_off: bool = False


class Model(Protocol):
    """One way to reach a model."""

    overhead_tokens: int
    """About how many tokens are added to each request on the way."""

    def ask(self, text: str) -> Reply:
        """Send the instructions and *text*, and return the answer. Raise Unavailable, with the cause."""

    def cancel(self) -> None:
        """End any process that is answering. Another thread may call this."""


def model_for(settings: Llm, env: Mapping[str, str]) -> Model:
    """Return the model that the settings name. Nothing is sent or run yet."""
    return _Agent(settings, env) if settings.agent else _Server(settings, env)


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: object, **__: object) -> None:
        """Refuse, since the text and the key may go only to the address that the person has named."""


class _Server:
    overhead_tokens = 0

    def __init__(self, settings: Llm, env: Mapping[str, str]) -> None:
        self._settings = settings
        self._key = env.get(settings.key_variable, "").strip() if settings.key_variable else ""
        is_local = is_loopback(urlsplit(settings.url).hostname or "")
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.ProxyHandler({} if is_local else None))

    def ask(self, text: str) -> Reply:
        variable = self._settings.key_variable
        if variable and not (self._key.isascii() and self._key.isprintable() and self._key):
            raise Unavailable(f"the daemon has no usable key in ${variable}. Set it, and run: memd stop; memd start")
        messages = [{"role": "system", "content": INSTRUCTIONS}, {"role": "user", "content": text}]
        plain = {"model": self._settings.model, "messages": messages}
        strict = plain | {
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "notes", "strict": True, "schema": SCHEMA},
            },
            "temperature": 0,
            "max_completion_tokens": _MAX_ANSWER_TOKENS,
        }
        # Some servers take no schema or no format at all, and some models no temperature.
        for body in (strict, plain | {"response_format": {"type": "json_object"}}):
            with suppress(_Rejected):
                return _parse_completion(self._post(body))
        return _parse_completion(self._post(plain))

    def cancel(self) -> None:
        pass

    def _post(self, body: Mapping[str, object]) -> bytes:
        headers = {"Content-Type": "application/json", "User-Agent": "memd"}
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        request = urllib.request.Request(f"{self._settings.url}/chat/completions", json.dumps(body).encode(), headers)
        try:
            with self._opener.open(request, timeout=self._settings.timeout_seconds) as response:
                return bytes(response.read(_MAX_REPLY_BYTES))
        except urllib.error.HTTPError as error:
            raise self._refusal(error) from None
        except TimeoutError:
            raise TimedOut(f"it did not answer in {self._settings.timeout_seconds} s") from None
        except (OSError, http.client.HTTPException) as error:
            raise Unavailable(f"it cannot be reached: {self._quote(str(getattr(error, 'reason', error)))}") from None

    def _refusal(self, error: urllib.error.HTTPError) -> Unavailable:
        reason = f"it answered with HTTP {error.code}"
        with error, suppress(OSError, ValueError, LookupError, TypeError, http.client.HTTPException):
            said = json.loads(error.read(_MAX_REPLY_BYTES))["error"]
            reason += f": {self._quote(said if isinstance(said, str) else said['message'])}"
        if error.code in _BAD_REQUEST_STATUSES or _ABOUT_FORMAT.search(reason):
            return _Rejected(reason)
        if error.code not in _BUSY_STATUSES:
            return Unavailable(reason)
        wait = error.headers.get("Retry-After", "")
        return Busy(reason, int(wait) if wait.isdecimal() else 0)

    def _quote(self, reason: str) -> str:
        """Return a server's words fit to be shown. Some repeat the key that they refuse."""
        return _shown(str(reason).replace(self._key, "the key") if self._key else str(reason))


class _Agent:
    def __init__(self, settings: Llm, env: Mapping[str, str]) -> None:
        plugins = load_plugins(_GROUP, lambda make: make(), only=[settings.agent])
        if settings.agent not in plugins.loaded:
            raise Unavailable(f"llm.agent is {settings.agent!r}. {suggest(settings.agent, installed_names(_GROUP))}")
        self._program: Program = plugins.loaded[settings.agent]
        self.overhead_tokens = self._program.overhead_tokens
        self._settings = settings
        # A hook that is enforced for the whole machine would still run.
        self._env = {**env, **self._program.variables, "MEMD_HOOK": "off"}
        self._process: subprocess.Popen[str] | None = None

    def ask(self, text: str) -> Reply:
        with tempfile.TemporaryDirectory(prefix="memd-llm-") as folder:
            run = OneShot(
                instructions=INSTRUCTIONS,
                schema=json.dumps(SCHEMA),
                model=self._settings.model,
                folder=Path(folder),
                env=self._env,
            )
            output, errors, status = self._run(self._program.command(run), text, folder)
        try:
            answer = self._program.answer(output)
        except Unavailable as error:
            raise Unavailable(f"it failed: {_shown(str(error))}") from None
        if status:
            last_line = errors.strip().rpartition("\n")[2]
            raise Unavailable(f"it exited with {status}: {_shown(last_line)}")
        return Reply(answer)

    def cancel(self) -> None:
        process = self._process
        if process and process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)

    def _run(self, command: list[str], text: str, folder: str) -> tuple[str, str, int]:
        """Return a program's standard output, its standard error and its exit status."""
        program = shutil.which(command[0], path=self._env.get("PATH"))
        if not program:
            raise Unavailable(f"{command[0]} is not on the daemon's PATH. Where it is, run: memd stop; memd start")
        try:
            process = subprocess.Popen(
                [program, *command[1:]],
                cwd=folder,
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # So that its own children can be ended with it.
            )
        except OSError as error:
            raise Unavailable(f"{program} cannot be run: {error.strerror}") from None
        with process:
            self._process = process
            try:
                output, errors = process.communicate(text, self._settings.timeout_seconds)
            except subprocess.TimeoutExpired:
                self.cancel()
                raise TimedOut(f"it did not answer in {self._settings.timeout_seconds} s") from None
        return output, errors, process.returncode


def _parse_completion(body: bytes) -> Reply:
    try:
        completion = json.loads(body)
        choice = completion["choices"][0]
        content = choice["message"].get("content") or ""
        if isinstance(content, list):  # The parts that hold its thoughts have no "text".
            content = "".join(part.get("text", "") for part in content)
        tokens = int((completion.get("usage") or {}).get("total_tokens") or 0)
        return Reply(str(content), tokens, is_cut_off=choice.get("finish_reason") == "length")
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise Nonsense("its reply was no chat completion") from None


def _shown(reason: str) -> str:
    return one_line(sanitize(reason), _REASON_CHARS)
