"""Keeping web pages out. A page can send requests to a local port, and can point its own name at one."""

from collections.abc import Mapping
from ipaddress import ip_address

_PRIVATE_NAMES = (".internal", ".local", ".localhost", ".svc")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def refusal(headers: Mapping[str, str], listening_on: str) -> str | None:
    """Why a request may not use the proxy, or None if it may."""
    address = headers.get("Host", "").lower()
    host = address[1:].partition("]")[0] if address.startswith("[") else address.partition(":")[0]
    if not (is_loopback(host) or (not is_loopback(listening_on) and _is_private(host, listening_on))):
        return "the Host header does not name this machine"
    # Some WebSocket libraries give the server's own address as their origin.
    foreign = headers.get("Origin", f"http://{address}").lower() != f"http://{address}"
    if foreign or headers.get("Sec-Fetch-Site", "none") != "none":
        return "web pages may not use this proxy"
    return None


def _is_private(host: str, listening_on: str) -> bool:
    """An address, or a name that nobody can register."""
    try:
        return bool(ip_address(host))
    except ValueError:
        return "." not in host or host.endswith(_PRIVATE_NAMES) or host == listening_on.lower()
