"""Keeps the catalogue from going stale between runs of `make guards`."""

import ast

import pytest

from tests.guards.catalogue import GUARDS
from tests.guards.mutants import ROOT, without


@pytest.mark.parametrize("guard", GUARDS.values(), ids=GUARDS)
def test_guard_can_be_taken_out_and_names_tests_that_exist(guard):
    ast.parse(without(guard))
    assert guard.fails
    for selector in guard.fails + guard.passes:
        file, _, test = selector.partition("::")
        assert f"def {test.partition('[')[0]}" in (ROOT / file).read_text()
