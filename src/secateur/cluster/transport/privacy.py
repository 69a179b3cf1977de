"""Which of Dask's addresses may be called. Whoever answers can run code on this machine."""

import ipaddress
import os

VARIABLE = "SECATEUR_INSECURE_CLUSTER"
_PRIVATE = "tls", "wss", "gateway", "inproc"  # over TLS, or within this process


def may_call(address: str) -> bool:
    """Whether it has TLS, is on this machine, or has the user's consent. No name is looked up."""
    protocol, _, place = address.rpartition("://")
    host = place.rpartition(":")[0].strip("[]")
    return protocol in _PRIVATE or _is_loopback(host) or os.environ.get(VARIABLE) == "1"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
