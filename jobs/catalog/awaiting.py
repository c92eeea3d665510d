import asyncio
import threading
from collections.abc import Coroutine
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.db import connections


def run_to_end(coroutine: Coroutine[Any, Any, Any]) -> Any:
    """Await an async job. Django runs its queries in a thread, which ends with it, connection and all."""
    query_threads = []

    def close_connections() -> None:
        query_threads.append(threading.current_thread())
        connections.close_all()

    async def awaited() -> Any:
        async with ThreadSensitiveContext():
            try:
                return await coroutine
            finally:
                await sync_to_async(close_connections)()

    try:
        return asyncio.run(awaited())
    finally:
        for thread in query_threads:
            thread.join(timeout=5)  # A worker with a thread left over would be replaced.
