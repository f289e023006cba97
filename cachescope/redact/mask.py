"""JSON with nothing left in it but its shape and what the allow-list names."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote, urlsplit

from cachescope.apis.anthropic import BILLING_LINE
from cachescope.model.rules import Route
from cachescope.redact import terms
from cachescope.redact.filler import Filler

_WORD = re.compile(r"[^-_./:@,\[\]]+")


class Mask:
    def __init__(self, filler: Filler) -> None:
        self._filler = filler
        self.term = lru_cache(4096)(self._term)

    def value(self, value: Any, field: str = "", *, prompt: bool = False) -> Any:
        """The value of a listed field. Less survives in a prompt than in the settings and counts around it."""
        match value:
            case dict():
                return dict(self.item(key, inner, prompt=prompt) for key, inner in value.items())
            case list():
                return [self.value(inner, field, prompt=prompt) for inner in value]
            case str() if terms.holds_terms(field, value, prompt):
                return self.term(value)
            case str() if field in terms.PATTERNS and terms.PATTERNS[field].fullmatch(value):
                return value
            case str() if value.startswith(BILLING_LINE):  # the provider strips a block that begins so
                return BILLING_LINE + self._filler.text(value)[len(BILLING_LINE) :]
            case int() | float() if not prompt and terms.COUNTS.search(field):
                return value
        return self.data(value)

    def item(self, key: str, value: Any, *, prompt: bool = False) -> tuple[str, Any]:
        field = terms.field(key)
        if field is None:
            return self._filler.text(key), self.data(value)
        if terms.holds_data(field, value):
            return key, self.data(value)
        return key, self.value(value, field, prompt=prompt or field == "content")

    def data(self, value: Any) -> Any:
        """Keys, strings and numbers are all replaced."""
        match value:
            case str():
                return self._filler.text(value)
            case dict():
                return {self._filler.text(key): self.data(inner) for key, inner in value.items()}
            case list():
                return [self.data(inner) for inner in value]
            case bool() | None:
                return value
        return self._filler.number(value)

    def _term(self, text: str) -> str:
        """Each word that is not listed becomes a stand-in, so that an account number or a project's name is lost."""
        return _WORD.sub(lambda word: word[0] if terms.is_term(word[0]) else self._filler.name(word[0]), text)

    def url(self, url: str, route: Route) -> str:
        """It still leads to the same provider, API and model. The login and the query are dropped."""
        address = urlsplit(url)
        path = self.term(unquote(address.path))
        if not route.host:
            return path
        numeric = not re.search(r"\.[a-z]+(:\d+)?$", route.host)
        if numeric or route.provider in ("gateway", "self-hosted"):
            return f"http://{self._filler.name(route.host)}.internal{path}"
        return f"https://{self.term(route.host.partition(':')[0])}{path}"
