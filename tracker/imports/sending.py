"""Sending what was read to the server: the issues, then their comments, their parents and their blockers."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, takewhile

from tracker.client.http import Client, Json
from tracker.imports import fitting, ordering
from tracker.imports.fitting import Fitted, fitted_key, size_of
from tracker.imports.records import Problem, Reading

OUTCOMES = ("created", "updated", "unchanged", "skipped")
# The entries in one request, by route. One that is larger than BATCH_BYTES goes alone.
BATCH = {"issues": 250, "comments": 1_000, "links": 500}
BATCH_BYTES = 400_000
BATCH_BLOCKERS = 5_000
# A dry run stores no links, so each of its requests repeats this many earlier ones that lead on from its own.
RECALLED_LINKS = 1_500
OWN_ROWS = Problem("file", "Issues that this company exported stay as they are, even if edited in the file.", False)


@dataclass
class Report:
    outcomes: dict[str, str] = field(default_factory=dict)  # by key
    problems: list[Problem] = field(default_factory=list)
    unread: int = 0

    @property
    def counts(self) -> dict[str, int]:
        counted = Counter(self.outcomes.values()) + Counter(skipped=self.unread)
        return {outcome: counted[outcome] for outcome in OUTCOMES}

    def problems_in_order(self) -> list[Problem]:
        return sorted(self.problems, key=lambda each: [int(number) for number in re.findall(r"\d+", each.place)])


def _targets(entry: Json) -> list[str]:
    return [key for key in [entry.get("parent"), *entry.get("blockers", [])] if key]


def _fitting(entries: Sequence[Json], sizes: Sequence[int]) -> int:
    """How many of these fit in one request."""
    blockers = accumulate(len(entry.get("blockers", ())) for entry in entries)
    totals = zip(accumulate(sizes), blockers, strict=True)
    return sum(1 for _ in takewhile(lambda total: total[0] <= BATCH_BYTES and total[1] <= BATCH_BLOCKERS, totals))


@dataclass
class Sender:
    client: Client
    company_id: str
    status: str = "backlog"
    dry_run: bool = False
    # Told the step, how many of its entries are done, and how many it has.
    progress: Callable[[str, int, int], object] = lambda step, done, total: None

    def send(self, reading: Reading) -> Report:
        self._report = Report(problems=list(reading.problems), unread=sum(each.skipped for each in reading.problems))
        self._rows = {row.issue["key"]: row for row in map(fitting.fit, ordering.oldest_first(reading))}
        due: dict[str, list[Fitted]] = {"comments": [], "links": []}
        has_own = False
        for entry, result in self._post("issues", "issues", [row.issue for row in self._rows.values()]):
            row = self._rows[entry["key"]]
            self._report.outcomes[entry["key"]] = result["outcome"]
            self._note(entry["key"], *result["problems"], *(row.problems if result["next"] else ()))
            for step in result["next"]:
                due[step].append(row)
            has_own |= "id" in entry and result["outcome"] == "unchanged" and not result["next"]
        if has_own:
            self._report.problems.append(OWN_ROWS)
        for entry, result in self._post("comments", "comments", [c for row in due["comments"] for c in row.comments]):
            self._take(entry["issue"], result)
        for step, entries in (("parents", self._parents(due["links"])), ("blockers", self._blockers(due["links"]))):
            for entry, result in self._post(step, "links", entries):
                self._take(entry["key"], result)
        return self._report

    def _note(self, key: str, *messages: str) -> None:
        place, skipped = self._rows[key].record.place, self._report.outcomes[key] == "skipped"
        self._report.problems += [Problem(place, message, skipped) for message in messages]

    def _take(self, key: str, result: Json) -> None:
        self._note(key, *result["problems"])
        if result["outcome"] in ("created", "updated") and self._report.outcomes[key] == "unchanged":
            self._report.outcomes[key] = "updated"

    def _in_order(self, role: str, named: dict[str, list[str]]) -> Iterator[tuple[str, list[str]]]:
        """Each key with the targets that can be linked. Going in this order, the server has no long chain to walk."""
        order, cyclic = ordering.targets_first(named)
        for key in order:
            kept: list[str] = []
            for target in named[key]:
                if (key, target) in cyclic:
                    why = "That would close a cycle."
                elif self._report.outcomes.get(target) == "skipped":
                    why = "It was skipped."
                elif len(kept) == fitting.BLOCKERS:
                    why = "The issue has too many blockers."
                else:
                    kept.append(target)
                    continue
                other = self._rows[target].record if target in self._rows else None
                name = f"{other.external_id or 'issue'} ({other.place})" if other else target
                self._note(key, f"The {role} {name} was left out. {why}")
            yield key, kept

    def _parents(self, rows: Sequence[Fitted]) -> list[Json]:
        named = {
            row.issue["key"]: [fitted_key(row.record.parent)] if row.record.parent else []
            for row in rows
            if row.record.parent or not ("parent" in row.record.absent or self._is_new(row.issue["key"]))
        }
        linked = self._in_order("parent", named)
        return [{"key": key, "parent": kept[0] if kept else None} for key, kept in linked if kept == named[key]]

    def _blockers(self, rows: Sequence[Fitted]) -> list[Json]:
        named = {row.issue["key"]: list(map(fitted_key, row.record.blockers)) for row in rows}
        return [
            {
                "key": key,
                "blockers": kept,
                "isPartial": kept != named[key] or "blockers" in self._rows[key].record.absent,
            }
            for key, kept in self._in_order("blocker", named)
        ]

    def _is_new(self, key: str) -> bool:
        return self._report.outcomes.get(key) == "created"

    def _post(self, step: str, route: str, entries: Sequence[Json]) -> Iterator[tuple[Json, Json]]:
        """The server may take only the first entries of a request, to keep its transaction short."""
        sizes, done, most = [size_of(entry) for entry in entries], 0, BATCH[route]
        earlier: dict[str, int] = {}
        while done < len(entries):
            self.progress(step, done, len(entries))
            count = max(1, _fitting(entries[done : done + most], sizes[done : done + most]))
            batch = list(entries[done : done + count])
            recalled = self._recall(batch, entries, sizes, earlier) if earlier else []
            results = self._request(route, recalled + batch)[len(recalled) :]
            yield from zip(batch, results, strict=False)
            if self.dry_run and route == "links":
                earlier |= {entries[at]["key"]: at for at in range(done, done + len(results))}
            done += len(results)
            most = min(BATCH[route], 2 * len(results))
        if entries:
            self.progress(step, done, done)

    def _recall(
        self, batch: list[Json], entries: Sequence[Json], sizes: list[int], earlier: dict[str, int]
    ) -> list[Json]:
        found: dict[int, None] = {}
        reached = [target for entry in batch for target in _targets(entry)]
        for key in reached:
            if key in earlier and earlier[key] not in found and len(found) < RECALLED_LINKS:
                found[earlier[key]] = None
                reached += _targets(entries[earlier[key]])
        nearest = list(found)[: _fitting([entries[at] for at in found], [sizes[at] for at in found])]
        return [entries[at] for at in sorted(nearest)]

    def _request(self, route: str, entries: list[Json]) -> list[Json]:
        fields: Json = {"entries": entries, "dryRun": self.dry_run}
        if route == "issues":
            fields["status"] = self.status
        elif self.dry_run:
            keys = {key for entry in entries for key in [entry.get("issue") or entry["key"], *_targets(entry)]}
            fields["assumed"] = sorted(filter(self._is_new, keys))
        path = f"/companies/{self.company_id}/import/{route}"
        return list(self.client.request("POST", path, fields, keyed=not self.dry_run))
