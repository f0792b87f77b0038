"""Take each guard out in turn, and show that its tests fail: python -m tests.guards [NAME...]"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

from tests.guards.catalogue import GUARDS
from tests.guards.mutants import build_without


def results(directory, selected):
    """Whether each test passed, failed, or could not be run, by its id."""
    report = directory / "report.xml"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=no", f"--junitxml={report}", *selected]
    env = os.environ | {"PYTHONPATH": str(directory)}  # for the commands that tests start elsewhere
    subprocess.run(command, cwd=directory, env=env, capture_output=True, check=False)
    found = {}
    for case in ElementTree.parse(report).iter("testcase"):
        id = f"{case.get('classname').replace('.', '/')}.py::{case.get('name')}"
        found[id] = next((child.tag for child in case if child.tag in ("failure", "error", "skipped")), "pass")
    return found


def check(name):
    guard = GUARDS[name]
    with tempfile.TemporaryDirectory(prefix="baton-guard-") as directory:
        found = results(build_without(name, Path(directory)), guard.fails + guard.passes)
    surprises = []
    for selectors, wanted in (guard.fails, "failure"), (guard.passes, "pass"):
        for selector in selectors:
            selected = {id: result for id, result in found.items() if id.startswith(selector)} or {selector: "not run"}
            surprises += [f"{id}: {result}" for id, result in selected.items() if result != wanted]
    failed, green = (list(found.values()).count(result) for result in ("failure", "pass"))
    controls = f", {green} controls stay green" if guard.passes else ""
    print(
        f"{'MISSED' if surprises else 'caught'}  {name:32}{failed} failing{controls}",
        *surprises,
        sep="\n    ",
        flush=True,
    )
    return not surprises


if __name__ == "__main__":
    names = sys.argv[1:] or list(GUARDS)
    if unknown := set(names) - GUARDS.keys():
        sys.exit(f"No such guard: {', '.join(sorted(unknown))}. Choose from: {', '.join(GUARDS)}")
    with ThreadPoolExecutor(os.cpu_count()) as threads:
        caught = sum(threads.map(check, names))
    print(f"{caught} of {len(names)} missing guards were caught")
    sys.exit(caught < len(names))
