"""The command. docs/faults.md has the method."""

import pickle
import signal
import sys
import tempfile
import time
from itertools import chain, islice
from pathlib import Path
from random import Random

import click

from benchmarks.faults import report
from benchmarks.faults.checker import CHECKS, violations
from benchmarks.faults.checker.coverage import collisions
from benchmarks.faults.checker.replay import Replay
from benchmarks.faults.databases import PGBOUNCER, PROGRAMS, TOPOLOGIES
from benchmarks.faults.hangs import HANGS
from benchmarks.faults.nemesis import Plan, kills, rounds
from benchmarks.faults.trial import started
from tests.guards.mutants import ROOT, build_without

# Each guard, and the check that must notice its absence.
GUARDS = {"fence": "The fence", "lease": "Only live runs write", "merge-head": "What was reviewed lands"}
# Four kills, and then hangs that are too brief to reach most limits.
SHORT_KILLS, SHORT_HANGS = 4, [("held issue", 3), ("frozen server", 1), ("cut everything", 1)]
SHORT = {"operations": 2_000, "faults": SHORT_KILLS + len(SHORT_HANGS), "seconds": 25}
CATCH_SECONDS = 120
PROGRESS_SECONDS = 5


def holds(
    topology: str, seed: int, plan: Plan, keep: Path | None, *, operations: int, faults: int, seconds: int
) -> Replay:
    print(f"Starting two servers: {topology}, seed {seed}")
    with started(topology, ROOT, seed) as trial:
        began = shown = time.monotonic()

        def show(done: float) -> None:
            nonlocal shown
            if time.monotonic() - shown >= PROGRESS_SECONDS:
                shown = time.monotonic()
                print(f"{done:4.0%} {shown - began:5.0f} s {len(trial.operations):8} operations", end="")
                print(f"{len(trial.faults):4} faults")

        trial.run(plan, operations, faults, seconds, show)
        took = time.monotonic() - began
        if all(fault.recovered for fault in trial.faults):
            print("Letting things settle")
            trial.settle()
        history = trial.history()
    if keep:
        keep.write_bytes(pickle.dumps(history))
    replay = Replay(history)
    frozen = sum(client.freezes for client in trial.clients)
    setting = {"clients": len(trial.clients), "seconds": round(took), "clients frozen past a lease": frozen}
    report.print_table(f"Trial: {topology}, seed {seed}", setting | report.figures(replay))
    return replay


def catches(guard: str, topology: str, seed: int) -> bool:
    """Run a build that lacks a guard until the checker objects."""
    print(f"\nStarting a build without the {guard} guard")
    with (
        tempfile.TemporaryDirectory() as scratch,
        started(topology, build_without(guard, Path(scratch)), seed) as trial,
    ):
        give_up = time.monotonic() + CATCH_SECONDS
        while time.monotonic() < give_up:
            time.sleep(1)
            trial.require_clients()
            for violation in CHECKS[GUARDS[guard]](Replay(trial.history())):
                print(f"Caught after {len(trial.operations)} operations. {GUARDS[guard]}: {violation}")
                return True
    print(f"NOT caught in {len(trial.operations)} operations")
    return False


def planned(topology: str, seed: int, only: list[str], lasting: float | None, short: bool) -> Plan:
    random, deadly = Random(f"{seed} faults"), kills(TOPOLOGIES[topology])
    known = [*deadly, *HANGS]
    if unknown := [kind for kind in only if kind not in known]:
        names = " ".join(kind.replace(" ", "-") for kind in dict.fromkeys(known))
        raise click.UsageError(f"The {topology} topology has no fault '{unknown[0]}'. It has: {names}")
    if short:
        return chain(islice(rounds(deadly, random), SHORT_KILLS), SHORT_HANGS)
    return rounds(only or known, random, lasting)


@click.command()
@click.option("--topology", type=click.Choice(list(TOPOLOGIES)), default="direct", show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--operations", type=click.IntRange(1), default=100_000, show_default=True)
@click.option("--faults", type=click.IntRange(0), default=69, show_default=True)
@click.option("--seconds", type=click.IntRange(1), default=5400, show_default=True, help="Stop early after this long.")
@click.option("--only", is_flag=True, help="Inflict only the KINDs of fault that follow.")
@click.argument("kinds", metavar="[KIND]...", nargs=-1)
@click.option("--lasting", type=click.FloatRange(0.1, 60), metavar="SECONDS", help="One length for every hang.")
@click.option("--without", type=click.Choice(list(GUARDS)), help="Show that a build without this guard is caught.")
@click.option("--short", is_flag=True, help="A small trial, then each build without a guard.")
@click.option("--keep", type=click.Path(dir_okay=False, path_type=Path), help="Pickle the history to this file.")
def main(
    topology: str,
    seed: int,
    only: bool,
    kinds: tuple[str, ...],
    lasting: float | None,
    without: str | None,
    short: bool,
    keep: Path | None,
    **size: int,
) -> None:
    """Run Baton under faults, and check what happened against its promises. Exits with 1 if anything is wrong."""
    for program in (PROGRAMS, *([PGBOUNCER] if topology == "pgbouncer" else [])):
        if not program.exists():
            raise click.ClickException(f"{program} is missing. Install Debian's postgresql-15 and pgbouncer.")
    if only != bool(kinds) or (only and (short or without)):
        raise click.UsageError("Name the kinds of fault after --only, which goes with neither --short nor --without.")
    plan = planned(topology, seed, [kind.replace("-", " ") for kind in kinds], lasting, short)
    sys.stdout.reconfigure(line_buffering=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that everything started is stopped
    if without:
        sys.exit(not catches(without, topology, seed))

    replay = holds(topology, seed, plan, keep, **(SHORT if short else size))
    report.print_table("Collisions", met := collisions(replay))
    report.print_violations(found := violations(replay))
    if short:
        # Too short to be sure of every kind of collision. The builds show that it can fail.
        sys.exit(bool(found) or not all(catches(guard, topology, seed) for guard in GUARDS))
    if only:
        sys.exit(bool(found))
    if untested := [name for name, count in met.items() if not count]:
        print(f"\nToo short to prove much. These never happened: {'; '.join(untested)}")
    sys.exit(bool(found or untested))


if __name__ == "__main__":
    main()
