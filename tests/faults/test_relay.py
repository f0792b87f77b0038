"""The relay carries connections, and swallows those that it is told to without a word to either end."""

import socket
from contextlib import ExitStack

import pytest

from benchmarks.faults.relay import SWEEP, Relay


@pytest.fixture
def relay():
    return Relay()


@pytest.fixture
def connect(relay):
    with ExitStack() as stack:
        database = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        port = relay.open(database.getsockname()[1])

        def connect(query):
            client = stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=30))
            backend = stack.enter_context(database.accept()[0])
            backend.settimeout(30)
            client.sendall(query)
            assert backend.recv(100) == query
            return client, backend

        yield connect


def test_a_swallowed_connection_is_silent_and_the_others_go_on(relay, connect):
    (sweeper, its_backend), (client, backend) = connect(SWEEP), connect(b"SELECT 1")
    assert relay.swallow(relay.connections(only_sweeps=True)) == 1
    sweeper.sendall(b"COMMIT")
    its_backend.sendall(b"row")
    its_backend.close()
    backend.sendall(b"row")
    assert client.recv(100) == b"row"
    sweeper.settimeout(0.2)
    with pytest.raises(TimeoutError):
        sweeper.recv(100)
    relay.end_swallowed()
    sweeper.settimeout(30)
    assert sweeper.recv(100) == b""


def test_the_end_of_any_other_is_passed_on(connect):
    client, backend = connect(b"SELECT 1")
    client.close()
    assert backend.recv(100) == b""
