"""Only reviews/locks/ownership.py writes a lock."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
WRITES = {"create", "update", "delete", "save", "bulk_create", "bulk_update", "get_or_create", "update_or_create"}
RELATED_WRITES = {"add", "remove", "clear", "set"}
LOCK = re.compile(r"\bCheckoutLock\b|\block\b|\blocks\b")
SQL_WRITE = re.compile(r"(update|insert\s+into|delete\s+from)\s+\"?reviews_checkoutlock", re.IGNORECASE)


def writes_a_lock(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            target = ast.unparse(node.func.value)
            if node.func.attr in WRITES and LOCK.search(target):
                return True
            if node.func.attr in RELATED_WRITES and target.endswith(".locks"):
                return True
        is_assigned = isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if is_assigned and ast.unparse(node.value).endswith(".lock"):
            return True
    return bool(SQL_WRITE.search(source))


def test_one_module_writes_locks():
    sources = [path for package in ("reviews", "tracker") for path in (ROOT / package).rglob("*.py")]
    assert [str(path.relative_to(ROOT)) for path in sources if writes_a_lock(path.read_text())] == [
        "reviews/locks/ownership.py"
    ]


@pytest.mark.parametrize(
    "source",
    [
        "CheckoutLock.objects.filter(run=run).update(run=None)",
        "issue.lock.save()",
        "write.lock.run_id = None",
        "run.locks.clear()",
        "cursor.execute('UPDATE reviews_checkoutlock SET run_id = NULL')",
    ],
)
def test_the_scan_sees_each_way_to_write_one(source):
    assert writes_a_lock(source)
