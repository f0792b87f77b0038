"""Check and merge stages, changes, findings, labels and rules."""

import uuid

import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.core.serializers.json
import django.db.models.deletion
import django.db.models.functions.datetime
import django.db.models.functions.text
from django.conf import settings
from django.db import migrations, models

import reviews.db.encryption


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0010_forge_state_and_pacing"),
    ]

    operations = [
        migrations.RemoveConstraint(model_name="issue", name="issue_in_review_has_a_pinned_stage"),
        migrations.AddField(
            model_name="company",
            name="review_rules",
            field=models.JSONField(blank=True, default=list, encoder=django.core.serializers.json.DjangoJSONEncoder),
        ),
        migrations.AddField(
            model_name="forgethread",
            name="applied_state",
            field=models.CharField(
                choices=[("open", "Open"), ("closed", "Closed"), ("merged", "Merged")], default="open", max_length=10
            ),
        ),
        migrations.AddField(model_name="forgethread", name="change_error", field=models.TextField(blank=True)),
        migrations.AddField(model_name="forgethread", name="base", field=models.CharField(blank=True, max_length=64)),
        migrations.AddField(
            model_name="forgethread", name="merged_head", field=models.CharField(blank=True, max_length=64)
        ),
        migrations.AddField(
            model_name="forgethread",
            name="pusher_ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="forgethread", name="unmergeable_since", field=models.DateTimeField(blank=True, null=True)
        ),
        migrations.AddField(model_name="issue", name="has_findings", field=models.BooleanField(default=False)),
        migrations.AddField(
            model_name="issue",
            name="label_keys",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="issue",
            name="labels",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(model_name="stage", name="auto", field=models.BooleanField(default=False)),
        migrations.AddField(
            model_name="stage",
            name="checks",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.TextField(), blank=True, default=list, size=None
            ),
        ),
        migrations.AddField(
            model_name="stage",
            name="method",
            field=models.CharField(
                choices=[("merge", "Merge"), ("squash", "Squash"), ("rebase", "Rebase")], default="merge", max_length=10
            ),
        ),
        migrations.AddField(model_name="stage", name="rule", field=models.JSONField(blank=True, null=True)),
        migrations.AddField(
            model_name="webhooksource", name="app_id", field=models.CharField(blank=True, max_length=200)
        ),
        migrations.AddField(
            model_name="webhooksource", name="app_key", field=reviews.db.encryption.EncryptedTextField(blank=True)
        ),
        migrations.AlterField(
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
                    ("change_differs", "the change is not what was first reported"),
                    ("rule_matched", "a rule asks for a further stage"),
                    ("change_unread", "a rule needs its paths, and the forge does not give them"),
                    ("check_failed", "a check turned red"),
                    ("not_opened", "its pull request could not be opened"),
                    ("closed_unmerged", "its pull request was closed without a merge"),
                    ("merged_early", "its pull request was merged before its stages had passed"),
                    ("merged_other", "its pull request was merged at a commit that was not approved"),
                ],
                max_length=30,
            ),
        ),
        migrations.AlterField(
            model_name="stage",
            name="type",
            field=models.CharField(
                choices=[("review", "Review"), ("approval", "Approval"), ("check", "Check"), ("merge", "Merge")],
                max_length=10,
            ),
        ),
        migrations.AddIndex(
            model_name="issue",
            index=models.Index(
                models.F("company"),
                django.db.models.functions.text.Lower("revision"),
                condition=models.Q(("revision", ""), _negated=True),
                name="issue_by_revision",
            ),
        ),
        migrations.AddIndex(
            model_name="issue",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("label_keys", []), _negated=True), fields=["label_keys"], name="issue_by_label"
            ),
        ),
        migrations.AddConstraint(
            model_name="issue",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(
                        ("opening__isnull", False),
                        ("review_status", "pending"),
                        ("stage__isnull", False),
                        ("status", "in_review"),
                        models.Q(
                            models.Q(
                                models.Q(
                                    ("pinned_agent__isnull", True), ("pinned_user__isnull", True), _connector="OR"
                                ),
                                models.Q(("pinned_agent__isnull", True), ("pinned_user__isnull", True), _negated=True),
                            ),
                            models.Q(
                                ("pinned_agent__isnull", True),
                                ("pinned_user__isnull", True),
                                ("deadline_at__isnull", False),
                            ),
                            _connector="OR",
                        ),
                    ),
                    models.Q(
                        models.Q(("status", "in_review"), _negated=True),
                        models.Q(("review_status", "pending"), _negated=True),
                        ("opening__isnull", True),
                        ("pinned_agent__isnull", True),
                        ("pinned_user__isnull", True),
                    ),
                    _connector="OR",
                ),
                name="issue_in_review_has_a_pin_or_a_deadline",
            ),
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("revision", models.CharField(max_length=200)),
                ("base", models.CharField(blank=True, max_length=200)),
                ("target", models.TextField(blank=True)),
                (
                    "paths",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.TextField(), blank=True, default=list, size=None
                    ),
                ),
                ("lacks_paths", models.BooleanField(default=False)),
                ("diff", models.TextField(blank=True)),
                ("is_cut", models.BooleanField(default=False)),
                (
                    "reported_by",
                    models.CharField(
                        choices=[("author", "Author"), ("reviewer", "Reviewer"), ("forge", "Forge")], max_length=10
                    ),
                ),
                ("reported_at", models.DateTimeField()),
                (
                    "issue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="changes",
                        to="reviews.issue",
                    ),
                ),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("issue", "revision"), name="change_once")]},
        ),
        migrations.CreateModel(
            name="CheckResult",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                (
                    "provider",
                    models.CharField(
                        choices=[
                            ("github", "GitHub"),
                            ("gitlab", "GitLab"),
                            ("gitea", "Gitea or Forgejo"),
                            ("standard", "Standard Webhooks"),
                        ],
                        max_length=10,
                    ),
                ),
                ("repository", models.TextField(blank=True)),
                ("repository_id", models.TextField(blank=True)),
                ("revision", models.CharField(max_length=200)),
                ("name", models.CharField(max_length=200)),
                (
                    "state",
                    models.CharField(
                        choices=[("pending", "Pending"), ("success", "Success"), ("failure", "Failure")], max_length=10
                    ),
                ),
                ("url", models.TextField(blank=True)),
                ("summary", models.TextField(blank=True)),
                ("sender", models.CharField(blank=True, max_length=200)),
                ("reported_at", models.DateTimeField()),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.company",
                    ),
                ),
                (
                    "issue",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.issue",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="reviews.webhooksource",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["company", "revision"], name="check_by_revision"),
                    models.Index(fields=["source", "created_at"], name="check_by_source"),
                ]
            },
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("stage_id", models.UUIDField(blank=True, null=True)),
                ("revision", models.CharField(blank=True, max_length=200)),
                ("path", models.TextField(blank=True)),
                ("line", models.PositiveIntegerField(blank=True, null=True)),
                ("on_old_side", models.BooleanField(default=False)),
                ("body", models.TextField()),
                ("blocking", models.BooleanField()),
                ("resolved_at", models.DateTimeField(blank=True, null=True)),
                ("external_id", models.CharField(blank=True, max_length=200)),
                ("posted_at", models.DateTimeField(blank=True, null=True)),
                (
                    "author_agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.agent",
                    ),
                ),
                (
                    "author_user",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "decision",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.decision",
                    ),
                ),
                (
                    "issue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="findings", to="reviews.issue"
                    ),
                ),
                (
                    "resolved_by",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.decision",
                    ),
                ),
            ],
            options={
                "ordering": ["created_at", "id"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("author_agent__isnull", True), ("author_user__isnull", True), _connector="OR"),
                            models.Q(("author_agent__isnull", True), ("author_user__isnull", True), _negated=True),
                        ),
                        name="finding_has_one_author",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(("blocking", False), ("stage_id__isnull", False), _connector="OR"),
                        name="finding_blocks_a_stage",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="FindingReply",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("body", models.TextField()),
                (
                    "author_agent",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.agent",
                    ),
                ),
                (
                    "author_user",
                    models.ForeignKey(
                        blank=True,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "finding",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="replies", to="reviews.finding"
                    ),
                ),
            ],
            options={"ordering": ["created_at"]},
        ),
        migrations.CreateModel(
            name="Merge",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("commit", models.CharField(max_length=64)),
                ("target", models.TextField()),
                (
                    "method",
                    models.CharField(
                        choices=[("merge", "Merge"), ("squash", "Squash"), ("rebase", "Rebase")], max_length=10
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("calling", "Calling"),
                            ("accepted", "Accepted"),
                            ("unanswered", "Unanswered"),
                            ("refused", "Refused"),
                            ("merged", "Merged"),
                        ],
                        max_length=10,
                    ),
                ),
                ("calls", models.PositiveIntegerField(default=0)),
                ("called_at", models.DateTimeField()),
                ("error", models.TextField(blank=True)),
                (
                    "opening",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="merge", to="reviews.opening"
                    ),
                ),
                (
                    "thread",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="merges",
                        to="reviews.forgethread",
                    ),
                ),
            ],
            options={"abstract": False},
        ),
        migrations.CreateModel(
            name="PullRequestOrder",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("repository", models.TextField()),
                ("branch", models.TextField()),
                ("base", models.TextField()),
                (
                    "state",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("opened", "Opened"), ("failed", "Failed")],
                        default="waiting",
                        max_length=10,
                    ),
                ),
                ("url", models.TextField(blank=True)),
                ("error", models.TextField(blank=True)),
                (
                    "issue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="orders", to="reviews.issue"
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="reviews.webhooksource",
                    ),
                ),
            ],
            options={"abstract": False},
        ),
        migrations.RunSQL(
            ["UPDATE reviews_forgethread SET applied_state = state", "SET CONSTRAINTS ALL IMMEDIATE"],
            migrations.RunSQL.noop,
        ),
    ]
