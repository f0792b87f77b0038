"""Describing each `operation` to drf-spectacular."""

import inspect
import re
import typing
from collections.abc import Iterator
from types import GenericAlias
from typing import Any

from django_filters.rest_framework import DjangoFilterBackend
from drf_spectacular.extensions import OpenApiSerializerExtension
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import Direction, OpenApiParameter, OpenApiResponse

from tracker.api import inputs
from tracker.api.endpoint import Operation, Reply
from tracker.api.errors import ErrorShape

PATH_HELP = {"issue": "An id, or an identifier such as BAT-1.", "agent": "An id, a urlKey, or `me`."}


class OperationSchema(AutoSchema):
    @property
    def operation(self) -> Operation:
        spec: Operation = getattr(self.view, self.method.lower()).operation
        return spec

    def get_operation_id(self) -> str:
        name = re.sub("(?<=.)(?=[A-Z])", "_", type(self.view).__name__).lower()
        return f"{self.method.lower()}_{name}"

    def get_tags(self) -> list[str]:
        return [type(self.view).__module__.rpartition(".")[2]]

    def get_summary(self) -> str:
        return self.get_description().partition("\n")[0]

    def get_description(self) -> str:  # type: ignore[override]
        return inspect.getdoc(self.operation.handler) or ""

    def get_auth(self) -> list[dict[str, Any]]:
        return [{"token": []}]

    def get_filter_backends(self) -> list[Any]:
        return [DjangoFilterBackend] if self.method == "GET" and hasattr(self.view, "filterset_class") else []

    def get_override_parameters(self) -> list[Any]:
        parameters: list[Any] = [self.operation.query] if self.operation.query else []
        for name in re.findall("{(.*?)}", self.path):
            parameters.append(OpenApiParameter(name, str, OpenApiParameter.PATH, description=PATH_HELP.get(name, "")))
        if self.method != "GET":
            key = {"type": "string", "maxLength": inputs.IDEMPOTENCY_KEY_LENGTH}
            parameters.append(OpenApiParameter("Idempotency-Key", key, OpenApiParameter.HEADER))
        return parameters

    def get_request_serializer(self) -> Any:
        return self.operation.body

    def get_response_serializers(self) -> Any:
        shape = typing.get_type_hints(self.operation.handler)["return"]
        if typing.get_origin(shape) is Reply:
            (shape,) = typing.get_args(shape)
        if typing.get_origin(shape) is Iterator:
            shape = GenericAlias(list, typing.get_args(shape))
        statuses = (204,) if shape is type(None) else self.operation.statuses
        responses: dict[int | str, Any] = {
            status: None if status == 204 else self._describe(shape) for status in statuses
        }
        refusal = OpenApiResponse(self._describe(ErrorShape), "A refusal. Nothing was changed.")
        return responses | {
            "4XX": refusal,
            503: OpenApiResponse(refusal.response, "Try again in a moment."),
        }

    def _describe(self, shape: Any) -> dict[str, Any]:
        # Imported here to keep it out of every server process's memory.
        from pydantic import TypeAdapter

        # In a list, even the outermost shape becomes a named component.
        schema = TypeAdapter(list[shape]).json_schema(ref_template="#/components/schemas/{model}")
        for name, definition in schema.pop("$defs", {}).items():
            self.registry.register_on_missing(ResolvedComponent(name, ResolvedComponent.SCHEMA, definition, name))  # type: ignore[no-untyped-call]
        described: dict[str, Any] = schema["items"]
        return described


class ClosedInput(OpenApiSerializerExtension):  # type: ignore[no-untyped-call]
    """An input takes no fields but its own and those that it ignores."""

    target_class = inputs.Input
    match_subclasses = True

    def map_serializer(self, auto_schema: AutoSchema, direction: Direction) -> dict[str, Any]:
        schema: dict[str, Any] = auto_schema._map_serializer(self.target, direction, bypass_extensions=True)  # type: ignore[no-untyped-call]
        if not isinstance(self.target, inputs.Query):
            schema["properties"] |= {name: {"description": "Accepted and ignored."} for name in self.target.ignored}
            schema["additionalProperties"] = False
        return schema
