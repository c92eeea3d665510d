"""Our PostgreSQL functions.

A function keeps its plans without prepared statements, which PgBouncer would break, and can pin them: tables
here grow from empty to huge faster than their statistics.
"""

from collections.abc import Callable
from functools import cached_property
from zlib import crc32


class Function:
    """Decorates what returns the definition, from the parameters on."""

    def __init__(self, definition: Callable[[], str]) -> None:
        self._definition = definition

    @cached_property
    def name(self) -> str:
        """It changes with the text, so that nodes of two releases can run side by side."""
        return f"sch_{self._definition.__name__}_{crc32(self._definition().encode()):08x}"

    def create_sql(self) -> str:
        return f"CREATE OR REPLACE FUNCTION {self.name}{self._definition()}"


PINNED_PLANS = """LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan SET jit = off
                  SET enable_seqscan = off SET enable_bitmapscan = off"""
