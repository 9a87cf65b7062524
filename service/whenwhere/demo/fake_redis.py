"""fakeredis over TCP, in threads of this process, with what it lacks for the worker."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fakeredis import TcpFakeServer

from whenwhere.demo.loopback import HOST


@contextmanager
def fake_redis() -> Iterator[int]:
    """Yields its port."""
    with _Server((HOST, 0)) as server:
        server.daemon_threads = True
        server.fake_server.script_cache = _Scripts()
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


class _Scripts(dict[bytes, bytes]):
    """fakeredis takes a script's `#!lua` line for Lua, and fails. The flags are for a full memory."""

    def __setitem__(self, digest: bytes, script: bytes) -> None:
        super().__setitem__(digest, b"--" + script if script.startswith(b"#!") else script)


class _PatientSocket(socket.socket):
    """fakeredis makes its sockets non-blocking, and drops a client whose reply overfills the send buffer."""

    def sendall(self, *arguments: Any) -> None:
        self.setblocking(True)
        super().sendall(*arguments)
        self.setblocking(False)


class _Server(TcpFakeServer):
    def get_request(self) -> tuple[socket.socket, Any]:
        accepted, address = super().get_request()
        # It writes each reply of a pipeline by itself, and Nagle's algorithm would hold the second back.
        accepted.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return _PatientSocket(fileno=accepted.detach()), address

    def handle_error(self, *_: Any) -> None:
        """A client that hangs up during a reply, as the worker may when it is stopped, needs no traceback."""
