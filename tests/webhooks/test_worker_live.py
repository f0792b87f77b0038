"""What only a real server and worker can show."""

import threading

from tests.live import eventually
from tests.webhooks.live_team import LiveTeam
from tests.webhooks.receiver import Receiver
from tests.webhooks.senders import GitHub

CAP = 25 * 1024 * 1024


def test_a_hung_receiver_delays_no_other_and_a_failed_call_is_retried(live_server_process):
    released = threading.Event()

    def hang(handler):
        released.wait(60)
        handler.send_response(200)
        handler.end_headers()

    count = 60
    with LiveTeam(live_server_process) as team, Receiver(respond=hang) as hung, Receiver(500) as healthy:
        team.callback(released.set)
        stuck, _ = (
            team.post(f"{team.url}/webhook-subscriptions", url=receiver.url, events=["issue.created"])
            for receiver in (hung, healthy)
        )
        for _ in range(count):
            team.post(f"{team.url}/issues", title="Task")
        eventually(lambda: len(healthy.calls) == count + 1)
        assert len({call.headers["webhook-id"] for call in healthy.calls}) == count
        assert 0 < len(hung.calls) < count / 2

        released.set()
        path = f"/webhook-subscriptions/{stuck['id']}/deliveries?state=delivered"
        eventually(lambda: len(team.get(path)) == count)


def test_a_body_at_the_cap_is_taken_and_a_larger_one_refused(live_server_process):
    with LiveTeam(live_server_process) as team:
        source = team.post(f"{team.url}/webhook-sources", provider="github", name="GitHub")
        url, body = team.server.url + source["path"], b"{}".ljust(CAP)
        headers = GitHub().headers("ping", body, source["secret"])
        assert team.admin.post(url, content=body, headers=headers).status_code == 202
        eventually(lambda: team.get(f"/webhook-sources/{source['id']}/deliveries?result=ping"))
        assert team.admin.post(url, content=body + b" ", headers=headers).status_code == 413
