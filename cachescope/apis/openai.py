"""What OpenAI's two APIs share."""

from typing import Any

from cachescope.apis import content
from cachescope.apis.content import inner
from cachescope.model.body import Json
from cachescope.model.digest import Options
from cachescope.model.display import ttl_seconds

# The usual life of an entry under each retention policy, not its upper limit.
_RETENTION = {"in_memory": 300, "in-memory": 300, "24h": 1800}


def options(body: Json, model: str | None, **settings: Any) -> Options:
    caching, reasoning = inner(body, "prompt_cache_options"), inner(body, "reasoning")
    conversation = body.get("conversation")
    thread = conversation.get("id") if isinstance(conversation, dict) else conversation
    window = inner(body, "background_options").get("completion_window")
    user = body.get("user_id") or body.get("safety_identifier") or body.get("user")
    context = reasoning.get("context")
    return Options(
        model=model,
        settings=content.settings(
            effort=body.get("reasoning_effort") or reasoning.get("effort"),
            mode=reasoning.get("mode"),
            thinking=body.get("thinking") or reasoning.get("max_tokens"),
            tool_choice=body.get("tool_choice"),
            parallel_tool_calls=body.get("parallel_tool_calls"),
            service_tier=content.tier_of(body.get("service_tier")),
            background=window,
            **settings,
        ),
        cache_key=body.get("prompt_cache_key") or body.get("cache_salt") or body.get("extra_key"),
        automatic=content.marker_of(body),
        ttl=ttl_seconds(caching.get("ttl")) or _RETENTION.get(body.get("prompt_cache_retention") or ""),
        explicit_only=caching.get("mode") == "explicit",
        keeps_thinking=None if context in (None, "auto") else context == "all_turns",
        parent=body.get("previous_response_id") or thread,
        thread=thread,
        session=body.get("session_id"),
        user=str(user) if user else None,
        tier=f"background-{window}" if window else None,
    )
