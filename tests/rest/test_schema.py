"""Schemathesis: no server error, and no answer outside the schema. FUZZ_EXAMPLES=300 makes it a long run."""

import os

import pytest
import schemathesis
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from tests.rest.test_roles import bodies, prepare, request_for

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 3))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


@pytest.fixture
def application():
    for signal in (request_started, request_finished):  # They would end the test's transaction.
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.mark.parametrize("share", range(2))
def test_no_request_breaks_the_contract(world, call, application, share):
    headers = {"Authorization": f"Bearer {call.token}"}
    schema = schemathesis.openapi.from_wsgi("/api/openapi.json", application, headers=headers)
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 80
    for operation in operations[share::2]:
        with transaction.atomic():
            fuzz(operation, world, headers)
            transaction.set_rollback(True)


def fuzz(operation, world, headers):
    name = operation.definition.raw["operationId"]
    real_path = request_for(name, world, world.shop, **prepare(name, world))[0].split()[1].partition("?")[0]
    pairs = zip(operation.path.removeprefix("/api").split("/"), real_path.split("/"), strict=True)
    real_ids = {template.strip("{}"): value for template, value in pairs if template != value}
    real_body = bodies(world.shop).get(name, {})
    cases = st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in GenerationMode))

    @given(cases, st.booleans(), st.data())
    @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    def check(case, is_random, data):
        if not is_random:  # Random ids stop at 404, and many random values at the first bad one.
            case.path_parameters = real_ids
            if isinstance(case.body, dict) and real_body:
                kept = [data.draw(st.sampled_from(list(case.body.items())))] if case.body else []
                case.body = real_body | dict(kept)
        with transaction.atomic():
            case.call_and_validate(headers=headers, checks=CHECKS)
            transaction.set_rollback(True)

    check()
