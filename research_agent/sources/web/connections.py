"""The proxy and the TLS context, which are the same for pages, search and models."""

import contextlib
import functools
import ipaddress
import os
import ssl
import urllib.request

import certifi
import httpx

from research_agent.core.errors import SetupError

# With socks5h the proxy looks names up, which is the point of one where DNS is tampered with.
SCHEMES = {"http": "http", "https": "https", "socks": "socks5h", "socks5": "socks5h", "socks5h": "socks5h"}
BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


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


def tls_context() -> ssl.SSLContext:
    name = next(filter(os.environ.get, BUNDLE_VARIABLES), "")
    try:
        context = _context(os.environ.get(name), os.environ.get("SSL_CERT_DIR") or None)
    except OSError as error:
        raise SetupError(f"Cannot load certificates ({error}). {name} must name a PEM file.") from None
    if name and name != "SSL_CERT_FILE":  # the only way to tell the keyless search libraries and the model hub's client
        os.environ["SSL_CERT_FILE"] = os.environ[name]
    return context


@functools.cache
def _context(bundle: str | None, folder: str | None) -> ssl.SSLContext:
    return ssl.create_default_context(cafile=bundle or (None if folder else certifi.where()), capath=folder)
