"""Which addresses and domains pages may be read from."""

import ipaddress
import re
from collections.abc import Sequence
from dataclasses import dataclass

from research_agent.core.outcomes import CallFailed
from research_agent.core.text import urls

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_CARRY_IPV4 = [ipaddress.ip_network(prefix) for prefix in ("::ffff:0:0/96", "64:ff9b::/96")]
_PROXY_RANGE = ipaddress.ip_network("198.18.0.0/15")
_LOCAL_NAME = re.compile(r"[^.]*|.*\.(localhost|local|localdomain|internal|intranet|corp|lan|home|home\.arpa)")


def is_public(address: Address) -> bool:
    if any(address in network for network in _CARRY_IPV4):
        address = ipaddress.IPv4Address(int(address) & 0xFFFFFFFF)
    if isinstance(address, ipaddress.IPv6Address):
        if address.is_site_local:
            return False
        address = address.sixtofour or address
    return address.is_global and not address.is_multicast and not address.is_reserved


@dataclass(frozen=True)
class Guard:
    allow_private: tuple[str, ...] = ()
    allow_domains: tuple[str, ...] = ()
    block_domains: tuple[str, ...] = ()

    def permits_domain(self, url: str) -> bool:
        allowed = not self.allow_domains or urls.in_domains(url, self.allow_domains)
        return allowed and not urls.in_domains(url, self.block_domains)

    def permits_address(self, host: str, address: Address, port: int) -> bool:
        networks = (ipaddress.ip_network(entry) for entry in self.allow_private if "/" in entry)
        is_named = self._names(port, host, str(address), f"[{address}]")
        return is_public(address) or is_named or any(address in network for network in networks)

    def check_domain(self, url: str) -> None:
        if not self.permits_domain(url):
            raise CallFailed("not_allowed", f"{urls.hostname(url)} is outside the allowed domains")

    def check_addresses(self, url: str, found: Sequence[Address]) -> list[Address]:
        """Those that may be connected to. None are found for a name that only a proxy can look up."""
        host, port = urls.hostname(url), urls.port(url)
        permitted = [address for address in found if self.permits_address(host, address, port)]
        if permitted or not (found or (_LOCAL_NAME.fullmatch(host) and not self._names(port, host))):
            return permitted
        if any(address in _PROXY_RANGE for address in found):
            fix = f"as some proxies make every site; --allow-private {_PROXY_RANGE} permits the range"
            raise CallFailed("blocked_address", f"{host} is in {_PROXY_RANGE}, {fix}")
        name = f"[{host}]" if ":" in host else host
        raise CallFailed("blocked_address", f"{host} is a private address; --allow-private {name}:{port} permits it")

    def _names(self, port: int, *names: str) -> bool:
        return not {*names, *(f"{name}:{port}" for name in names)}.isdisjoint(self.allow_private)
