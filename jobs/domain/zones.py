from contextlib import suppress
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
    # Listing the zones is slow. Lower-case files, such as localtime, differ from machine to machine.
    with suppress(LookupError, ValueError, OSError):
        if name[:1].isupper():
            return ZoneInfo(name)
    wanted = name.strip().lower().replace(" ", "_")
    if known := zone_names().get(wanted):
        return ZoneInfo(known)
    cities = (f" Did you mean {known}?" for key, known in zone_names().items() if key.endswith(f"/{wanted}"))
    hint = (
        next(cities, "") or did_you_mean(name, zone_names().values()) or " Use a name such as Europe/Berlin."
    )
    raise BadSchedule(f"There is no time zone {name!r:.100}.{hint}")
