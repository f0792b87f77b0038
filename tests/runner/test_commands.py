import json
import subprocess
import sys

import pytest

from tests.server.cast import metric

TEXT = "Größe ✓ 👍\nsecond line\n"


def test_findings_labels_and_the_diff(team, baton):
    qa, peer = team.agent("Qa"), team.agent("Peer")
    issue = baton(
        "issue", "create", "Round", "-a", "Dev", "--reviewer", "Qa", "--reviewer", "Peer", "-l", "money"
    ).strip()
    assert issue in baton("issue", "list", "-l", "Money") and issue not in baton("issue", "list", "-l", "other")
    baton("issue", "submit", issue, "--revision", "topic/1", agent=team.dev)
    team._call("PUT", f"/issues/{issue}/changes/topic/1", json={"paths": ["a.py"], "diff": "+new\r\n"})
    assert json.loads(baton("issue", "diff", issue, "--json"))["diff"] == "+new\r\n"
    assert baton("issue", "diff", issue) == "+new\n"

    texts = ["my cart.py:41:7: Rounds down", "src/a.py: Unused", "Note: at 10:30 it fails", "It ends at 10:30 daily"]
    baton("issue", "request-changes", issue, "See these", *(f"--finding={text}" for text in texts), agent=qa)
    found = json.loads(baton("issue", "findings", issue, "--json"))
    assert [(each["path"], each["line"], each["body"]) for each in found] == [
        ("my cart.py", 41, "Rounds down"),
        ("src/a.py", None, "Unused"),
        *((None, None, text) for text in texts[2:]),
    ]
    baton("issue", "reply", found[0]["id"], "Mended", agent=team.dev)
    baton("issue", "submit", issue, agent=team.dev)
    page = baton("issue", "show", issue)
    assert "Open blocking finding by Qa at my cart.py:41" in page and "Dev replied" in page and "money" in page
    assert "open_findings" in baton("issue", "approve", issue, "Fine", agent=peer, exit_code=1)
    baton("issue", "finding", issue, "a.py:1: A nit", agent=peer)
    baton("issue", "approve", issue, "Fine", *(f"--resolves={each['id']}" for each in found), agent=peer)
    assert baton("issue", "findings", issue) == "No finding is open.\n"
    assert "forge token" in baton("issue", "open-pr", team.issue(), "a/b", "topic", exit_code=1)


def test_an_issue_that_waits_for_its_checks_is_shown(team, baton):
    policy = {"stages": [{"type": "check", "checks": ["tests"]}, {"type": "merge", "auto": True}]}
    issue = team.issue(executionPolicy=policy)
    baton("issue", "submit", issue, "--revision", "r1", agent=team.dev)
    page = baton("issue", "show", issue)
    assert "check of tests" in page and "merge by Baton" in page and "the check (stage 1)" in page
    assert metric(team.server, "baton_pending_stages", type="check", escalated="false") >= 1


def test_an_issue_goes_from_creation_to_done(team, baton):
    qa = {"key": baton("agent", "add", "Code Reviewer", "--reports-to", "dev").strip()}
    options = ("--assignee", "dev", "--reviewer", "code reviewer", "--approver", "me", "--priority", "high")
    issue = baton("issue", "create", "Fix the login", *options, "-d", "It loops.").strip()
    assert (
        baton("issue", "list", "-a", "Dev", "-s", "todo").split()[5:] == f"{issue} todo high Dev Fix the login".split()
    )
    assert baton("issue", "list", "-s", "done") == "No issues match.\n"

    assert "in_review" in baton("issue", "submit", issue, "Ready", "--revision", "r1", agent=team.dev)
    assert issue in baton("inbox", agent=qa)
    baton("issue", "request-changes", issue, agent=qa, input="Add a test")
    baton("issue", "submit", issue, "--revision", "r2", agent=team.dev)
    assert "stale_revision" in baton("issue", "approve", issue, "Fine", "--revision", "r1", agent=qa, exit_code=1)
    assert "decided nothing" in baton("issue", "comment", issue, "LGTM", agent=qa)
    baton("issue", "approve", issue, "Fine", agent=qa)

    assert issue in [row["identifier"] for row in json.loads(baton("inbox", "--json"))]
    page = baton("issue", "show", issue)
    for expected in (
        "It loops.",
        "review by 1 of Code Reviewer, passed",
        "Code Reviewer requested changes",
        "Add a test",
    ):
        assert expected in page
    assert json.loads(baton("issue", "approve", issue, "Ship it", "--json"))["grounds"] == "participant"
    assert team.read(issue)["status"] == "done"
    assert "running" not in {run["status"] for run in team.runs()}


def test_repeating_a_command_never_passes_a_further_stage(team, baton):
    qa = team.agent("Qa")
    issue = team.issue(qa, qa)
    baton("issue", "submit", issue, agent=team.dev)
    assert "already in review" in baton("issue", "submit", issue, "Again", exit_code=1)
    baton("issue", "approve", issue, "Fine", agent=qa)
    assert "--opening" in baton("issue", "approve", issue, "Fine", agent=qa, exit_code=1)
    baton("issue", "approve", issue, "Fine", "--opening", team.read(issue)["executionState"]["openingId"], agent=qa)
    assert team.read(issue)["status"] == "done"


@pytest.mark.parametrize("status", ["done", "cancelled"])
def test_submitting_never_reopens(team, baton, status):
    issue = team.issue()
    closed = team.patch(f"/issues/{issue}", status=status)
    assert f"is {status}" in baton("issue", "submit", issue, exit_code=1)
    assert team.read(issue)["updatedAt"] == closed["updatedAt"]


def test_a_name_that_two_have_is_not_guessed_at(team, baton):
    twin = team.agent("Dev")
    assert f"agent:{twin['id']}" in baton("issue", "create", "T", "-a", "Dev", exit_code=1)
    assert (
        team.read(baton("issue", "create", "T", "-a", f"agent:{twin['id']}").strip())["assigneeAgentId"] == twin["id"]
    )


def test_a_list_is_paged(team, baton):
    issues = {team.issue(), team.issue()}
    assert {json.loads(baton("issue", "list", "-n1", "--offset", n, "--json"))[0]["identifier"] for n in "01"} == issues


def test_a_run_cannot_approve_a_revision_pushed_since_its_claim(team, baton):
    qa = team.agent("Qa")
    issue = team.issue(qa)
    baton("issue", "submit", issue, "--revision", "r1", agent=team.dev)
    with team.server.client(qa["key"]) as client:
        token = client.post("/agents/me/runs", json={}).json()["token"]
    with team.server.client(token) as client:
        client.post("/agents/me/claim-next", json={}).raise_for_status()
    team.patch(f"/issues/{issue}", revision="r2")
    assert "stage_changed" in baton("issue", "approve", issue, "Read r1", token=token, exit_code=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_text_is_read_as_people_save_it(team, baton, encoding):
    issue, data = team.issue(), TEXT.replace("\n", "\r\n").encode(encoding)
    (team.directory / "note").write_bytes(data)
    for words in (("--file", str(team.directory / "note")), ("-",), ()):
        assert json.loads(baton("issue", "comment", issue, *words, "--json", input=data))["body"] == TEXT


def test_a_terminal_log_is_text(team, baton):
    log = "\x1b[1m\x0elqqk\x0f\x01\x10 Größe"
    assert json.loads(baton("issue", "comment", team.issue(), "--json", input=log.encode()))["body"] == log


def test_users_text_is_neither_markup_nor_escapes(team, baton):
    text = "[/bold] :smile: \x1b[2J \x9b \u202e"
    issue = team.issue(title=text, description=text)
    baton("issue", "comment", issue, text)
    spelt_out = r"[/bold] :smile: \x1b[2J \x9b \u202e"
    assert baton("issue", "show", issue).count(spelt_out) == 3
    assert spelt_out in baton("issue", "list")
    assert spelt_out in baton("inbox", agent=team.dev)
    assert baton("issue", "show", issue, "--json").isascii()


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (("issue", "create", "T", "-a", "nobody"), {}, "Nobody in this company"),
        (("issue", "list", "--company", "elsewhere"), {}, "Name one company"),
        (("agent", "add", "DEV"), {}, "already an agent"),
        (("issue", "show", ""), {}, "name is empty"),
        (("issue", "show", "NONE-1"), {}, "not_found"),
        (("issue", "show", "..?é"), {}, "not_found"),
        (("issue", "show", "NONE-1/comments"), {}, "names no issue"),
        (("agent", "add", "me"), {}, "means the caller"),
        (("issue", "create", "T", "-a", "Dev", "--reviewer", "dev"), {}, "their own work"),
        (("issue", "comment", "NONE-1"), {"input": "Größe".encode("cp1252")}, "Save it as UTF-8"),
        (("issue", "comment", "NONE-1"), {"input": b"a" * 5_000_000}, "larger than 4 MB"),
        (("issue", "create", "a\udcffb"), {}, "invalid_request"),
        (("issue", "approve", "NONE-1"), {"exit_code": 2}, "Give your reason"),
        (("inbox",), {"BATON_URL": "127.0.0.1:3100"}, "BATON_URL must be"),
        (("inbox",), {"BATON_URL": "http://127.0.0.1:port"}, "BATON_URL must be"),
        (("inbox",), {"token": "two\nlines"}, "BATON_TOKEN holds"),
    ],
)
def test_bad_input_gets_a_sentence(baton, words, options, message):
    assert message in baton(*words, **{"exit_code": 1} | options)


def test_the_first_login_serves_a_person_on_this_machine_but_never_a_run(team, baton):
    no_token = {"BATON_TOKEN": None, "BATON_AGENT_KEY": None, "BATON_DATA_DIR": str(team.server.data)}
    assert baton("issue", "list", "--json", **no_token) == "[]\n"
    assert "Set BATON_TOKEN" in baton("inbox", **no_token, BATON_RUN_ID="1", exit_code=1)
    assert "Set BATON_TOKEN" in baton("inbox", **no_token, BATON_URL="http://127.0.0.2:1", exit_code=1)
    assert "Set BATON_TOKEN" in baton("mcp", **no_token, exit_code=1)


def test_the_commands_load_no_django():
    modules = "tracker.server.data, tracker.client.issue_page, " + ", ".join(
        f"tracker.cli.{name}"
        for name in ["main", "issue", "inbox", "agent", "mcp", "run", "work", "login", "member", "runs", "watch"]
    )
    code = f"import sys, {modules}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in loaded if name.startswith(("django", "reviews"))} == {"reviews", "reviews.moved"}
