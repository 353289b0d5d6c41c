"""The worker for `"runtime": "python"`: it loads one tool file, and runs its calls.

../wire.rs describes the protocol.
"""

from __future__ import annotations

import asyncio
import datetime
import importlib.util
import inspect
import itertools
import json
import os
import sys
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import Any

VERSION = 4
MAX_REPORTS_PER_SECOND = 1000
# How many calls of a plain `def` run at once.
MAX_THREADS = 64

Data = dict[str, Any]

# The protocol gets streams of its own, so that nothing the file prints or starts can disturb it.
INPUT, OUTPUT = os.dup(0), os.fdopen(os.dup(1), "wb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
os.dup2(2, 1)
sys.stdout = sys.stderr = os.fdopen(2, "w", buffering=1, encoding="utf-8", errors="replace")


class Encoder(json.JSONEncoder):
    def default(self, o: object) -> object:
        """A date becomes a text, as it does in JavaScript."""
        return o.isoformat() if isinstance(o, datetime.date) else super().default(o)


encode = Encoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode


def send(**message: object) -> None:
    # A lone surrogate has no UTF-8, and its escape is the same in Python as in JSON.
    OUTPUT.write((encode({"jsonrpc": "2.0", **message}) + "\n").encode(errors="backslashreplace"))
    OUTPUT.flush()


class ExportError(Exception):
    """A mistake in what the file defines."""


class Attributes(Data):
    """A dict whose keys are attributes too, so that `ctx.tool.name` reads as in JavaScript."""

    __getattr__ = dict.get


class File:
    def __init__(self, module: Data) -> None:
        self.path, self.folder = Path(module["file"]), Path(module["folder"])
        self.root = Path(module["roots"][0])

    def load(self) -> ModuleType:
        # These come last, so that a file named after a package does not hide that package.
        sys.path += [str(self.path.parent), str(self.root)]
        spec = importlib.util.spec_from_file_location("zeromcp_tool", self.path)
        assert spec and spec.loader
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def describe(self) -> Data:
        names = vars(self.load())
        if "execute" not in names and not isinstance(names.get("tool"), dict):
            return {"Helper": {}}
        if not isinstance(tool := names.get("tool", {}), dict):
            raise ExportError('tool must be a dict such as {"description": "…"}')
        fields = {**tool, **{key: names[key] for key in ["permissions"] if key in names}}
        if not callable(execute := names.get("execute")):
            # The parent looks among these for a misspelt `execute`.
            own = [key for key, it in names.items() if key == "execute" or self.defines(it)]
            fields |= {key: "[function]" for key in own if not key.startswith("_")}
            return {"Export": {"fields": fields, "handler": None, "sources": {}}}
        first = next(iter(inspect.signature(execute).parameters), "_")
        handler = {"takes_arguments": not first.startswith("_")}
        return {"Export": {"fields": fields, "handler": handler, "sources": {}}}

    @staticmethod
    def defines(value: object) -> bool:
        return inspect.isfunction(value) and value.__module__ == "zeromcp_tool"

    def explain(self, error: BaseException) -> Data:
        frames = [(it.filename, it.lineno) for it in traceback.extract_tb(error.__traceback__)]
        cause, message = "Thrown", f"{type(error).__name__}: {error}"
        if isinstance(error, ExportError):
            cause, message = "Export", str(error)
        elif isinstance(error, SyntaxError):
            cause, message = "Syntax", f"SyntaxError: {error.msg}"
            frames.append((error.filename or "", error.lineno))
        elif isinstance(error, ModuleNotFoundError):
            cause = "Import"
            message = (
                f"{error}. Name its package in a `# /// script` header, which uv installs, or "
                f"install it in {self.root / '.venv'}"
            )
        for name, line in reversed(frames):
            if (file := Path(name)).is_relative_to(self.root) and "site-packages" not in name:
                shown = file.relative_to(self.folder) if file.is_relative_to(self.folder) else file
                place = {"file": shown.as_posix(), "line": line or 1}
                return {"cause": cause, "message": message, "place": place}
        return {"cause": cause, "message": message}

    def fail(self, id: int, error: BaseException) -> None:
        fault = self.explain(error)
        at = "\n    at {file}:{line}".format(**fault["place"]) if "place" in fault else ""
        send(id=id, error={"code": -32603, "message": fault["message"] + at})


class Context:
    """The `Context` of types/zeromcp.pyi, or for a plain `def` its `BlockingContext`."""

    def __init__(self, worker: Worker, id: int, run: Data) -> None:
        self.credentials = run.get("credentials")
        self.tool, self.caller = Attributes(run["tool"]), Attributes(run["caller"])
        self.cancelled = False
        self._worker, self._id, self._run = worker, id, run
        self._replies: list[object] = []
        self._second = self._reports = 0

    def next(self, args: Data | None = None) -> Any:
        return self._request("next", arguments=self._run["arguments"] if args is None else args)

    def call(self, name: str, args: Data | None = None) -> Any:
        return self._request("call", name=name, arguments=args or {})

    def data(self, name: str, args: Data | None = None) -> Any:
        return self._request("data", name=name, arguments=args or {})

    def read(self, uri: str) -> Any:
        return self._request("read", uri=uri)

    def confirm(self, message: str) -> Any:
        return self._request("confirm", message=message)

    def elicit(self, message: str, fields: Data) -> Any:
        return self._request("elicit", message=message, fields=fields)

    def progress(self, done: float, total: float | None = None, message: str | None = None) -> None:
        second = int(time.monotonic())
        self._second, self._reports = second, self._reports + 1 if second == self._second else 1
        if "_meta" in self._run and self._reports <= MAX_REPORTS_PER_SECOND:
            given = {"progress": done, "total": total, "message": message}
            params = {key: value for key, value in given.items() if value is not None}
            send(method="notifications/progress", params={"progressToken": self._id, **params})

    def _request(self, name: str, /, **params: object) -> Any:
        asking = self._ask(name, params)
        if self._worker.is_async:
            return asking
        return asyncio.run_coroutine_threadsafe(asking, self._worker.loop).result()

    async def _ask(self, name: str, params: Data) -> object:
        if self.cancelled:
            raise asyncio.CancelledError
        meta = {"zeromcp/call": self._id}
        result = await self._worker.request(f"zeromcp/{name}", {**params, "_meta": meta})
        if name in ("next", "call"):
            # Only the last few are kept, since a file may go through any number of pages.
            self._replies = [*self._replies[-7:], result]
        return result["value"] if name in ("data", "confirm") else result

    def _answer(self, value: object) -> None:
        if not self.cancelled:
            is_reply = any(value is reply for reply in self._replies)
            send(id=self._id, result={"value": value, "isReply": is_reply})


class Worker:
    file: File
    execute: Callable[[Data, Context], Any]
    is_async: bool

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.threads = ThreadPoolExecutor(MAX_THREADS)
        self.running: dict[int, tuple[Context, asyncio.Task[None]]] = {}
        self.waiting: dict[int, asyncio.Future[Data]] = {}
        self.tasks: set[asyncio.Task[None]] = set()
        self.ids = itertools.count(1)
        self.unfinished = bytearray()

    def serve(self) -> None:
        asyncio.set_event_loop(self.loop)
        # Windows cannot wait for a pipe and for sockets together.
        if sys.platform == "win32":
            threading.Thread(target=self.read_in_thread, daemon=True).start()
        else:
            self.loop.add_reader(INPUT, lambda: self.take(self.read()))
        self.loop.run_forever()

    def read(self) -> bytes:
        return os.read(INPUT, 1 << 16) or os._exit(0)

    def read_in_thread(self) -> None:
        while True:
            self.loop.call_soon_threadsafe(self.take, self.read())

    def take(self, piece: bytes) -> None:
        self.unfinished += piece
        if b"\n" in piece:
            *lines, self.unfinished = self.unfinished.split(b"\n")
            for line in lines:
                self.receive(json.loads(line.decode()))

    def receive(self, message: Data) -> None:
        id, method, params = message.get("id", 0), message.get("method"), message.get("params", {})
        if method == "zeromcp/run":
            ctx = Context(self, id, params)
            self.running[id] = ctx, self.start(self.run(id, params["arguments"], ctx))
        elif method is None:
            if (answer := self.waiting.pop(id, None)) and not answer.done():
                answer.set_result(message)
        elif method == "ping":
            self.pong(id)
        elif method == "notifications/cancelled":
            self.cancel(params["requestId"])
        else:
            # A top level may run an event loop of its own, so it runs outside this one.
            self.start(self.in_thread(lambda: self.open(id, method, params)))

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self.loop.create_task(work)
        self.tasks.add(task)
        task.add_done_callback(self.tasks.discard)
        return task

    async def in_thread(self, work: Callable[[], Any]) -> Any:
        return await self.loop.run_in_executor(self.threads, work)

    def open(self, id: int, method: str, params: Data) -> None:
        self.file = File(params["module"])
        try:
            if params["version"] != VERSION:
                raise ExportError(f"this worker speaks version {VERSION}")
            if method == "zeromcp/describe":
                return send(id=id, result=self.file.describe())
            execute = self.file.load().execute
            # As in JavaScript, it may leave out the parameters that it does not need.
            parameters = inspect.signature(execute).parameters.values()
            taken = sum(2 if it.kind == it.VAR_POSITIONAL else 1 for it in parameters)
            self.execute = lambda *given: execute(*given[:taken])
            self.is_async = inspect.iscoroutinefunction(execute)
            send(id=id, result={})
        except BaseException as error:  # noqa: BLE001  # Even `sys.exit` is reported.
            if method == "zeromcp/describe":
                return send(id=id, result={"Broken": self.file.explain(error)})
            self.file.fail(id, error)

    async def run(self, id: int, args: Data, ctx: Context) -> None:
        try:
            if self.is_async:
                ctx._answer(await self.execute(args, ctx))
            else:
                await self.in_thread(lambda: ctx._answer(self.execute(args, ctx)))
        except BaseException as error:  # noqa: BLE001  # It must end only this call.
            if not ctx.cancelled:
                self.file.fail(id, error)
        finally:
            del self.running[id]

    def cancel(self, id: int) -> None:
        if id in self.running:
            ctx, task = self.running[id]
            ctx.cancelled = True
            if self.is_async:
                # A task that has not begun would never reach its `finally`.
                self.loop.call_soon(task.cancel)

    def pong(self, id: int) -> None:
        """A thread cannot be stopped. While a cancelled call runs on, the parent gets no answer,
        and so replaces this worker."""
        if any(ctx.cancelled for ctx, _ in self.running.values()):
            self.loop.call_later(0.01, self.pong, id)
        else:
            send(id=id, result={})

    async def request(self, method: str, params: Data) -> Data:
        id = next(self.ids)
        send(id=id, method=method, params=params)
        answer = self.waiting[id] = self.loop.create_future()
        message = await answer
        if "error" in message:
            raise RuntimeError(message["error"]["message"])
        result: Data = message["result"]
        return result


Worker().serve()
