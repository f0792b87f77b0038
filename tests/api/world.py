"""One of everything that a route's path can name."""

from reviews.models.forges import IncomingDelivery
from tests.cast import ok, stage
from tests.webhooks.wiring import Source


def one_of_everything(team):
    """Values for path parameters, by name."""
    admin, voter, lost = team.admin, team.member(), team.issue()
    issue = team.review(stage(team.qa, voter, approvalsNeeded=2))
    team.dev.take(lost).lapse()
    ok(admin.say(lost, "Anyone there?"))
    source = Source(team)
    source.deliver(source.sender.comment("Hello"))
    source_url = f"/webhook-sources/{source.id}"
    subscription = admin.post(
        f"{team.url}/webhook-subscriptions", url="https://hooks.example.com/", events=["agent.paused"]
    )
    return {
        "company": team.company.id,
        "issue": issue,
        "decision": ok(voter.approve(issue))["id"],
        "change": ok(voter.send("PUT", f"/issues/{issue}/changes/v1", {"paths": []}))["revision"],
        "finding": ok(voter.post(f"/issues/{issue}/findings", body="A finding"))["id"],
        "question": ok(team.dev.run().ask(team.issue()))["id"],
        "agent": team.qa.id,
        "run": team.qa.take(issue).id,
        "user": team.member().id,
        "key": "notes",
        "revision": ok(admin.write_document(issue))["latestRevisionId"],
        "comment": ok(admin.say(issue, "A remark"))["id"],
        "recovery": admin.get(f"/issues/{lost}/recoveries")[0]["id"],
        "hold": ok(admin.post(f"/issues/{team.issue()}/tree-holds", mode="pause"))["hold"]["id"],
        "link": ok(admin.post(f"/issues/{issue}/links", url="https://forge.example.com/a/b/pull/1"))["id"],
        "source": source.id,
        "identity": ok(admin.post(f"{source_url}/identities", externalId="7", userId=admin.id))["id"],
        "delivery": IncomingDelivery.objects.filter(source=source.id).get().id,
        "subscription": ok(subscription)["id"],
    }
