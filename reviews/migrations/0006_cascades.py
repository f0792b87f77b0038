import django.core.serializers.json
import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0005_failed_deliveries_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="HoldMember",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "open_status",
                    models.CharField(
                        choices=[
                            ("backlog", "Backlog"),
                            ("todo", "Todo"),
                            ("in_progress", "In Progress"),
                            ("in_review", "In Review"),
                            ("blocked", "Blocked"),
                            ("done", "Done"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=12,
                    ),
                ),
                ("workspace", models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Journal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", models.CharField(max_length=20)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("applying", "Applying"),
                            ("applied", "Applied"),
                            ("unwinding", "Unwinding"),
                            ("rolled_back", "Rolled Back"),
                            ("undo_failed", "Undo Failed"),
                            ("dismissed", "Dismissed"),
                        ],
                        default="applying",
                        max_length=12,
                    ),
                ),
                ("turn", models.PositiveIntegerField(default=0)),
                ("error", models.TextField(blank=True)),
                ("created_at", models.DateTimeField(db_default=django.db.models.functions.datetime.Now())),
            ],
        ),
        migrations.CreateModel(
            name="JournalStep",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.PositiveIntegerField()),
                ("action", models.CharField(max_length=20)),
                ("undo_action", models.CharField(blank=True, max_length=20)),
                ("target", models.CharField(db_index=True, max_length=500)),
                ("arguments", models.JSONField(default=dict, encoder=django.core.serializers.json.DjangoJSONEncoder)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("started", "Started"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("undoing", "Undoing"),
                            ("undone", "Undone"),
                            ("undo_failed", "Undo Failed"),
                        ],
                        default="pending",
                        max_length=12,
                    ),
                ),
                ("failed_tries", models.PositiveSmallIntegerField(default=0)),
                ("absent", models.BooleanField(default=False)),
                ("error", models.TextField(blank=True)),
                ("undo_error", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddField(
            model_name="treehold",
            name="applied_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="treehold",
            name="company",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="reviews.company"
            ),
        ),
        migrations.AddField(
            model_name="treehold",
            name="creator",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="treehold",
            name="grace_seconds",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="treehold",
            name="mode",
            field=models.CharField(
                choices=[("pause", "Pause"), ("resume", "Resume"), ("cancel", "Cancel"), ("restore", "Restore")],
                max_length=10,
            ),
        ),
        migrations.AddField(
            model_name="treehold",
            name="reason",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="treehold",
            name="released_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="treehold",
            name="root",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="tree_holds", to="reviews.issue"
            ),
        ),
        migrations.AlterField(
            model_name="run",
            name="cleanup_state",
            field=models.CharField(
                choices=[
                    ("waiting", "Waiting"),
                    ("dispatched", "Dispatched"),
                    ("deleted", "Deleted"),
                    ("failed", "Failed"),
                    ("skipped", "Skipped"),
                ],
                default="waiting",
                max_length=12,
            ),
        ),
        migrations.AddIndex(
            model_name="issue",
            index=models.Index(
                condition=models.Q(("workspace", ""), _negated=True),
                fields=["company", "workspace"],
                name="issue_by_workspace",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(("workspace", ""), _negated=True),
                fields=["company", "workspace"],
                name="run_by_workspace",
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(
                condition=models.Q(
                    ("cleanup", "delete"),
                    ("cleanup_state", "waiting"),
                    ("finished_at__isnull", False),
                    models.Q(("workspace", ""), _negated=True),
                ),
                fields=["finished_at"],
                name="run_awaiting_cleanup",
            ),
        ),
        migrations.AddField(
            model_name="holdmember",
            name="hold",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="members",
                to="reviews.treehold",
            ),
        ),
        migrations.AddField(
            model_name="holdmember",
            name="issue",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="hold_memberships", to="reviews.issue"
            ),
        ),
        migrations.AddField(
            model_name="journal",
            name="company",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="reviews.company"
            ),
        ),
        migrations.AddField(
            model_name="treehold",
            name="journal",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.PROTECT, related_name="hold", to="reviews.journal"
            ),
        ),
        migrations.AddIndex(
            model_name="treehold",
            index=models.Index(fields=["company", "-created_at"], name="hold_by_company"),
        ),
        migrations.AddField(
            model_name="journalstep",
            name="journal",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="steps", to="reviews.journal"
            ),
        ),
        migrations.AddConstraint(
            model_name="holdmember",
            constraint=models.UniqueConstraint(fields=("hold", "issue"), name="hold_member_once"),
        ),
        migrations.AddConstraint(
            model_name="journalstep",
            constraint=models.UniqueConstraint(fields=("journal", "position"), name="journal_step_once"),
        ),
    ]
