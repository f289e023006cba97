"""Secrets become salted fingerprints before they reach a disk, so that equal keys still look equal."""

import hmac
import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import unquote, urlsplit

from msgspec import Raw
from platformdirs import user_config_path

from cachescope.model.body import encode, parse, split
from cachescope.model.exchange import LogError

SALT_VARIABLE = "CACHESCOPE_SALT"
REDACTED = "redacted:"

_HARMLESS_HEADER = re.compile(
    r"""accept(-encoding)? | content-(type|length|encoding) | transfer-encoding | user-agent | date | retry-after(-ms)?
    | (anthropic|openai)-(version|beta) | openai-processing-ms | x-goog-api-client | x-app | originator
    | x-stainless-(lang|package-version|runtime|runtime-version|retry-count)
    | (x-|x-client-|x-amzn-|apim-)?request-?id | (x-)?session[-_]id | thread-id
    | x-claude-code-(session|agent|parent-agent)-id
    | (x|anthropic)-ratelimit-[\w-]+ | x-amzn-bedrock-[\w-]+-(count|latency)""",
    re.VERBOSE,
)
_HARMLESS_PARAMETERS = {"alt", "beta", "api-version", "model", "updateMask"}
_KEY_NAME = re.compile(r"^key$|(api|subscription|access)[-_]?key|authorization|token|secret|password", re.IGNORECASE)
_SCHEME = re.compile(r"^(bearer|token|basic) +", re.IGNORECASE)
_ROTATING = ("AWS4-", "eyJ", "ya29.", "sk-ant-oat", "bedrock-api-key-", "auth_tokens/", "ek_")
# Anything shorter, or with no letter, is a placeholder that could be part of an ordinary prompt.
_KEY_LIKE = re.compile(r"(?=[\d.~+/_-]*[a-zA-Z])[\w.~+/=-]{12,}", re.ASCII)

_SECRET_FIELDS = {
    *("authorization", "authorization_token", "authentication", "headers", "extra_headers", "domain_secrets"),
    *("api_key", "apiKey", "apiKeyString", "access_token", "accessToken", "client_secret", "cache_salt"),
    *("aws_secret_access_key", "aws_session_token", "vertex_credentials", "fallback_credit_token"),
}
_HOLDERS = {"resumption", "mcp_servers", "mcpServers", "server_url"}
_LABELS = {"type", "mode", "name", "domain"}
# Schemas, and the arguments and results of calls, are prompt text, whatever their keys are called.
_PROMPT_FIELDS = {"properties", "input_schema", "schema", "$defs", "args", "arguments", "functionResponse", "json"}
_CONVERSATIONS = ("messages", "contents")
_MENTION = re.compile(f'"(?:{"|".join(sorted(_SECRET_FIELDS | _HOLDERS))}|mcp_server)"'.encode())


def stored_salt() -> bytes | None:
    """CACHESCOPE_SALT, or else the one in the user's configuration folder, if it has been made."""
    if salt := os.environ.get(SALT_VARIABLE):
        return salt.encode()
    try:
        return _salt_file().read_bytes().strip()
    except OSError:
        return None


def user_salt() -> bytes:
    """The stored salt, which is made at random on first use."""
    if salt := stored_salt():
        return salt
    file = _salt_file()
    try:
        _create_whole(file, os.urandom(32).hex().encode())
        return file.read_bytes().strip()
    except OSError as error:
        raise LogError(f"{file}: {error.strerror}. Set {SALT_VARIABLE} to any long random text instead.") from error


def _salt_file() -> Path:
    return user_config_path("cachescope") / "salt"


def _create_whole(file: Path, content: bytes) -> None:
    """Of several processes that start at once, one wins, and none sees half a file."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=file.parent, buffering=0) as draft:
        draft.write(content)
        try:
            os.link(draft.name, file)
        except FileExistsError:
            return


class Scrubber:
    """Cleans the parts of one exchange, and remembers the keys that it met so that `echoes` can find them elsewhere."""

    def __init__(self, salt: bytes) -> None:
        self._salt = salt
        self._keys: set[str] = set()

    def fingerprint(self, secret: str, *, rotating: bool = False) -> str:
        """A token that is replaced every few minutes is marked, because a new one is no new account."""
        if secret.startswith(REDACTED):
            return secret
        secret = _SCHEME.sub("", secret)
        digest = hmac.digest(self._salt, secret.encode(errors="backslashreplace"), "sha256")[:8].hex()
        return f"{REDACTED}{'rotating:' if rotating or secret.startswith(_ROTATING) else ''}{digest}"

    def headers(self, headers: Mapping[str, str], url: str = "") -> dict[str, str]:
        clean: dict[str, str] = {}
        for name, value in headers.items():
            name = name.lower()
            if not _HARMLESS_HEADER.fullmatch(name):
                # Vertex takes only OAuth tokens in this header, whatever they look like.
                rotating = name == "x-amz-security-token" or (name == "authorization" and "/publishers/" in url)
                value = self._hide(value, name, rotating=rotating)
            value = value.encode(errors="replace").decode()
            clean[name] = f"{clean[name]}, {value}" if name in clean else value
        return clean

    def url(self, url: str) -> str:
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        pairs = [pair.partition("=") for pair in parts.query.split("&") if pair]
        query = "&".join(
            f"{name}{equals}{value}"
            if name in _HARMLESS_PARAMETERS
            else f"{name}={self._hide(unquote(value), name)}"
            if equals
            else self._hide(name)
            for name, equals, value in pairs
        )
        return parts._replace(netloc=f"{self._hide(login)}@{host}" if login else host, query=query).geturl()

    def request(self, text: bytes) -> bytes:
        """It is written anew only if it holds a secret. Raises ValueError if it is no JSON object."""
        body: dict[str, Any] = split(text)
        clean = {}
        for name, value in body.items():
            if isinstance(value, list) and name not in _SECRET_FIELDS | _HOLDERS:
                clean[name] = value if name in _CONVERSATIONS else [self._slice(item) for item in value]
            else:
                plain = parse(encode(value))
                clean[name] = value if (changed := self._field(name, plain)) == plain else changed
        return text if clean == body else encode(clean)

    def response(self, text: bytes) -> bytes:
        """JSON or an event stream, perhaps cut short. A part that names a secret and cannot be parsed is left out."""
        if not _MENTION.search(text):
            return text
        if text.lstrip()[:1] in (b"{", b"["):
            return self._event(text)
        lines = (line.partition(b":") for line in text.split(b"\n"))
        return b"\n".join(field + colon + self._event(data) for field, colon, data in lines)

    def echoes(self, line: bytes) -> bytes:
        """Errors quote keys, and agents read their own from the environment into the prompt."""
        for key in sorted(self._keys, key=len, reverse=True):
            line = line.replace(key.encode(), self.fingerprint(key).encode())
        return line

    def _hide(self, secret: str, name: str = "key", *, rotating: bool = False) -> str:
        if _KEY_NAME.search(name) and _KEY_LIKE.fullmatch(key := _SCHEME.sub("", secret)):
            self._keys.add(key)
        return self.fingerprint(secret, rotating=rotating)

    def _event(self, text: bytes) -> bytes:
        try:
            return bytes(self._slice(Raw(text)))
        except ValueError:
            return b""

    def _slice(self, text: Raw) -> Raw:
        if not _MENTION.search(text):
            return text
        value = parse(text)
        clean = self._field("", value)
        return text if clean == value else Raw(encode(clean))

    def _field(self, name: str, value: Any, holders: Iterable[str] = ()) -> Any:
        secret = name in _SECRET_FIELDS or (name == "token" and "resumption" in holders)
        if secret:
            return self._leaves(name, value)
        if isinstance(value, str):
            return self.url(value) if name == "server_url" or (name == "url" and holders) else value
        if name in _HOLDERS or (isinstance(value, dict) and value.get("type") == "mcp_server"):
            holders = (*holders, name)
        if isinstance(value, list):
            return [self._field("", item, holders) for item in value]
        if isinstance(value, dict) and name not in _PROMPT_FIELDS and name != "input":
            return {key: self._field(key, item, holders) for key, item in value.items()}
        return value

    def _leaves(self, name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item if key in _LABELS else self._leaves(key, item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._leaves(name, item) for item in value]
        return self._hide(value, name) if isinstance(value, str) else value
