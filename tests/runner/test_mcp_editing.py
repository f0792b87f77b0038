import asyncio
import json

import pytest
from mcp.server.mcpserver.exceptions import ToolError

from tracker.client.tool_arguments import StrictServer

REPORT = (
    "With two coupons in the cart, the total on the last page is a cent off from the invoice. It happens only when a "
    "line is split between two tax rates.\n\n- Add both coupons\n- Choose express shipping\n- Compare the totals\n\n"
    "Done when both agree, with a test for each rate."
)


def test_an_issue_is_edited_closed_and_reopened(team, call, baton):
    key = baton("member", "add", f"cy-{team.company['id'][:8]}", "--key").strip()
    issue, person, _ = team.issue(team.agent("Qa")), {"key": key}, team.agent("Peer")
    edited = call(team.dev, "edit_issue", issue=issue, title="Round", priority="high")
    assert (edited["title"], edited["priority"], edited["assignee"]) == ("Round", "high", "Dev")
    assert call(team.dev, "label_issue", issue=issue, add="money")["labels"] == ["money"]
    assert "assignee" not in call(person, "assign_issue", issue=issue, assignee="")
    call(person, "assign_issue", issue=issue, assignee="dev")

    submitted = call(team.dev, "close_issue", issue=issue)
    assert (submitted["closed"], submitted["status"]) == (False, "in_review") and "not closed" in submitted["warning"]
    admin = {"key": team.server.credentials["token"]}
    assert call(admin, "delegate_review", issue=issue, to="Peer")["assignee"] == "Peer"
    with pytest.raises(ToolError, match="does not know override"):
        call(admin, "close_issue", issue=issue, override=True)
    assert call(person, "close_issue", issue=issue, cancel=True)["closed"] is True
    assert call(person, "reopen_issue", issue=issue)["status"] == "todo"


def test_the_compact_listing_is_a_fraction_of_the_whole(team, call):
    qa = team.agent("Qa")
    for number in range(39):
        team.issue(qa, title=f"The total is a cent off with coupon {number}", description=REPORT, labels=["bug"])
    whole, brief = call(team.dev, "list_issues"), call(team.dev, "find_issues")
    print(sizes := [len(json.dumps(each, ensure_ascii=False)) for each in (brief, whole)])
    assert sizes[0] * 8 < sizes[1] and whole == team.get(f"{team.path}/issues")
    assert [row["identifier"] for row in brief["issues"]] == [row["identifier"] for row in whole]
    assert brief["nextOffset"] is None and call(team.dev, "find_issues", limit=30)["nextOffset"] == 30
    assert call(team.dev, "find_issues", offset=30, limit=9) == {"issues": brief["issues"][30:], "nextOffset": None}


def test_whoever_may_not_submit_may_not_close(baton, monkeypatch):
    offered = []
    monkeypatch.setattr(
        StrictServer, "run", lambda self: offered.extend(t.name for t in asyncio.run(self.list_tools()))
    )
    baton("mcp", "--without", "submit")
    assert "edit_issue" in offered and not {"submit", "close_issue"} & set(offered)
