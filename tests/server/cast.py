"""A company on a live server, set up over HTTP."""

import uuid

from prometheus_client.parser import text_string_to_metric_families


def ok(response):
    assert response.is_success, response.text
    return response.json()


class Cast:
    def __init__(self, server):
        self.server, self.admin = server, server.client()
        self.id = ok(self.admin.post("/companies", json={"name": f"Acme {uuid.uuid4().hex[:8]}"}))["id"]
        self.path = f"/companies/{self.id}"

    def agent(self):
        """The id and the key of a new agent."""
        agent = ok(self.admin.post(f"{self.path}/agents", json={"name": f"Agent {uuid.uuid4().hex[:8]}"}))["id"]
        return agent, ok(self.admin.post(f"/agents/{agent}/keys", json={"name": "test"}))["token"]

    def run(self, key, **options):
        return ok(self.admin.post("/agents/me/runs", json=options, headers=bearer(key)))

    def issue(self, **fields):
        return ok(self.admin.post(f"{self.path}/issues", json={"title": "A task", "status": "todo", **fields}))

    def claim_next(self, run, seconds=30):
        return self.admin.post("/agents/me/claim-next", json={"waitSeconds": seconds}, headers=bearer(run["token"]))


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def metric(server, name, **labels):
    with server.client() as client:
        response = client.get(f"{server.url}/metrics")
    assert response.status_code == 200, response.text
    samples = [sample for family in text_string_to_metric_families(response.text) for sample in family.samples]
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())
