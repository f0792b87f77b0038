"""Events and decisions cannot be changed or deleted, whatever code asks."""

from django.db import migrations

CREATE = """
CREATE FUNCTION reviews_refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only', ERRCODE = 'restrict_violation';
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON reviews_decision
    FOR EACH ROW EXECUTE FUNCTION reviews_refuse_change();

CREATE TRIGGER append_only
    BEFORE DELETE OR UPDATE OF id, public_id, company_id, action, entity_type, entity_id, issue_id, actor_agent_id,
        actor_user_id, run_id, details, created_at
    ON reviews_event FOR EACH ROW EXECUTE FUNCTION reviews_refuse_change();

CREATE TRIGGER numbered_once BEFORE UPDATE OF position ON reviews_event
    FOR EACH ROW WHEN (OLD.position IS NOT NULL) EXECUTE FUNCTION reviews_refuse_change();
"""


class Migration(migrations.Migration):
    dependencies = [("reviews", "0001_initial")]
    operations = [migrations.RunSQL(CREATE, "DROP FUNCTION reviews_refuse_change CASCADE")]
