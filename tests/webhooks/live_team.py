"""A company on a real server, with an author agent and the instance admin as its reviewer."""

from contextlib import ExitStack


class LiveTeam(ExitStack):
    def __init__(self, server):
        super().__init__()
        self.server, self.admin = server, self.enter_context(server.client())
        self.user_id = server.credentials["userId"]
        self.url = f"/companies/{self.post('/companies', name='Widgets')['id']}"
        self.dev_id = self.post(f"{self.url}/agents", name="Dev")["id"]
        key = self.enter_context(server.client(self.post(f"/agents/{self.dev_id}/keys")["token"]))
        self.dev = self.enter_context(server.client(key.post("/agents/me/runs").json()["token"]))

    def get(self, path):
        return self.admin.get(path).raise_for_status().json()

    def post(self, path, **body):
        return self.admin.post(path, json=body).raise_for_status().json()

    def issue(self, stages=1):
        """Returns its identifier."""
        policy = {"stages": stages * [{"type": "review", "participants": [{"type": "user", "userId": self.user_id}]}]}
        fields = {"title": "Add widgets", "assigneeAgentId": self.dev_id, "executionPolicy": policy}
        return self.post(f"{self.url}/issues", **fields)["identifier"]

    def state(self, issue):
        return self.get(f"/issues/{issue}")["executionState"]

    def submit(self, issue):
        self.dev.patch(f"/issues/{issue}", json={"status": "done"}).raise_for_status()
