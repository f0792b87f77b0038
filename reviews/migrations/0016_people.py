import uuid

import django.db.models.deletion
import django.db.models.functions.datetime
from django.conf import settings
from django.db import migrations, models

# Earlier releases left the login of someone who was removed from their last company in working order.
LEAVERS = """
    SELECT id FROM reviews_person AS person
    WHERE NOT is_superuser AND NOT EXISTS (SELECT FROM reviews_membership WHERE user_id = person.id) AND id::text IN (
        SELECT details ->> 'userId' FROM reviews_event WHERE entity_type = 'company' AND action = 'member.removed'
    )
"""
DEACTIVATE_LEAVERS = (
    f"UPDATE reviews_apikey SET revoked_at = now() WHERE revoked_at IS NULL AND owner_user_id IN ({LEAVERS})",
    f"UPDATE reviews_person SET is_active = false, password = '!' || gen_random_uuid() WHERE id IN ({LEAVERS})",
)


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0015_company_words"),
    ]

    operations = [
        migrations.CreateModel(
            name="FormerIdentity",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("provider", models.CharField(max_length=20)),
                ("external_id", models.CharField(max_length=200)),
            ],
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("admin", "Admin"), ("member", "Member"), ("viewer", "Viewer")], max_length=10
                    ),
                ),
                ("email", models.EmailField(blank=True, max_length=254)),
                ("expires_at", models.DateTimeField()),
                ("mailed_at", models.DateTimeField(blank=True, null=True)),
                ("mail_failed", models.BooleanField(default=False)),
                ("closed_at", models.DateTimeField(blank=True, null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="SingleSignOn",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, editable=False, primary_key=True, serialize=False)),
                (
                    "created_at",
                    models.DateTimeField(db_default=django.db.models.functions.datetime.Now(), editable=False),
                ),
                ("issuer", models.TextField()),
                ("subject", models.CharField(max_length=255)),
            ],
        ),
        migrations.AddField(
            model_name="agent",
            name="retired_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="last_used_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="apikey",
            name="prefix",
            field=models.CharField(blank=True, db_default="", max_length=20),
        ),
        migrations.AddField(
            model_name="person",
            name="reset_mailed_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddConstraint(
            model_name="agent",
            constraint=models.CheckConstraint(
                condition=models.Q(("retired_at", None), ("status", "paused"), _connector="OR"),
                name="retired_agent_is_paused",
            ),
        ),
        migrations.AddField(
            model_name="formeridentity",
            name="company",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="+", to="reviews.company"
            ),
        ),
        migrations.AddField(
            model_name="formeridentity",
            name="owner_agent",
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
            model_name="formeridentity",
            name="owner_user",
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
            model_name="invitation",
            name="accepted_by",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="company",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="invitations", to="reviews.company"
            ),
        ),
        migrations.AddField(
            model_name="invitation",
            name="invited_by",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="singlesignon",
            name="user",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="sign_ons",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddConstraint(
            model_name="formeridentity",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("owner_agent__isnull", True), ("owner_user__isnull", True), _connector="OR"),
                    models.Q(("owner_agent__isnull", True), ("owner_user__isnull", True), _negated=True),
                ),
                name="former_identity_has_one_owner",
            ),
        ),
        migrations.AddConstraint(
            model_name="singlesignon",
            constraint=models.UniqueConstraint(fields=("issuer", "subject"), name="sign_on_once"),
        ),
        migrations.AddConstraint(
            model_name="singlesignon",
            constraint=models.UniqueConstraint(fields=("user", "issuer"), name="one_sign_on_for_each_issuer"),
        ),
        migrations.RunSQL(DEACTIVATE_LEAVERS, migrations.RunSQL.noop),
    ]
