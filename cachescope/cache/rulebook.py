"""From a URL and a model's name to the rules in force."""

import ipaddress
import re
import tomllib
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from importlib.resources import files
from urllib.parse import unquote, urlsplit

import msgspec

from cachescope.model.body import Json
from cachescope.model.rules import Route, Rules

SELECTORS = ("vendor", "provider", "model")
_CLOUD_WRAPPING = re.compile(r"^(?:[a-z-]+\.)?(?:anthropic|amazon|openai|meta|deepseek)\.|@.*$|-v\d+:\d+$|\[1m\]$")


@cache
def _built_in() -> Json:
    return tomllib.loads(files("cachescope.cache").joinpath("rules.toml").read_text("utf-8"))


class RuleBook:
    """The built-in rules, with a user's own rows, model names and hosts laid over them."""

    def __init__(
        self, rows: Iterable[Json] = (), models: Mapping[str, str] | None = None, hosts: Mapping[str, str] | None = None
    ) -> None:
        self._rows = [
            *_built_in()["rules"],
            *({"assumed": False, "source": "your configuration"} | row for row in rows),
        ]
        self._models = dict(models or {})
        self._hosts = [*(hosts or {}).items(), *_built_in()["hosts"].items()]
        self._routes: dict[tuple[str, str | None, str | None], Route] = {}

    def route(self, url: str, model: str | None, answered_as: str | None = None) -> Route:
        """`answered_as` is the response's name for the model, used where the request's is only a deployment's."""
        key = (_origin(url), model, answered_as)
        if key not in self._routes:
            self._routes[key] = self._resolve(*key)
        return self._routes[key]

    def _resolve(self, url: str, model: str | None, answered_as: str | None) -> Route:
        named = unquote(model or answered_as or "unknown")
        named = next((mapped for glob, mapped in self._models.items() if fnmatchcase(named, glob)), named)
        if answered_as and not _vendor(named) and _vendor(answered_as):
            named = answered_as
        address = urlsplit(url)
        host, vendor, plain = address.netloc.rpartition("@")[2].lower(), _vendor(named), plain_name(named)
        provider = self._provider(host, address.hostname or "", vendor)
        if provider == "self-hosted":
            vendor = None
        fields: Json = {}
        for row in self._rows:
            if _selects(row, vendor, provider, plain):
                for name, value in row.items():
                    if name not in SELECTORS:
                        fields[name] = fields.get(name, {}) | value if isinstance(value, dict) else value
        return Route(provider, vendor, plain, named, host, msgspec.convert(fields, Rules))

    def _provider(self, host: str, hostname: str, vendor: str | None) -> str:
        if not host:
            return "bedrock" if vendor == "amazon" else vendor or "unknown"
        for glob, provider in self._hosts:
            if fnmatchcase(hostname, glob) or host == glob:
                return "foundry" if provider == "azure" and vendor == "anthropic" else str(provider)
        return "gateway" if vendor else "self-hosted" if _private(hostname) else hostname


@lru_cache(256)
def _origin(url: str) -> str:
    return "//" + urlsplit(url).netloc


def plain_name(model: str) -> str:
    """`us.anthropic.claude-sonnet-4-5-20250929-v1:0` and `anthropic/claude-sonnet-4.5` are `claude-sonnet-4-5`."""
    name = _CLOUD_WRAPPING.sub("", model.lower().rpartition("/")[2])
    if name.startswith("claude"):
        return re.sub(r"(-\d{8}|-latest)?(-v\d+)?(:\w+)?$", "", name.replace(".", "-"))
    return name


def _vendor(model: str) -> str | None:
    if model.lower().startswith("deepseek-ai/"):  # open weights, on somebody else's servers
        return None
    plain = plain_name(model)
    return next((vendor for vendor, globs in _built_in()["vendors"].items() if _matches(plain, globs)), None)


def _selects(row: Json, vendor: str | None, provider: str, model: str) -> bool:
    return (
        row.get("vendor", vendor) == vendor
        and _matches(provider, row.get("provider", "*"))
        and _matches(model, row.get("model", "*"))
    )


def _matches(name: str, globs: str | list[str]) -> bool:
    return any(fnmatchcase(name, glob) for glob in ([globs] if isinstance(globs, str) else globs))


def _private(hostname: str) -> bool:
    try:
        return ipaddress.ip_address(hostname).is_private
    except ValueError:
        return "." not in hostname or hostname.endswith((".local", ".internal", ".lan", ".svc", ".localhost"))
