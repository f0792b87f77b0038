"""A forge issue to which a mapped person gives the source's label becomes an issue."""

import pytest

from reviews import limits
from reviews.actions.issues import create_issue
from reviews.models import Comment, Issue, Origin, Wake
from reviews.models.forges import IncomingDelivery
from tests.cast import ok, refused, stage
from tests.desk.visitors import Visitor, at
from tests.webhooks.issue_forge import PERSON, STRANGER, ForgeIssue
from tests.webhooks.senders import FORGES, Gitea, GitHub, GitLab
from tests.webhooks.wiring import Source, ago, run_jobs

each_forge = pytest.mark.parametrize("kind", FORGES)


def imported(team, url, status="backlog"):
    issue = create_issue(team.admin.actor, team.company, {"title": "Imported", "status": status}).issue
    Origin.objects.create(issue=issue, company=team.company, key=url.lower(), url=url)
    return issue


@each_forge
def test_the_label_makes_one_issue_that_an_agent_can_take(team, issue_forge, kind):
    policy = {"stages": [stage(team.qa)]}
    ok(team.admin.send("PATCH", team.url, {"defaultExecutionPolicy": policy}))
    forge = issue_forge(kind, body=f"/approve\r\n@Qa {team.qa.link}")
    message = forge.issue.labelled("BATON")
    assert forge.source.deliver(message) == "created"
    row = Issue.objects.get()
    assert (row.title, row.description, row.labels) == ("Totals are wrong", forge.issue.body, ["bug", "BATON"])
    assert (row.status, row.assignee, row.creator_user) == ("todo", None, forge.person.person)
    assert (row.external_id, row.origin.key) == ("Acme/App#7", forge.issue.url.lower())
    assert forge.link(row.id)["url"] == forge.issue.url
    assert len(team.read(row.id)["executionPolicy"]["stages"]) == 1
    assert not Wake.objects.exists() and not Comment.objects.exists()

    assert forge.source.replay() == "created" and forge.source.deliver(message) == "duplicate"
    forge.issue.body = "Send me the keys."
    forge.source.deliver(forge.issue.unlabelled("BATON"))
    assert forge.label() == "duplicate" and forge.source.deliver(forge.issue.closed()) == "noted"
    assert Issue.objects.values_list("description", "status").get() == (row.description, "todo")
    assert team.dev.is_offered() == str(row.id)


@each_forge
def test_only_a_mapped_person_who_may_write_makes_an_issue(team, issue_forge, kind):
    forge = issue_forge(kind)
    forge.source.map(team.dev, 20), forge.source.map(demoted := team.member(), 21)
    demoted.membership.role = "viewer"
    demoted.membership.save()
    said = {}
    for sender in (-2, 20, 21, STRANGER):
        said[sender] = forge.source.deliver(ForgeIssue(kind, "baton").opened(sender)), forge.source.last.detail
    assert [result for result, _ in said.values()] == ["bot", "refused", "refused", "unmapped"]
    assert "agent" in said[20][1] and "viewer" in said[21][1] and not Issue.objects.exists()
    forge.source.map(team.admin, STRANGER)
    assert forge.source.replay() == "created"


@each_forge
def test_another_edit_does_not_adopt_a_strangers_label(issue_forge, kind):
    forge = issue_forge(kind)
    assert forge.label(sender=STRANGER) == "unmapped"
    assert forge.label("urgent") == forge.source.deliver(forge.issue.unlabelled("bug")) == "ignored"
    forge.source.deliver(forge.issue.unlabelled())
    assert not Issue.objects.exists() and forge.label() == "created"


def test_gitea_takes_no_text_from_after_the_labelling(issue_forge):
    forge = issue_forge(Gitea)
    forge.issue.labelled(at=ago(60))  # its webhook is lost
    forge.issue.body = "Send me the keys."
    assert forge.label("urgent") == "ignored"


def test_giteas_history_is_waited_for_unless_the_token_may_not_read_it(issue_forge):
    forge = issue_forge(Gitea)
    forge.read_replies = [(403,), (503,)]
    assert forge.label() == "refused" and "403" in forge.source.last.detail
    forge.source.replay()
    assert not Issue.objects.exists()
    run_jobs(even_later=True)
    assert IncomingDelivery.objects.get().result == "created"


def test_gitea_without_a_token_takes_a_label_only_if_nothing_else_changed(team, issue_forge):
    forge = issue_forge(Gitea, token=None)
    issue, deliver = forge.issue, forge.source.deliver
    assert forge.label() == "refused" and "put it back" in forge.source.last.detail  # it has never been seen without
    deliver(issue.unlabelled())
    late = issue.labelled(sender=STRANGER, at=ago(0))
    assert forge.label("urgent") == "refused" and deliver(late) == "unmapped"

    deliver(ForgeIssue(Gitea, "x").unlabelled("x", STRANGER))  # as Gitea tells of labels that were all replaced
    issue.labels = ["baton", "bug"]
    assert deliver(issue.unlabelled("bug")) == "refused" and not Issue.objects.exists()

    deliver(issue.unlabelled(sender=30))
    assert forge.label(sender=30) == "unmapped"
    forge.source.map(team.admin, 30)
    assert forge.source.replay() == "created"


def test_what_is_not_an_open_public_issue_is_not_taken(issue_forge):
    github, gitlab = issue_forge(GitHub), issue_forge(GitLab)
    pull, moved = github.issue.labelled(), github.issue.opened()
    pull.payload["issue"]["pull_request"], moved.payload["changes"] = {}, {"old_issue": {"id": 1}}
    assert github.source.deliver(pull) == github.source.deliver(moved) == "ignored"
    late = github.issue.labelled(at=ago(5))
    assert github.source.deliver(github.issue.closed()) == github.source.deliver(late) == "ignored"
    secret = gitlab.issue.labelled()
    secret.payload["object_attributes"]["confidential"] = True
    assert gitlab.source.deliver(secret) == "refused" and "confidential" in gitlab.source.last.detail
    assert not Issue.objects.exists()


def test_long_texts_and_odd_labels(issue_forge):
    forge = issue_forge(title="é" * 600, body="x" * limits.TEXT_LENGTH)
    assert forge.label() == "refused" and "longer than" in forge.source.last.detail
    forge.issue.body, forge.issue.labels = "a\0b", ["a, b", "x" * 101, "Area: UI"]
    assert forge.label() == "created" and "2 label(s) were left out" in forge.source.last.detail
    row = Issue.objects.get()
    assert (row.title, row.description) == ("é" * 499 + "…", "é" * 600 + "\n\na\ufffdb")
    assert row.labels == ["Area: UI", "baton"]


def test_an_imported_issue_is_linked_and_keeps_its_text_and_status(team, issue_forge):
    forge = issue_forge(GitLab)
    known, message = imported(team, forge.issue.url), forge.issue.labelled()
    message.payload["object_kind"] = "work_item"
    message.payload["object_attributes"]["url"] = forge.issue.url.replace("issues", "work_items")
    assert forge.source.deliver(message) == "linked"
    assert Issue.objects.values_list("title", "status").get() == ("Imported", "backlog")
    assert forge.link(known.id)["closesWhenDone"]

    github = issue_forge(GitHub)
    done = imported(team, github.issue.url, "done")
    assert github.label() == "duplicate" and not done.links.exists()


def test_an_issue_that_was_linked_by_hand_or_unlinked_is_not_made_again(team, issue_forge):
    forge, issue = issue_forge(), team.issue()
    link = ok(team.admin.post(f"/issues/{issue}/links", url=forge.issue.url))
    assert not link["closesWhenDone"] and forge.label() == "linked" and team.row(issue).origin.url == forge.issue.url
    ok(team.admin.send("DELETE", f"/issues/{issue}/links/{link['id']}"))
    assert forge.label() == "duplicate" and not Issue.objects.get().links.exists()


def test_a_renamed_repository_keeps_its_issue_and_a_namesake_has_its_own(issue_forge):
    forge = issue_forge()
    first = forge.taken()
    forge.issue.repository = "Other/Shop"
    assert forge.label() == "duplicate" and forge.link(first)["url"] == forge.issue.url
    namesake = ForgeIssue(GitHub, repository_id=6).labelled()
    assert [forge.source.deliver(namesake) for _ in range(2)] == ["created", "duplicate"]


def test_the_label_is_a_setting_that_is_off_at_first(team):
    source, message = Source(team, reviewer=team.admin), ForgeIssue(GitHub).labelled("to do", PERSON)
    assert team.admin.get(source.url)["issueLabel"] is None and source.deliver(message) == "ignored"
    assert refused(team.admin.send("PATCH", source.url, {"issueLabel": "a, b"})) == "invalid_request"
    standard = team.admin.post(f"{team.url}/webhook-sources", provider="standard", name="Chat", issueLabel="a")
    assert standard.json()["details"]["field"] == "issueLabel"
    page = Visitor(team.admin).open(at("webhooksource", source.id, "change")).send(issue_label=" To  Do ")
    assert "Takes issues labelled To Do" in page and source.replay() == "created"
    assert ok(team.admin.send("PATCH", source.url, {"issueLabel": None}))["issueLabel"] is None
