"""The demo's stores and jobs. They are timed so that most have run within the first minute."""

from datetime import timedelta
from typing import Any

from jobs.demo import DEMO, commands  # noqa: F401
from jobs.models import AuditEntry, Calendar, Pool, Store, StoreCheck, StoreCommand
from jobs.store import audit, editing, store_commands
from jobs.store.broadcasts import broadcast
from jobs.store.calendars import create_calendar
from jobs.store.cluster import save_pool
from jobs.store.defining import create_job
from jobs.store.orders import schedule_order
from jobs.store.stores import create_store
from jobs.store.transactions import writing

OUTDOOR, GARDEN = "Outdoor store", "Garden store"
_INSTALLED = "install demo"
_CALENDAR = "US business days"
_POOL = "reports"
_STORE_COMMANDS = {
    "ImportStockLevels": ("WeekdaysOnly",),
    "RemindOfCarts": ("CartsAreWaiting", "WeekdaysOnly"),
    "PlaceOrder": (),
}


def install_demo() -> bool:
    """Add the examples, and say so; or do nothing if they were ever added, even if since deleted."""
    with writing():
        editing.take_turns()
        if AuditEntry.objects.filter(action=_INSTALLED).exists():
            return False
        audit.record(DEMO, _INSTALLED, "example stores and jobs")
        _add_surroundings()
        _add_interval_jobs()
        _add_cron_jobs()
        _add_chain()
        _add_broadcasts()
        _add_store_jobs()
        return True


def _add(title: str, command: str, params: str, description: str, *, wait: int = 0, **options: Any) -> int:
    keywords = {"title": title, "command": command, "params": params, "description": description}
    return create_job({**keywords, "start": timedelta(seconds=wait), **options}, DEMO)


def _add_surroundings() -> None:
    """Whatever the database has under the same name already is used as it is."""
    if not Pool.objects.filter(name=_POOL).exists():
        save_pool(_POOL, 2, DEMO)
    if not Calendar.objects.filter(name__iexact=_CALENDAR).exists():
        create_calendar({"name": _CALENDAR, "country": "US", "windows": "Sat-Sun"}, DEMO)
    for name in (OUTDOOR, GARDEN):
        store = Store.objects.filter(identifier__iexact=name).first()
        store_id = store.id if store else create_store(name, DEMO)
        for command, checks in _STORE_COMMANDS.items():
            listed = StoreCommand.objects.filter(store_id=store_id, command=command).first()
            command_id = listed.id if listed else store_commands.add_command(store_id, command, DEMO)
            for check in checks:
                offered = StoreCheck.objects.filter(store_id=store_id, name=check).first()
                check_id = offered.id if offered else store_commands.add_check(store_id, check, DEMO)
                store_commands.arrange_check(command_id, check_id, True, DEMO)


def _add_interval_jobs() -> None:
    about = "A long job. Open its run to follow the progress and output, or kill it from the Monitor."
    _add("Rebuild the search index", "RebuildSearchIndex", "", about, interval="2m", timeout="10m")
    about = "Fails every time, and is retried twice with a growing delay."
    retries: dict[str, Any] = {"retries": 2, "retry_delay": 5, "backoff": True}
    _add("Fetch carrier rates", "FetchCarrierRates", "carrier=parcel-post", about, interval="2m", **retries)
    about = "Reads the ExchangeRates registry, which a worker loads once and again after each refresh."
    _add("Update dollar prices", "UpdatePrices", "currency=USD", about, interval=20, priority=8)
    about = "Paused. Resume it, or use Run now."
    _add("Update sterling prices", "UpdatePrices", "currency=GBP", about, interval="5m", paused=True)
    about = "A one-off job. Use Run now, or choose QUEUED in the Monitor, to bring it forward."
    _add("Full stock count", "ImportStockLevels", "warehouse=central&full=true", about, wait=3600)


def _add_cron_jobs() -> None:
    about = "A cron line, in the pool reports, which has two slots on each node."
    _add("Returns report", "BuildReport", "report=returns", about, cron="* * * * *", pool=_POOL)
    about = "At 08:30 in New York, except at weekends and on public holidays."
    when: dict[str, Any] = {"cron": "30 8 * * *", "timezone": "America/New_York", "calendar": _CALENDAR}
    _add("Morning sales report", "BuildReport", "report=sales", about, pool=_POOL, mail_output=True, **when)
    about = "On the last day of the month in Berlin. After downtime, every missed run is made up."
    when = {"cron": "0 23 L * *", "timezone": "Europe/Berlin", "policy": "all"}
    _add("Monthly tax report", "BuildReport", "report=tax&days=30", about, pool=_POOL, **when)
    about = "Paused, because it would remove the history of every job, your own too. Resume it to do so."
    _add("Remove history after a week", "CleanJob", "days=7", about, cron="0 3 * * *", paused=True)


def _add_chain() -> None:
    about = "The first of a chain of three. It shares the exclusive group ledger with Issue refunds."
    first = _add("Collect payments", "SettlePayments", "step=collect", about, interval="1m", group="ledger")
    about = "Runs after Collect payments has succeeded."
    second = _add("Reconcile payments", "SettlePayments", "step=reconcile", about, after=[first])
    about = "Runs after Reconcile payments has succeeded."
    _add("Post to the ledger", "SettlePayments", "step=post", about, after=[second])
    about = "Due together with Collect payments, but their exclusive group makes them take turns."
    _add("Issue refunds", "SettlePayments", "step=refund", about, interval="1m", group="ledger")


def _add_broadcasts() -> None:
    broadcast({"title": "Warm the page cache", "command": "WarmPageCache"}, DEMO)
    about = "A broadcast on a schedule: every node's workers load the registry again."
    params = "registryName=ExchangeRates"
    _add("Refresh exchange rates", "RefreshRegistry", params, about, wait=15, interval="1m", every_node=True)


def _add_store_jobs() -> None:
    for offset, (store, warehouse) in enumerate({OUTDOOR: "north", GARDEN: "south"}.items()):
        own: dict[str, Any] = {"store": store, "wait": 5 * offset}
        about = "A store job, with one of the commands that the store is allowed."
        _add("Import stock levels", "ImportStockLevels", f"warehouse={warehouse}", about, interval=15, **own)
        about = "Runs only when its check finds waiting carts."
        _add("Cart reminders", "RemindOfCarts", "", about, interval=20, check="CartsAreWaiting", **own)
        about, params = "Its check skips Saturdays and Sundays.", f"warehouse={warehouse}&full=true"
        _add(
            "Nightly stock count",
            "ImportStockLevels",
            params,
            about,
            cron="@daily",
            check="WeekdaysOnly",
            **own,
        )
    order = {"command": "PlaceOrder", "store": OUTDOOR}
    schedule_order(10041, {**order, "start": timedelta(seconds=30), "interval": "1d"}, DEMO)
    schedule_order(10042, {**order, "store": GARDEN, "start": timedelta(days=1), "interval": "1w"}, DEMO)
