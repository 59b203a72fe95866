"""The child's end of docs/child-protocol.md. Calls nest: one that arrives during another is answered first."""

import itertools
import os
import queue
import signal
import struct
import threading
from contextlib import contextmanager
from typing import Any, Callable, Dict, Iterator, List

from .wire import pack, unpack

CHANNEL_FD = 3
MAX_FRAME_BYTES = 128 * 1024**2

Message = Dict[str, Any]


class Interrupted(BaseException):
    """Brine cancelled the call. It is no Exception, so that a site's `except Exception` lets it through."""


class RemoteError(Exception):
    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Channel:
    def __init__(self) -> None:
        self._inbox: "queue.Queue[Message]" = queue.Queue()
        self._answers: Dict[int, Message] = {}
        self._cancelled: Dict[int, str] = {}
        self._answering: List[int] = []
        self._ids = itertools.count(1)
        # A site's threads take turns.
        self._turn = threading.RLock()
        self._is_interruptible = False

    def serve(self, answer: Callable[[str, Message], Any]) -> None:
        """Answers calls until the parent is gone, and then ends the process, whatever it is doing."""
        self._answer = answer
        os.set_inheritable(CHANNEL_FD, False)
        os.set_blocking(CHANNEL_FD, True)
        self._output = open(CHANNEL_FD, "wb", closefd=False)
        signal.signal(signal.SIGUSR1, lambda *_: self._is_interruptible and self._stop_if_cancelled())
        # The parent decides what these mean. Unlike SIG_IGN, a handler isn't passed on to commands.
        for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(name, lambda *_: None)
        threading.Thread(target=self._read, daemon=True).start()
        while True:
            self._handle(self._inbox.get())

    def call(self, method: str, params: Any) -> Any:
        with self._turn, self.interruptible(False):
            call_id = next(self._ids)
            self._send(type="call", id=call_id, method=method, params=params)
            while call_id not in self._answers:
                self._stop_if_cancelled()
                self._handle(self._inbox.get())
            answer = self._answers.pop(call_id)
        if answer["type"] == "error":
            raise RemoteError(answer["kind"], answer["message"])
        return answer.get("result")

    @contextmanager
    def interruptible(self, allowed: bool = True) -> Iterator[None]:
        """A cancellation may strike only in a site's code, never in the middle of a frame."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        before, self._is_interruptible = self._is_interruptible, allowed
        try:
            self._stop_if_cancelled()
            yield
        finally:
            self._is_interruptible = before

    def _stop_if_cancelled(self) -> None:
        # Only once, so that `finally` blocks can still call Brine.
        reason = self._cancelled.pop(self._answering[-1], None) if self._answering else None
        if reason is not None:
            raise Interrupted(reason)

    def _handle(self, message: Message) -> None:
        if message["type"] in ("result", "error"):
            self._answers[message["id"]] = message
        elif message["type"] == "call":
            self._answering.append(message["id"])
            try:
                result = self._answer(message["method"], message["params"])
                self._send(type="result", id=message["id"], result=result)
            except Exception as error:
                self._send(type="error", id=message["id"], kind=type(error).__name__, message=str(error))
            finally:
                self._answering.pop()

    def _send(self, **message: Any) -> None:
        body = pack(message)
        if len(body) > MAX_FRAME_BYTES:
            raise ValueError(f"{len(body)} bytes are over the limit of {MAX_FRAME_BYTES}. Pass less data.")
        self._output.write(struct.pack(">I", len(body)) + body)
        self._output.flush()

    def _read(self) -> None:
        stream = open(CHANNEL_FD, "rb", closefd=False)
        try:
            for header in iter(lambda: stream.read(4), b""):
                message = unpack(stream.read(*struct.unpack(">I", header)))
                if message["type"] == "cancel":
                    self._cancelled[message["id"]] = message["reason"]
                    signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
                self._inbox.put(message)
        finally:
            os._exit(0)


channel = Channel()
