"""Writing a company's issues out, a page at a time."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TextIO

from tracker.client.http import Client, Json
from tracker.imports.baton import TYPE
from tracker.imports.table import FORMULA

ISSUES_AT_ONCE, COMMENTS_AT_ONCE = 250, 1_000
COLUMNS = [
    *("id", "externalId", "title", "description", "status", "priority", "labels", "parent", "blockedBy"),
    *("assignee", "creator", "createdAt", "updatedAt", "closedAt", "batonId"),
]


def issues(client: Client, company_id: str, *, with_comments: bool) -> Iterator[Json]:
    path, after = f"/companies/{company_id}/export", 0
    while page := client.get(f"{path}/issues", after=after, limit=ISSUES_AT_ONCE):
        first, after = page[0]["issueNumber"], page[-1]["issueNumber"]
        comments = defaultdict(list)
        for comment in _comments(client, path, first, after) if with_comments else ():
            comments[comment.pop("issueId")].append(comment)
        yield from ({**issue, "comments": comments[issue["id"]]} for issue in page)


def _comments(client: Client, path: str, first: int, last: int) -> Iterator[Json]:
    after_id = None
    while True:
        page = client.get(f"{path}/comments", first=first, last=last, afterId=after_id, limit=COMMENTS_AT_ONCE)
        yield from page
        if len(page) < COMMENTS_AT_ONCE:
            return
        after_id = page[-1]["id"]


def write_lines(found: Iterable[Json], out: TextIO) -> None:
    """In ASCII, so that no program takes a character of a text for the end of a line."""
    out.writelines(json.dumps({"_type": TYPE, **issue}) + "\n" for issue in found)


def write_csv(found: Iterable[Json], out: TextIO) -> None:
    writer = csv.writer(out, quoting=csv.QUOTE_ALL)
    writer.writerow(COLUMNS)
    for issue in found:
        cells = issue | {
            "id": issue["identifier"],
            "batonId": issue["id"],
            "labels": ", ".join(issue["labels"]),
            "parent": issue["parent"] and issue["parent"]["identifier"],
            "blockedBy": ", ".join(blocker["identifier"] for blocker in issue["blockedBy"]),
            **{role: next(iter(issue[role]), "") for role in ("assignee", "creator")},
        }
        writer.writerow(_as_text(cells[column] or "") for column in COLUMNS)


def _as_text(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) else cell
