import json

import pytest

from tracker.client.verbs import Verbs


def stage(kind, who):
    participant = (
        {"type": "user", "userId": who["userId"]} if "userId" in who else {"type": "agent", "agentId": who["id"]}
    )
    return {"type": kind, "participants": [participant]}


def kinds(issue):
    return [each["type"] for each in issue["executionPolicy"]["stages"]]


@pytest.fixture
def admin(team):
    return team.server.credentials


@pytest.fixture
def ann(team, baton):
    name = f"ann-{team.company['id'][:8]}"
    return json.loads(baton("member", "add", name, "--email", f"{name}@example.com", "--key", "--json"))


def test_an_edit_changes_only_what_is_named(team, baton, admin):
    parent, first, second, issue = (team.issue(description="Old") for _ in range(4))
    said = baton("issue", "edit", issue, "-t", "New", "--parent", parent, "--blocked-by", first, "--priority", "high")
    assert f"Changed the title, priority, parent, blockers of {issue}." in said and "waits for its blockers" in said
    baton("issue", "edit", issue, "--blocked-by", second, "--responsible", "me")
    found = team.read(issue)
    assert (found["title"], found["description"], found["parentId"]) == ("New", "Old", team.read(parent)["id"])
    assert {each["identifier"] for each in found["blockedBy"]} == {first, second}

    baton("issue", "edit", issue, "-d", "", "--parent", "", "--unblock", first, "--status", "backlog")
    found = team.read(issue)
    assert (found["description"], found["parentId"], found["status"]) == (None, None, "backlog")
    assert [each["identifier"] for each in found["blockedBy"]] == [second]
    assert "was so already" in baton("issue", "edit", issue, "-t", "New")
    assert "Name something" in baton("issue", "edit", issue, exit_code=2)
    assert "Only a person" in baton("issue", "edit", issue, "--responsible", "Dev", exit_code=1)


def test_people_are_named_by_name_address_or_id_in_the_issues_company(team, baton, ann):
    issue = team.issue()
    team.post("/companies", name=f"Other {issue}")
    for name in ann["username"].upper(), f"{ann['username']}@Example.com", ann["userId"]:
        assert "assigned to nobody" in baton("issue", "assign", issue, "--nobody")
        assert team.read(issue)["assigneeAgentId"] is team.read(issue)["assigneeUserId"] is None
        baton("issue", "assign", issue, name, BATON_COMPANY_ID=None)
        assert team.read(issue)["assigneeUserId"] == ann["userId"]
    baton("member", "add", f"twin-{ann['username']}", "--email", f"{ann['username']}@example.com")
    assert "more than one" in baton("issue", "assign", issue, f"{ann['username']}@example.com", exit_code=1)
    assert "Nobody in this company" in baton("issue", "assign", issue, "nobody@example.com", exit_code=1)
    assert "empty" in baton("issue", "assign", issue, "", exit_code=1)
    assert "--nobody" in baton("issue", "assign", issue, exit_code=2)


def test_labels_are_added_and_removed(team, baton):
    issue = team.issue(labels=["Triage", "keep"])
    assert baton("issue", "label", issue, "bug", "-r", "triage") == f"{issue} has the labels keep, bug.\n"
    assert "as before" in baton("issue", "label", issue, "BUG")
    assert "Name a label" in baton("issue", "label", issue, exit_code=2)


def test_a_review_moves_by_delegating_and_not_by_assigning(team, baton, ann):
    issue = team.issue(team.agent("Qa"))
    baton("issue", "submit", issue, agent=team.dev)
    assert "review has not moved" in baton("issue", "assign", issue, ann["username"])
    assert f"with {ann['username']}" in baton("issue", "delegate", issue, ann["username"], "You know it")
    assert team.read(issue)["executionState"]["currentParticipant"]["userId"] == ann["userId"]
    assert team.get(f"/issues/{issue}/comments")[-1]["body"] == "You know it"


def test_closing_cancelling_and_reopening(team, baton):
    issue = team.issue()
    assert "not closed" in baton("issue", "reopen", issue, exit_code=1)
    assert baton("issue", "close", issue, "By hand") == f"Closed {issue} as done.\n"
    assert "done already" in baton("issue", "close", issue, "--cancel", exit_code=1)
    assert "Reopen it first" in baton("issue", "edit", issue, "--status", "todo", exit_code=1)
    assert f"Reopened {issue}. It is todo" in baton("issue", "reopen", issue, "It is back")
    assert json.loads(baton("issue", "close", issue, "--cancel", "--json"))["status"] == "cancelled"
    assert [each["body"] for each in team.get(f"/issues/{issue}/comments")] == ["It is back", "By hand"]


def test_a_submission_is_not_called_closed_and_closing_is_no_vote(team, baton, ann):
    issue = team.issue(team.agent("Qa"))
    said = baton("issue", "close", issue, agent=team.dev, exit_code=3)
    assert "was submitted for review, and is not closed" in said and "with Qa" in said and "override" not in said
    assert "override" not in baton("issue", "close", issue, "Fine", token=ann["token"], exit_code=1)
    assert "forbidden" in baton("issue", "close", issue, "--override", "Fine", token=ann["token"], exit_code=1)
    assert "--override" in baton("issue", "close", issue, "Fine", exit_code=1)
    assert "request changes" in baton("issue", "edit", issue, "--status", "todo", exit_code=1)
    assert team.get(f"/issues/{issue}/decisions") == []


def test_closing_what_needs_a_commit_names_the_other_ways(team, baton, ann):
    issue = team.issue(executionPolicy={"stages": [{"type": "merge", "auto": True}]})
    said = baton("issue", "close", issue, token=ann["token"], exit_code=1)
    assert "submit --revision" in said and "--cancel" in said and "--override" not in said


def test_closing_what_has_just_gone_into_review_is_no_vote(team, baton, admin, monkeypatch):
    issue = team.issue(executionPolicy={"stages": [stage("approval", admin)]})
    stale = team.read(issue)
    baton("issue", "submit", issue, agent=team.dev)
    monkeypatch.setattr(Verbs, "issue", lambda *_: stale)
    assert "changed since you read it" in baton("issue", "close", issue, "Done", exit_code=1)
    assert team.get(f"/issues/{issue}/decisions") == []


def test_an_admin_who_alone_can_approve_is_told_how_to_override(team, baton, admin):
    issue = team.issue(executionPolicy={"stages": [stage("approval", admin)]})
    for command in "close", "submit":
        assert f'baton issue close {issue} --override "REASON"' in baton("issue", command, issue, exit_code=1)
    assert "Give your reason" in baton("issue", "close", issue, "--override", exit_code=2)
    assert "as done by an override" in baton("issue", "close", issue, "--override", "Mended by hand")
    assert [each["grounds"] for each in team.get(f"/issues/{issue}/decisions")] == ["override"]


def test_an_admin_may_override_one_stage_of_their_own_work(team, baton):
    qa = team.agent("Qa")
    issue = team.issue(qa, qa)
    baton("issue", "submit", issue)
    assert f"baton issue approve {issue} --override" in baton("issue", "approve", issue, "Fine", exit_code=1)
    baton("issue", "approve", issue, "--override", "Fine")
    assert team.read(issue)["executionState"]["currentStageIndex"] == 1


def test_replacing_the_default_policy_is_said_and_can_be_avoided(team, baton, admin, ann):
    qa, _ = team.agent("Qa"), team.agent("Peer")
    team.patch(team.path, defaultExecutionPolicy={"stages": [stage("review", qa), stage("approval", admin)]})

    def create(*words, **options):
        said = baton("issue", "create", "T", *words, aside=True, **options)
        return kinds(team.get(f"{team.path}/issues")[0]), said

    stages, said = create("--reviewer", "Peer")
    assert stages == ["review"] and "has no review by Qa, no approval by admin." in said
    assert "--keep-default" in said and "REPLACE" in baton("issue", "create", "-h")
    assert "has no approval by admin." in create("--reviewer", "Qa", "--json")[1]
    added = ["review", "review", "approval"], ""
    assert create("--reviewer", "Peer", "--keep-default") == create("--reviewer", "Peer", token=ann["token"]) == added
    assert create() == create("--reviewer", "Qa", "--approver", "me") == (["review", "approval"], "")


def test_show_has_the_pull_request_children_attempts_and_the_wait(team, baton, monkeypatch):
    issue = team.issue()
    with team.server.client(team.dev["key"]) as client:
        run = client.post("/agents/me/runs", json={}).json()
    with team.server.client(run["token"]) as client:
        client.post("/agents/me/claim-next", json={"maxAttempts": 3, "backoffSeconds": 600}).raise_for_status()
        report = {"status": "failed", "result": {"exitCode": 7}, "settle": True}
        client.post(f"/heartbeat-runs/{run['id']}/finish", json=report).raise_for_status()
    team.post(f"/issues/{issue}/links", url="https://forge.example.com/acme/shop/pull/7")
    page = " ".join(baton("issue", "show", issue).split())
    assert "Pull request https://forge.example.com/acme/shop/pull/7 (open)" in page
    assert "Attempts 1 since" in page and "Dev, failed: exit status 7" in page and "an attempt failed" in page

    child, later = (team.issue(title="A \x1b[2Jpart", parentId=team.read(issue)["id"]) for _ in range(2))
    monkeypatch.setattr("tracker.client.verbs.reading.CHILDREN_SHOWN", 1)
    page = baton("issue", "show", issue)
    assert rf"{child} (todo, Dev) A \x1b[2Jpart" in page and f"baton issue list --parent {issue}" in page
    assert later in baton("issue", "list", "--parent", issue) and f"{issue} (" in baton("issue", "show", child)
    assert "exit status 7" in baton("runs", issue, "--agent", "dev", "-s", "failed")
    assert [each["issues"] for each in json.loads(baton("runs", "-s", "failed", "--json"))] == [[issue]]
    assert baton("runs", issue, "-s", "succeeded") == baton("runs", "-s", "succeeded") == "No runs match.\n"


def test_the_inbox_says_why_for_every_kind_of_row(team, baton, ann, admin):
    qa, as_ann = team.agent("Qa"), {"token": ann["token"]}
    pool = {"type": "approval", "participants": [stage("", each)["participants"][0] for each in (admin, ann)]}
    work, review, returned, asked = team.issue(), team.issue(qa), team.issue(qa), team.issue()
    own = team.issue(assigneeAgentId=None, assigneeUserId=ann["userId"])
    approval, flagged = (
        team.issue(executionPolicy={"stages": [each]}, responsibleUserId=ann["userId"])
        for each in (pool | {"approvalsNeeded": 2}, stage("approval", admin))
    )
    blocked = team.issue(blockedByIssueIds=[team.read(work)["id"]])
    stuck = team.issue(status="blocked", responsibleUserId=ann["userId"])
    for issue in review, returned, approval, flagged:
        baton("issue", "submit", issue, "--revision", "r1", agent=team.dev)
    baton("issue", "request-changes", returned, "No", agent=qa)
    baton("issue", "edit", asked, "--responsible", ann["username"])
    baton("issue", "ask", asked, "Half up?", agent=team.dev)
    closed = team.issue(status="done")
    baton("issue", "comment", closed, "@Qa see this")
    team.post(f"/issues/{flagged}/links", url="https://forge.example.com/acme/shop/pull/8")
    baton("issue", "approve", flagged, "Fine")
    baton("issue", "request-changes", flagged, "On second thoughts, no")

    for who, expected in (
        ({"agent": team.dev}, {work: "assigned to you", returned: "changes were requested", blocked: "its blockers"}),
        ({"agent": qa}, {review: "yours to review", closed: "you were mentioned"}),
        (as_ann, {own: "assigned to you", approval: "one of its reviewers", asked: "Half up?", stuck: "it is blocked"}),
        (as_ann, {flagged: "flagged for you: objected"}),
    ):
        lines = {line.split()[0]: line for line in baton("inbox", **who).splitlines()}
        assert {issue: why for issue, why in expected.items() if why in lines[issue]} == expected, lines
    assert {row["identifier"]: row["why"] for row in json.loads(baton("inbox", "--json"))}[
        approval
    ] == "yours to approve"


def test_agents_are_listed_paused_and_resumed(team, baton, monkeypatch):
    monkeypatch.setattr("tracker.client.http.PAGE", 2)
    team.agent("Qa \x1b[2J", reportsTo=team.dev["id"], role="qa")
    team.post(f"/agents/{team.agent('Gone')['id']}/retire")
    assert "Dev is paused" in baton("agent", "pause", "dev")
    rows = [line.split() for line in baton("agent", "list").splitlines()[1:]]
    assert [rows[0][:2], rows[1]] == [["Dev", "paused"], ["Qa", r"\x1b[2J", "active", "qa", "Dev"]] and len(rows) == 2
    assert "retired" in baton("agent", "list", "--all") and "retired" in baton("agent", "resume", "Gone", exit_code=1)
    assert json.loads(baton("agent", "resume", "Dev", "--json"))["status"] == "active"
    assert "Nobody in this company" in baton("agent", "pause", "admin", exit_code=1)


def test_a_member_is_added_and_a_taken_name_is_not_assumed_to_be_theirs(team, baton):
    name, other = f"bo-{team.company['id'][:8]}", team.post("/companies", name=f"Else {team.company['id'][:8]}")
    key = baton("member", "add", name, "--role", "viewer", "--password", "--key", input="correct horse 9\n").strip()
    assert f"You are {name}" in (said := baton("whoami", token=key)) and "viewer" in said
    again = ("member", "add", name, "--company", other["id"])
    assert "--existing" in baton(*again, exit_code=1)
    assert "keeps its password" in baton(*again, "--existing", "--password", input="another horse 9", exit_code=1)
    assert f"Added {name}" in baton(*again, "--existing", "--password", input="correct horse 9")
