import pytest

from tests.imports.files import faults, records, said, sheet, titles, utc
from tracker.imports.jira_markup import markdown
from tracker.imports.reading import read
from tracker.imports.records import Someone


def test_repeated_columns_comments_and_details():
    columns = [
        ("Summary", "Refund"),
        ("Issue key", "PAY-1"),
        ("Issue Type", "Bug"),
        ("Status", "With QA"),
        ("Status Category", "In Progress"),
        ("Priority", "Highest"),
        ("Reporter", "Ann Lee"),
        ("Reporter Id", "71:aa"),
        ("Created", "22/Sep/25 12:26 AM"),
        ("Labels", "api"),
        ("Labels", "money"),
        ("Sprint", "S1"),
        ("Sprint", "S2"),
        ("Custom field (Rank)", "0|i0"),
        ("Custom field (Story Points)", "3"),
        ("Comment", "24/Sep/25 1:00 PM;gone;Later"),
        ("Comment", "23/Sep/25 1:00 PM;71:aa;One; two, [~accountid:71:aa]"),
    ]
    reading = read(sheet(*zip(*columns, strict=True)))
    [record] = reading.records
    assert (reading.kind, record.state, record.priority, record.labels) == (
        "jira",
        "open",
        "critical",
        ["api", "money"],
    )
    assert record.created_at == utc(2025, 9, 22, 0, 26)
    assert record.description == "- Status: With QA\n- Type: Bug\n- Sprint: S1, S2\n- Story Points: 3"
    assert [(remark.body, remark.author, remark.created_at) for remark in record.comments] == [
        ("One; two, Ann Lee", Someone(("Ann Lee",)), utc(2025, 9, 23, 13)),
        ("Later", Someone(("gone",)), utc(2025, 9, 24, 13)),
    ]
    assert faults(reading) == []


@pytest.mark.parametrize(
    "headings",
    [
        ["Parent", "Inward issue link (Blocks)", "Outward issue link (Blocks)"],
        ["Parent id", "Lien du ticket entrant (Bloquer)", "Lien de ticket sortant (Bloquer)"],
    ],
)
def test_parents_and_links_point_the_right_way(headings):
    reading = read(
        sheet(
            ["Summary", "Issue key", "Issue id", *headings, "Outward issue link (Relates)"],
            ["A", "P-1", "101", "103.0", "P-2", "P-3", "P-2"],
            ["B", "P-2", "102", "", "", "P-1", ""],
            ["C", "P-3", "103", "999", "", "Q-1", ""],
        )
    )
    a, b, c = reading.records
    assert (a.parent, a.blockers, b.blockers, c.blockers) == (c.key, [b.key], [], [a.key])
    assert a.description == "- Outward issue link (Relates): P-2"
    assert faults(reading) == [("line 4", False)] * 2
    assert c.parent is None and "parent" in c.absent


def test_link_of_unknown_direction_is_reported():
    reading = read(sheet(["Summary", "Issue key", "Koppeling (Blocks)"], ["A", "P-1", "P-2"]))
    assert reading.records[0].blockers == [] and "who blocks whom" in said(reading)


@pytest.mark.parametrize(
    ("header", "status", "date"),
    [
        ("Résumé,Clé de ticket,État,Création", "Terminé(e)", "05/août/25 2:47 PM"),
        ("Resumen,Clave de incidencia,Categoría de estado,Creada", "Listo", "05/ago/25 2:47 p. m."),
        ("Resumo,Chave da item,Status,Criado", "Concluído", "05/ago./25 14:47"),
    ],
)
def test_translated_export(header, status, date):
    [record] = records(f"\ufeff{header}\nA,P-1,{status},{date}\n".encode())
    assert (record.key, record.state, record.created_at) == ("jira::p-1", "done", utc(2025, 8, 5, 14, 47))


def test_state_without_a_category():
    rows = [["Closed", "Won't Do"], ["Shipped", "Fixed"], ["Shipped", "Unresolved"], ["Reopened", "Fixed"]]
    reading = read(
        sheet(["Summary", "Issue key", "Status", "Resolution"], *(["A", f"P-{n}", *row] for n, row in enumerate(rows)))
    )
    assert [record.state for record in reading.records] == ["cancelled", "done", "open", "open"]
    assert faults(reading) == [("line 3", False), ("line 4", False)]


def test_joined_exports_keep_their_own_columns_and_a_cut_row_is_left_out():
    first = sheet(["Summary", "Issue key"], ["A", "P-1"])
    reading = read(first + sheet(["Summary", "Labels", "Issue key", "Status"], ["B", "x", "P-2", "Done"]) + b"C,y,P-3")
    assert (titles(reading), reading.records[1].labels, faults(reading)) == (["A", "B"], ["x"], [("line 5", True)])


def test_markup_becomes_markdown_outside_code():
    wiki = "h2. Steps\n# run {{make}}\n## see [docs|https://example.com/a]\n{code:sh}# [~x]\n{code}\n[~nobody] {code}"
    assert markdown(wiki, {"x": "X"}) == (
        "## Steps\n1. run `make`\n   1. see [docs](https://example.com/a)\n```sh\n# [~x]\n```\n[~nobody] {code}"
    )
