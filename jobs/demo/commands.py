"""The demo's commands. They act out a shop's background work, and touch nothing."""

import asyncio
import logging
import random
import time
from typing import Literal

from jobs.api import Run, check, command, registry

logger = logging.getLogger(__name__)

_DEPARTMENTS = ("tents", "boots", "lamps", "stoves", "maps", "seeds", "planters", "tools", "hoses", "benches")


def _work(seconds: float) -> None:
    time.sleep(seconds * random.uniform(0.7, 1.3))


@registry("ExchangeRates")
def exchange_rates() -> dict[str, float]:
    """What a euro buys in each currency that the stores accept."""
    print("Loading the exchange rates into this worker.")
    return {"USD": round(random.uniform(1.05, 1.15), 4), "GBP": round(random.uniform(0.82, 0.88), 4)}


@command("UpdatePrices")
def update_prices(run: Run, currency: Literal["USD", "GBP"] = "USD") -> int:
    """Convert the price list with the rates in the ExchangeRates registry."""
    print(f"1 EUR = {exchange_rates()[currency]} {currency}")
    _work(1)
    return random.randint(200, 900)


@command("ImportStockLevels")
def import_stock_levels(run: Run, warehouse: str, full: bool = False) -> int:
    """Copy stock levels from a warehouse. Returns the number of items that changed."""
    changed = random.randint(2000, 3000) if full else random.randint(5, 120)
    _work(2)
    print(f"{changed} items changed in the {warehouse} warehouse.")
    return changed


@command("RebuildSearchIndex")
def rebuild_search_index(run: Run, seconds: int = 90) -> int:
    """Index the catalog a batch at a time, reporting progress."""
    indexed, batches = 0, max(seconds, 1)
    for batch in range(batches):
        department = _DEPARTMENTS[batch * len(_DEPARTMENTS) // batches]
        run.progress(batch / batches, f"Indexing {department}")
        indexed += (count := random.randint(300, 500))
        print(f"Batch {batch + 1} of {batches}: {count} {department}, {indexed:,} products so far")
        _work(1)
    return indexed


@command("FetchCarrierRates")
def fetch_carrier_rates(run: Run, carrier: str) -> None:
    """Always fails, to show retries, error pages and failure mail."""
    print(f"Asking {carrier} for today's rates (attempt {run.attempt}).")
    _work(1)
    raise ConnectionError(f"{carrier} answered 503 Service Unavailable (the demo makes this job fail)")


@command("SettlePayments")
def settle_payments(run: Run, step: Literal["collect", "reconcile", "post", "refund"]) -> int:
    """One step of the books. Returns the number of payments."""
    count = random.randint(10, 60)
    _work(4)
    print(f"{step.capitalize()}: {count} payments.")
    return count


@command("BuildReport")
def build_report(run: Run, report: Literal["sales", "returns", "tax"] = "sales", days: int = 1) -> str:
    """Summarise the last few days. Returns the report's name."""
    for part, name in enumerate(_DEPARTMENTS):
        run.progress(part / len(_DEPARTMENTS), name)
        print(f"{name:10}{random.uniform(100, 4000) * days:12,.2f}")
        _work(0.5)
    return f"{report}-{run.due:%Y-%m-%d}"


@command("WarmPageCache")
async def warm_page_cache(run: Run) -> int:
    """Render every department's page at once. An async command."""

    async def render(department: str) -> None:
        await asyncio.sleep(random.uniform(0.1, 1))
        print(f"Rendered /{department}/")

    await asyncio.gather(*map(render, _DEPARTMENTS))
    return len(_DEPARTMENTS)


@command("RemindOfCarts")
def remind_of_carts(run: Run, older_than_hours: int = 4) -> int:
    """Remind customers of carts that they left. Returns the number of carts."""
    count = random.randint(1, 15)
    _work(1)
    logger.info("Found %d carts older than %d hours in store %d.", count, older_than_hours, run.store_id)
    return count


@check("CartsAreWaiting")
def carts_are_waiting(run: Run) -> bool:
    """Says yes about two times in three."""
    return random.random() < 2 / 3


@command("PlaceOrder")
def place_order(run: Run, orderId: int) -> None:
    """Place a scheduled order."""
    _work(1)
    print(f"Placed order {orderId} in store {run.store_id}.")
