import django.contrib.postgres.fields
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0019_word_boundaries"),
    ]

    operations = [
        migrations.AddField(
            model_name="issue",
            name="imported_at",
            field=models.DateTimeField(blank=True, null=True),
        ),
        migrations.AddField(
            model_name="issue",
            name="closed_by_import",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="origin",
            name="brought",
            field=models.JSONField(blank=True, default=dict),
        ),
        migrations.AddField(
            model_name="origin",
            name="event_ids",
            field=django.contrib.postgres.fields.ArrayField(
                base_field=models.BigIntegerField(), blank=True, default=list, size=None
            ),
        ),
    ]
