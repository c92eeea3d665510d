"""The work, and the edits that people make meanwhile."""

import time
from collections import Counter
from contextlib import suppress

from django.contrib.auth import get_user_model
from django.db import connection
from django.test import Client

from jobs import api

SENDER = "owner@example.com"
_ONE_OFFS = (
    (890, {}),
    (30, {"check": "Willing"}),
    (20, {"check": "Unwilling"}),
    (45, {"params": {"seconds": 0.3}}),
    (5, {"params": {"seconds": 1, "child": True}}),
    (2, {"params": {"seconds": 8}}),
    (4, {"params": {"fail": 1}}),
    (1, {"params": {"fail": 9}}),
    (2, {"params": {"crash": 1}}),
    (1, {"params": {"seconds": 5}, "timeout": 1}),
)
_SQL_EDITS = (
    "UPDATE schconfig SET sccinterval = 7 - sccinterval WHERE sccjobrefnum = %s",
    "UPDATE schactive SET scsprefstart = CURRENT_TIMESTAMP WHERE scsjobnbr = %s",
    "UPDATE schactive SET scsstate = 'I' WHERE scsjobnbr = %s",
    "DELETE FROM schactive WHERE scsjobnbr = %s",
)


class Load:
    def __init__(self, random, rate):
        self._random, self._rate = random, rate
        self._fed = time.monotonic()
        self.one_offs = []  # Those whose commit was acknowledged.
        self.edits = Counter()
        self._browser = Client(headers={"Host": "localhost"})
        self._browser.force_login(get_user_model().objects.create_superuser("chaos"))
        # These are never edited, so each of their due times must have its run.
        self.steady = [self._recurring({"seconds": 0.1}, interval=2, policy=1) for _ in range(3)]
        self.edited = [
            self._recurring({"seconds": seconds, "child": child}, interval=3, check=check)
            for seconds, child, check in (
                (0.5, False, "Willing"),
                (2, True, None),
                (9, False, None),
                (9, True, None),
            )
        ]

    def feed(self):
        now, random = time.monotonic(), self._random
        seconds, self._fed = min(now - self._fed, 3), now
        weights, kinds = zip(*_ONE_OFFS, strict=True)
        self.one_offs += api.schedule_many(
            {"command": "Chaos", "sender": SENDER, "retries": random.choice((0, 2, 2)), **kind}
            for kind in random.choices(kinds, weights, k=int(seconds * self._rate + random.random()))
        )
        if random.random() < seconds / 10:
            api.broadcast("Everywhere", sender=SENDER)
        if random.random() < seconds * min(self._rate / 100, 1):
            self._edit(random.choice(self.edited))

    def stop(self):
        for job in (*self.steady, *self.edited):
            api.delete(job)

    def _recurring(self, params, **options):
        return api.schedule("Chaos", params, sender=SENDER, retries=1, **options)

    def _edit(self, job):
        ways = {"by SQL": self._by_sql, "through the API": self._by_api, "in the console": self._in_console}
        way = self._random.choice(list(ways))
        ways[way](job)
        self.edits[way] += 1

    def _by_sql(self, job):
        with connection.cursor() as cursor:
            cursor.execute(self._random.choice(_SQL_EDITS), [job])

    def _by_api(self, job):
        with suppress(api.Refused):  # Such as a kill of a job that is not running.
            self._random.choice((api.run_now, api.kill, api.pause, api.resume, api.resume, self._rank))(job)

    def _rank(self, job):
        api.change(job, priority=self._random.randint(1, 10))

    def _in_console(self, job):
        action = self._random.choice(("run", "pause", "resume", "resume"))
        response = self._browser.post("/jobs/act/?store=0", {"action": action, "job": job})
        assert response.status_code == 302 and "sign-in" not in response.url, response
        self._browser.cookies.pop("messages", None)  # As if they had been shown.
