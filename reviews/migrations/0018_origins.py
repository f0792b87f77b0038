import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0017_subscriptions_and_senders"),
    ]

    operations = [
        migrations.AddField(
            model_name="issue",
            name="external_id",
            field=models.CharField(blank=True, max_length=200),
        ),
        migrations.CreateModel(
            name="Origin",
            fields=[
                (
                    "issue",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="origin",
                        serialize=False,
                        to="reviews.issue",
                    ),
                ),
                ("key", models.CharField(max_length=500)),
                ("url", models.CharField(blank=True, max_length=2000)),
                (
                    "company",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="reviews.company",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("company", "key"), name="origin_once")],
            },
        ),
    ]
