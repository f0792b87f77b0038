"""Reading from a forge's API what comes in pages."""

from dataclasses import dataclass

from reviews.forges.events import Unreadable
from reviews.models.forges import WebhookSource
from tracker.webhooks import client
from tracker.webhooks.providers import forge_named


@dataclass(frozen=True)
class SourceReader:
    """A `providers.base.Reader`."""

    source: WebhookSource

    async def get(self, url: str) -> object:
        return await client.get(self.source, url)

    async def text(self, url: str, max_bytes: int) -> bytes:
        return (await client.get_bytes(self.source, url))[:max_bytes]

    async def listing(self, url: str, most: int, under: str = "") -> list[object]:
        forge, rows, last = forge_named(self.source.provider), list[object](), None
        for number in range(1, most + 1):
            answer = await self.get(f"{url}{'&' if '?' in url else '?'}{forge.page_query(number)}")
            page = (answer.get(under) if under and isinstance(answer, dict) else answer) or []
            if not isinstance(page, list):
                raise Unreadable("It is not a list.")
            if page and page == last:
                raise Unreadable("It is the same for every page.")
            rows, last = rows + page, page
            if len(rows) >= most or len(page) < (forge.page_size or 1):
                break
        return rows

    async def listing_if_offered(self, url: str, most: int, under: str = "") -> list[object]:
        try:
            return await self.listing(url, most, under)
        except client.NotAccepted as error:
            if error.status not in (403, 404, 501):
                raise
            return []
