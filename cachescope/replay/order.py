"""What a live trial would do and cost, for the user to see before anything is sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cachescope.apis.content import inner
from cachescope.model.display import clip, duration, usd
from cachescope.replay.bench import Bench
from cachescope.replay.destination import Destination, Target, destination
from cachescope.replay.draft import Draft, ReplayError, Request, as_described
from cachescope.replay.isolation import isolated, output_cap
from cachescope.replay.trial import simulate

_RUN_BY_THE_CLIENT = (
    *("function", "custom", "namespace", "bash", "text_editor", "computer", "browser", "memory"),
    *("local_shell", "apply_patch", "toolSpec", "cachePoint"),
)


@dataclass(frozen=True)
class Shipment:
    """One draft, ready for the wire."""

    draft: Draft
    wire: Draft
    destinations: tuple[Destination, ...]
    tokens: int
    usd: float | None
    """For one run in which nothing is read from the cache. None where the price is unknown."""
    self_hosted: bool


@dataclass(frozen=True)
class Order:
    shipments: tuple[Shipment, ...]
    repeats: int
    target: Target

    @property
    def usd(self) -> float | None:
        costs = [shipment.usd for shipment in self.shipments]
        return None if None in costs else self.repeats * sum(filter(None, costs))

    @property
    def hosts(self) -> str:
        return " and ".join(dict.fromkeys(place.host for place in self._destinations))

    @property
    def _destinations(self) -> list[Destination]:
        return [place for shipment in self.shipments for place in shipment.destinations]

    @as_described()
    def terms(self) -> list[tuple[str, str]]:
        """Labelled lines for the confirmation. They quote the log, so they need `visible`."""
        calls, tokens = 2 * self.repeats * len(self.shipments), self.repeats * sum(s.tokens for s in self.shipments)
        requests = [request for shipment in self.shipments for request in shipment.wire.pair]
        cap = max(output_cap(request)[1] for request in requests)
        terms = [("To", str(place)) for place in self._destinations]
        terms += [
            ("Key", p.key_variable if p.key() else f"none: {p.key_variable} is not set") for p in self._destinations
        ]
        terms.append(
            ("Calls", f"{calls}, with about {tokens:,} input tokens in all, and output capped at {cap:,} each")
        )
        unpriced = "no list price for a self-hosted model" if self._self_hosted else "unknown: this model has no price"
        terms.append(
            ("Cost", unpriced if self.usd is None else f"about {usd(self.usd)} if nothing is read from the cache")
        )
        if waiting := self.repeats * sum(shipment.draft.gap or 0 for shipment in self.shipments):
            terms.append(("Waits", duration(waiting)))
        if tools := dict.fromkeys(tool for request in requests for tool in server_tools(request)):
            terms.append(("Tools", f"The provider may really run these, at extra cost: {', '.join(tools)}"))
        terms += [("Note", note) for shipment in self.shipments for note in shipment.wire.notes]
        return list(dict.fromkeys(terms))

    @property
    def _self_hosted(self) -> bool:
        return all(shipment.self_hosted for shipment in self.shipments)

    def check_budget(self) -> None:
        if (limit := self.target.max_cost) is None:
            return
        if self.usd is None and not self._self_hosted:
            raise ReplayError("--max-cost cannot hold without a price. Give this model one in cachescope.toml.")
        if not (self.usd or 0) <= limit:
            raise ReplayError(f"Nothing was sent: the estimate of {usd(self.usd)} is over --max-cost {usd(limit)}.")


def make_order(bench: Bench, drafts: Sequence[Draft], target: Target, repeats: int = 1) -> Order:
    """Opens no connection. Raises ReplayError for what must not or cannot be sent."""
    return Order(tuple(_shipment(bench, draft, target) for draft in drafts), repeats, target)


@as_described()
def _shipment(bench: Bench, draft: Draft, target: Target) -> Shipment:
    places = tuple(destination(request, target) for request in draft.pair)
    for place in places:
        if not place.key() and (not place.chosen_by or target.key_variable):
            raise ReplayError(f"Set {place.key_variable} to send to {place.host}. Nothing was sent.")
    wire = isolated(draft)
    if len({request.digest.scope.get("credential") for request in draft.pair}) > 1:
        wire = wire.noting("The log has two credentials. Both calls use your one key, so that miss cannot recur.")
    trial = simulate(wire, bench.config)
    if trial.error:
        raise ReplayError(f"Nothing was sent, since the provider would reject it: {trial.error}.")
    tokens, costs = 0, []
    for request, verdict in zip(wire.pair, (trial.shown.baseline, trial.request), strict=True):
        size, rates = verdict.usage.input if verdict.usage else 0, verdict.rates
        tokens += size
        if rates:
            dearest = max([rates.input, *(rates.write_rate(point.ttl) for point in request.prompt.breakpoints)])
            costs.append((size * dearest + output_cap(request)[1] * rates.output) / 1e6)
    rulebook, model = draft.request.digester.rulebook, draft.request.digest.options.model
    self_hosted = all(rulebook.route(place.url, model).provider == "self-hosted" for place in places)
    return Shipment(draft, wire, places, tokens, sum(costs) if len(costs) == 2 else None, self_hosted)


def server_tools(request: Request) -> Iterator[str]:
    """The tools and MCP servers that the provider would run itself."""
    body = request.body()
    history = body.get("input") if isinstance(body.get("input"), list) else ()
    late = [tool for item in history or () if isinstance(item, dict) for tool in item.get("tools") or ()]
    for tool in (*(body.get("tools") or inner(body, "toolConfig").get("tools") or ()), *late):
        kinds = [tool["type"]] if tool.get("type") else [] if "name" in tool else list(tool)
        for kind in map(str, kinds):
            if kind.startswith("mcp") and kind != "mcp_toolset":
                yield _mcp(tool)
            elif not kind.startswith((*_RUN_BY_THE_CLIENT, "mcp_toolset")):
                yield clip(kind, 60)
    yield from map(_mcp, body.get("mcp_servers") or ())
    yield from (name for name in ("web_search_options", "plugins", "container", "agent") if body.get(name) is not None)


def _mcp(server: object) -> str:
    fields = ("server_label", "name", "server_url", "url", "connector_id")
    named = [str(server[field]) for field in fields if server.get(field)] if isinstance(server, dict) else []
    return clip(f"the MCP server {' at '.join(named)}".partition("?")[0], 160)
