"""Links that were stored before pull requests had a state, a target or a repository id."""

import pytest

from reviews.models.forges import ForgeThread
from tests.cast import ok, stage
from tests.migrating import migrate_again
from tests.webhooks.senders import A, B, Gitea, GitHub
from tests.webhooks.wiring import Source

pytestmark = pytest.mark.slow


def test_stored_links_go_on_working(team, forge_of):
    github, gitea = forge_of(GitHub), forge_of(Gitea)
    done, pending = github.approved(), gitea.needing_both()
    approval = pending.review()
    by_hand = team.issue(stage(gitea.first))
    maker = Gitea()
    maker.url += "0"
    Source(team, maker, issue=by_hand).deliver(maker.opened(B))

    migrate_again("0010")

    trusted = {str(thread.issue_id): thread.trusted for thread in ForgeThread.objects.all()}
    assert trusted == {done.issue: True, pending.issue: False, by_hand: True}
    github.reconcile()
    assert (github.status(A), pending.standing, team.admin.inbox().keys() & {done.issue}) == ("success", 1, set())
    assert pending.send(approval).result == "duplicate"
    ok(gitea.second.approve(pending.issue))
    assert gitea.status(A) == "success"
    assert (done.dismiss(done.approval).result, github.status(A)) == ("withdrawn", "pending")
