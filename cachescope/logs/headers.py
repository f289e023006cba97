"""Headers and URLs as an exchange keeps them: with no secrets, and with one copy of those that repeat."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from cachescope.logs.secrets import REDACTED, Scrubber, stored_salt
from cachescope.model.exchange import WORKSPACE_HEADERS

_CREDENTIAL_NAME = re.compile(r"key|token|auth|secret|password|credential|cookie|signature")
_CREDENTIAL_VALUE = re.compile(r"(?i:bearer|basic) |sk-|AIza|eyJ|ya29\.")
_OF_RESPONSE = ("content-type", *WORKSPACE_HEADERS)
_NOT_OF_REQUEST = ("content-length", "cookie")

Headers = dict[str, str]


def of_request(headers: Headers, *, vetted: bool = True) -> Headers:
    """In the user's own log (`vetted`), what looks like a credential is hidden. In others, all that is unknown."""
    names = _kept(tuple(headers), False)
    return _shared(names, tuple(map(headers.__getitem__, names)), vetted)


def of_response(headers: Headers, *, vetted: bool = True) -> Headers:
    """Only those that say something about the cache. The rest differ in every call."""
    names = _kept(tuple(headers), True)
    return _shared(names, tuple(map(headers.__getitem__, names)), vetted)


@lru_cache(256)
def _kept(names: tuple[str, ...], response: bool) -> tuple[str, ...]:
    if response:
        return tuple(name for name in names if name.lower() in _OF_RESPONSE)
    return tuple(name for name in names if name.lower() not in _NOT_OF_REQUEST)


@lru_cache(1024)
def _shared(names: tuple[str, ...], values: tuple[str, ...], vetted: bool) -> Headers:
    return dict(_header(name, value, vetted) for name, value in zip(names, values, strict=True))


@lru_cache(4096)
def _header(name: str, value: str, vetted: bool) -> tuple[str, str]:
    name = name.lower()
    if value.startswith(REDACTED) or (vetted and not (_CREDENTIAL_NAME.search(name) or _CREDENTIAL_VALUE.match(value))):
        return name, value
    if name == "authorization" and "..." in value:  # a logger's mask hides whether the token rotates
        return name, Scrubber(_salt()).fingerprint(value, rotating=True)
    return name, Scrubber(_salt()).headers({name: value})[name]


@lru_cache(1024)
def url(address: str) -> str:
    """Raises ValueError."""
    return Scrubber(_salt()).url(address) if "?" in address or "@" in address else address


@cache
def _salt() -> bytes:
    """The recorder's salt if there is one, so that a key looks the same in every log. Reading never creates it."""
    return stored_salt() or b"cachescope"


def flatten(headers: Any) -> Headers:
    """From a mapping, perhaps to lists, or a list of pairs or of `{name, value}`. Names come out in lower case."""
    pairs = headers.items() if isinstance(headers, Mapping) else headers if isinstance(headers, list) else ()
    flat: Headers = {}
    for pair in pairs:
        match pair:
            case {"name": name, "value": value} | [name, value] if value is not None:
                text = ", ".join(map(_text, value)) if isinstance(value, list) else _text(value)
                name = _text(name).lower()
                flat[name] = f"{flat[name]}, {text}" if name in flat else text
    return flat


def _text(value: object) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
