"""Filters, search and pages."""

from urllib.parse import quote

import pytest

from reviews import limits
from tests.cast import ok, refused, stage


def found(team, query):
    return [issue["id"] for issue in team.qa.get(f"{team.url}/issues?{query}")]


def test_filters(team):
    person = team.member()
    plain = team.issue(priority="high")
    child = team.issue(parentId=plain, status="backlog", assigneeAgentId=None, assigneeUserId=person.id)
    review = team.review(stage(team.qa))
    assert found(team, "") == [review, child, plain]
    assert found(team, "status=todo,in_review") == [review, plain]
    assert (
        found(team, "status=todo")
        == found(team, "priority=high")
        == found(team, f"assigneeAgentId={team.dev.id}")
        == [plain]
    )
    assert found(team, f"parentId={plain}") == found(team, f"assigneeUserId={person.id}") == [child]
    assert found(team, f"participantAgentId={team.qa.id}&projectId=ignored") == [review]
    assert found(team, f"updatedSince={quote(team.read(review)['createdAt'])}") == [review]


def test_list_shows_the_policy_and_the_review(team):
    issue = team.review()
    team.qa.take(issue)
    assert team.qa.get(f"{team.url}/issues")[0].items() <= team.read(issue).items()


def test_search_reads_titles_descriptions_comments_and_identifiers(team):
    titled, described = team.issue(title="Running migrations"), team.issue(description="The migration deadlocks")
    discussed, other = team.issue(), team.issue(title="Unrelated")
    ok(team.admin.say(discussed, "Needs a migration first"))
    assert found(team, "q=migration") == [discussed, described, titled]
    assert found(team, "q=migration+-deadlock") == [discussed, titled]
    assert found(team, f"q={team.read(other)['identifier'].lower()}") == [other]
    for odd in "'); DROP TABLE x; --", "%", "a & | ! :*", "\\":
        assert found(team, f"q={quote(odd)}") == []


def test_longest_text_is_stored_and_indexed(team):
    text = " ".join(f"w{n}" for n in range(200_000))[: limits.TEXT_LENGTH]
    issue = team.issue(description=text)
    assert ok(team.admin.say(issue, text))["body"] == team.read(issue)["description"] == text
    assert found(team, "q=w17") == [issue]


@pytest.mark.parametrize("sort", ["", "sortField=updated", "sortField=id&sortDir=asc", "sortDir=asc"])
def test_paging_by_offset_or_by_id_misses_nothing(team, sort):
    issues = [team.issue() for _ in range(5)]
    ok(team.admin.say(issues[1], "Bumped"))
    everything = found(team, sort)
    assert sorted(everything) == sorted(issues)
    assert (
        found(team, f"{sort}&limit=2&offset=2")
        == found(team, f"{sort}&limit=2&afterId={everything[1]}")
        == everything[2:4]
    )


def test_pages_are_bounded(team, monkeypatch):
    monkeypatch.setattr(limits, "PAGE", 2)
    for _ in range(3):
        team.issue()
    assert len(found(team, "limit=100000")) == 2


@pytest.mark.parametrize(
    "query",
    ["limit=0", "limit=x", "offset=-1", "status=open", "parentId=1", "updatedSince=soon", "q=%00", "sortField=x"],
)
def test_bad_filter_is_named(team, query):
    reply = team.qa.send("GET", f"{team.url}/issues?{query}")
    assert refused(reply) == "invalid_request"
    assert query.partition("=")[0] in reply.json()["error"]


def test_comments_page_in_both_orders(team):
    issue = team.issue()
    first, second, third = (ok(team.admin.say(issue, text))["id"] for text in "abc")

    def listed(query):
        return [comment["id"] for comment in team.qa.get(f"/issues/{issue}/comments?{query}")]

    assert listed("limit=2") == [third, second]
    assert (listed(f"order=asc&after={first}"), listed(f"afterCommentId={second}")) == ([second, third], [first])
    context = team.qa.get(f"/issues/{issue}/heartbeat-context?wakeCommentId={second}")
    assert context["wakeComment"] == team.qa.get(f"/issues/{issue}/comments/{second}")
    assert (context["commentCursor"]["totalComments"], context["commentCursor"]["latestCommentId"]) == (3, third)
