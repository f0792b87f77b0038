"""What holds for every file, tried on seeded random ones."""

import csv
import random
from dataclasses import replace

import pytest

from tests.imports.files import array, faults, lines, records, sheet
from tracker.imports.reading import Unreadable, read

HEADERS = {
    "csv": ["id", "title", "description", "status", "created", "labels", "parent"],
    "jira": ["Issue key", "Summary", "Description", "Status", "Created", "Labels", "Parent"],
    "linear": ["ID", "Title", "Description", "Status", "Created", "Labels", "Parent issue", "Team"],
}
PIECES = ["a", "é", "支付", '"', ",", ";", "\t", "|", "\n", " ", "{", "\\", "\u2028"]


def some_rows(chance, width):
    def text():
        return "x" + "".join(chance.choices(PIECES, k=chance.randrange(12)))

    return [
        [f"P-{n}", text(), text(), chance.choice(["Done", "Todo"]), "2024-03-25", "ui", f"P-{n // 2}", "Eng"][:width]
        for n in range(1, 7)
    ]


def content(data):
    return sorted((replace(record, place="") for record in records(data)), key=lambda record: record.key)


@pytest.mark.parametrize("kind", HEADERS)
def test_how_a_sheet_was_saved_makes_no_difference(kind):
    chance, header = random.Random(kind), HEADERS[kind]
    for _ in range(100):
        rows = some_rows(chance, len(header))
        expected = content(sheet(header, *rows))
        assert [record.description for record in expected] == [row[2] for row in rows]
        order, delimiter = chance.sample(range(len(header)), len(header)), chance.choice(",;\t|")
        headings = [chance.choice([name.upper(), name.lower(), f" {name} "]) for name in header]
        table = [[row[at] for at in order] for row in [headings, *chance.sample(rows, len(rows))]]
        table.insert(chance.randrange(len(table)), [""] * chance.randrange(9))
        above = chance.choice([[], [["Summary"], []], [["Backlog", "March"]]])
        below = chance.choice([[], [["Total", "6"]]])
        quoting = chance.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
        text = sheet(*above, *table, *below, delimiter=delimiter, quoting=quoting).decode()
        text = chance.choice(["", f"sep={delimiter}\r\n"]) + text
        assert content(text.encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))) == expected, text


def test_damage_never_gives_a_crash_or_a_record_that_cannot_be_stored():
    chance = random.Random(1)
    members = "id number title body status state labels comments dependencies parent url created_at user blocking"
    values = [None, True, 1, 2, -1.5, "", "x", "\0\ud800", "2024-01-02", [], [1], [[]], {}, {"nodes": 1}, [{"id": []}]]
    kept = 0
    for _ in range(1500):
        entries = [{name: chance.choice(values) for name in chance.sample(members.split(), 10)} for _ in range(4)]
        header = chance.choice(list(HEADERS.values()))
        beads = lines(*(entry | {"_type": "issue"} for entry in entries))
        data = bytearray(chance.choice([array(*entries), beads, sheet(header, *some_rows(chance, len(header)))]))
        for _ in range(chance.randrange(4)):
            at = chance.randrange(len(data))
            data[at : at + chance.randrange(5)] = chance.choice([b"", b'"', b"\n", b"\0", b"[", b"}", b","])
        try:
            found = read(bytes(data)).records
        except Unreadable:
            continue
        kept += len(found)
        assert len({record.key for record in found}) == len(found)
        for record in found:
            assert record.title and 0 < len(record.key) <= 500
            texts = [
                record.key,
                record.title,
                record.description,
                record.parent or "",
                *record.blockers,
                *record.labels,
            ]
            assert b"\0" not in "".join(texts + [remark.body + remark.key for remark in record.comments]).encode()
    assert kept > 2000


def test_batons_own_lines_keep_their_keys_and_texts():
    line = {"_type": "baton.issue", "key": "jira::P-1", "title": "A  b", "description": "c\r\nd"}
    reading = read(lines(line | {"status": "gone"}, line))
    [record] = reading.records
    assert (reading.kind, record.key, record.title, record.description) == ("baton", "jira::P-1", "A  b", "c\r\nd")
    assert faults(reading) == [("line 1", True)]
