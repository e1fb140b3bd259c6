"""Where a request comes from."""

import ipaddress
import re

from django.conf import settings
from django.http import HttpRequest


def client_network(request: HttpRequest) -> str:
    """The visitor's address. In IPv6 one visitor has a whole /64."""
    peer: str = request.META.get("REMOTE_ADDR", "")
    # Each proxy appends whom it heard from. Whatever stands before those, the visitor wrote.
    forwarded = request.headers.get("X-Forwarded-For", "").replace(",", " ").split()
    nearest = [*forwarded, peer][-settings.PROXY_COUNT - 1 :]
    # Some proxies add the port.
    with_port = re.fullmatch(r"\[(.+)\](?::\d+)?|([\d.]+):\d+", nearest[0])
    try:
        address = ipaddress.ip_address(with_port[1] or with_port[2] if with_port else nearest[0])
    except ValueError:
        return peer
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)
