import pytest

from tests.imports.files import faults, records, said, sheet, titles, utc
from tracker.imports.reading import Unreadable, read
from tracker.imports.records import Someone


def test_batons_own_columns_are_read_back():
    header = "id,externalId,title,description,status,priority,labels,parent,blockedBy,assignee,creator,createdAt"
    one, two = records(
        sheet(
            header.split(","),
            ["A-1", "#7", "'=1+1", "''=x", "in_review", "low", "'-a, b", "A-2", "A-2", "Bo <b@example.com>", "", ""],
            ["A-2", "", "B", "", "cancelled", "", "", "", "", "", "Ann", "2025-01-02T00:00:00Z"],
        )
    )
    assert (one.external_id, one.title, one.description, one.labels) == ("#7", "=1+1", "'=x", ["-a", "b"])
    assert (one.state, one.parent, one.blockers) == ("open", two.key, [two.key])
    assert one.assignee == Someone(("Bo", "b@example.com"))
    assert (two.external_id, two.state, two.created_at) == ("A-2", "cancelled", utc(2025, 1, 2))


def test_what_has_no_field_stays_in_the_text():
    reading = read(b"Summary,Title,Status,Priority,Size,Comments\nShort,A,Parked,1,XL,2\n")
    [record] = reading.records
    assert (record.title, record.state, record.priority, record.comments) == ("A", "open", None, [])
    assert record.description == "- Status: Parked\n- Priority: 1\n- Size: XL\n- Summary: Short"
    assert faults(reading) == [("line 2", False)] * 3


def test_bare_list_of_titles_keeps_its_commas():
    assert titles(read(b'```\nTitle\nOne, two\n"Three; four"\nCount rows\n```\n')) == [
        "One, two",
        "Three; four",
        "Count rows",
    ]


def test_namesakes_stay_apart_in_any_order():
    rows = [["Fix", "cart"], ["Fix", "tax"], ["Fix", "tax"], ["Other", ""]]
    keys = [
        sorted((record.description, record.key) for record in records(sheet(["title", "description"], *order)))
        for order in (rows, rows[::-1])
    ]
    assert keys[0] == keys[1] and len({key for _, key in keys[0]}) == 4


def test_keys_outlast_edits_and_are_vague_without_a_project():
    [before], [after] = records(b"id,title\n1,A\n"), records(b"Title;Body;ID\nB;text;1,0\n")
    [shop] = records(b"id,title\n1,A\n", project="shop")
    assert before.key == after.key != shop.key
    assert (before.vague, shop.vague) == (True, False)
    assert records(b"title\nAdd tax\n")[0].key == records(b"body,title\nnew, add  Tax\n")[0].key
    assert len(records(sheet(["id", "title"], ["x" * 900, "A"]), project="é" * 900)[0].key) <= 500


def test_link_by_title_must_name_one_row():
    reading = read(sheet(["title", "parent", "depends on"], ["A, B"], ["C", "a, b", "A, B"], ["C"], ["D", "C"]))
    first, second, _, last = reading.records
    assert (second.parent, second.blockers, last.parent) == (first.key, [first.key], None)
    assert "Several rows" in said(reading)


def test_bad_rows_are_placed_as_an_editor_counts_lines():
    text = (
        'id,title,body\n1,A,"two\nlines"\n2,,x\n1,Again,x\n3,B,x,y\n4,C,"open\nrest\n5,D,"fine"\n6,"E" ,x\nTotal,,6\n'
    )
    reading = read(text.encode())
    assert titles(reading) == ["A", "D", "E"]
    assert faults(reading) == [*((f"line {line}", True) for line in (4, 5, 6, 7, 8)), ("line 11", False)]


def test_huge_cell_is_whole():
    assert len(records(sheet(["title", "body"], ["A", "x" * 500_000]))[0].description) == 500_000


def test_stray_quotes_are_not_read_again_without_end():
    reading = read(b"title,a,b\n" + b'x",y,"z\n' * 5000)
    assert "down to line 5001" in said(reading) and len(reading.problems) < 10


@pytest.mark.parametrize(
    ("data", "kind", "cause"),
    [
        (b" \n", None, "empty"),
        (b"name,email\nAnn,a@example.com\n", None, 'title column .*"name,email"'),
        ("title\nA\nCafé au lait\n".encode("cp1252"), None, "Line 3 is not UTF-8"),
        (b"PK\x03\x04\x14\x00", None, "xlsx"),
        (b"<?xml version='1.0'?><rss/>", None, "XML"),
        (b"title\nA\n", "github", "not JSON"),
        (b"title\nA\n", "jira", "Issue key"),
        (b"title\nA\n", "linear", "--from csv"),
        (b"[]", "csv", "This is JSON"),
        (b'[{"number": 1}]', None, '"title"'),
        (b'{"issues": [{"fields": {}}]}', None, "Jira"),
        (b'[{"title": "A', None, "line 1.*cut off"),
        pytest.param(b"title" + b",x" * 5000 + b"\nA" * 5000, None, "5,001 columns", id="wide"),
    ],
)
def test_unreadable_file_names_its_cause(data, kind, cause):
    with pytest.raises(Unreadable, match=cause):
        read(data, kind=kind)


@pytest.mark.parametrize("data", [b"title;;\nA, b;;\n", b"#\tTitle\n1\tA, b\n"])
def test_delimiter_is_found_beside_headings_with_no_letters(data):
    assert titles(read(data)) == ["A, b"]
