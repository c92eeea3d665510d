"""Requests pages through Django's whole stack, without a socket. Reads addresses, and prints figures."""

import json
import sys
import time
import tracemalloc

import django

django.setup()

from django.contrib.auth import get_user_model  # noqa: E402
from django.db import connection  # noqa: E402
from django.http import HttpResponseBase  # noqa: E402
from django.test import Client  # noqa: E402
from django.test.utils import CaptureQueriesContext  # noqa: E402

from jobs.reports.access import actor_for  # noqa: E402
from jobs.store.tokens import create_token  # noqa: E402

_REPEATS = 7


def signed_in() -> Client:
    user, _ = get_user_model().objects.get_or_create(username="benchmark", is_superuser=True, is_staff=True)
    client = Client(headers={"Host": "localhost"})
    client.force_login(user)
    client.defaults["HTTP_AUTHORIZATION"] = f"Bearer {create_token('benchmark', actor_for(user, 'cli')).text}"
    return client


def fetch(client: Client, address: str) -> HttpResponseBase:
    if (response := client.get(address)).status_code != 200:
        sys.exit(f"{address} answered {response.status_code}")
    return response


def time_page(client: Client, address: str) -> tuple[float, int]:
    """The milliseconds of its quickest request, and the number of queries."""
    fetch(client, address)
    with CaptureQueriesContext(connection) as queries:
        fetch(client, address)
    count, times = len(queries), []
    for _ in range(_REPEATS):
        began = time.perf_counter()
        fetch(client, address)
        times.append(1000 * (time.perf_counter() - began))
    return min(times), count


def export_peak(client: Client, address: str) -> float:
    """The most MiB that Python holds while the export streams."""
    tracemalloc.start()
    for _ in fetch(client, address):
        pass
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


if __name__ == "__main__":
    wanted, browser = json.load(sys.stdin), signed_in()
    figures = {
        "pages": [time_page(browser, address) for address in wanted["pages"]],
        "exports": [export_peak(browser, address) for address in wanted["exports"]],
    }
    json.dump(figures, sys.stdout)
