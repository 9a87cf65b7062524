"""A loopback TCP proxy in front of a test's own server, which can lose a reply or the whole network."""

import socket
import threading
from contextlib import suppress

from tests.support.servers import HOST, free_port


class Proxy:
    def __init__(self, target_port):
        self.port = free_port()
        self.target_port = target_port
        """For new connections."""
        self.passing = threading.Event()
        """Cleared, it holds all traffic back."""
        self.passing.set()
        self._marker = None
        self._cut = threading.Event()
        self._listener = socket.create_server((HOST, self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.passing.set()
        _close(self._listener)

    def lose_reply_to(self, *markers):
        """Deliver the next request that holds all the markers, and cut its connection once the server answers."""
        self._cut, self._marker = threading.Event(), markers
        return self._cut

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._connect, args=self._listener.accept()[:1], daemon=True).start()

    def _connect(self, client):
        doomed = []

        def request(data):
            if self._marker and all(marker in data for marker in self._marker or ()):
                self._marker = None
                doomed.append(self._cut)
            return True

        def reply(_):
            for cut in doomed:
                cut.set()
            return not doomed

        with client, suppress(OSError), socket.create_connection((HOST, self.target_port)) as server:
            threading.Thread(target=self._pump, args=(client, server, request), daemon=True).start()
            self._pump(server, client, reply)

    def _pump(self, source, sink, passes):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1 << 20)) and self.passing.wait() and passes(data):
                sink.sendall(data)
        _close(source, sink)


def _close(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
        each.close()
