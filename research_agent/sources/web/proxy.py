"""The usual proxy variables, read the same way for pages, search and models."""

import contextlib
import ipaddress
import urllib.request

import httpx

from research_agent.core.errors import SetupError
from research_agent.sources.web.tls import tls_context

# With socks5h the proxy looks names up, which is the point of one where DNS is tampered with.
SCHEMES = {"http": "http", "https": "https", "socks": "socks5h", "socks5": "socks5h", "socks5h": "socks5h"}


def proxy_for(url: str) -> str | None:
    """Raises SetupError for a variable that names no usable proxy."""
    target, proxies = httpx.URL(url), urllib.request.getproxies()
    name = target.scheme if target.scheme in proxies else "all"
    if name not in proxies or is_this_machine(url) or _is_excepted(target, proxies.get("no", "")):
        return None
    scheme, _, rest = proxies[name].strip().rpartition("://")
    with contextlib.suppress(httpx.InvalidURL, KeyError):
        proxy = httpx.URL(f"{SCHEMES[scheme.lower() or 'http']}://{rest}")
        if proxy.host and (proxy.port or 0) < 2**16:
            return str(proxy)
    raise SetupError(f"{name.upper()}_PROXY is not a usable proxy. Give http://HOST:PORT or socks5://HOST:PORT.")


def proxy_settings(proxy: str | None) -> httpx.Proxy | None:
    """A proxy that is itself reached over TLS is checked against the same certificates."""
    return httpx.Proxy(proxy, ssl_context=tls_context() if proxy.startswith("https:") else None) if proxy else None


def check_proxies() -> None:
    for scheme in ("http", "https"):
        proxy_for(f"{scheme}://example.org")


def is_this_machine(url: str) -> bool:
    host = httpx.URL(url).host
    with contextlib.suppress(ValueError):
        return (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified
    return host == "localhost"


def _is_excepted(target: httpx.URL, exceptions: str) -> bool:
    """urllib knows the exceptions by name, but not by network."""
    with contextlib.suppress(ValueError):
        networks = [ipaddress.ip_network(entry.strip(), False) for entry in exceptions.split(",") if "/" in entry]
        if any(ipaddress.ip_address(target.host) in network for network in networks):
            return True
    return bool(urllib.request.proxy_bypass(target.netloc.decode()))
