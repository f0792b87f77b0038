from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0006_cascades"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="journal",
            index=models.Index(
                condition=models.Q(("state", "undo_failed")), fields=["company"], name="journal_undo_failed"
            ),
        ),
    ]
