"""A small site with a row of every kind in two stores. All that belongs to the second has MARKER in it."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.contrib.auth import get_user_model
from django.test import Client
from django.utils import timezone

from jobs import api
from jobs.domain.access import Actor
from jobs.models import BroadcastRun, Grant, Health, Member, Node, Notification, Run, RunError, Tally
from jobs.reports.access import actor_for
from jobs.store import calendars, store_commands, stores, tokens

MARKER = "zqxmarker"
ROOT = Actor("test", "test")


class World:
    def __init__(self):
        self.now = timezone.now()
        self.users = {}
        self.calendar = calendars.create_calendar({"name": "Christmas", "dates": "2030-12-25"}, ROOT)
        self.node = self.add_node("alpha-1")
        self.shop, self.other = self._add_store("outdoor"), self._add_store(MARKER)
        self.add_user("root", is_superuser=True, is_staff=True)
        self.add_user("site_admin", 0, "administrator")
        self.add_user("site_viewer", 0, "viewer")
        self.add_user("shop_admin", self.shop.id, "administrator")
        self.add_user("shop_viewer", self.shop.id, "viewer")
        self.add_user("other_admin", self.other.id, "administrator", username=f"{MARKER}-admin")
        self.add_user("nobody", is_staff=True)
        self.shop.token = tokens.create_token("outdoor token", self.actor("shop_admin")).id
        self.other.token = tokens.create_token(f"{MARKER} token", self.actor("other_admin")).id
        self.site_job = api.schedule("Work", title=f"{MARKER} of the site", interval=3600)
        self.broadcast = api.broadcast("Work", title=f"{MARKER} everywhere")
        self.broadcast_run = BroadcastRun.objects.create(
            job_id=self.broadcast, clone_id="alpha-1", node=self.node, state="R", started=self.now
        ).id

    def add_node(self, clone_id, **fields):
        usual = {"host": "alpha", "pid": 1, "release": "1.0", "key_digest": "a", "lease": 600}
        times = {"started": self.now, "heartbeat": self.now}
        return Node.objects.create(clone_id=clone_id, commands=["Work"], **usual | times | fields)

    def add_user(self, key, store_id=None, role=None, **fields):
        fields = {"username": key} | fields
        user = get_user_model().objects.create_user(
            password="x", email=f"{fields['username']}@example.com", **fields
        )
        if role:
            Grant.objects.create(member=Member.objects.create(user=user), store_id=store_id, role=role)
        self.users[key] = user
        return user

    def actor(self, key):
        return actor_for(self.users[key], "test")

    def member(self, key):
        return Member.objects.get(user=self.users[key])

    def client(self, key):
        client = Client()
        if key != "anonymous":
            client.force_login(self.users[key], "django.contrib.auth.backends.ModelBackend")
        return client

    def _add_store(self, name):
        store = SimpleNamespace(id=stores.create_store(name, ROOT))
        store.command = store_commands.add_command(store.id, "Work", ROOT)
        store.check = store_commands.add_check(store.id, "Yes", ROOT, label=f"{name} is open")
        store_commands.arrange_check(store.command, store.check, True, ROOT)
        soon = {"store": store.id, "start": timedelta(hours=1)}
        store.job = api.schedule(
            "Work",
            {"say": name},
            title=f"{name} job",
            interval=3600,
            check="Yes",
            calendar="Christmas",
            **soon,
        )
        store.order = 7000 + store.id
        store.order_job = api.schedule_order(store.order, "Work", title=f"{name} order", **soon)
        times = dict.fromkeys(("start", "started", "ended"), self.now - timedelta(minutes=5))
        store.run = Run.objects.create(
            job_id=store.job, store_id=store.id, state="CF", reason="error", **times
        ).id
        RunError.objects.create(run_id=store.run, text=f"{name} broke")
        Health.objects.update_or_create(job_id=store.job, defaults={"failures": 1, "last_failed": self.now})
        Tally.objects.create(
            store_id=store.id, hour=self.now.replace(minute=0, second=0, microsecond=0), runs=3
        )
        store.notification = Notification.objects.create(
            job_id=store.job,
            store_id=store.id,
            kind="failure",
            state="failed",
            destination=f"{name}@example.com",
            subject=f"{name} failed",
            body=f"{name} broke",
            **dict.fromkeys(("created", "due", "next_attempt"), self.now),
        ).id
        return store


@pytest.fixture
def world(db):
    return World()
