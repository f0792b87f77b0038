"""What runs print."""

from typing import Any

from django.urls import path
from rest_framework import serializers
from typing_extensions import TypedDict

from reviews import limits
from reviews.actions.logs import append_log
from reviews.models import Run
from reviews.queries.logs import read_log
from tracker.api import inputs
from tracker.api.endpoint import Endpoint, operation

LAST_OFFSET = 2**53


class LogQuery(inputs.Query):
    offset = serializers.IntegerField(min_value=0, max_value=LAST_OFFSET, default=0, help_text="The last nextOffset.")


class LogInput(inputs.Body):
    content = inputs.Text(limits.LOG_CHUNK, allow_blank=True)
    offset = serializers.IntegerField(
        min_value=0,
        max_value=LAST_OFFSET,
        required=False,
        help_text="How many characters came before. Default: the end.",
    )


class LogEnd(TypedDict):
    nextOffset: int


class LogShape(LogEnd):
    content: str


class Log(Endpoint):
    @operation(query=LogQuery)
    def get(self, run: Run, query: dict[str, Any]) -> LogShape:
        """Read the run's output."""
        excerpt = read_log(run.id, query["offset"])
        return {"content": excerpt.content, "nextOffset": excerpt.next_offset}

    @operation(body=LogInput)
    def post(self, run: Run, body: dict[str, Any]) -> LogEnd:
        """Add to the run's output, with its own token. Only the start and the end of a long log are kept."""
        return {"nextOffset": append_log(self.actor, run.id, **body)}


urlpatterns = [path("heartbeat-runs/<run>/log", Log.as_view())]
