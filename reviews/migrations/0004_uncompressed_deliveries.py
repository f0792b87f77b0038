from django.db import migrations


class Migration(migrations.Migration):
    """Compressing a 25 MB body takes most of the second in which its delivery must be answered."""

    dependencies = [("reviews", "0003_webhooks")]

    operations = [
        migrations.RunSQL(
            "ALTER TABLE reviews_incomingdelivery ALTER body SET STORAGE EXTERNAL",
            "ALTER TABLE reviews_incomingdelivery ALTER body SET STORAGE EXTENDED",
        )
    ]
