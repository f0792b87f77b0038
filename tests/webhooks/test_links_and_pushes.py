from functools import partial

import pytest

from tests.cast import Team, ok, outcome, race, refused, stage
from tests.webhooks.senders import FORGES, PUSHER, A, B, C, Gitea, GitHub
from tests.webhooks.wiring import Source, ago, run_jobs


def link(caller, issue, url=GitHub.url):
    return caller.post(f"/issues/{issue}/links", url=url)


def links(team, issue):
    return [row["url"] for row in team.admin.get(f"/issues/{issue}/links")]


def test_a_pull_request_links_to_one_open_issue_however_it_is_spelt(team):
    first, second = team.issue(), team.issue()
    assert ok(link(team.admin, first)) == ok(link(team.admin, first, GitHub.url.upper() + "/files#top"))
    assert refused(link(team.admin, second, GitHub.url + "/")) == "already_linked"
    ok(team.admin.edit(first, status="cancelled"))
    ok(link(team.admin, second))
    assert (links(team, first), links(team, second)) == ([], [GitHub.url])
    assert refused(link(team.admin, second, "https://github.com/acme/app")) == "invalid_request"


def test_racing_links_have_one_winner(racing_team):
    ok(link(racing_team.admin, racing_team.issue(status="cancelled")))
    issues = [racing_team.issue() for _ in range(4)]
    replies = race(*(partial(link, racing_team.admin, issue) for issue in issues))
    assert sorted(map(outcome, replies)) == [*3 * ["already_linked"], "ok"]


def test_linking_takes_a_part_in_the_issue(team):
    issue = team.review()
    assert {refused(link(who, issue)) for who in (team.member("viewer"), team.bot().run())} == {"forbidden"}
    ok(link(team.dev.run(), issue))


def test_companies_link_one_pull_request_separately(team):
    other = Team()
    mine, theirs = team.review(), other.review()
    Source(other, reviewer=other.qa, issue=theirs)
    assert Source(team, reviewer=team.qa, issue=mine).say("/approve") == "decided"
    assert other.decisions(theirs) == []


@pytest.mark.parametrize("forge", FORGES)
def test_a_pull_request_links_itself_and_sets_the_revision(team, forge):
    issue = team.issue()
    source = Source(team, forge(branch=f"fix/{team.row(issue).identifier.lower()}_login"))
    assert source.deliver(source.sender.opened(A)) == "linked"
    assert (links(team, issue), team.row(issue).revision) == ([forge.url], A)


@pytest.mark.parametrize(
    ("title", "branch", "result"),
    [
        ("[{P}-1] Fix {P}-1", "main", "linked"),
        ("{P}-1, after {P}-3 and OTHER-2", "main", "linked"),
        ("{P}-1 and {P}-2", "main", "unlinked"),
        ("{P}-1", "{P}-2", "unlinked"),
        ("修复{P}-1的问题", "main", "linked"),
        ("Fix", "{P}-1을-수정", "linked"),
        ("{P}\uff0d\uff11を修正", "main", "linked"),
        ("{P}-1和{P}-2", "main", "unlinked"),
        ("{P}-3", "main", "unlinked"),
        ("X{P}-1, {P}-11, {P}-1a or {P}-1.5", "main", "unlinked"),
    ],
)
def test_only_an_unambiguous_name_links(team, title, branch, result):
    team.issue(), team.issue(), team.issue(status="cancelled")
    source = Source(team, GitHub(*(text.format(P=team.company.issue_prefix) for text in (title, branch))))
    assert source.deliver(source.sender.retitled()) == result


def test_a_strangers_fork_does_not_link_itself_but_a_reviewers_comment_links_it(team):
    issue = team.review()
    source = Source(team, GitHub(team.row(issue).identifier, fork=True), team.qa)
    assert source.deliver(source.sender.opened()) == "unlinked"
    assert source.say("/approve", sender=99) == "unlinked"
    assert source.say("/approve") == "decided"


def test_a_removed_link_stays_removed(team):
    issue = team.issue()
    source = Source(team, GitHub(team.row(issue).identifier), issue=issue)
    ok(team.admin.send("DELETE", f"/issues/{issue}/links/{source.link['id']}"))
    assert source.deliver(source.sender.push(A, B)) == "unlinked"


@pytest.mark.parametrize("forge", FORGES)
def test_a_push_restarts_the_review_and_a_late_one_does_nothing(team, forge):
    issue = team.review(stage(team.qa), stage(team.admin))
    source = Source(team, forge(), team.qa, issue)
    source.say("/baton approve")
    late, push = source.sender.push(A, B, ago(5)), source.sender.push(B, C)
    assert source.deliver(push) == "revised"
    opening = team.row(issue).opening_id
    assert [source.deliver(late), source.deliver(push)] == ["stale", "duplicate"]
    assert (team.row(issue).revision, team.row(issue).opening_id, team.pinned(issue)) == (C, opening, team.qa.id)


def test_pushes_that_are_all_late_still_apply_in_order(team):
    issue = team.review()
    source = Source(team, Gitea(), issue=issue)
    pushes = [source.sender.push(A, B, ago(60)), source.sender.push(B, C, ago(30))]
    assert [source.deliver(push) for push in pushes] == ["revised", "revised"]


def test_a_late_push_does_not_undo_the_revision_that_the_author_set(team):
    issue = team.issue(stage(team.qa))
    source = Source(team, issue=issue)
    ok(team.dev.run().submit(issue, revision=C))
    assert source.deliver(source.sender.push(A, B, ago(5))) == "stale"
    assert source.deliver(source.sender.push(B, C, ago(3))) == "duplicate"
    assert team.row(issue).revision == C


def test_a_push_counts_although_a_review_mentioned_its_commit_first(team):
    issue = team.review()
    source = Source(team, issue=issue)
    source.deliver(source.sender.review(None, B, "Hm"))
    assert source.deliver(source.sender.push(A, B)) == "revised"


def test_an_agent_that_pushes_becomes_an_author(team):
    issue = team.review(stage(team.qa, team.admin))
    source = Source(team, reviewer=team.qa, issue=issue)
    source.map(team.qa, PUSHER)
    source.deliver(source.sender.push(A, B))
    assert source.say("/approve") == "not_a_decider"


def test_a_push_to_a_closed_issue_takes_effect_when_it_reopens(team):
    issue = team.review()
    source = Source(team, reviewer=team.qa, issue=issue)
    source.say("/approve")
    assert source.deliver(source.sender.push(A, B)) == "refused"
    assert (team.row(issue).status, team.row(issue).revision) == ("done", "")
    ok(team.admin.edit(issue, status="todo"))
    run_jobs()
    assert team.row(issue).revision == B
