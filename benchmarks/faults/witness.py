"""Triggers that note what each transaction wrote, so that the checker need not take Baton's word for it."""

from collections import defaultdict

import psycopg

from benchmarks.faults.history import Commit, History, Row

# Rows that change are copied at every change to these columns.
CHANGING = {
    "issue": (
        "reviews_issue",
        "id company_id title status revision submission stage_id opening_id escalated deadline_at hold_id"
        " assignee_agent_id assignee_user_id pinned_agent_id pinned_user_id",
    ),
    "lock": ("reviews_checkoutlock", "issue_id run_id epoch"),
    "run": ("reviews_run", "id agent_id status lease_seconds lease_expires_at finished_at"),
}
# Of rows that never change only the id is noted. The rest is read from the table in the end, so it must still be there.
LASTING = {
    "event": (
        "reviews_event",
        "public_id company_id action entity_id issue_id actor_agent_id actor_user_id run_id details created_at",
    ),
    "comment": ("reviews_comment", "id issue_id body author_agent_id author_user_id"),
    "decision": (
        "reviews_decision",
        "id issue_id opening_id stage_id outcome grounds seat actor_agent_id actor_user_id comment_id revision",
    ),
    "document": ("reviews_documentrevision", "id body"),
}

_TABLE = """
    CREATE TABLE witnessed (
        position bigserial, kind text, content jsonb, xid xid8 DEFAULT pg_current_xact_id(),
        began timestamptz DEFAULT transaction_timestamp(), wrote timestamptz DEFAULT clock_timestamp()
    )
"""
_STAGES = """
    SELECT stage.id::text, jsonb_build_object(
        'issue_id', issue_id, 'type', type, 'approvals_needed', approvals_needed, 'stand_ins', stand_ins,
        'participants', array_remove(array_agg(coalesce(holder_agent_id, holder_user_id)), NULL)
    )
    FROM reviews_stage AS stage LEFT JOIN reviews_participant ON stage_id = stage.id GROUP BY stage.id
"""
_DELIVERIES = """
    SELECT id::text, jsonb_build_object('result', result, 'processed', extract(epoch FROM processed_at))
    FROM reviews_incomingdelivery
"""
_FEEDS = "SELECT company_id::text, array_agg(public_id::text ORDER BY position) FROM reviews_event GROUP BY company_id"


def install(connection: psycopg.Connection) -> None:
    connection.execute(_TABLE)
    for kind, (table, columns) in (CHANGING | LASTING).items():
        new, old = (_json(row, columns if kind in CHANGING else "id") for row in ("NEW", "OLD"))
        connection.execute(f"""
            CREATE FUNCTION witness_{kind}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                IF TG_OP = 'INSERT' OR {new} <> {old} THEN
                    INSERT INTO witnessed (kind, content) VALUES ('{kind}', {new});
                END IF;
                RETURN NULL;
            END $$;
            CREATE TRIGGER witness AFTER INSERT {"OR UPDATE" if kind in CHANGING else ""} ON {table}
            FOR EACH ROW EXECUTE FUNCTION witness_{kind}()
        """)


def _json(row: str, columns: str) -> str:
    def value(column: str) -> str:
        return f"extract(epoch FROM {row}.{column})" if column.endswith("_at") else f"{row}.{column}"

    return "jsonb_build_object({})".format(", ".join(f"'{column}', {value(column)}" for column in columns.split()))


def read(connection: psycopg.Connection, unless: str = "SELECT false") -> History | None:
    """The database's half of the history, from one snapshot. None if the query `unless` is true of that snapshot."""
    with connection.transaction():
        connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        if connection.execute(unless).fetchone()[0]:
            return None
        return History(
            commits=_commits(connection),
            stages=dict(connection.execute(_STAGES).fetchall()),
            deliveries=dict(connection.execute(_DELIVERIES).fetchall()),
            feeds=dict(connection.execute(_FEEDS).fetchall()),
        )


def _commits(connection: psycopg.Connection) -> list[Commit]:
    lasting: dict[str, dict[object, Row]] = {
        kind: dict(connection.execute(f"SELECT to_jsonb(id), {_json(table, columns)} FROM {table}").fetchall())
        for kind, (table, columns) in LASTING.items()
    }
    commits: dict[str, Commit] = {}
    for xid, began, wrote, kind, content in connection.execute(
        "SELECT xid::text, date_part('epoch', began), date_part('epoch', wrote), kind, content"
        " FROM witnessed ORDER BY position"
    ):
        # A transaction holds all its locks when it writes its last row, so that row gives it its place.
        commit = commits[xid] = commits.pop(xid, None) or Commit(began, wrote, defaultdict(list))
        commit.wrote = wrote
        if row := lasting[kind].get(content["id"]) if kind in lasting else content:
            commit.rows[kind].append(row)
    return list(commits.values())
