"""Believes X-Forwarded-For and X-Forwarded-Proto from SCHEDULER_TRUSTED_PROXIES, and from no one else."""

from collections.abc import Callable
from ipaddress import IPv4Address, IPv6Address, ip_address

from django.http import HttpRequest, HttpResponse

from jobs.conf import config

Handler = Callable[[HttpRequest], HttpResponse]


def trust_proxies(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        meta = request.META
        if _is_trusted(meta.get("REMOTE_ADDR", "")):
            # Each proxy appends its peer, so only the entries from the right up to a stranger are honest.
            for hop in reversed(meta.get("HTTP_X_FORWARDED_FOR", "").split(",")):
                if not (address := _parse(hop)):
                    break
                meta["REMOTE_ADDR"] = str(address)
                if not _is_trusted(hop):
                    break
        else:
            meta.pop("HTTP_X_FORWARDED_PROTO", None)
        return get_response(request)

    return middleware


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    try:
        address = ip_address(text.strip())
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def _is_trusted(text: str) -> bool:
    address = _parse(text)
    return address is not None and any(address in network for network in config().trusted_proxies)
