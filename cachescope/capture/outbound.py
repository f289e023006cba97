"""The proxy as a client: it adds nothing to a request, never gives up on one, and goes the way the SDKs would."""

import os
import ssl
from base64 import b64encode
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from urllib.request import getproxies, proxy_bypass

import certifi
from aiohttp import BaseConnector, ClientMiddlewareType, ClientSession, ClientTimeout, DummyCookieJar
from multidict import CIMultiDict
from yarl import URL

from cachescope.capture.guard import is_loopback
from cachescope.model.exchange import LogError

HEADER_BYTES = 1 << 20

_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_ONE_HOP = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection"),
    *("te", "trailer", "transfer-encoding", "upgrade", "host", "expect"),
    *("sec-websocket-key", "sec-websocket-accept", "sec-websocket-version", "sec-websocket-extensions"),
    "sec-websocket-protocol",
}


def trust(ca_file: Path | None) -> ssl.SSLContext:
    """The system's authorities (or SSL_CERT_FILE), the usual public ones, and any that a client was told to trust."""
    context = ssl.create_default_context()
    named = [path for name in _CA_VARIABLES if (path := Path(os.environ.get(name, ""))).is_file()]
    for file in filter(None, (certifi.where(), *named, ca_file)):
        try:
            context.load_verify_locations(file)
        except OSError as error:
            raise LogError(f"{file} is not a file of PEM certificates.") from error
    return context


def session(connector: BaseConnector, *middlewares: ClientMiddlewareType) -> ClientSession:
    return ClientSession(
        connector=connector,
        connector_owner=False,
        timeout=ClientTimeout(total=None, sock_connect=None),
        auto_decompress=False,
        cookie_jar=DummyCookieJar(),
        skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        max_line_size=HEADER_BYTES,
        max_field_size=HEADER_BYTES,
        middlewares=middlewares,
    )


@cache
def next_proxy(base: URL) -> str | None:
    """From HTTPS_PROXY and its kin. aiohttp's `trust_env` would do this too, but it adds passwords from ~/.netrc."""
    if (base.scheme == "http" and is_loopback(base.host or "")) or proxy_bypass(base.host_port_subcomponent or ""):
        return None
    proxies = getproxies()
    proxy = proxies.get(base.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")


def onward(headers: Mapping[str, str], base: URL | None = None) -> CIMultiDict[str]:
    """All but the headers that concern one connection. A login in the base URL is sent as the SDKs would send it."""
    named = {name.strip() for name in headers.get("Connection", "").lower().split(",")}
    kept = CIMultiDict(
        pair for pair in headers.items() if (name := pair[0].lower()) not in _ONE_HOP and name not in named
    )
    if base and (base.user or base.password):
        kept["Authorization"] = "Basic " + b64encode(f"{base.user or ''}:{base.password or ''}".encode()).decode()
    return kept
