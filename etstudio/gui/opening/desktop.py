"""Files that the desktop opens together give one window, although it starts a process for each."""

import hashlib
import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from PySide6.QtCore import QLockFile, QObject, QStandardPaths, Signal
from PySide6.QtNetwork import QLocalServer, QLocalSocket

_HAND_OVER_S = 10.0
_RETRY_S = 0.05


class Launches(QObject):
    """The first launch listens; the others hand their files to it. Only the same user can connect."""

    received = Signal(list)

    def __init__(self, address: str, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._address = address
        self._lock = QLockFile(f"{address}.lock")
        self._lock.setStaleLockTime(0)  # It is stale only once its owner has died.
        self._server = QLocalServer(self)
        self._server.setSocketOptions(QLocalServer.SocketOption.UserAccessOption)
        self._server.newConnection.connect(self._accept)

    def hand_over(self, paths: Sequence[Path]) -> bool:
        """Whether an earlier launch took the files. If not, this one now listens, where it can."""
        give_up_s = time.monotonic() + _HAND_OVER_S
        while not self._lock.tryLock(0):
            if self._send(paths):
                return True
            if self._lock.error() != QLockFile.LockError.LockFailedError or time.monotonic() > give_up_s:
                return False
            time.sleep(_RETRY_S)  # The first launch has the lock, but does not listen yet.
        QLocalServer.removeServer(self._address)
        self._server.listen(self._address)
        return False

    def close(self) -> None:
        self._server.close()
        self._lock.unlock()

    def _send(self, paths: Sequence[Path]) -> bool:
        socket = QLocalSocket()
        socket.connectToServer(self._address)
        if not socket.waitForConnected(1000):
            return False
        socket.write(b"".join(os.fsencode(path.absolute()) + b"\0" for path in paths))
        socket.waitForBytesWritten(round(_HAND_OVER_S * 1000))
        is_sent = socket.bytesToWrite() == 0
        socket.disconnectFromServer()
        return is_sent

    def _accept(self) -> None:
        while socket := self._server.nextPendingConnection():
            # No closure: a dying socket could then free this object, which would delete the socket again.
            socket.disconnected.connect(self._read)

    def _read(self) -> None:
        socket = cast(QLocalSocket, self.sender())
        names = bytes(socket.readAll().data()).split(b"\0")[:-1]
        socket.deleteLater()
        self.received.emit([Path(os.fsdecode(name)) for name in names])


def launch_address() -> str:
    """In a folder of this user's own, with one address for each display."""
    folder = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.RuntimeLocation)
    display = os.environ.get("WAYLAND_DISPLAY") or os.environ.get("DISPLAY", "")
    return f"{folder}/etstudio-{hashlib.sha256(display.encode()).hexdigest()[:8]}"
