"""Builds of Baton with one guard taken out. The product itself has no switch that turns a guard off."""

import shutil
from pathlib import Path

from tests.guards.catalogue import GUARDS

ROOT = Path(__file__).parents[2]
SOURCES = ("reviews", "tracker", "tests", "pyproject.toml")


def build_without(name, directory):
    """Copy the sources into `directory`, less the named guard. Run Python from there to use them."""
    for source in SOURCES:
        if (ROOT / source).is_dir():
            shutil.copytree(ROOT / source, directory / source, dirs_exist_ok=True)
        else:
            shutil.copy(ROOT / source, directory)
    guard = GUARDS[name]
    (directory / guard.file).write_text(without(guard))
    return directory


def without(guard):
    text = (ROOT / guard.file).read_text()
    assert text.count(guard.code) == 1, f"{guard.file} must hold this exactly once: {guard.code}"
    return text.replace(guard.code, guard.instead)
