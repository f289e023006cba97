"""Where the proxy sends each path, and the variables that point clients at it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from yarl import URL

from cachescope.capture.guard import is_loopback
from cachescope.model.exchange import LogError

# A route's name, the variable that its clients read, and its default. Those with none exist only when they are set.
_KNOWN = (
    ("anthropic", "ANTHROPIC_BASE_URL", "https://api.anthropic.com"),
    ("openai", "OPENAI_BASE_URL", "https://api.openai.com/v1"),
    ("gemini", "GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com"),
    ("deepseek", "DEEPSEEK_BASE_URL", "https://api.deepseek.com"),
    ("openrouter", "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1"),
    ("azure", "AZURE_OPENAI_ENDPOINT", None),
    ("foundry", "ANTHROPIC_FOUNDRY_BASE_URL", None),
    ("vertex", "ANTHROPIC_VERTEX_BASE_URL", None),
    ("anthropic-api-base", "ANTHROPIC_API_BASE", None),
    ("anthropic-api-url", "ANTHROPIC_API_URL", None),
    ("openai-api-base", "OPENAI_API_BASE", None),
)
# Some frameworks read these older names, but only where the SDK's own is unset.
_OLDER = {"ANTHROPIC_BASE_URL": ("ANTHROPIC_API_BASE", "ANTHROPIC_API_URL"), "OPENAI_BASE_URL": ("OPENAI_API_BASE",)}
# Claude Code turns these off behind any base URL but Anthropic's, which changes the tools that it sends.
_CLAUDE_CODE_DIRECT = {"ENABLE_TOOL_SEARCH": "true", "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1"}
_CLAUDE_CODE_CLOUDS = ("CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY")
_CLOUDS = (
    *("ANTHROPIC_BEDROCK_BASE_URL", "ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "ANTHROPIC_AWS_BASE_URL"),
    *("ANTHROPIC_GOOGLE_CLOUD_BASE_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "GOOGLE_VERTEX_BASE_URL"),
)
_VERSIONED_CLOUDS = ("ANTHROPIC_VERTEX_BASE_URL", "AWS_BEDROCK_BASE_URL")
_KEYS = ("ANTHROPIC", "OPENAI", "GEMINI", "DEEPSEEK", "OPENROUTER")


@dataclass(frozen=True)
class Upstream:
    base: URL
    variable: str | None = None

    @cached_property
    def address(self) -> str:
        """With no password or query, so it can be shown."""
        return f"{self.base.origin()}{self.base.raw_path.rstrip('/')}"

    @property
    def version(self) -> str:
        return "/v1" if self.address.endswith("/v1") else ""

    def url(self, target: str) -> str:
        """`target` is a path and query as they were sent. A `/v1` that both it and the base have counts once."""
        url = self.address + (target.removeprefix(self.version) if target.startswith("/v1/") else target)
        query = self.base.raw_query_string
        return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


@dataclass(frozen=True)
class Routes:
    named: Mapping[str, Upstream]
    """Each takes the paths that begin with its name."""
    rest: Upstream | None = None
    warnings: Sequence[str] = ()

    def resolve(self, target: str) -> tuple[Upstream, str] | None:
        """The upstream and its URL. No request can name a host of its own."""
        if not (first := re.match(r"/([^/?]*)", target)):
            return None
        if upstream := self.named.get(first[1]):
            return upstream, upstream.url(target[first.end() :])
        return (self.rest, self.rest.url(target)) if self.rest else None

    def variables(self, proxy: str, environ: Mapping[str, str]) -> dict[str, str]:
        """What to set in `environ`, so that clients call the proxy and otherwise behave as they did."""
        variables, upstreams = {}, {}
        for name, variable, default in _KNOWN:
            if (upstream := self.named.get(name)) and upstream.variable:
                variables[variable], upstreams[name] = f"{proxy}/{name}{upstream.version}", upstream
            elif self.rest and (default or environ.get(variable)):
                versioned = (default or environ[variable]).rstrip("/").endswith("/v1")
                bare = self.rest.version or self.rest.base.path == "/"
                variables[variable], upstreams[name] = proxy + ("/v1" if versioned and bare else ""), self.rest
        direct = "anthropic" in upstreams and upstreams["anthropic"].base.host == "api.anthropic.com"
        if direct and not any(map(environ.get, _CLAUDE_CODE_CLOUDS)):
            variables |= {name: value for name, value in _CLAUDE_CODE_DIRECT.items() if name not in environ}
        return variables | _bypass(proxy, environ)


def routes(given: Iterable[str], environ: Mapping[str, str], port: int) -> Routes:
    """`given` holds `URL` for all traffic, or `NAME=URL` for one route. `port` is the proxy's own."""
    chosen = {}
    for text in given:
        name, url = match.groups() if (match := re.fullmatch(r"([\w-]+)=(.*)", text)) else ("", text)
        if not (base := _parse(url)) or _is_own(base, port):
            raise LogError("--upstream must be another server's URL, such as https://gateway.example/v1.")
        chosen[name] = base
    rest = chosen.pop("", None)
    named, warnings, in_dotenv = {}, [], _dotenv_names()
    for name, variable, default in _KNOWN:
        value, older = environ.get(variable), _OLDER.get(variable, ())
        if name in chosen:
            named[name] = Upstream(chosen.pop(name), variable)
        elif rest:
            continue
        elif value and (base := _parse(value)) and not _is_own(base, port):
            named[name] = Upstream(base, variable)
        elif default:
            # To set the variable would take the calls, and their key, away from a gateway that is named elsewhere.
            unknown = not _parse(value) if value else not in_dotenv.isdisjoint((variable, *older))
            keep_away = unknown or (not value and any(map(environ.get, older)))
            named[name] = Upstream(URL(default), None if keep_away else variable)
            if unknown:
                warnings.append(
                    f"{variable} is left alone, as {'it is no URL' if value else '.env names a base URL'}. "
                    f"To record those calls, add --upstream {name}=URL."
                )
    named |= {name: Upstream(base) for name, base in chosen.items()}
    return Routes(named, Upstream(rest) if rest else None, warnings)


def sandbox_variables(proxy: str) -> dict[str, str]:
    """Stand-in keys, and the cloud clients too, so that no call meant for the sandbox is paid for."""
    clouds = dict.fromkeys(_CLOUDS, proxy) | dict.fromkeys(_VERSIONED_CLOUDS, f"{proxy}/v1")
    return clouds | {f"{provider}_API_KEY": "sandbox" for provider in _KEYS}


def _parse(text: str) -> URL | None:
    try:
        url = URL(text.strip())
        return url if url.scheme in ("http", "https") and url.host and url.port else None
    except ValueError:
        return None


def _dotenv_names() -> set[str]:
    """Only the names: a file that came with somebody's repository must not choose where keys are sent."""
    file = Path(".env")
    text = file.read_text(errors="replace") if file.is_file() and os.access(file, os.R_OK) else ""
    return set(re.findall(r"^[ \t]*(?:export +)?(\w+) *= *[\"']?[\w$]", text, re.MULTILINE))


def _is_own(url: URL, port: int) -> bool:
    return url.port == port and is_loopback(url.host or "")


def _bypass(proxy: str, environ: Mapping[str, str]) -> dict[str, str]:
    """A client that is told to use a company's proxy must not ask that one for ours."""
    if not any(environ.get(name) for name in environ if re.fullmatch("(https?|all)_proxy", name, re.IGNORECASE)):
        return {}
    listed = environ.get("no_proxy") or environ.get("NO_PROXY") or ""
    if listed == "*":
        return {}
    return dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(filter(None, (listed, URL(proxy).host))))
