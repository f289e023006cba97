"""An on-call assistant on Chat Completions. It lists its tools in the order in which their servers connect."""

from collections.abc import Iterator

from cachescope.model.body import Json, compact
from cachescope.samples.stage import Stage, schema

_BRIEF = """You assist the engineer on call for an online shop.
Look before you act: read the metrics and logs, say what you found, and ask before you change anything in production.
Keep each answer short enough to read on a phone."""
_SERVERS = {
    "metrics": ("series", "dashboard", "alert", "silence"),
    "logs": ("entry", "stream", "trace", "export"),
    "deploys": ("release", "rollback", "flag", "environment"),
    "cluster": ("pod", "node", "job", "volume"),
    "database": ("query", "lock", "replica", "backup"),
    "tickets": ("incident", "comment", "postmortem", "rota"),
}
_VERBS = {
    "list": "List each {thing} that matches a filter, newest first. Returns at most fifty, with a cursor for the rest.",
    "get": "Fetch one {thing} in full, with its owner, labels and recent history. Prefer this when you have its name.",
    "create": "Create a new {thing}. This changes production, so ask the engineer first and give the reason.",
}
# What the engineer says, if anything; then a call with its result, or the assistant's answer.
_STEPS: tuple[tuple[str | None, str, str | None, str | None], ...] = (
    (
        "Checkout latency just paged me. What's going on?",
        "metrics_get_alert",
        "checkout-p95",
        "Firing for 6 min. p95 is 4.2 s against a limit of 0.8 s. Error rate is normal.",
    ),
    (
        None,
        "deploys_list_release",
        "checkout",
        "v412, 11 min ago: add gift cards to the basket summary\nv411, 2 days ago: update the tax tables",
    ),
    (
        None,
        "database_list_query",
        "slower than 1 s",
        "SELECT * FROM gift_cards WHERE basket_id = $1: 3.4 s on average, sequential scan of 9 million rows",
    ),
    (
        None,
        "Release v412 added a query on gift_cards that scans the whole table. I can roll back, or turn off its flag.",
        None,
        None,
    ),
    (
        "Is the flag enough?",
        "deploys_get_flag",
        "gift-cards",
        "On for every shopper since v412. It guards the basket summary and nothing else.",
    ),
    (None, "Yes. The flag guards the only place that runs the query. Shall I turn it off?", None, None),
    ("Do it.", "deploys_create_flag", "gift-cards=off", "The flag is off in production."),
    (None, "metrics_get_series", "checkout-p95", "4.2 s, 4.1 s, 1.9 s, 0.6 s, 0.5 s"),
    (None, "The flag is off and p95 is back to 0.5 s.", None, None),
    (
        "Open an incident so we add the index tomorrow.",
        "tickets_create_incident",
        "Index gift_cards.basket_id",
        "Created INC-2291.",
    ),
    (None, "INC-2291 is open, with the query and the timeline attached.", None, None),
)


def story() -> Iterator[bytes]:
    stage = Stage("chat", "oncall/agent.py:112", minute=31)
    servers = list(_SERVERS)
    messages: list[Json] = [{"role": "system", "content": _BRIEF}]
    for request, action, subject, result in _STEPS:
        if request:
            stage.wait(20, 60)
            messages.append({"role": "user", "content": request})
            servers.append(servers.pop(0))  # it connects afresh for each message
            servers[1:] = stage.dice.sample(servers[1:], len(servers) - 1)
        reply: Json = {"role": "assistant", "content": None if result else action}
        if result:
            function = {"name": action, "arguments": compact({"name": subject})}
            reply["tool_calls"] = [{"id": stage.name("call_"), "type": "function", "function": function}]
        body = {"model": "gpt-5.5", "tools": [tool for name in servers for tool in _tools(name)], "messages": messages}
        choice = {"index": 0, "message": reply, "finish_reason": "tool_calls" if result else "stop"}
        yield stage.call(body, {"choices": [choice]}, team="platform")
        messages.append(reply)
        if result:
            messages.append({"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": result})
            stage.wait(1, 4)


def _tools(server: str) -> Iterator[Json]:
    for thing in _SERVERS[server]:
        for verb, description in _VERBS.items():
            parameters = schema(
                name=f"The name of the {thing}, or a filter on it. An asterisk matches any run of characters.",
                environment="One of production, staging or preview. Production is assumed when this is left out.",
                since="How far back to look, as an age such as 15m or 2d, or as an ISO time. The default is an hour.",
                service=f"Keep to the {thing} of one service, such as checkout, search, basket or payments.",
                reason="One sentence for the audit log that says why the engineer needs this.",
            )
            function = {"name": f"{server}_{verb}_{thing}", "description": description.format(thing=thing)}
            yield {"type": "function", "function": function | {"parameters": parameters}}
