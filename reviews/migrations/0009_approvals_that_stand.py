import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.comparison
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

APPEND_ONLY = """
CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON reviews_withdrawal
    FOR EACH ROW EXECUTE FUNCTION reviews_refuse_change()
"""

# The new columns are worked out from each issue's history, so that reviews under way get the new rules too.
BACKFILL = """
SET CONSTRAINTS ALL IMMEDIATE;

UPDATE reviews_issue AS issue SET standing_vote_ids = ARRAY(
    SELECT vote.id FROM reviews_decision AS vote
    WHERE vote.issue_id = issue.id AND vote.outcome = 'approved' AND (
        vote.opening_id = issue.opening_id
        OR vote.stage_id = ANY(issue.passed_stage_ids) AND vote.opening_id = (
            SELECT last.opening_id FROM reviews_decision AS last
            WHERE last.issue_id = issue.id AND last.stage_id = vote.stage_id ORDER BY last.created_at DESC LIMIT 1
        )
    )
    ORDER BY vote.created_at
) WHERE issue.opening_id IS NOT NULL OR issue.passed_stage_ids <> '{}';

UPDATE reviews_issue AS issue SET reviser_ids = found.ids FROM (
    SELECT issue_id, array_agg(DISTINCT actor_user_id) AS ids FROM reviews_event AS edit
    WHERE action = 'issue.updated' AND details -> 'changes' ? 'revision' AND actor_user_id IS NOT NULL AND NOT EXISTS (
        SELECT FROM reviews_event AS later
        WHERE later.issue_id = edit.issue_id AND later.id > edit.id AND later.actor_agent_id IS NOT NULL
          AND later.action = 'issue.updated' AND later.details -> 'changes' ? 'revision'
    )
    GROUP BY issue_id
) AS found WHERE issue.id = found.issue_id;

UPDATE reviews_issue AS issue SET arranger_ids = found.ids FROM (
    SELECT issue_id, array_agg(DISTINCT actor_user_id) AS ids FROM reviews_event AS edit
    JOIN reviews_membership AS member ON member.company_id = edit.company_id AND member.user_id = edit.actor_user_id
    WHERE member.role <> 'admin' AND (
        action = 'issue.updated' AND details -> 'changes' ? 'responsibleUserId'
        OR action = 'issue.policy_changed'
           AND details #> '{policy,maxReviewRounds}' <> details #> '{previousPolicy,maxReviewRounds}'
    ) AND EXISTS (
        SELECT FROM reviews_event AS earlier
        WHERE earlier.issue_id = edit.issue_id AND earlier.id < edit.id AND earlier.action = 'issue.submitted'
    )
    GROUP BY issue_id
) AS found WHERE issue.id = found.issue_id;

UPDATE reviews_document AS document SET is_note = true FROM reviews_issue AS issue
WHERE issue.id = document.issue_id AND EXISTS (
    SELECT FROM reviews_opening WHERE issue_id = issue.id AND opened_at < document.created_at
) AND NOT EXISTS (
    SELECT FROM reviews_documentrevision
    WHERE document_id = document.id AND coalesce(author_agent_id, author_user_id) = ANY(issue.author_ids)
);
"""


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0008_co_reviewers"),
    ]

    operations = [
        migrations.CreateModel(
            name="Withdrawal",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("run_id", models.UUIDField(blank=True, null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.RemoveConstraint(
            model_name="decision",
            name="one_decision_per_seat",
        ),
        migrations.RemoveConstraint(
            model_name="decision",
            name="one_seat_per_decider",
        ),
        migrations.AddField(
            model_name="decision",
            name="turn",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="document",
            name="is_note",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="issue",
            name="arranger_ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="issue",
            name="flag_reason",
            field=models.CharField(
                blank=True,
                choices=[
                    ("revised", "the revision changed"),
                    ("retargeted", "the target branch changed"),
                    ("relinked", "another pull request was linked"),
                    ("document_changed", "a submitted document changed"),
                    ("withdrawn", "an approval was withdrawn"),
                    ("objected", "a person who had approved asked for changes"),
                ],
                max_length=30,
            ),
        ),
        migrations.AddField(
            model_name="issue",
            name="flagged_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="issue",
            name="flagged_user",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="issue",
            name="reviser_ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="issue",
            name="standing_vote_ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="delegate_agent",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviews.agent",
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="delegate_user",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="participant",
            name="former_ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.UUIDField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddIndex(
            model_name="issue",
            index=models.Index(
                condition=models.Q(("flagged_user__isnull", False)),
                fields=["flagged_user", "flagged_at"],
                name="issue_by_flagged_user",
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(fields=("opening", "seat", "turn"), name="one_decision_per_seat"),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                models.F("opening"),
                django.db.models.functions.comparison.Coalesce(
                    "actor_agent", "actor_user", output_field=models.UUIDField()
                ),
                models.F("turn"),
                condition=models.Q(("seat__isnull", False)),
                name="one_seat_per_decider",
            ),
        ),
        migrations.AddConstraint(
            model_name="participant",
            constraint=models.CheckConstraint(
                condition=models.Q(("delegate_agent__isnull", True), ("delegate_user__isnull", True), _connector="OR"),
                name="participant_has_one_delegate",
            ),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="actor_agent",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviews.agent",
            ),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="actor_user",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="comment",
            field=models.ForeignKey(
                blank=True,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="reviews.comment",
            ),
        ),
        migrations.AddField(
            model_name="withdrawal",
            name="decision",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="withdrawal", to="reviews.decision"
            ),
        ),
        migrations.RunSQL(APPEND_ONLY, "DROP TRIGGER append_only ON reviews_withdrawal"),
        migrations.RunSQL([BACKFILL], migrations.RunSQL.noop),
    ]
