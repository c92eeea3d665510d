from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

from jobs.domain.errors import BadSchedule
from jobs.domain.spellings import did_you_mean


@cache
def zone_names() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


@lru_cache(maxsize=1024)
def find_zone(name: str) -> ZoneInfo:
    """The time zone of that name, in any letter case."""
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        if known := zone_names().get(name.strip().lower().replace(" ", "_")):
            return ZoneInfo(known)
    hint = did_you_mean(name, zone_names().values()) or " Use a name such as Europe/Berlin."
    raise BadSchedule(f"There is no time zone {name!r}.{hint}")
