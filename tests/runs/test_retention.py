"""What the hourly job forgets, and what it must not."""

from datetime import timedelta

from django.db.models import F

from reviews.models import Run, StoredReply
from tests.cast import ok
from tracker.jobs.retention import prune


def test_old_finished_runs_go_but_their_history_and_unfinished_business_stay(team):
    issue = team.review()
    done, paused, lost, uncleaned = (
        team.qa.take(issue),
        team.dev.run(),
        team.dev.run(),
        team.dev.run(workspace="w", cleanup="delete"),
    )
    ok(done.approve(issue))
    holding = team.dev.run()
    ok(holding.checkout(team.issue()))
    for run in done, uncleaned, holding:
        ok(run.finish())
    ok(paused.post(f"{paused.url}/yield"))
    ok(team.admin.post(f"{lost.url}/cancel"))
    Run.objects.update(finished_at=F("finished_at") - timedelta(days=91))
    recent = team.dev.run()
    ok(recent.finish())
    before = set(Run.objects.values_list("id", flat=True))

    prune(timestamp=0)

    assert {str(id) for id in before - set(Run.objects.values_list("id", flat=True))} == {done.id}
    assert team.decisions(issue, "createdByRunId") == [done.id]


def test_idempotency_key_is_good_for_a_day(team):
    def create():
        return team.issue(idempotencyKey="k")

    first = create()
    for hours, same in (23, True), (2, False):
        StoredReply.objects.update(created_at=F("created_at") - timedelta(hours=hours))
        prune(timestamp=0)
        assert (create() == first) == same
