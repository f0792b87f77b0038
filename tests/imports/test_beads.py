from tests.imports.files import faults, lines, records, said, titles, utc
from tracker.imports.reading import read
from tracker.imports.records import Remark, Someone


def bead(number, **members):
    return {"id": f"bd-{number}", "title": f"T{number}", "status": "open", "issue_type": "task"} | members


def edges(*pairs):
    return [{"depends_on_id": f"bd-{number}", "type": kind} for kind, number in pairs]


def test_texts_and_people_are_gathered():
    [record] = records(
        lines(
            bead(
                1,
                status="closed",
                priority=0,
                issue_type="bug",
                description="Fails",
                acceptance_criteria="- a\n- b",
                notes="Rare",
                close_reason="Mended",
                created_by="Ann",
                owner="ann@example.com",
                comments=[{"id": 4, "author": "bo", "text": "Seen", "created_at": "2026-01-02T03:00:00.5-08:00"}],
            )
        )
    )
    assert (record.external_id, record.state, record.priority) == ("bd-1", "done", "critical")
    assert record.description == (
        "Fails\n\n## Acceptance criteria\n\n- a\n- b\n\n---\n\n- Type: bug\n- Notes: Rare\n- Closed because: Mended"
    )
    assert record.creator == Someone(("Ann", "ann@example.com"))
    assert record.comments == [Remark("Seen", Someone(("bo",)), utc(2026, 1, 2, 11, 0, 0, 500000), "4")]


def test_machinery_is_ignored_and_edges_keep_their_direction():
    links = edges(("parent-child", 2), ("blocks", 3), ("blocked-by", 9), ("blocks", 4), ("discovered-from", 2))
    reading = read(
        lines(
            {"_type": "memory", "key": "k", "value": "v"},
            bead(1, dependencies=[*links, *edges(("parent-child", 3))]),
            bead(2, status="hooked"),
            bead(3, _type="issue"),
            bead(4, issue_type="gate"),
            bead(5, status="tombstone"),
        )
    )
    one, two, three = reading.records
    assert (reading.kind, reading.ignored, two.state) == ("beads", 3, "open")
    assert (one.parent, one.blockers) == (two.key, [three.key, "beads::bd-9"])
    assert one.description == "- Blocked by: bd-4\n- Discovered from: bd-2"
    assert faults(reading) == [("line 2", False)]


def test_merge_conflict_keeps_the_newer_line():
    old, new = bead(1, updated_at="2026-01-01T00:00:00Z"), bead(1, title="New", updated_at="2026-01-02T00:00:00Z")
    reading = read(b"<<<<<<< HEAD\n" + lines(old) + b"=======\n" + lines(new) + b'{"id": "bd-\n' + lines(bead(2)))
    assert titles(reading) == ["New", "T2"]
    assert faults(reading) == [(f"line {line}", True) for line in (1, 2, 3, 5)]


def test_unknown_status_stays_open_and_is_said_once():
    reading = read(lines(bead(1, status="shipped"), bead(2, status="shipped")))
    assert [record.state for record in reading.records] == ["open", "open"]
    assert said(reading) == 'The status "shipped" is not known, and was read as open. The same goes for 1 more.'
