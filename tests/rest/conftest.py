import json

import pytest
from django.http import HttpResponse
from django.test import Client

from jobs.store import people, tokens
from tests.support.world import ROOT, world  # noqa: F401


class Caller:
    """`call("POST /jobs", {...})` is the response."""

    def __init__(self, token=None):
        self.token = token
        self.client = Client(enforce_csrf_checks=True, headers=token and {"Authorization": f"Bearer {token}"})

    def __call__(self, request, body=None):
        method, path = request.split(" ", 1)
        data = "" if body is None else body if isinstance(body, bytes) else json.dumps(body)
        response = self.client.generic(method, f"/api{path}", data, "application/json")
        if response.streaming:
            return HttpResponse(response.getvalue(), status=response.status_code, headers=response.headers)
        return response

    def ok(self, request, body=None):
        response = self(request, body)
        assert response.status_code < 300, response.content
        return response.json() if response.content else None

    def refused(self, status, request, body=None):
        response = self(request, body)
        assert response.status_code == status, response.content
        return response.json()


def caller_for(site, key):
    people.enrol_superuser(site.users[key])
    return Caller(tokens.create_token("tests", ROOT, member_id=site.member(key).id).text)


@pytest.fixture
def call(world):  # noqa: F811
    """As a site administrator."""
    return caller_for(world, "site_admin")
