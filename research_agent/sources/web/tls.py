"""The one TLS context; building one costs more than a request does."""

import functools
import os
import ssl

import certifi

from research_agent.core.errors import SetupError

BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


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
