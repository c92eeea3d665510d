import pytest
from django.urls import reverse


@pytest.fixture
def get(world):
    def get(role, name, *args, **query):
        return world.client(role).get(reverse(f"console:{name}", args=args), query, follow=True)

    return get


@pytest.fixture
def post(world):
    def post(role, name, /, *args, query="", **data):
        address = reverse(f"console:{name}", args=args) + query
        return world.client(role).post(address, data, follow=True, headers={"Referer": "/tokens/"})

    return post
