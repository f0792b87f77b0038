"""The HTTP front of a real server: limits, headers, logs and metrics."""

import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from axes.models import AccessAttempt
from django.contrib.auth import authenticate

from tests.live import eventually
from tests.server.cast import Cast, bearer, metric, ok
from tracker.server.bodies import BODY_LIMIT, WEBHOOK_BODY_LIMIT
from tracker.server.messages import Request

WEBHOOK = "/webhooks/nobody"


@pytest.fixture
def server(live_server_process):
    return live_server_process


@pytest.fixture
def connection(server):
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
    yield connection
    connection.close()


def assert_too_large(response, limit):
    refusal = json.load(response)
    assert (response.status, refusal["code"], refusal["details"]) == (413, "too_large", {"limit": limit})


@pytest.mark.parametrize(
    ("path", "limit"), [("/api/companies", BODY_LIMIT), ("/admin/login/", BODY_LIMIT), (WEBHOOK, WEBHOOK_BODY_LIMIT)]
)
def test_a_declared_size_past_the_limit_is_refused_without_the_body(connection, path, limit):
    connection.request("POST", path, headers={"Content-Length": str(limit + 1)})
    assert_too_large(connection.getresponse(), limit)


@pytest.mark.parametrize("chunked", [False, True])
def test_a_client_that_sends_it_all_first_still_gets_the_refusal(connection, chunked):
    chunks = [b"x" * BODY_LIMIT] * 4
    connection.request("POST", "/api/companies", iter(chunks) if chunked else b"".join(chunks))
    assert_too_large(connection.getresponse(), BODY_LIMIT)


def test_a_chunked_body_at_the_limit_arrives_whole(server):
    cast = Cast(server)
    chunks = [b'{"title": ', b" " * (BODY_LIMIT - 18), b'"Whole"}']
    response = cast.admin.post(
        f"{cast.path}/issues", content=iter(chunks), headers={"Content-Type": "application/json"}
    )
    assert sum(map(len, chunks)) == BODY_LIMIT
    assert ok(response)["title"] == "Whole"


@pytest.mark.parametrize("framing", ["Content-Length: 99\r\n\r\n{}", "Transfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n"])
def test_a_request_cut_off_in_its_body_is_not_carried_out(server, framing):
    cast = Cast(server)
    agent, _ = cast.agent()
    head = f"POST /api/agents/{agent}/pause HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\n"
    head += f"Authorization: Bearer {server.credentials['token']}\r\nX-Request-Id: {agent}\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as caller:
        caller.sendall((head + framing).encode())
        cast.issue()  # by now the server has begun to read
    assert eventually(lambda: logged(server, agent))["status"] == (400 if "chunked" in framing else 499)
    assert ok(cast.admin.get(f"/agents/{agent}"))["status"] != "paused"


def test_repeated_headers_are_joined_and_underscores_cannot_pose_as_dashes():
    headers = [(b"cookie", b"a=1"), (b"cookie", b"b=2"), (b"accept", b"x"), (b"accept", b"y"), (b"x_real_ip", b"1")]
    request = Request({"method": "GET", "path": "/", "headers": headers})
    assert request.variables == {"HTTP_COOKIE": "a=1; b=2", "HTTP_ACCEPT": "x,y"}


@pytest.mark.parametrize(
    "target", ["/api/%ff%00", "/api/issues/%E2%98%83", "/api/health?%ff=%ff", "/admin/%ff", "/%0d%0a"]
)
def test_odd_paths_are_never_a_server_error(connection, target):
    connection.request("GET", target)
    assert connection.getresponse().status < 500


def logged(server, request_id):
    return next((entry for entry in server.log_entries() if entry.get("requestId") == request_id), None)


def test_a_request_is_logged_under_the_id_in_its_reply_without_its_query(server):
    cast = Cast(server)
    response = cast.admin.get(f"{cast.path}/issues", params={"q": "confidential"})
    entry = eventually(lambda: logged(server, response.headers["X-Request-Id"]))
    assert (entry["method"], entry["path"], entry["status"]) == ("GET", f"/api{cast.path}/issues", 200)
    assert "confidential" not in server.log
    assert "set-cookie" not in response.headers


@pytest.mark.parametrize(("offered", "kept"), [("trace-1.a", True), ('"}{', False), ("x" * 65, False)])
def test_a_callers_request_id_is_kept_if_it_is_plain(server, offered, kept):
    response = server.client().get("/health", headers={"X-Request-Id": offered})
    assert (response.headers["X-Request-Id"] == offered) is kept


def test_metrics_are_for_the_instance_admin_alone(server):
    cast = Cast(server)
    user = ok(cast.admin.post(f"{cast.path}/members", json={"username": cast.id, "role": "admin"}))["userId"]
    company_admin = ok(cast.admin.post(f"{cast.path}/members/{user}/keys", json={"name": "test"}))["token"]
    callers = [{"Authorization": ""}, bearer("wrong"), bearer(cast.agent()[1]), bearer(company_admin), {}]
    statuses = [cast.admin.get(f"{server.url}/metrics", headers=headers).status_code for headers in callers]
    assert statuses == [401, 401, 403, 403, 200]


def test_metrics_add_up_over_every_web_process(server):
    before = metric(server, "baton_http_requests_total", method="other")
    served_by, sent = set(), 0
    while len(served_by) < 2:
        with server.client() as client:
            request_id = client.request(f"ODD{sent}", "/health").headers["X-Request-Id"]
        served_by.add(eventually(lambda request_id=request_id: logged(server, request_id))["pid"])
        sent += 1
        assert sent < 60
    assert metric(server, "baton_http_requests_total", method="other") == before + sent


def test_malformed_chunks_are_the_callers_fault(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=20) as caller:
        caller.sendall(b"POST /api/companies HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n")
        caller.sendall(b"2\r\n{}\r\nzz\r\n")
        response = http.client.HTTPResponse(caller)
        response.begin()
        assert (response.status, json.load(response)["code"]) == (400, "invalid_request")


def test_a_login_survives_a_forwarded_address_with_a_port(rf, settings, db):
    settings.BATON_PROXY_COUNT = 1
    assert authenticate(rf.post("/", HTTP_X_FORWARDED_FOR="10.0.0.2:51234"), username="a", password="b") is None
    assert AccessAttempt.objects.get().ip_address == "10.0.0.2"


def test_large_lists_arrive_whole_while_others_are_left_unread(server):
    cast = Cast(server)
    texts = [f"{number} " + "A long line.\n" * 60_000 for number in range(24)]
    for text in texts:
        cast.issue(description=text)
    path, authorization = f"{cast.path}/issues?sortDir=asc", bearer(server.credentials["token"])
    stalled = [http.client.HTTPConnection("127.0.0.1", server.port, timeout=60) for _ in range(8)]
    for each in stalled:
        each.request("GET", f"/api{path}", headers=authorization)
    with ThreadPoolExecutor() as pool:
        last = pool.submit(cast.admin.get, path)
        assert ok(cast.admin.get(f"{cast.path}/issues?limit=1"))[0]["description"] == texts[-1]
        for each in stalled:
            each.close()
        assert [issue["description"] for issue in ok(last.result(25))] == texts
    assert cast.admin.head(path).status_code == 200


def test_followers_that_have_waited_get_a_large_event_whole(server):
    cast, text = Cast(server), "A long line.\n" * 80_000
    issue = cast.issue(description=text)["id"]
    waiting = {"after": ok(cast.admin.get(f"{cast.path}/events"))[-1]["cursor"], "waitSeconds": 25}
    with ThreadPoolExecutor(8) as pool:
        followers = [pool.submit(cast.admin.get, f"{cast.path}/events", params=waiting) for _ in range(8)]
        eventually(lambda: metric(server, "baton_waiters") == 8)
        ok(cast.admin.patch(f"/issues/{issue}", json={"description": text.upper()}))
        changes = [ok(each.result(20))[0]["details"]["changes"]["description"] for each in followers]
    assert changes == [{"from": text, "to": text.upper()}] * 8
