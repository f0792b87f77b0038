"""Runs the real CLIs where they can reach nothing: `BATON_TEST_CLIS=DIR python -m tests.presets.trials [OPTIONS]`.

It needs root, for a network namespace. `.ci/install-clis DIR` installs the CLIs. The options are pytest's.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def has_only_loopback():
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def raise_loopback():
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def bare_environment(home):
    return {"HOME": str(home), "LANG": "C.UTF-8", "PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}


def enter(options):
    if not (clis := os.environ.get("BATON_TEST_CLIS")):
        sys.exit("Run `.ci/install-clis DIR`, and set BATON_TEST_CLIS to DIR.")
    with tempfile.TemporaryDirectory() as home:
        environment = bare_environment(home) | {"BATON_TEST_CLIS": str(Path(clis).resolve())}
        command = ["unshare", "--net", sys.executable, "-m", __spec__.name, "--inside", *options]
        return subprocess.call(command, env=environment)


def run(options):
    import pytest

    raise_loopback()
    return pytest.main([str(Path(__file__).with_name("test_real_clis.py")), *options])


if __name__ == "__main__":
    sys.exit(run(sys.argv[2:]) if sys.argv[1:2] == ["--inside"] else enter(sys.argv[1:]))
