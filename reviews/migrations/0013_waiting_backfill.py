from django.db import migrations

# Every other open issue is left with no reason, for the sweep to assess.
BACKFILL = (
    "UPDATE reviews_issue SET has_recoveries = true WHERE id IN (SELECT issue_id FROM reviews_recovery)",
    "UPDATE reviews_issue SET waiting_reason = 'backlog', waiting_since = updated_at WHERE status = 'backlog'",
    """
    UPDATE reviews_issue AS issue SET failed_agent_id = (
        SELECT actor_agent_id FROM reviews_event WHERE issue_id = issue.id AND action = 'issue.checked_out'
        ORDER BY id DESC LIMIT 1
    )
    WHERE (escalated OR (status = 'blocked' AND assignee_user_id IS NOT NULL)) AND (
        SELECT action = 'issue.handed_to_person' OR details ->> 'reason' = 'attempts_exhausted' FROM reviews_event
        WHERE issue_id = issue.id
          AND (action IN ('issue.handed_to_person', 'issue.escalated') OR details -> 'changes' -> 'status' IS NOT NULL)
        ORDER BY id DESC LIMIT 1
    )
    """,
    """
    UPDATE reviews_issue SET awaits = 'blockers'
    WHERE status = 'blocked' AND assignee_user_id IS NULL AND id IN (SELECT issue_id FROM reviews_blocker)
    """,
)


class Migration(migrations.Migration):
    dependencies = [("reviews", "0012_waiting")]

    operations = [migrations.RunSQL(BACKFILL, migrations.RunSQL.noop)]
