"""The part of a company's parents and blockers that a batch can touch, read once and then changed in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from uuid import UUID

from reviews import limits
from reviews.queries import graph
from reviews.refusals import Code, Refusal


class Trees:
    def __init__(self, children: Collection[UUID], parents: Collection[UUID]) -> None:
        below = {child: parent for parent, child in graph.children_below(children)}
        self._parent = dict(graph.parents_above(parents)) | below
        self._children: dict[UUID, set[UUID]] = defaultdict(set)
        for child, parent in self._parent.items():
            self._children[parent].add(child)

    def require_fit(self, child: UUID, parent: UUID) -> None:
        line = [parent]
        while line[-1] in self._parent:
            line.append(self._parent[line[-1]])
        if child in line:
            raise Refusal(Code.CYCLE, "That would close a cycle: the issue would be its own ancestor.")
        depth, level = len(line), {child}
        while level:
            depth, level = depth + 1, {below for each in level for below in self._children[each]}
        if depth > limits.TREE_DEPTH:
            raise Refusal(Code.INVALID_REQUEST, f"A tree is at most {limits.TREE_DEPTH} issues deep.")

    def move(self, child: UUID, parent: UUID | None) -> None:
        if former := self._parent.pop(child, None):
            self._children[former].discard(child)
        if parent:
            self._parent[child] = parent
            self._children[parent].add(child)


class Chains:
    """It reads what waits for the issues that gain a blocker. If blockers are linked first, that is nothing."""

    def __init__(self, gaining: Collection[UUID]) -> None:
        self._blockers: dict[UUID, set[UUID]] = defaultdict(set)
        self._dependants: dict[UUID, set[UUID]] = defaultdict(set)
        for blocker, issue in graph.dependants_behind(gaining):
            self.add(issue, blocker)

    def would_cycle(self, issue: UUID, blocker: UUID) -> bool:
        # From both ends at once, since the shorter walk settles it.
        walks = zip(_reached(blocker, self._blockers), _reached(issue, self._dependants), strict=False)
        return any(ahead == issue or behind == blocker for ahead, behind in walks)

    def add(self, issue: UUID, blocker: UUID) -> None:
        self._blockers[issue].add(blocker)
        self._dependants[blocker].add(issue)

    def remove(self, issue: UUID, blocker: UUID) -> None:
        self._blockers[issue].discard(blocker)
        self._dependants[blocker].discard(issue)


def _reached(start: UUID, edges: Mapping[UUID, set[UUID]]) -> Iterator[UUID]:
    seen, found = {start}, [start]
    yield start
    for each in found:
        for further in edges.get(each, ()):
            if further not in seen:
                seen.add(further)
                found.append(further)
                yield further
