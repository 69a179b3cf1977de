"""The address on which each host of a job listens, chosen from its interfaces alone."""

import os
import socket
from collections.abc import Callable, Sequence
from ipaddress import IPv4Interface
from typing import NamedTuple

from secateur.common.errors import InputError

LOOPBACK = "127.0.0.1"
VARIABLE = "SECATEUR_INTERFACE"
_FABRICS = "ib", "hsn"  # InfiniBand and Slingshot, which often report no speed


class Interface(NamedTuple):
    """One IPv4 address of a host."""

    name: str
    address: IPv4Interface
    speed: int


def interfaces() -> list[Interface]:
    """List the interfaces of this host that are up."""
    import psutil

    states = psutil.net_if_stats()
    return [
        Interface(name, IPv4Interface(f"{each.address}/{each.netmask or 32}"), states[name].speed)
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if each.family == socket.AF_INET and name in states and states[name].isup
    ]


def choose_addresses(hosts: dict[str, list[Interface]]) -> dict[str, str]:
    """Choose each host's address: on a subnet that all share, or else on interfaces of one name."""
    if len(hosts) == 1:
        return dict.fromkeys(hosts, LOOPBACK)
    wanted = os.environ.get(VARIABLE)
    usable = [
        [each for each in found if not each.address.is_loopback and wanted in ("", None, each.name)]
        for found in hosts.values()
    ]
    for host, found in zip(hosts, usable, strict=True):
        if wanted and not found:
            present = ", ".join(each.name for each in hosts[host] if not each.address.is_loopback)
            raise InputError(f"{VARIABLE} is {wanted!r}, but {host} has only: {present}")
    options = _common(usable, lambda each: each.address.network)
    options = options or _common(usable, lambda each: each.name)
    if not options:
        raise InputError(f"the hosts have no network in common; name an interface in {VARIABLE}")
    best = max(options, key=lambda option: _merit(option[0]))
    return {host: str(each.address.ip) for host, each in zip(hosts, best, strict=True)}


def _common(
    hosts: Sequence[list[Interface]], trait: Callable[[Interface], object]
) -> list[list[Interface]]:
    """List the ways to take an interface with the same trait from each host."""
    tables = [{trait(each): each for each in reversed(found)} for found in hosts]
    shared = [key for key in map(trait, hosts[0]) if all(key in table for table in tables)]
    options = [[table[key] for table in tables] for key in shared]
    # A bridge for containers has the same address on every host, and leads to none of the others.
    return [each for each in options if len({one.address.ip for one in each}) == len(hosts)]


def _merit(interface: Interface) -> tuple[int, ...]:
    address = interface.address
    is_fabric = interface.name.startswith(_FABRICS)
    return not address.is_link_local, is_fabric, address.is_private, interface.speed
