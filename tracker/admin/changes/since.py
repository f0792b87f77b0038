"""What changed between two revisions, from the diff of each. The server has no git to ask."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher

from tracker.admin.changes.files import File, Row

# Comparing can take time that grows with the square of the lines compared. A file past that is shown whole.
COMPARISONS = 3_000**2
CONTEXT = 3


class Between(File):
    """A file's lines as they were then, against how they are now."""

    def __init__(self, header: str, rows: list[Row]) -> None:
        signs = {"added": "+", "removed": "-"}
        super().__init__(header, "".join(f"{signs.get(row.kind, ' ')}\n" for row in rows))
        self.numbered = rows

    @property
    def notes(self) -> list[str]:
        return []


def files_since(earlier: Sequence[File], now: Sequence[File], paths_now: Collection[str]) -> list[File]:
    """Where it cannot be told what is new in a file, all of the file's change is shown."""
    before, found, budget = {file.path: file for file in earlier if file.path}, [], COMPARISONS
    listed = {*paths_now, *(path for file in now for path in (file.path, file.old_path))}
    undone = [File(file.header, "") for path, file in before.items() if path not in listed]
    for file in [*now, *undone]:
        was = before.get(file.path)
        if was and was.body and (was.body, was.notes) == (file.body, file.notes):
            continue
        if was is None or was.notes != file.notes or not was.body or was.numbered is None or file.numbered is None:
            found.append(file)
        elif [row[:2] for row in was.numbered] != [row[:2] for row in file.numbered]:
            rows, cost = _compare(was.numbered, file.numbered, budget)
            found.append(Between(file.header, rows) if rows else file)
            budget -= cost
    return found


def _compare(earlier: list[Row], now: list[Row], budget: int) -> tuple[list[Row], int]:
    """Both diffs start from one file. So the lines of it that either shows are enough to rebuild both results."""
    base: dict[int, str] = {}
    for row in (*earlier, *now):
        if row.kind in ("same", "removed") and row.old and base.setdefault(row.old, row.text) != row.text:
            return [], 0  # the base has moved under this file
    additions = _additions(earlier), _additions(now)
    numbers = sorted({*base, *additions[0], *additions[1]})
    old, new = _result(earlier, additions[0], base, numbers), _result(now, additions[1], base, numbers)
    keys = [[row.text if row.kind == "same" else row.old for row in rows] for rows in (old, new)]
    start = max(shared_start(*keys) - CONTEXT, 0)
    end = max(shared_start(keys[0][start:][::-1], keys[1][start:][::-1]) - CONTEXT, 0)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    if (cost := len(old) * len(new)) > budget:
        return [], 0
    matcher = SequenceMatcher(None, keys[0][start : start + len(old)], keys[1][start : start + len(new)])
    rows = []
    for group in matcher.get_grouped_opcodes(CONTEXT):
        rows.append(Row("gap", ""))
        for tag, old_from, old_to, new_from, new_to in group:
            if tag != "equal":
                rows += [Row("removed", row.text) for row in old[old_from:old_to] if row.kind == "same"]
            kind = "same" if tag == "equal" else "added"
            rows += [Row(kind, row.text, None, row.new) if row.kind == "same" else row for row in new[new_from:new_to]]
    return rows, cost


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), min(len(one), len(other)))


def _additions(rows: list[Row]) -> dict[int, list[str]]:
    """By the number of the old line that they come before."""
    found, following = defaultdict(list), 1
    for row in rows:
        if row.kind == "added":
            found[following].append(row.text)
        elif row.old is not None:
            following = row.old + (row.kind != "gap")
    return found


def _result(rows: list[Row], additions: dict[int, list[str]], base: dict[int, str], numbers: list[int]) -> list[Row]:
    """The new file's known lines, with a gap for each stretch that neither diff shows."""
    removed, result, shift, expected = {row.old for row in rows if row.kind == "removed"}, [], 0, 1
    for number in numbers:
        if number != expected:
            result.append(Row("gap", "", expected))
        for text in additions.get(number, ()):
            result.append(Row("same", text, None, number + shift))
            shift += 1
        if number in removed:
            shift -= 1
        elif number in base:
            result.append(Row("same", base[number], None, number + shift))
        expected = number + (number in base)
    return result
