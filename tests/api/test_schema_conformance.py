"""schemathesis against every operation: no 500, and no reply that the schema does not describe.

It calls the API in this process with no worker running, so no address that it invents is ever contacted.
Set BATON_FUZZ_EXAMPLES for a longer run.
"""

import os
from io import StringIO

import pytest
import schemathesis
from django.core import signals
from django.core.management import call_command
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.api.world import one_of_everything
from tracker.server.handlers import FullHandler

pytestmark = pytest.mark.slow

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = int(os.environ.get("BATON_FUZZ_EXAMPLES", "6"))


@pytest.fixture
def reviewer(team):
    return team.qa.run()


@pytest.fixture
def real(team, reviewer):
    return one_of_everything(team) | {"run": reviewer.id}


@pytest.fixture
def api(real, reviewer):
    # The test's transaction must outlive each request. Django's test client undoes this, so the others come first.
    for signal in signals.request_started, signals.request_finished:
        signal.disconnect(close_old_connections)
    yield schemathesis.openapi.from_wsgi("/api/openapi.json", FullHandler())
    for signal in signals.request_started, signals.request_finished:
        signal.connect(close_old_connections)


def test_schema_is_valid():
    schema = StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=schema)
    assert "/api/issues/{issue}/decisions" in schema.getvalue()


def test_every_operation_conforms(team, api, real, reviewer):
    succeeded = set()

    def fuzz(operation):
        valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @settings(
            max_examples=EXAMPLES,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=HealthCheck,
        )
        @given(st.one_of(valid, invalid))
        def check(case):
            case.path_parameters = {name: str(real[name]) for name in case.path_parameters or ()}
            for caller in team.admin, reviewer:
                with transaction.atomic():
                    reply = case.call_and_validate(headers={"Authorization": f"Bearer {caller.token}"}, checks=CHECKS)
                    transaction.set_rollback(True)
                if reply.status_code < 300:
                    succeeded.add(operation.label)

        check()

    operations = [result.ok() for result in api.get_all_operations()]
    for operation in operations:
        fuzz(operation)
    assert len(succeeded) > len(operations) * 0.7
