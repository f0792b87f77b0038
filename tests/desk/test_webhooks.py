from reviews.models import Company
from reviews.models.forges import ForgeIdentity, IncomingDelivery, WebhookSource
from reviews.models.subscriptions import OutgoingDelivery, Subscription
from tests.desk.visitors import Visitor, at
from tracker.jobs.forges import process


def test_a_source_shows_its_secret_once_and_rotates_it(team, admin):
    page = admin.open(at("webhooksource", "add"))
    page = page.send(name="Code", provider="github", forge_url="https://forge.invalid", forge_token="forge-token")
    source = WebhookSource.objects.get()
    assert page.secrets[0].endswith(source.path) and page.secrets[1] == source.secret
    for action in ("", "change", "rotate"):
        html = admin.open(at("webhooksource", source.id, action)).html
        assert source.secret not in html and "forge-token" not in html
    admin.open(at("webhooksource", source.id, "change")).send(name="Renamed", enabled=None)
    rotated = admin.open(at("webhooksource", source.id, "rotate")).send().secrets[1]
    now = WebhookSource.objects.get()
    assert (now.secret, now.previous_secret) == (rotated, source.secret)
    assert (now.name, now.enabled, now.forge_token) == ("Renamed", False, "forge-token")
    admin.open(at("webhooksource", source.id, "change")).send(forget_token="on")
    assert WebhookSource.objects.get().forge_token == ""
    assert "Renamed is deleted" in admin.open(at("webhooksource", source.id, "delete")).send()


def test_an_unmapped_sender_is_mapped_and_the_delivery_replayed(busy, admin):
    delivery = IncomingDelivery.objects.get(result="unmapped")
    url = at("incomingdelivery", delivery.id)
    page = admin.open(url)
    assert delivery.detail in page
    admin.open(page.response.context["buttons"][0].url).send(owner=f"user:{busy.admin.id}")
    assert "Waiting" in admin.open(f"{url}replay/").send()
    process(str(delivery.source_id))
    assert "Decided" in admin.open(url)
    identity = ForgeIdentity.objects.get(external_id=delivery.sender)
    assert "The identity is removed" in admin.open(at("forgeidentity", identity.id, "remove")).send()
    member = Visitor(busy.member())
    assert member.open(url).status == 404 and "Failed deliveries" not in member.open("/admin/")


def test_failed_deliveries_are_sent_again(busy, admin):
    id = Subscription.objects.get().id
    assert "The subscription is disabled" in admin.open(at("subscription", id, "redeliver")).send()
    admin.open(at("subscription", id, "change")).send(enabled="on", events=["run.*", "issue.decided"])
    subscription = Subscription.objects.get()
    assert (subscription.url, subscription.events) == ("https://deploys.invalid/baton", ["run.*", "issue.decided"])
    assert "queued again" in admin.open(at("subscription", id, "redeliver")).send()
    assert set(OutgoingDelivery.objects.values_list("state", flat=True)) == {"pending"}
    assert "To deploys.invalid" not in admin.open("/admin/")


def test_a_subscription_and_a_workspace_hook_show_their_secrets_once(team, admin):
    page = admin.open(at("subscription", "add"))
    assert page.send(url="not an address").status == 400
    assert page.send(url="https://chat.invalid/its-token").secrets == [Subscription.objects.get().secret]
    assert "its-token" not in admin.open(at("subscription", Subscription.objects.get().id, "change")).html
    page = admin.open(at("company", team.company.id, "change")).send(workspace_hook_url="https://hook.invalid/")
    assert page.secrets == [Company.objects.get().workspace_hook_secret]


def test_a_pull_request_is_linked_and_unlinked(team, admin):
    issue, url = team.issue(), "https://forge.invalid/acme/api/pull/7"
    assert f'href="{url}"' in admin.open(at("issue", issue, "link")).send(url=url).html
    assert f'href="{url}"' not in admin.open(at("issue", issue, "unlink")).send().html
