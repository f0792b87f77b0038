"""Filling a server's database quickly: a few issues are made through the API, then copied row by row in SQL."""

from tests.live import eventually

# Of every hundred issues.
MIX = {"done": 88, "backlog": 2, "todo": 4, "unassigned": 2, "agent_review": 3, "person_review": 1}

# For each table: which rows belong to an issue, and which columns hold ids that each copy needs anew.
TABLES = {
    "issue": ("id = %(issue)s", "id stage_id opening_id last_decision_id"),
    "checkoutlock": ("issue_id = %(issue)s", "issue_id"),
    "stage": ("issue_id = %(issue)s", "id issue_id"),
    "participant": ("stage_id IN (SELECT id FROM reviews_stage WHERE issue_id = %(issue)s)", "stage_id"),
    "opening": ("issue_id = %(issue)s", "id issue_id stage_id"),
    "comment": ("issue_id = %(issue)s", "id issue_id run_id"),
    "decision": ("issue_id = %(issue)s", "id issue_id opening_id stage_id comment_id run_id"),
    "run": ("id IN (SELECT run_id FROM reviews_claim WHERE issue_id = %(issue)s)", "id"),
    "claim": ("issue_id = %(issue)s", "run_id issue_id opening_id"),
    "wake": ("issue_id = %(issue)s", "id issue_id"),
    "event": (
        "issue_id = %(issue)s AND action IN ('issue.created', 'issue.submitted', 'issue.decided', 'issue.completed')",
        "public_id issue_id entity_id run_id",
    ),
}
AGE = "- (%(total)s - n) * interval '50 ms'"
# Twenty titles have what the rare searches look for. A tenth have parts of the path, a tenth the Chinese word's
# characters apart, and one in a hundred the common word.
TOPIC = """CASE WHEN n < 120 THEN ' quokka src/billing/tax.py 修复订单支付超时的问题'
    WHEN mod(n, 10) = 1 THEN ' in src/billing/cart.py' WHEN mod(n, 10) = 2 THEN ' 支持分期付款'
    WHEN mod(n, 100) = 3 THEN ' flaky' ELSE '' END"""
SPECIAL = {
    "number": "n",
    "identifier": "'COPY-' || n",
    "title": f"title || ' ' || n || {TOPIC}",
    "token_hash": "sha256((id::text || n)::bytea)",
    **{
        column: f"ARRAY(SELECT md5(stage::text || n)::uuid FROM unnest({column}) AS stage)"
        for column in ("frozen_stage_ids", "passed_stage_ids")
    },
    **{column: f"{column} {AGE}" for column in ("created_at", "updated_at", "opened_at", "closed_at", "finished_at")},
}
FIRST_COPY = 100


class Company:
    """The first company of a server, with an author and a reviewer."""

    def __init__(self, server):
        self.server, self.admin = server, server.client()
        self.url = f"/companies/{server.credentials['companyId']}"
        self.dev, self.qa = (self.post(self.admin, f"{self.url}/agents", name=name)["id"] for name in ("Dev", "Qa"))

    @staticmethod
    def post(client, path, **body):
        return client.post(path, json=body).raise_for_status().json()

    def run(self, agent):
        key = self.post(self.admin, f"/agents/{agent}/keys")["token"]
        with self.server.client(key) as client:
            opened = self.post(client, "/agents/me/runs", leaseSeconds=86_400)
        return opened["id"], self.server.client(opened["token"])

    def example(self, kind):
        reviewer = {"type": "agent", "agentId": self.qa}
        if kind == "person_review":
            reviewer = {"type": "user", "userId": self.server.credentials["userId"]}
        issue = self.post(
            self.admin,
            f"{self.url}/issues",
            title="Retry failed payments",
            description="A payment that times out should be tried again, at most three times.",
            status="backlog" if kind == "backlog" else "todo",
            assigneeAgentId=None if kind == "unassigned" else self.dev,
            executionPolicy={"stages": [{"type": "review", "participants": [reviewer]}]},
        )["id"]
        for agent in {"done": [self.dev, self.qa], "agent_review": [self.dev], "person_review": [self.dev]}.get(
            kind, []
        ):
            id, run = self.run(agent)
            with run:
                self.post(run, f"/issues/{issue}/checkout")
                run.patch(f"/issues/{issue}", json={"status": "done", "comment": "Tests pass."}).raise_for_status()
                self.post(run, f"/heartbeat-runs/{id}/finish", status="succeeded")
        return issue

    def fill(self, total, progress):
        examples = {kind: self.example(kind) for kind in MIX}
        with self.server.connect() as db:
            eventually(lambda: not db.execute("SELECT FROM reviews_event WHERE position IS NULL").rowcount)
            with db.transaction():
                _copy(db, examples, total, progress)
            progress("vacuum")
            db.execute("VACUUM ANALYZE")
            db.execute("CHECKPOINT")


def _copy(db, examples, total, progress):
    # Foreign keys hold by construction, and indexes are quicker to build afterwards.
    db.execute("SET LOCAL session_replication_role = replica; SET LOCAL maintenance_work_mem = '1GB'")
    db.execute("ALTER TABLE reviews_issue ENABLE ALWAYS TRIGGER words_of_new")
    db.execute("CREATE TEMPORARY SEQUENCE place START 1000")
    db.execute("LOCK " + ", ".join(f"reviews_{table}" for table in TABLES))
    for table, (belongs, ids) in TABLES.items():
        name = f"reviews_{table}"
        progress(table)
        columns = [row[0] for row in db.execute(COLUMNS, [name])]
        special = SPECIAL | ({"position": "nextval('place')"} if table == "event" else {})
        values = [f"md5({c}::text || n)::uuid" if c in ids.split() else special.get(c, f'"{c}"') for c in columns]
        db.execute(f"CREATE TEMPORARY TABLE original_{table} AS SELECT * FROM {name}")
        indexes = db.execute(INDEXES, [[name, "reviews_issuewords"] if table == "issue" else [name]]).fetchall()
        for index, _ in indexes:
            db.execute(f"DROP INDEX {index}")
        share = 0
        for kind, percent in MIX.items():
            db.execute(
                f"INSERT INTO {name} ({', '.join(columns)}) SELECT {', '.join(values)}"
                f" FROM generate_series({FIRST_COPY}, %(total)s::int + {FIRST_COPY} - 1) AS n, original_{table}"
                f" WHERE {belongs} AND mod(n, 100) BETWEEN {share} AND {share + percent - 1}",
                {"issue": examples[kind], "total": total},
            )
            share += percent
        for _, definition in indexes:
            db.execute(definition)
    db.execute("UPDATE reviews_issuecounter SET last_number = %s", [total + FIRST_COPY])


COLUMNS = "SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND attidentity = ''"
INDEXES = """
    SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid) FROM pg_index
    WHERE indrelid = ANY(%s::regclass[]) AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
"""
