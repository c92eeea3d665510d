"""What a site administrator does to pools, nodes and the scheduler as a whole."""

from typing import Any

from jobs.conf import config
from jobs.domain.access import Actor
from jobs.domain.errors import NotFound, Refused
from jobs.domain.states import BROADCAST_POOL, DEFAULT_POOL
from jobs.models import Node, Pool, Site
from jobs.store import audit, editing
from jobs.store.control import pause_end
from jobs.store.keywords import pool_name, whole_number
from jobs.store.transactions import Wake, writing

MOST_SLOTS = 1000


def save_pool(name: str, slots: Any, actor: Actor, *, version: int | None = None) -> None:
    """Add a pool or change its slots per node. Running jobs finish if the number falls."""
    actor.require()
    name, slots = read_pool(name, slots)
    with writing(Wake.ORDERS):
        pool, created = Pool.objects.select_for_update().get_or_create(name=name, defaults={"slots": slots})
        if created:
            audit.record(actor, "create pool", pool, new={"slots": slots})
        else:
            editing.require_version(pool, version, "pool")
            editing.change(pool, actor, "change pool", {"slots": slots})


def read_pool(name: Any, slots: Any) -> tuple[str, int]:
    values = editing.read(name=(_required_pool_name, name), slots=(whole_number(0, MOST_SLOTS), slots))
    return values["name"], values["slots"]


def _required_pool_name(value: Any) -> str:
    if not (name := pool_name(value)):
        raise ValueError("a pool needs a name")
    return name


def delete_pool(name: str, actor: Actor) -> None:
    actor.require()
    with writing(Wake.ORDERS):
        pool = _lock_pool(name)
        if pool.name in (DEFAULT_POOL, BROADCAST_POOL):
            raise Refused(f"The pool {pool} is built in. Set its slots to 0 instead.")
        audit.record(actor, "delete pool", pool, old={"slots": pool.slots})
        pool.delete()


def set_paused(pool: str | None, paused: bool, actor: Actor, until: Any = None) -> None:
    """Pause or resume a pool, or with None the whole scheduler. That is downtime; Run now still works."""
    actor.require()
    with writing(Wake.ORDERS) as now:
        row = Site.objects.select_for_update().get() if pool is None else _lock_pool(pool)
        values = {"paused": paused, "paused_until": pause_end(until, now)}
        editing.change(row, actor, "pause" if paused else "resume", values)


def set_draining(clone_id: str, draining: bool, actor: Actor) -> None:
    """A draining node finishes its runs and takes no more, until it is resumed or restarted."""
    actor.require()
    with writing(Wake.ORDERS):
        node = Node.objects.select_for_update().filter(clone_id=clone_id, ended=None).first()
        if node is None:
            raise NotFound(f"There is no live node {clone_id}.")
        editing.change(node, actor, "drain node" if draining else "resume node", {"draining": draining})


def adopt(actor: Actor) -> None:
    """Make this database belong to the SCHEDULER_URL that is set now, or to none."""
    actor.require()
    with writing(Wake.ORDERS):
        editing.change(Site.objects.select_for_update().get(), actor, "adopt", {"url": config().url})


def require_own_database() -> None:
    """Refuse a copy of another installation's database. The first SCHEDULER_URL that is set is remembered."""
    url = config().url
    if url and Site.objects.filter(url=None).exists():
        Site.objects.filter(url=None).update(url=url)
    if (owner := Site.objects.get().url) != url:
        raise Refused(
            f"This database belongs to {owner}, and SCHEDULER_URL here is {url or 'not set'}. If it is a "
            "copy whose jobs should run and send mail from here, run: manage.py jobs adopt"
        )


def _lock_pool(name: str) -> Pool:
    if (pool := Pool.objects.select_for_update().filter(name__iexact=name.strip()).first()) is None:
        raise NotFound(f"There is no pool {name}.")
    return pool
