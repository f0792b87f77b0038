"""Search reads one company's rows alone, and the sweep records when it ran."""

import django.contrib.postgres.indexes
import django.contrib.postgres.search
import django.db.models.functions.text
from django.db import migrations, models

FILL_IN = """
SET CONSTRAINTS ALL IMMEDIATE;
UPDATE reviews_comment SET company_id = issue.company_id FROM reviews_issue AS issue WHERE issue.id = issue_id;
SET CONSTRAINTS ALL DEFERRED;

CREATE FUNCTION reviews_fill_in_company() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.company_id := (SELECT company_id FROM reviews_issue WHERE id = NEW.issue_id);
    RETURN NEW;
END $$;

CREATE TRIGGER fill_in_company BEFORE INSERT OR UPDATE ON reviews_comment
    FOR EACH ROW WHEN (NEW.company_id IS NULL) EXECUTE FUNCTION reviews_fill_in_company();
"""


class Migration(migrations.Migration):
    dependencies = [
        ("reviews", "0014_costs"),
    ]

    operations = [
        migrations.CreateModel(
            name="LastSweep",
            fields=[
                ("id", models.PositiveSmallIntegerField(default=1, primary_key=True, serialize=False)),
                ("finished_at", models.DateTimeField()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="comment",
            name="comment_words",
        ),
        migrations.RemoveIndex(
            model_name="issue",
            name="issue_words",
        ),
        migrations.AddField(
            model_name="comment",
            name="company_id",
            field=models.UUIDField(blank=True, editable=False, null=True),
        ),
        migrations.RunSQL(FILL_IN, "DROP FUNCTION reviews_fill_in_company CASCADE"),
        migrations.AddIndex(
            model_name="comment",
            index=django.contrib.postgres.indexes.GinIndex(
                models.Func(
                    django.contrib.postgres.search.SearchVector(
                        django.db.models.functions.text.Left("body", 50000), config="english"
                    ),
                    models.Func(
                        "company_id", template="array_to_tsvector(ARRAY[' ' || coalesce(%(expressions)s::text, '')])"
                    ),
                    arg_joiner=" || ",
                    output_field=django.contrib.postgres.search.SearchVectorField(),
                    template="(%(expressions)s)",
                ),
                name="comment_words",
            ),
        ),
        migrations.AddIndex(
            model_name="issue",
            index=django.contrib.postgres.indexes.GinIndex(
                models.Func(
                    django.contrib.postgres.search.SearchVector(
                        "title", django.db.models.functions.text.Left("description", 50000), config="english"
                    ),
                    models.Func("company_id", template="array_to_tsvector(ARRAY[' ' || %(expressions)s::text])"),
                    arg_joiner=" || ",
                    output_field=django.contrib.postgres.search.SearchVectorField(),
                    template="(%(expressions)s)",
                ),
                name="issue_words",
            ),
        ),
    ]
