"""The allow-list: which names and values are an API's own terms, and so say nothing about anyone."""

import re
from functools import cache, lru_cache
from importlib.resources import files

_HUMPS = re.compile(r"_|(?<=[a-z0-9])(?=[A-Z])")
_VERSION_OR_DATE = re.compile(r"[0-9]{1,2}|20[23][0-9](?:[01][0-9][0-3][0-9])?")

_PROMPT_TERMS = frozenset({"type", "role", "status", "clear_at"})
_TERMS = _PROMPT_TERMS | (
    {"object", "mode", "reason", "category", "context", "keep", "speed", "provider", "betas", "anthropic_beta"}
    | {"model", "model_id", "model_version", "agent", "cached_content", "effort", "reasoning_effort", "verbosity"}
    | {"thinking_level", "tool_choice", "service_tier", "traffic_type", "inference_geo", "stop_reason"}
    | {"finish_reason", "completion_window", "prompt_cache_retention"}
)
_DATA = frozenset(
    {"input", "args", "arguments", "response", "json", "schema", "input_schema", "output_schema", "parameters"}
    | {"response_schema", "response_json_schema", "parameters_json_schema"}
)
PATTERNS = {
    "ttl": re.compile(r"[0-9]{1,7}(\.[0-9]{1,9})?[smh]"),
    **dict.fromkeys(("create_time", "expire_time"), re.compile(r"[0-9-]{10}T[0-9:.]{8,18}(Z|[+-][0-9:]{5})")),
}
COUNTS = re.compile(r"(^|_)(tokens|token_count|requests|budget|n)$")


@cache
def _api_words() -> frozenset[str]:
    return frozenset(re.sub("#.*", "", files(__package__).joinpath("words.txt").read_text("utf-8")).split())


@cache
def _words() -> frozenset[str]:
    from genai_prices.data_snapshot import get_snapshot

    public = [
        name
        for provider in get_snapshot().providers
        for name in (provider.id, provider.api_pattern, *(model.id for model in provider.models))
    ]
    return _api_words() | frozenset(re.findall("[a-z0-9]+", " ".join(public).lower()))


@lru_cache(4096)
def field(key: str) -> str | None:
    """A key's name in snake case, if it is made of listed words."""
    words = [word.lower() for word in _HUMPS.split(key)]
    return "_".join(words) if _api_words().issuperset(words) else None


def holds_terms(field: str, value: str, prompt: bool) -> bool:
    """Whether a value may keep those of its words that are listed. A sentence never may."""
    cache_name = field == "name" and not prompt and "cachedContents/" in value
    return (cache_name or field in (_PROMPT_TERMS if prompt else _TERMS)) and len(value.split()) == 1


def holds_data(field: str, value: object) -> bool:
    """Whether a value is a user's own JSON, in which even a listed name is the user's word."""
    if field in ("content", "output", "result") and isinstance(value, dict):
        return value.keys().isdisjoint(("parts", "message")) or field == "result"
    return field in _DATA


def is_term(word: str) -> bool:
    return bool(field(word) or word.lower() in _words() or _VERSION_OR_DATE.fullmatch(word))
