"""Following check and merge stages on the forge, and merging."""

import asyncio
from uuid import UUID

from asgiref.sync import sync_to_async
from procrastinate import RetryStrategy
from procrastinate.contrib.django import app

from reviews.actions import landing
from reviews.forges import merging
from reviews.models.forges import ForgeThread
from reviews.models.landing import MERGE_CALL_TIME, Merge
from reviews.queues import DELIVERIES, INCOMING
from tracker.jobs import PATIENT
from tracker.webhooks import client, lookups
from tracker.webhooks.providers import forge_named


@app.task(name="forges.settle_checks", queue=INCOMING, retry=PATIENT)
def settle_checks(company_id: str, revision: str) -> None:
    landing.settle_checks(UUID(company_id), revision)


@app.task(name="forges.follow", queue=DELIVERIES, retry=RetryStrategy(max_attempts=100, wait=3))
async def follow(issue_id: str) -> None:
    """Safe at any moment and any number of times: it acts on what is stored and what the forge says now."""
    for thread in await sync_to_async(landing.settle)(UUID(issue_id)):
        lookup = await lookups.look_up(thread, in_full=True)
        give_up = asyncio.get_running_loop().time() + MERGE_CALL_TIME.total_seconds()
        if call := await sync_to_async(landing.prepare_merge)(thread.id, lookup):
            answer = await _merge(thread, call, give_up)
            await sync_to_async(merging.journal_answer)(call, answer)
            await sync_to_async(landing.conclude_merge)(call, answer, await lookups.look_up(thread, in_full=True))


async def _merge(thread: ForgeThread, call: Merge, give_up: float) -> merging.Answer:
    """No call leaves after `give_up`, from when on its approvals can be withdrawn again."""
    assert thread.source
    try:
        async with asyncio.timeout_at(give_up):
            url = await lookups.url_of(thread.source, thread)
            await client.send(
                thread.source, forge_named(thread.source.provider).merge_call(url, call.commit, call.method)
            )
    except TimeoutError:
        return merging.Answer("The forge did not answer in time.")
    except client.NotAccepted as error:
        return merging.Answer(error.in_full(), error.status)
    return merging.Answer()
