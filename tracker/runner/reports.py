"""Telling the server how a run ended: right away, or from the journal after a crash."""

import logging
import signal
import time
from dataclasses import replace

from tracker.client.errors import ClientError, Refused
from tracker.client.http import Client, Json
from tracker.runner.journal import Entry, Journal
from tracker.runner.processes import Identity, Sighting, look_for, stop_group

log = logging.getLogger(__name__)


def record_end(
    entry: Entry, status: str, cancel_request_id: str | None = None, *, usage: Json | None = None, **result: object
) -> None:
    """Only once no process is left: the server takes the report as proof of that."""
    report = {"status": status, "result": result, "cancelRequestId": cancel_request_id}
    try:
        entry.record("ended", report=report | ({"usage": usage} if usage else {}))
    except ClientError as error:  # a full disk is no reason to keep the result from the server too
        log.warning("%s", error.message)


def deliver(entry: Entry, server: Client) -> bool:
    """Send the recorded end and forget the entry. False if that has to be tried again."""
    client = replace(server, token=entry.facts["token"])
    path = f"/heartbeat-runs/{entry.facts['runId']}"
    try:
        is_gone = entry.facts.get("idle") and _discard(client, path)
        if not is_gone and client.get(path)["status"] != "paused":  # the command yielded, and means to be resumed
            _finish(client, path, entry.facts["report"] | _for_attempts(entry))
    except Refused as refusal:
        log.warning("The server did not take the result of run %s: %s", entry.facts["runId"], refusal.message)
    except ClientError:
        return False
    entry.forget()
    return True


def _finish(client: Client, path: str, report: Json) -> None:
    try:
        client.post(f"{path}/finish", **report)
    except Refused as refusal:
        if refusal.status != 400 or "usage" not in report:
            raise
        log.warning("The server did not take a run's usage: %s", refusal.message)
        client.post(f"{path}/finish", **report | {"usage": None})


def _discard(client: Client, path: str) -> bool:
    """False if the run got an issue after all."""
    try:
        client.request("DELETE", path)
    except Refused as refusal:
        return refusal.status in (401, 404)  # an earlier try went through
    return True


def _for_attempts(entry: Entry) -> Json:
    """Only the runs of a worker count attempts."""
    if "idle" not in entry.facts:
        return {}
    return {"settle": True, "outage": bool(entry.facts["report"]["result"].get("outage"))}


def recover(journal: Journal, server: Client, grace: float) -> None:
    """Settle what dead runners left in the journal."""
    for entry in journal.abandoned(server.url):
        run = entry.facts["runId"]
        match entry.facts["step"]:
            case "opened":
                record_end(entry, "cancelled", reason="The runner was lost before it launched anything.")
            case "launch_intended":
                log.warning("Run %s stays uncertain: its runner was lost while launching the command.", run)
                entry.forget()
            case "started":
                _settle_process(entry, grace)
        if entry.facts["step"] == "ended" and deliver(entry, server) and not entry.facts.get("idle"):
            log.info("Reported run %s from the journal as %s.", run, entry.facts["report"]["status"])


def _settle_process(entry: Entry, grace: float) -> None:
    run, leader = entry.facts["runId"], Identity(**entry.facts["process"])
    sighting = look_for(leader, run)
    deadline = time.monotonic() + grace
    if sighting is Sighting.GONE:
        record_end(entry, "failed", reason="The runner was lost. The command had ended, with an unknown status.")
    elif sighting is Sighting.OURS and stop_group(leader.pid, signal.SIGTERM, lambda: time.monotonic() > deadline):
        record_end(entry, "failed", reason="The runner was lost. Its successor stopped the command.")
    elif not entry.facts.get("warned"):  # the entry stays: a later look, or one from that host, may settle it
        log.warning("Run %s stays uncertain: check process group %s on %s.", run, leader.pid, leader.host)
        entry.record("started", warned=True)
