"""The endpoint that senders POST to. It verifies, stores and answers; a job does the rest."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from reviews.actions import deliveries
from reviews.models.forges import WebhookSource
from reviews.refusals import Code, Refusal
from tracker.api.errors import refuse
from tracker.webhooks.providers import provider_named
from tracker.webhooks.providers.base import first_header


@csrf_exempt
def receive(request: HttpRequest, source_id: UUID) -> HttpResponse:
    if request.method != "POST":
        response = refuse(Refusal(Code.METHOD_NOT_ALLOWED, "Send deliveries with POST."))
        response["Allow"] = "POST"
        return response
    source = WebhookSource.objects.filter(id=source_id).first()
    if source is None:
        return no_such_source(request)
    provider, headers, body = provider_named(source.provider), request.headers, request.body
    if not any(provider.is_authentic(headers, body, secret) for secret in deliveries.accepted_secrets(source)):
        return refuse(Refusal(Code.UNAUTHENTICATED, provider.signature_help))
    event, external_id = first_header(headers, provider.event_headers), first_header(headers, provider.delivery_headers)
    try:
        delivery_id = deliveries.receive(source, event=event, external_id=external_id, body=body)
    except Refusal as refusal:
        return refuse(refusal)
    return JsonResponse({"id": delivery_id}, status=202)


@csrf_exempt
def no_such_source(request: HttpRequest) -> HttpResponse:
    return refuse(Refusal(Code.NOT_FOUND, "No webhook source has this path. Check the address in the sender."))
