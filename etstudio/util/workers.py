"""Processes that do long work for the window, and that can be killed.

A thread would not do: parsers and Graphviz hold the GIL. This module imports neither Qt nor numpy, so
that the first workers start before either. Large arrays travel beside the pickle, and are read a piece
at a time straight into their final memory: the window never waits, and nothing touches the disk.
"""

import gc
import importlib
import mmap
import multiprocessing
import os
import pickle
import signal
import socket
import struct
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any, Literal, NamedTuple

from etstudio.util.errors import InputError
from etstudio.util.garbage_collection import no_collection
from etstudio.util.startup import BLAS_THREADS

_SIZE = struct.Struct("<Q")
_LARGE_BYTES = 1 << 18
_PIECE_BYTES = 1 << 20
_PR_SET_PDEATHSIG = 1


class WorkerError(Exception):
    """A job crashed, hung, or raised something other than an InputError."""

    def __init__(self, message: str, details: str = "") -> None:
        super().__init__(message)
        self.details = details
        if details:
            self.add_note(details)


class Call(NamedTuple):
    function: Callable[..., Any]  # at module level
    arguments: tuple[Any, ...]
    with_progress: bool = False  # passes `progress=`, a function of a text and a fraction


class Reply(NamedTuple):
    kind: Literal["progress", "result", "error"]
    value: Any


class Worker:
    """One process at a time, which runs one call at a time. No method waits for it."""

    def __init__(self, preload: Sequence[str] = ()) -> None:
        self.call: Call | None = None  # the one that is running
        self.channel: socket.socket | None = None
        self._preload = tuple(preload)
        self._process: BaseProcess | None = None
        self._incoming: Iterator[Reply | None] = iter(())
        self._outgoing: deque[memoryview] = deque()

    def start(self) -> None:
        """Does nothing while the process lives."""
        if self._process and self._process.is_alive():
            return
        self.stop()
        self.channel, theirs = socket.socketpair()
        self.channel.setblocking(False)
        self._incoming = _messages(self.channel)
        with theirs:
            context = multiprocessing.get_context("spawn")
            process = context.Process(target=_serve, args=(theirs, self._preload), daemon=True)
            process.start()
        self._process = process

    def submit(self, call: Call) -> None:
        parts = _encode(call)
        self.start()
        self.call = call
        self._outgoing.extend(parts)
        self.send_some()

    def send_some(self) -> bool:
        """Whether more is left to send. A dead process shows in `receive_some`."""
        with suppress(BlockingIOError, ConnectionError):
            while self._outgoing and self.channel:
                sent = self.channel.send(self._outgoing[0])
                if rest := self._outgoing.popleft()[sent:]:
                    self._outgoing.appendleft(rest)
                    break
        return bool(self._outgoing)

    def receive_some(self) -> Reply | None:
        """The next reply, once all of it has come."""
        try:
            reply = next(self._incoming, None)
            has_crashed = reply is None and self._process is not None and not self._process.is_alive()
        except (EOFError, ConnectionError):
            reply, has_crashed = None, True
        if has_crashed:
            self.stop()
            return Reply("error", WorkerError("The worker process crashed or ran out of memory."))
        if reply and reply.kind != "progress":
            self.call = None
        return reply

    def stop(self) -> None:
        if self._process:
            self._process.kill()
            self._process.join()
            self._process.close()
        if self.channel:
            self.channel.close()
        self.call, self.channel, self._process, self._incoming = None, None, None, iter(())
        self._outgoing.clear()


_early: dict[str, Worker] = {}


def start_early(name: str, preload: Sequence[str] = ()) -> Worker:
    """Start the worker that `take_early(name)` will give."""
    worker = _early[name] = Worker(preload)
    worker.start()
    return worker


def take_early(name: str) -> Worker:
    return _early.pop(name, None) or Worker()


def _serve(channel: socket.socket, preload: Sequence[str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in the terminal is for the parent.
    os.environ[BLAS_THREADS] = "1"  # Its idle threads would spin beside the starting window.
    _die_with_parent()
    channel.setblocking(True)
    with no_collection():
        for module in preload:
            importlib.import_module(module)
        gc.freeze()  # Modules stay, so no collection need walk them.
    with suppress(EOFError, ConnectionError):
        for call in _messages(channel):
            if call:
                _answer(channel, call)


@no_collection()
def _answer(channel: socket.socket, call: Call) -> None:
    def send(reply: Reply) -> None:
        for part in _encode(reply):
            channel.sendall(part)

    def progress(text: str, fraction: float) -> None:
        send(Reply("progress", (text, fraction)))

    options = {"progress": progress} if call.with_progress else {}
    try:
        send(Reply("result", call.function(*call.arguments, **options)))
    except InputError as error:
        send(Reply("error", error))
    except Exception as error:
        import traceback

        send(Reply("error", WorkerError(f"{type(error).__name__}: {error}", traceback.format_exc())))


def _die_with_parent() -> None:
    if sys.platform == "linux":  # This works even while a hung library holds the GIL.
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    threading.Thread(target=_exit_after_parent, daemon=True).start()


def _exit_after_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _encode(message: object) -> list[memoryview]:
    """The number of parts, their sizes, the pickle, and then its large arrays."""
    large: list[memoryview] = []

    def stays_inside(buffer: pickle.PickleBuffer) -> bool:
        if buffer.raw().nbytes < _LARGE_BYTES:
            return True
        large.append(buffer.raw())
        return False

    parts = [memoryview(pickle.dumps(message, protocol=5, buffer_callback=stays_inside)), *large]
    return [memoryview(b"".join(map(_SIZE.pack, [len(parts), *map(len, parts)]))), *parts]


def _messages(channel: socket.socket) -> Iterator[Any]:
    """Yields None whenever the caller should get on with other things."""
    while True:
        (count,) = _SIZE.unpack((yield from _read(channel, _SIZE.size)))
        parts = []
        for (size,) in _SIZE.iter_unpack((yield from _read(channel, count * _SIZE.size))):
            parts.append((yield from _read(channel, size)))
        yield _decode(parts.pop(0), parts)


@no_collection()
def _decode(pickled: memoryview, large: list[memoryview]) -> Any:
    return pickle.loads(pickled, buffers=large)


def _read(channel: socket.socket, size: int) -> Generator[None, None, memoryview]:
    # Unlike a bytearray, a fresh mapping costs no time until it is filled.
    whole = memoryview(mmap.mmap(-1, size) if size >= _LARGE_BYTES else bytearray(size))
    filled = 0
    while filled < size:
        if size >= _LARGE_BYTES:
            yield None
        try:
            received = channel.recv_into(whole[filled : filled + _PIECE_BYTES])
        except BlockingIOError:
            yield None
            continue
        if not received:
            raise EOFError
        filled += received
    return whole
