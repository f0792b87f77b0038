import uuid

import django.contrib.postgres.fields
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

# A pull request that linked itself on Gitea may be a reader's, so its next delivery has to say whose it is.
TRUST = """
    UPDATE reviews_forgethread AS thread SET trusted = true
    WHERE issue_id IS NOT NULL AND (
        source_id IN (SELECT id FROM reviews_webhooksource WHERE provider <> 'gitea')
        OR EXISTS (
            SELECT FROM reviews_event
            WHERE issue_id = thread.issue_id AND action = 'issue.linked' AND details ->> 'linkId' = thread.id::text
                AND num_nonnulls(actor_agent_id, actor_user_id) = 1
        )
    )
"""


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0009_approvals_that_stand"),
    ]

    operations = [
        migrations.CreateModel(
            name="MergeGroup",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("commit", models.CharField(max_length=64)),
                ("base", models.CharField(blank=True, max_length=64)),
                ("head", models.CharField(blank=True, max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[("queued", "Queued"), ("merged", "Merged"), ("dropped", "Dropped")],
                        default="queued",
                        max_length=10,
                    ),
                ),
                ("shown_status", models.JSONField(blank=True, null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Retraction",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("reviewer", models.TextField()),
                ("up_to", models.DateTimeField()),
                ("withdrew_at", models.DateTimeField(blank=True, null=True)),
            ],
        ),
        migrations.AddField(
            model_name="forgethread",
            name="branch",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="described_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="former_keys",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="pipelines",
            field=models.JSONField(blank=True, default=list),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="push_was_lost",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="pusher_user",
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
            model_name="forgethread",
            name="reconciled_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="renamed_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="repository_id",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="retargeted_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="source_repository",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="state",
            field=models.CharField(
                choices=[("open", "Open"), ("closed", "Closed"), ("merged", "Merged")], default="open", max_length=10
            ),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="target",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="trusted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="incomingdelivery",
            name="held_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="incomingdelivery",
            name="held_for",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="held_deliveries",
                to="reviews.forgethread",
            ),
        ),
        migrations.AddField(
            model_name="remarkreceipt",
            name="by_button",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="remarkreceipt",
            name="commit",
            field=models.CharField(blank=True, max_length=64),
        ),
        migrations.AddField(
            model_name="remarkreceipt",
            name="decision",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="receipts",
                to="reviews.decision",
            ),
        ),
        migrations.AddField(
            model_name="remarkreceipt",
            name="sender",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="remarkreceipt",
            name="thread",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="receipts",
                to="reviews.forgethread",
            ),
        ),
        migrations.AddField(
            model_name="remarkreceipt",
            name="written_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="subscription",
            name="paused_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="webhooksource",
            name="paused_until",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="webhooksource",
            name="readable_repositories",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AlterField(
            model_name="incomingdelivery",
            name="result",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("decided", "Decided"),
                    ("withdrawn", "Withdrawn"),
                    ("commented", "Commented"),
                    ("revised", "Revised"),
                    ("retargeted", "Retargeted"),
                    ("linked", "Linked"),
                    ("noted", "Noted"),
                    ("ping", "Ping"),
                    ("ignored", "Ignored"),
                    ("duplicate", "Duplicate"),
                    ("bot", "Bot"),
                    ("unmapped", "Unmapped"),
                    ("unlinked", "Unlinked"),
                    ("stale", "Stale"),
                    ("near_miss", "Near Miss"),
                    ("not_a_decider", "Not A Decider"),
                    ("fenced", "Fenced"),
                    ("refused", "Refused"),
                    ("malformed", "Malformed"),
                    ("failed", "Failed"),
                ],
                default="waiting",
                max_length=20,
            ),
        ),
        migrations.AddIndex(
            model_name="forgethread",
            index=models.Index(fields=["company", "head"], name="thread_by_head"),
        ),
        migrations.AddIndex(
            model_name="forgethread",
            index=models.Index(fields=["company", "repository_id"], name="thread_by_repository"),
        ),
        migrations.AddIndex(
            model_name="forgethread",
            index=models.Index(
                condition=models.Q(("issue__isnull", False), ("state", "open")), fields=["source"], name="thread_open"
            ),
        ),
        migrations.AddField(
            model_name="mergegroup",
            name="thread",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="merge_groups",
                to="reviews.forgethread",
            ),
        ),
        migrations.AddField(
            model_name="retraction",
            name="issue",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="reviews.issue"
            ),
        ),
        migrations.AddIndex(
            model_name="mergegroup",
            index=models.Index(fields=["commit"], name="merge_group_by_commit"),
        ),
        migrations.AddIndex(
            model_name="mergegroup",
            index=models.Index(condition=models.Q(("state", "queued")), fields=["thread"], name="merge_group_queued"),
        ),
        migrations.AddConstraint(
            model_name="mergegroup",
            constraint=models.UniqueConstraint(fields=("thread", "commit"), name="merge_group_once"),
        ),
        migrations.AddConstraint(
            model_name="retraction",
            constraint=models.UniqueConstraint(fields=("issue", "reviewer"), name="retraction_once"),
        ),
        migrations.RunSQL([TRUST, "SET CONSTRAINTS ALL IMMEDIATE"], migrations.RunSQL.noop),
    ]
