from django.db import migrations, models

import reviews.db.encryption

# Mail takes a thread, so what is queued must not stay in a lane that has hundreds of slots.
MOVE_MAIL = "UPDATE procrastinate_jobs SET queue_name = '{}' WHERE task_name = 'mail.send'"


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0016_people"),
        ("procrastinate", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="forgeidentity",
            name="login",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="incomingdelivery",
            name="sender_login",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.AddField(
            model_name="subscription",
            name="failing_since",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="subscription",
            name="name",
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name="subscription",
            name="previous_secret",
            field=reviews.db.encryption.EncryptedTextField(blank=True),
        ),
        migrations.AddField(
            model_name="subscription",
            name="previous_secret_expires_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddIndex(
            model_name="outgoingdelivery",
            index=models.Index(
                condition=models.Q(
                    ("attempts__gt", 0), ("state", "pending"), models.Q(("last_error", ""), _negated=True)
                ),
                fields=["subscription", "last_attempt_at"],
                name="outgoing_retrying",
            ),
        ),
        migrations.RunSQL(MOVE_MAIL.format("mail"), MOVE_MAIL.format("deliveries")),
    ]
