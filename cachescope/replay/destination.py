"""Where a live request goes, and with which key. No part of a logged URL is trusted for either."""

import os
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, urlsplit

from cachescope.model.display import clip
from cachescope.replay.draft import ReplayError, Request


@dataclass(frozen=True)
class Provider:
    url: str
    key_variable: str
    url_variable: str
    """The official SDK's own name for another base URL."""


ANTHROPIC = Provider("https://api.anthropic.com", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL")
OPENAI = Provider("https://api.openai.com/v1", "OPENAI_API_KEY", "OPENAI_BASE_URL")
_GEMINI = Provider("https://generativelanguage.googleapis.com", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL")
_DEEPSEEK = Provider("https://api.deepseek.com", "DEEPSEEK_API_KEY", "DEEPSEEK_BASE_URL")
_BEDROCK = Provider("", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME")
_VERTEX = Provider("", "GOOGLE_OAUTH_ACCESS_TOKEN", "VERTEX_BASE_URL")
_RESELLERS = {
    "azure": Provider("", "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_BASE_URL"),
    "foundry": Provider("", "ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_BASE_URL"),
    "openrouter": Provider("", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
}

_BY_VENDOR = {"anthropic": ANTHROPIC, "openai": OPENAI, "gemini": _GEMINI, "deepseek": _DEEPSEEK}
_FOREIGN_DIALECTS = {
    (_GEMINI, "chat"): "/v1beta/openai",
    (_DEEPSEEK, "anthropic"): "/anthropic",
    (ANTHROPIC, "chat"): "/v1",
}
_KEPT_HEADERS = ("anthropic-beta", "anthropic-version", "openai-beta")
_PLAIN_VALUE = re.compile(r"[A-Za-z0-9_.,=; -]+")


@dataclass(frozen=True)
class Target:
    """What the user chose."""

    base_url: str | None = None
    key_variable: str | None = None
    timeout: float = 120.0
    max_cost: float | None = None


@dataclass(frozen=True)
class Endpoint:
    """How a request is addressed under some base URL."""

    provider: Provider
    home: str | None
    """The provider's own base URL, if that is where the request was captured."""
    path: str
    headers: dict[str, str]
    key_header: str
    sdk: str


@dataclass(frozen=True)
class Destination:
    endpoint: Endpoint
    base_url: str
    key_variable: str
    chosen_by: str | None
    """The option or variable that named the base URL. None for the provider's own."""

    def __str__(self) -> str:
        """A URL from the environment may be a surprise, so it says where it came from."""
        return self.url + f" (from {self.chosen_by})" * (self.chosen_by == self.endpoint.provider.url_variable)

    @property
    def url(self) -> str:
        return self.base_url + self.endpoint.path

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc

    def key(self) -> str | None:
        key = os.environ.get(self.key_variable, "").strip()
        if not (key.isascii() and key.isprintable()):
            raise ReplayError(f"{self.key_variable} holds characters that no key has.")
        return key or None


def destination(request: Request, target: Target) -> Destination:
    """Raises ReplayError for a request that was captured elsewhere, unless the user says where it goes."""
    found = endpoint(request)
    provider = found.provider
    base_url, chosen_by = target.base_url, "--base-url"
    if not base_url:
        if not found.home:
            place = clip(request.digest.route.host, 80) or "a cloud platform or a server of your own"
            raise ReplayError(
                f"This prompt was captured at {place}, and nothing is sent to an address from a log. "
                "Say where it should go with --base-url."
            )
        # A key that is set beside such a variable belongs to that host, and not to the provider's.
        base_url, chosen_by = os.environ.get(provider.url_variable), provider.url_variable
    variable = target.key_variable or provider.key_variable
    if not base_url:
        return Destination(found, found.home or "", variable, None)
    return Destination(found, _checked(base_url, chosen_by, found), variable, chosen_by)


def endpoint(request: Request) -> Endpoint:
    api, route, body = request.api, request.digest.route, request.body()
    model = quote(unquote(request.digest.options.model or ""), safe="")
    headers = {name: value for name in _KEPT_HEADERS if _PLAIN_VALUE.fullmatch(value := request.headers.get(name, ""))}
    if api == "converse" or (api == "anthropic" and "model" not in body and route.provider != "vertex"):
        path = f"/model/{model}/{'converse' if api == 'converse' else 'invoke'}"
        return Endpoint(_BEDROCK, None, path, headers, "authorization", "openai")
    if route.provider == "vertex" and api in ("anthropic", "gemini"):
        maker, verb = ("anthropic", "rawPredict") if api == "anthropic" else ("google", "generateContent")
        return Endpoint(_VERTEX, None, f"/publishers/{maker}/models/{model}:{verb}", headers, "authorization", "openai")
    maker_of_model = _BY_VENDOR.get(route.vendor or "") if not route.host and "/" not in route.named else None
    own = next((each for each in _BY_VENDOR.values() if urlsplit(each.url).netloc == route.host), maker_of_model)
    home = own.url + _FOREIGN_DIALECTS.get((own, api), "") if own else None
    own = own or _RESELLERS.get(route.provider)
    if api == "anthropic":
        headers = {"anthropic-version": "2023-06-01"} | headers
        return Endpoint(own or ANTHROPIC, home, "/v1/messages", headers, "x-api-key", "anthropic")
    if api in ("gemini", "interactions"):
        path = f"/v1beta/models/{model}:generateContent" if api == "gemini" else "/v1beta/interactions"
        return Endpoint(own or _GEMINI, home, path, headers, "x-goog-api-key", "openai")
    path = "/chat/completions" if api == "chat" else "/responses"
    return Endpoint(own or OPENAI, home, path, headers, "authorization", "openai")


def _checked(base_url: str, name: str, found: Endpoint) -> str:
    """A base URL, taken with or without the version that the SDKs disagree about."""
    try:
        parts = urlsplit(base_url.rstrip("/"))
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and base_url.isprintable()
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment or "@" in parts.netloc or " " in base_url:
        raise ReplayError(f"{name} should look like http://localhost:8080/v1, with no query and no password.")
    if found.path.startswith("/v1"):
        return re.sub(r"/v1(beta)?$", "", parts.geturl())
    versioned = found.path in ("/chat/completions", "/responses")
    return parts.geturl() + ("/v1" if versioned and not parts.path else "")
