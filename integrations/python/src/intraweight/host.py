"""The connection to a host, and the process of one that was started here."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import threading
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

Json = dict[str, Any]

# Seconds that a call takes before its progress is shown.
PATIENCE = 1.0


class HostError(RuntimeError):
    """The host could not be reached, or it failed."""


class UserError(ValueError):
    """A mistake in the input."""


class UnknownPatch(UserError):
    """The host has let go of a patch, so it must be sent again."""


class ProgressLine:
    """One line on standard error, which is rewritten in place and erased at the end."""

    def __init__(self, is_shown: bool):
        self.is_shown, self.began, self.text = is_shown, time.monotonic(), ""

    def show(self, text: str) -> None:
        if self.is_shown and text != self.text and time.monotonic() - self.began > PATIENCE:
            print(f"\r{text.ljust(len(self.text))}", end="", file=sys.stderr, flush=True)
            self.text = text

    def erase(self) -> None:
        if self.text:
            print(f"\r{' ' * len(self.text)}\r", end="", file=sys.stderr, flush=True)
        self.text = ""


def _describe(label: str, done: float | None = None, total: float | None = None, **_: Any) -> str:
    return f"{label}: {done / total:.0%}" if done is not None and total else f"{label}…"


class Host:
    def __init__(self, url: str, token: str, progress: bool, process: subprocess.Popen | None = None):
        self.url, self.progress, self.process = url, progress, process
        # No proxy should see the token.
        self.client = httpx.Client(
            base_url=url,
            headers={"Authorization": f"Bearer {token}"},
            timeout=httpx.Timeout(None, connect=10),
            trust_env=False,
        )
        self.close = weakref.finalize(self, _close, self.client, process)

    @contextmanager
    def request(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        """Leaving it early, as an interrupt does, cancels the host's work."""
        if self.client.is_closed:
            raise UserError("This model has been closed. Start or connect again.")
        try:
            with self.client.stream(method, path, **options) as response:
                if not response.is_success:
                    raise self._refusal(response)
                yield response
        except httpx.TransportError as error:
            raise HostError(f"No answer from {self.url} ({error!r}). Is `intraweight serve` running there?") from None

    def fetch(self, method: str, path: str, **options: Any) -> bytes:
        with self.request(method, path, **options) as response:
            return response.read()

    def call(self, name: str, fields: Json) -> Json:
        """Shows the call's progress and what a script prints, and gives its result."""
        body = json.dumps({key: value for key, value in fields.items() if value is not None}, default=_plain)
        line, accept = ProgressLine(self.progress), {"Accept": "application/x-ndjson"}
        try:
            with self.request("POST", f"/model/{name}", content=body, headers=accept) as response:
                for frame in _frames(response):
                    if "progress" in frame:
                        line.show(_describe(**frame["progress"]))
                    elif "event" in frame:
                        line.erase()
                        print(frame["event"]["print"])
                    elif "result" in frame:
                        return frame["result"]
                    else:
                        error = frame["error"]
                        mistake = UnknownPatch if error["name"] == "UnknownPatch" else UserError
                        raise (mistake if error["status"] == 400 else HostError)(error["message"])
        finally:
            line.erase()
        raise HostError(f"The host stopped before it had answered {name}. Try again.")

    def _refusal(self, response: httpx.Response) -> Exception:
        try:
            detail = json.loads(response.read())["detail"]
        except (ValueError, KeyError, TypeError):
            return HostError(f"{self.url} answered {response.status_code}; expected an Intraweight host. Check the URL.")
        return (UserError if response.status_code in (400, 413) else HostError)(detail)


def _plain(value: Any) -> Any:
    """NumPy's and pandas' values, as JSON has them."""
    if hasattr(value, "tolist"):
        return value.tolist()
    raise UserError(f"Found a {type(value).__name__}; expected text, a number, a list or a dict.")


def _frames(response: httpx.Response) -> Iterator[Json]:
    # httpx's own lines also end at characters that JSON leaves unescaped, such as U+2028.
    pending = bytearray()
    for chunk in response.iter_bytes():
        *ended, rest = chunk.split(b"\n")
        for piece in ended:
            yield json.loads(pending + piece)
            pending.clear()
        pending += rest


def _close(client: httpx.Client, process: subprocess.Popen | None) -> None:
    client.close()
    if process:
        process.stdin.close()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            # A forked child, such as a data loader's, holds the input open too.
            process.terminate()


def _command() -> list[str]:
    """The checkout that this package is run from, or else an installed command."""
    script = Path(__file__).parent.joinpath("..", "..", "..", "..", "bin", "intraweight.js").resolve()
    if script.is_file():
        return ["node", str(script)]
    near = [str(folder / "node_modules" / ".bin") for folder in (Path.cwd(), *Path.cwd().parents)]
    if found := shutil.which("intraweight", path=os.pathsep.join([*near, os.environ.get("PATH", "")])):
        return [found]
    raise HostError("Found no `intraweight` command. Install it with npm, or name it: command=['node', 'bin/intraweight.js'].")


def launch(flags: Sequence[str], command: Sequence[str] | None, progress: bool) -> Host:
    """The host stops when its input closes, so it never outlives this process, however that ends."""
    token = secrets.token_hex(24)
    argv = [*(command or _command()), "serve", "--port=0", "--json", "--until-input-ends", *flags]
    try:
        # In a session of its own, an interrupt of the notebook's kernel doesn't reach it.
        process = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            env={**os.environ, "IWIBENCH_ADMIN_TOKEN": token},
            start_new_session=True,
        )
    except OSError as error:
        raise HostError(f"Can't run {argv[0]} ({error.strerror}). Intraweight needs Node 20.19 or later.") from None
    line, last = ProgressLine(progress), ["It said nothing."]

    def listen() -> None:
        for text in process.stderr:
            last[0] = text.strip()
            line.show(last[0])

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    try:
        printed = ""
        for text in process.stdout:
            printed += text
            if text.startswith("}"):
                host = Host(json.loads(printed)["url"], token, progress, process)
                # The default model is fetched only now.
                host.fetch("GET", "/model")
                return host
    except BaseException:
        process.kill()
        raise
    finally:
        line.is_shown = False
        line.erase()
    listener.join()
    if process.wait() == 2:
        raise UserError(last[0].removeprefix("intraweight: "))
    raise HostError(f"The host ended as it started, with code {process.returncode}. {last[0]}")
