"""The last step of an import: parents and blockers, merged as the fields are, and then the way out of the backlog."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from uuid import UUID

from django.db.models import Q

from reviews import limits
from reviews.db import sql
from reviews.imports import merging
from reviews.imports.batch import ROW, Batch, own_id
from reviews.imports.entries import LinkEntry, Result
from reviews.imports.graphs import Chains, Trees
from reviews.issues.transaction import require_no_tree_hold
from reviews.models import Blocker, Issue, Origin, Status
from reviews.policy import labels
from reviews.queries.graph import parents_held_up_by_any
from reviews.refusals import Code, Refusal

_COLUMNS = ["parent_id", "labels", "label_keys", "responsible_user_id", "status", "updated_at"]
_NOT_FOUND = "No issue with that id has been imported."


def _targets(entry: LinkEntry) -> list[str]:
    return [key for key in [entry.get("parent"), *entry.get("blockers", [])] if key]


def take(batch: Batch, entries: Sequence[LinkEntry], assumed: Collection[str]) -> list[Result]:
    """`assumed` has the keys of the issues that a dry run would have created."""
    keys = {key for entry in entries for key in [entry["key"], *_targets(entry)]}
    origins = batch.origins(keys)
    ids = {key: origin.issue_id for key, origin in origins.items()}
    own = batch.own_among(map(own_id, keys))
    ids |= {key: id for key in keys if (id := own_id(key)) and id in own}
    drafts = {key: Issue() for key in (keys - ids.keys()) & set(assumed)}
    ids |= {key: issue.id for key, issue in drafts.items()}
    origins |= {key: Origin(issue=issue, brought={"title": ""}) for key, issue in drafts.items()}
    origins = {key: origin for key, origin in origins.items() if origin.brought}

    def weight(entry: LinkEntry) -> int:
        origin = origins.get(entry["key"])
        return 5 * ROW + ROW * len(_targets(entry)) + (vars(origin).get("weight", 0) if origin else 0)

    if not batch.dry_run:  # which has only the request to know of earlier links from
        entries = entries[: batch.portion([weight(entry) for entry in entries])]
    results = [Result() for _ in entries]
    due = []
    for entry, result in zip(entries, results, strict=True):
        if not (origin := origins.get(entry["key"])):
            result.outcome, result.problems = "skipped", ["Its links were left out, because it has not been imported."]
        elif _has_news(entry, origin, ids):
            due.append((entry, origin, result))
    linking = _Linking(batch, ids, [entry for entry, _, _ in due], drafts.values())
    for entry, origin, result in due:
        linking.take(entry, origin, result)
    if due and not batch.dry_run:
        linking.store()
        batch.trace("links", list(dict.fromkeys(origin for _, origin, result in due if result.outcome == "updated")))
        sql.update_all(list({origin for _, origin, _ in due}), ["brought", "event_ids"])
    return results


def _has_news(entry: LinkEntry, origin: Origin, ids: dict[str, UUID]) -> bool:
    brought, parent = origin.brought, entry.get("parent")
    if "parent" in entry and (parent and str(ids.get(parent))) != brought.get("parent"):
        return True
    given = {str(ids.get(key)) for key in entry.get("blockers", [])}
    had = set(brought.get("blockers", []))
    differ = given - had if entry.get("is_partial") else given ^ had
    return "blockers" in entry and (bool(differ) or "to_release" in brought)


class _Linking:
    def __init__(self, batch: Batch, ids: dict[str, UUID], entries: list[LinkEntry], drafts: Collection[Issue]) -> None:
        self.batch, self.ids = batch, ids
        children = {ids[entry["key"]] for entry in entries if entry.get("parent")}
        parents = {ids[key] for entry in entries if (key := entry.get("parent")) and key in ids}
        waiting = {ids[entry["key"]] for entry in entries if "blockers" in entry}
        blockers = {ids[key] for entry in entries for key in entry.get("blockers", []) if key in ids}
        held = batch.hold({ids[entry["key"]] for entry in entries} | parents, also=blockers)
        self.issues = held | {issue.id: issue for issue in drafts}
        self.edges: dict[UUID, dict[UUID, Blocker]] = defaultdict(dict)
        for edge in Blocker.objects.filter(issue__in=waiting):
            self.edges[edge.issue_id][edge.blocked_by_id] = edge
        gaining = {
            ids[entry["key"]]
            for entry in entries
            if any(key in ids and ids[key] not in self.edges[ids[entry["key"]]] for key in entry.get("blockers", []))
        }
        self.trees, self.chains = Trees(children, parents), Chains(gaining)
        self.removed: list[Blocker] = []
        self.changed: set[Issue] = set()
        self.before = {id: [getattr(issue, column) for column in _COLUMNS] for id, issue in held.items()}
        self.former_parent_ids: set[UUID | None] = set()

    def take(self, entry: LinkEntry, origin: Origin, result: Result) -> None:
        issue, brought = self.issues[origin.issue_id], origin.brought
        # Links that complete an issue's first import leave it the date that it came with.
        is_edit = all(name in brought for name in entry.keys() & {"parent", "blockers"}) and "to_release" not in brought
        is_due_out = "blockers" in entry and brought.pop("to_release", False)
        try:
            if issue.id in self.before:  # else a dry run has made it up
                self.batch.require_editable(issue)
        except Refusal as refusal:
            result.problems.append(f"The change of its parent or blockers was left out. {refusal.message}")
            return
        changed = "parent" in entry and self._merge_parent(issue, entry["parent"], brought, result.problems)
        if "blockers" in entry:
            changed |= self._merge_blockers(issue, entry, brought, result.problems)
        if is_due_out and issue.status == Status.BACKLOG:
            issue.status, brought["released"], changed = Status.TODO, True, True
        if changed:
            result.outcome = "updated"
            self.changed.add(issue)
            if is_edit:
                issue.updated_at = self.batch.now

    def _merge_parent(self, issue: Issue, key: str | None, brought: merging.Brought, problems: list[str]) -> bool:
        wanted, former = self.ids.get(key or ""), issue.parent_id
        had = brought.get("parent") and UUID(brought["parent"])
        try:
            if key and not wanted:
                raise Refusal(Code.NOT_FOUND, _NOT_FOUND)
            if wanted not in (had, former):
                if former != had:
                    raise Refusal(Code.STALE_REVISION, "Its parent has been changed in Baton too.")
                if wanted:
                    self._adopt(self.issues[wanted], issue)
                self.trees.move(issue.id, wanted)
                issue.parent_id = wanted
                self.former_parent_ids.add(former)
        except Refusal as refusal:
            what = f"The parent {key}" if key else "The removal of its parent"
            problems.append(f"{what} was left out. {refusal.message}")
            return False
        brought["parent"] = wanted and str(wanted)
        return issue.parent_id != former

    def _adopt(self, parent: Issue, child: Issue) -> None:
        """The child keeps its own labels, but gets the review that its parent would."""
        require_no_tree_hold(parent)
        self.trees.require_fit(child.id, parent.id)
        inherited = [name for name in parent.labels if labels.key(name) in self.batch.rule_labels]
        merging.set_labels(child, [*child.labels, *inherited])
        if self.batch.actor.agent_id and not child.responsible_user_id:
            child.responsible_user_id = parent.responsible_user_id

    def _merge_blockers(self, issue: Issue, entry: LinkEntry, brought: merging.Brought, problems: list[str]) -> bool:
        edges, had = self.edges[issue.id], set(map(UUID, brought.get("blockers", [])))
        before = set(edges)
        gone = set() if entry.get("is_partial") else had - {self.ids.get(key) for key in entry["blockers"]}
        for id in gone & before:
            self.removed.append(edges.pop(id))
            self.chains.remove(issue.id, id)
        for key in entry["blockers"]:
            if not (blocker := self.ids.get(key)):
                problems.append(f"The blocker {key} was left out. {_NOT_FOUND}")
            elif blocker in had or blocker in edges:
                had.add(blocker)
            elif len(edges) >= limits.BLOCKERS:
                problems.append(f"The blocker {key} was left out. An issue has {limits.BLOCKERS} blockers at most.")
            elif self.chains.would_cycle(issue.id, blocker):
                problems.append(f"The blocker {key} was left out. That would close a cycle of blockers.")
            else:
                edges[blocker] = Blocker(issue_id=issue.id, blocked_by_id=blocker)
                self.chains.add(issue.id, blocker)
                had.add(blocker)
        brought["blockers"] = sorted(map(str, had - gone))
        return set(edges) != before

    def store(self) -> None:
        Blocker.objects.filter(id__in=[edge.pk for edge in self.removed if edge.pk]).delete()
        sql.insert([edge for edges in self.edges.values() for edge in edges.values() if edge.pk is None])
        edited = [each for each in self.changed if [getattr(each, name) for name in _COLUMNS] != self.before[each.id]]
        sql.update_all(edited, _COLUMNS)
        if self.changed:
            released = [issue.id for issue in self.changed if issue.status == Status.TODO]
            above = {*self.former_parent_ids, *parents_held_up_by_any([issue.id for issue in self.changed])}
            behind = Blocker.objects.filter(blocked_by__in=released).values_list("issue_id", flat=True)
            awaiting = Issue.objects.filter(id__in=above - {None}).exclude(awaits="")
            self.batch.reassess(released, Q(id__in=[*behind, *awaiting.values_list("id", flat=True)]))
