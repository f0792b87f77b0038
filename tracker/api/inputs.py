"""The base of every input: camelCase names, exact types, and no unknown field."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import Any

from django.core.validators import ProhibitNullCharactersValidator
from rest_framework import serializers
from rest_framework.validators import ProhibitSurrogateCharactersValidator

from reviews import limits

IDEMPOTENCY_KEY_LENGTH = 255


class Input(serializers.Serializer[Any]):
    """Declare fields in snake_case. Clients send them in camelCase, and get back what `source` or the name says."""

    # Fields for what Baton leaves out, which Paperclip's clients send anyway.
    ignored: tuple[str, ...] = ()

    def get_fields(self) -> dict[str, serializers.Field[Any, Any, Any, Any]]:
        fields = {}
        for name, field in super().get_fields().items():
            wire_name = re.sub("_(.)", lambda match: match[1].upper(), name)
            if field.source is None and wire_name != name:
                field.source = name
            fields[wire_name] = field
        return fields

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := data.keys() - self.fields.keys() - set(self.ignored)):
            raise serializers.ValidationError({name: ["There is no such field."] for name in sorted(unknown)})
        return super().to_internal_value(data)


class Text(serializers.CharField):
    """A JSON string, kept exactly as it was sent."""

    def __init__(self, max_length: int, **options: Any) -> None:
        super().__init__(max_length=max_length, trim_whitespace=False, **options)
        # The JSON reader has refused both already, and DRF would look at each character in Python.
        slow = (ProhibitNullCharactersValidator, ProhibitSurrogateCharactersValidator)
        self.validators = [validator for validator in self.validators if not isinstance(validator, slow)]

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            self.fail("invalid")
        if not self.allow_blank and data.isspace():
            self.fail("blank")
        return data


class OptionalText(Text):
    """Null means none, and is read as the empty string."""

    def __init__(self, max_length: int, **options: Any) -> None:
        super().__init__(max_length, required=False, allow_null=True, allow_blank=True, **options)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        return super().run_validation(data) or ""


class Id(serializers.UUIDField):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, str):
            self.fail("invalid")
        return super().to_internal_value(data)


class Dollars(serializers.FloatField):
    """A JSON number, rounded to what is stored."""

    def __init__(self, min_value: float) -> None:
        super().__init__(min_value=min_value, max_value=limits.USD, required=False, allow_null=True)

    def to_internal_value(self, data: Any) -> float:
        if type(data) not in (int, float):
            self.fail("invalid")
        return super().to_internal_value(data)

    def run_validation(self, data: Any = serializers.empty) -> Decimal | None:
        amount = super().run_validation(data)
        return None if amount is None else round(Decimal(str(amount)), limits.USD_PLACES)


def token_count(min_value: int) -> serializers.IntegerField:
    return serializers.IntegerField(min_value=min_value, max_value=limits.TOKENS, required=False, allow_null=True)


def one_of(choices: Iterable[str]) -> dict[str, Any]:
    return {"invalid_choice": f"Choose from: {', '.join(choices)}."}


class Choice(serializers.ChoiceField):
    def __init__(self, choices: list[str], **options: Any) -> None:
        super().__init__(choices, error_messages=one_of(choices), **options)


class BoundedList(serializers.ListField):
    """Checks its length before its items, so that a huge list is refused quickly."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, list) and self.max_length is not None and len(data) > self.max_length:
            self.fail("max_length", max_length=self.max_length)
        return super().to_internal_value(data)


def optional_id(**options: Any) -> Id:
    return Id(required=False, allow_null=True, **options)


class Body(Input):
    """A whole request body. Either field does the job of an `Idempotency-Key` header."""

    idempotency_key = OptionalText(IDEMPOTENCY_KEY_LENGTH)
    client_request_id = OptionalText(IDEMPOTENCY_KEY_LENGTH)


class Query(Input):
    """A query string. Unknown parameters are let through, as Paperclip's clients send many."""

    def to_internal_value(self, data: Any) -> Any:
        return super().to_internal_value({name: data[name] for name in self.fields if data.get(name)})


class AgentQuery(Query):
    company_id = Id(required=False, help_text="Tells apart agents with the same urlKey.")


class Limit(serializers.IntegerField):
    """A page size. Asking for more than a page can hold gives a full page."""

    def __init__(self) -> None:
        help_text = f"A page holds {limits.PAGE} rows at most."
        super().__init__(min_value=1, default=limits.DEFAULT_PAGE, help_text=help_text)

    def to_internal_value(self, data: Any) -> int:
        return min(super().to_internal_value(data), limits.PAGE)


class Page(Query):
    limit = Limit()
    offset = serializers.IntegerField(min_value=0, max_value=limits.OFFSET, default=0)


def page(query: dict[str, Any]) -> slice:
    return slice(query["offset"], query["offset"] + query["limit"])


def wait_seconds() -> serializers.FloatField:
    return serializers.FloatField(min_value=0, max_value=limits.WAIT_SECONDS, default=0)


def read(kind: type[Input], data: Any) -> dict[str, Any]:
    return dict(_reader(kind).run_validation(data))


@cache
def _reader(kind: type[Input]) -> Input:
    # Validating keeps no state on a serializer, and building one costs more than most queries.
    return kind()
