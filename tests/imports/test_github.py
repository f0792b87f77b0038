import json

import pytest

from tests.imports.files import array, faults, lines, records, said, titles, utc
from tracker.imports.reading import read
from tracker.imports.records import Remark, Someone

WEB, API = "https://github.com/Acme/Shop/issues/", "https://api.github.com/repos/Acme/Shop/issues/"
KEY = WEB.lower()


def rest(number, **members):
    return {"url": f"{API}{number}", "html_url": f"{WEB}{number}", "number": number, "title": f"T{number}"} | members


def test_rest_issue_is_read_and_pull_request_is_not():
    issue = rest(
        7,
        body="a\r\nb",
        state="closed",
        state_reason="not_planned",
        labels=[{"name": "bug"}, {"name": "Priority: High"}],
        user={"login": "ann"},
        assignees=[{"login": "bo"}, {"login": "cy"}],
        milestone={"title": "v2"},
        parent_issue_url=f"{API}3",
        comments=4,
        issue_dependencies_summary={"total_blocked_by": 2},
        closed_at="2025-02-03T04:05:06Z",
        pull_request=None,
    )
    reading = read(array(issue, rest(8, pull_request={}), {"title": "x", "url": "https://github.com/a/b/pull/9"}))
    [record] = reading.records
    assert (reading.kind, reading.ignored) == ("github", 2)
    assert (record.key, record.external_id, record.url, record.parent) == (f"{KEY}7", "#7", f"{WEB}7", f"{KEY}3")
    assert (record.state, record.priority, record.closed_at) == ("cancelled", "high", utc(2025, 2, 3, 4, 5, 6))
    assert (record.creator, record.assignee) == (Someone(("ann",)), Someone(("bo",)))
    assert record.description == "a\nb\n\n---\n\n- Milestone: v2\n- Also assigned: cy"
    assert "counts 4 comment" in said(reading) and "counts 2 blocker" in said(reading)
    assert "comments" in record.absent


def test_gh_gives_comments_and_links():
    def link(number):
        return {"number": number, "title": f"T{number}", "url": f"{WEB}{number}"}

    comment = {"id": "IC_1", "author": {"login": "bo"}, "body": "Seen", "createdAt": "2025-01-02T00:00:00Z"}
    one, two, three = records(
        array(
            {"number": 1, "title": "T1", "state": "OPEN", "comments": [comment], "subIssues": {"nodes": [link(3)]}},
            {"number": 2, "title": "T2", "parent": link(1), "blocking": {"nodes": [link(3)]}},
            {"number": 3, "title": "T3", "closed": True, "blockedBy": {"nodes": [link(2), link(9)]}},
        )
    )
    assert one.comments == [Remark("Seen", Someone(("bo",)), utc(2025, 1, 2), "IC_1")]
    assert (two.parent, three.parent, three.blockers) == (one.key, one.key, [two.key, f"{KEY}9"])
    assert [one.state, two.state, three.state] == ["open", None, "done"]
    assert {"state", "description", "labels"} <= two.absent


def test_key_is_the_address_however_the_file_gives_it():
    bare = {"number": 7, "title": "Renamed"}
    found = [
        *records(array(rest(7))),
        *records(array(bare | {"url": f"{API}7"})),
        *records(array(bare | {"repository": {"nameWithOwner": "acme/shop"}})),
        *records(array(bare), project="Acme/Shop"),
        *records(array(bare), project="https://github.com/acme/shop.git"),
    ]
    assert [(record.key, record.vague) for record in found] == [(f"{KEY}7", False)] * 5


def test_bare_number_is_vague_until_a_project_is_named():
    found = [records(array({"number": 1, "title": "A"}), project=name)[0] for name in (None, "shop", "blog")]
    assert len({record.key for record in found}) == 3
    assert [record.vague for record in found] == [True, False, False]


@pytest.mark.parametrize(
    ("labels", "priority"),
    [(["P0"], "critical"), (["low-priority", "prio/low"], "low"), (["P1", "P3"], None), (["high"], None)],
)
def test_priority_comes_from_labels_that_agree(labels, priority):
    assert records(array(rest(1, labels=labels)))[0].priority == priority


@pytest.mark.parametrize(
    "data",
    [
        array(rest(1)) + array(rest(2)),
        array([rest(1)], [], [rest(2)], indent=2),
        lines(rest(1), rest(2)),
        lines({"total_count": 2, "items": [rest(1), rest(2)]}),
        (json.dumps(rest(1), indent=2) + "\n" + json.dumps(rest(2), indent=2)).encode("utf-16"),
        b"```json\n" + array(rest(1), rest(2)) + b"\n```\n",
    ],
    ids=["pages", "slurp", "lines", "search", "jq", "fence"],
)
def test_every_layout_is_read(data):
    reading = read(data)
    assert (titles(reading), reading.problems) == (["T1", "T2"], [])


@pytest.mark.parametrize(("indent", "place"), [(None, "line 1, item 2"), (2, "line 8")])
@pytest.mark.parametrize("damage", [b"oops", b"[" * 100_000, b"9" * 5000], ids=["word", "deep", "long"])
def test_damaged_item_is_placed_and_the_rest_is_read(indent, place, damage):
    reading = read(array(rest(1), rest(2, body="@"), rest(3), indent=indent).replace(b'"@"', damage))
    assert (titles(reading), faults(reading)) == (["T1", "T3"], [(place, True)])


@pytest.mark.parametrize("lost", [1, 20])
def test_cut_off_list_is_reported(lost):
    reading = read(array(rest(1), rest(2))[:-lost])
    assert titles(reading)[0] == "T1" and "cut off" in said(reading)


def test_wrong_types_and_unstorable_characters_cost_only_themselves():
    reading = read(
        lines(rest(1, body=["x"], labels=[[]], created_at="soon"), rest(2, title="a\0\ud800"), 5, {"title": {}})
    )
    assert titles(reading) == ["T1", "a\ufffd\ufffd"]
    assert faults(reading) == [
        *[("line 1", False)] * 3,
        ("line 2", False),
        ("line 3", True),
        ("line 4", False),
        ("line 4", True),
    ]
