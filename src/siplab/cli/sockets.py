"""The listening socket of `siplab serve` and `siplab ui`."""

import socket

from siplab.errors import InputError


def create_server_socket(host: str, port: int) -> socket.socket:
    """Return a TCP socket that listens on `host` and `port`. Raise `InputError` if it cannot be bound."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}). Specify a different --port.") from error
