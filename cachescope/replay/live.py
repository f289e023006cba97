"""Sending an order that the user has confirmed, through the official SDKs, with no retries and no redirects."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from secrets import token_hex
from threading import Event
from typing import Any

from cachescope.apis.content import error_of
from cachescope.logs.writer import Call
from cachescope.model.body import parse
from cachescope.model.display import clip, duration, usd
from cachescope.replay.bench import Bench
from cachescope.replay.destination import OPENAI, Destination
from cachescope.replay.draft import ReplayError, Request
from cachescope.replay.isolation import NONCE
from cachescope.replay.order import Order, Shipment
from cachescope.replay.trial import Run, Trial, log_lines
from cachescope.sandbox import SIMULATED

_SETTLE = {"openai": 2.0, "gemini": 2.0, "deepseek": 5.0}
"""Seconds that a best-effort cache is given to store an entry after the answer."""
_ADVICE = {
    401: "Check {key}.",
    403: "Check that {key} may use this model.",
    404: "Check the model's name and the base URL.",
    429: "That is a rate limit or a spent quota. Nothing was retried; try again later.",
}


def send(
    bench: Bench,
    order: Order,
    *,
    stop: Event | None = None,
    tell: Callable[[str], object] = lambda _: None,
) -> None:
    """Adds a trial to the bench for each draft. Raises ReplayError on a failure or `stop`, and keeps what was done."""
    spent, limit = 0.0, order.target.max_cost
    for shipment in order.shipments:
        runs: list[Run] = []
        try:
            for _ in range(order.repeats):
                if limit is not None and spent + (shipment.usd or 0) > limit:
                    raise ReplayError(f"Stopped at {usd(spent)}, since another run could go over {usd(limit)}.")
                runs.append(_run(bench, _Sender(shipment, order.target.timeout, tell), stop or Event()))
                if runs[-1].error:
                    raise ReplayError(f"{order.hosts} broke off its answer: {clip(runs[-1].error, 300)}.")
                spent += (runs[-1].baseline.cost_usd or 0) + (runs[-1].request.cost_usd or 0)
        finally:
            if runs:
                bench.trials.append(Trial(shipment.draft, tuple(runs), order.hosts, shipment.wire.notes))


def _run(bench: Bench, sender: "_Sender", stop: Event) -> Run:
    try:
        asyncio.run(sender.until(stop))
        return Run.of(sender.calls, bench.config)
    except BaseException:
        bench.stray_lines += log_lines(sender.calls)
        raise


class _Sender:
    """One run of a pair."""

    def __init__(self, shipment: Shipment, timeout: float, tell: Callable[[str], object]) -> None:
        self._shipment, self._timeout, self._tell = shipment, timeout, tell
        self._nonce = token_hex(len(NONCE) // 2).encode()
        self.calls: list[Call] = []

    async def until(self, stop: Event) -> None:
        sending = asyncio.ensure_future(self._pair())
        while not (sending.done() or stop.is_set()):
            await asyncio.wait([sending], timeout=0.05)
        if not sending.done():
            raise ReplayError("Cancelled. A call that had already left may still be billed.")
        sending.result()

    async def _pair(self) -> None:
        (baseline, request), (first, second) = self._shipment.wire.pair, self._shipment.destinations
        gap = self._shipment.wire.gap
        async with _client(first, self._timeout) as one, _client(second, self._timeout) as other:
            self._tell(f"Sending the baseline to {first.host}")
            if gap is None:
                answered = await self._call(one, baseline, first)
                vendor = baseline.digest.route.vendor
                await asyncio.sleep(0 if answered.simulated else _SETTLE.get(vendor or "", 0))
                self._tell(f"Sending the request to {second.host}")
                await self._call(other, request, second)
                return
            try:
                async with asyncio.TaskGroup() as both:
                    both.create_task(self._call(one, baseline, first))
                    if gap:
                        self._tell(
                            f"Waiting {duration(gap)}, until {time.strftime('%X', time.localtime(time.time() + gap))}"
                        )
                    await asyncio.sleep(gap)
                    both.create_task(self._call(other, request, second))
            except ExceptionGroup as failures:
                raise failures.exceptions[0] from None

    async def _call(self, client: Any, request: Request, place: Destination) -> Call:
        import httpx2

        key, data = place.key(), request.data.replace(NONCE.encode(), self._nonce)
        headers = dict(place.endpoint.headers)
        if key:
            headers[place.endpoint.key_header] = (
                f"Bearer {key}" if place.endpoint.key_header == "authorization" else key
            )
        call = Call(url=place.url, body=data, headers=headers, started_at=time.time())
        self.calls.append(call)
        sdk, options = _sdk(place), {"headers": _withheld(client, place) | headers, "follow_redirects": False}
        try:
            async with asyncio.timeout(self._timeout):
                try:
                    response = await client.post(
                        place.endpoint.path, cast_to=httpx2.Response, content=data, options=options, stream=True
                    )
                except sdk.APIStatusError as error:
                    response = error.response
                call.first_byte_at, call.response_body = time.time(), await response.aread()
        except (TimeoutError, sdk.APITimeoutError, httpx2.TimeoutException) as error:
            raise ReplayError(f"{place.host} did not answer within {duration(self._timeout)}.") from error
        except (sdk.APIConnectionError, httpx2.HTTPError) as error:
            raise ReplayError(f"The connection to {place.host} failed: {_root(error)}.") from error
        call.ended_at, call.status, call.response_headers = time.time(), response.status_code, dict(response.headers)
        call.simulated = SIMULATED in response.headers
        if not response.is_success:
            raise ReplayError(_refusal(call, place))
        return call


def _sdk(place: Destination) -> Any:
    if place.endpoint.sdk == "anthropic":
        import anthropic

        return anthropic
    import openai

    return openai


def _client(place: Destination, timeout: float) -> Any:
    """Given a placeholder for a key, an SDK looks for no credentials of its own."""
    sdk = _sdk(place)
    kind = sdk.AsyncAnthropic if place.endpoint.sdk == "anthropic" else sdk.AsyncOpenAI
    return kind(base_url=place.base_url, api_key="unused", max_retries=0, timeout=timeout)


def _withheld(client: Any, place: Destination) -> dict[str, object]:
    """What an SDK adds from the environment is meant for its own provider, and only OpenAI's project is kept."""
    needed = {"accept", "content-type", "user-agent"}
    if place.key_variable == OPENAI.key_variable:
        needed |= {"openai-organization", "openai-project"}
    names = {*client.default_headers, "Authorization", "X-Api-Key"}
    return {name: _sdk(place).omit for name in names if name.lower() not in needed}


def _root(error: BaseException) -> str:
    while deeper := error.__cause__ or error.__context__:
        error = deeper
    return str(error).rstrip(".") or type(error).__name__


def _refusal(call: Call, place: Destination) -> str:
    status, said = call.status or 0, call.response_body.decode(errors="replace")
    with suppress(ValueError, AttributeError):
        said = error_of(parse(said)) or said
    key = place.key()
    said = clip(" ".join((said.replace(key, "[your key]") if key else said).split()), 300).rstrip(".")
    advice = _ADVICE.get(status, "").format(key=place.key_variable)
    if status < 400:
        advice = "Redirects are not followed."
    elif status == 401 and not key:
        advice = f"No key was sent: set {place.key_variable}."
    return f"{place.host} answered {status}{f': {said}' if said else ''}. {advice}".rstrip()
