"""Asking about a port, without loading the web server."""

import socket
from contextlib import suppress


def is_listening(host: str, port: int) -> bool:
    with suppress(OSError), socket.create_connection((host, port), timeout=1):
        return True
    return False
