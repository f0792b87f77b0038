"""Time the everyday commands from start to exit against a scratch server: `python -m benchmarks.commands`."""

import resource
import statistics
import subprocess
import time

from tests.live import BATON, LiveServer, clean_environment

ROUNDS = 9


def child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    with LiveServer() as server:
        env = clean_environment() | {"BATON_URL": server.url, "BATON_DATA_DIR": str(server.data)}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed Baton is compiled

        def baton(*words: str) -> str:
            return subprocess.check_output([*BATON, *words], env=env, text=True).strip()

        issue = baton("issue", "create", "First")
        print(f"{'median seconds':28}{'wall':>6}{'CPU':>6}")
        for command in (
            "--help",
            "inbox",
            "issue list",
            "issue list --json",
            f"issue show {issue}",
            "issue create Next",
        ):
            walls, cpus = [], []
            for _ in range(ROUNDS):
                wall, cpu = time.perf_counter(), child_cpu_seconds()
                baton(*command.split())
                walls.append(time.perf_counter() - wall)
                cpus.append(child_cpu_seconds() - cpu)
            print(f"baton {command:22}{statistics.median(walls):6.2f}{statistics.median(cpus):6.2f}", flush=True)


if __name__ == "__main__":
    main()
