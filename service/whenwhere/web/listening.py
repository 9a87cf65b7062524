"""The server's socket."""

import errno
import socket

from whenwhere.errors import UserError

DEFAULT_PORTS = range(6066, 7066)


def listen(host: str, port: int | None) -> socket.socket:
    """Without a port, on the first free default, so that the workers of one host do not clash."""
    try:
        family, _, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        *earlier, last = DEFAULT_PORTS if port is None else [port]
        for number in earlier:
            try:
                return socket.create_server((address[0], number), family=family)
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
        return socket.create_server((address[0], last), family=family)
    except (OSError, UnicodeError) as error:
        raise UserError(f"Cannot serve HTTP on {host} ({error}). Change --web-host or --web-port.") from None
