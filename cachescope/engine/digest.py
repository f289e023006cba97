"""The first stage: an exchange becomes hashes, sizes, usage and times."""

from functools import lru_cache
from sys import intern

from msgspec import convert
from msgspec.structs import asdict
from xxhash import xxh3_64_hexdigest

from cachescope import apis
from cachescope.apis.shape import Shape, separate
from cachescope.apis.stream import read_response
from cachescope.cache.rulebook import RuleBook
from cachescope.engine.layout import lay_out
from cachescope.engine.pieces import Pieces
from cachescope.logs.call import NOT_A_CALL
from cachescope.model.body import MISSHAPEN, encode, parse
from cachescope.model.digest import Digest, Options
from cachescope.model.exchange import Exchange, Record
from cachescope.model.prompt import Prompt
from cachescope.model.rules import Route
from cachescope.model.usage import Outcome

_SESSIONS = ("x-claude-code-session-id", "thread-id", "session-id", "session_id", "x-session-id")
_NO_PROMPT = Prompt()

Keying = tuple[dict[str, str], dict[str, str], int, tuple[int, int, int]]


class Digester:
    def __init__(self, rulebook: RuleBook) -> None:
        self.rulebook = rulebook
        self.pieces = Pieces()

    def digest(self, record: Record) -> Digest:
        """Raises ValueError for a body that is no request to a model, or is not as its API describes it."""
        try:
            return self._digest(record)
        except MISSHAPEN as error:
            raise ValueError("the request or response is not in the form that its API describes") from error

    def _digest(self, record: Record) -> Digest:
        exchange, body, response = record.exchange, record.bodies.request, record.bodies.response
        shape = apis.recognise_answer(exchange.url, response) if body is None else apis.recognise(exchange.url, body)
        if shape is None:
            raise ValueError(NOT_A_CALL)
        fields, rest = separate(shape, body or {})
        options = _options(shape.NAME, encode(rest), exchange.url)
        outcome = _outcome(shape, record)
        route = self.rulebook.route(exchange.url, options.model, outcome.model)
        runs = tuple([self.pieces.run(shape, field, slices) for field, slices in fields.items()])
        prompt = lay_out(runs, route.rules, options) if runs else _NO_PROMPT
        account = exchange.account if "account" in route.rules.scope else None
        betas, trial = exchange.headers.get("anthropic-beta"), exchange.tags.get("trial")
        keying = _keying(route, options, exchange.credential, account, betas, trial)
        return Digest(exchange, shape.NAME, route, options, prompt, outcome, *keying, _session(exchange, options))


@lru_cache(512)
def _options(api: str, rest: bytes, url: str) -> Options:
    options = apis.SHAPES[api].options(parse(rest), url)
    return convert(asdict(options), Options, strict=False)  # a field of the wrong type costs this call, not the judge


def _outcome(shape: Shape, record: Record) -> Outcome:
    outcome = shape.outcome(read_response(shape, record.bodies.response, ends_only=True))
    outcome.model = outcome.model and intern(outcome.model)
    status = record.exchange.status
    if status is not None and status >= 400:
        outcome.error = f"{status}: {outcome.error}" if outcome.error else f"status {status}"
    return outcome


def _session(exchange: Exchange, options: Options) -> str | None:
    headers = exchange.headers
    session = exchange.session or next(filter(None, map(headers.get, _SESSIONS)), options.session)
    agent = headers.get("x-claude-code-agent-id")
    return f"{session}/{agent}" if session and agent else session


@lru_cache(512)
def _keying(
    route: Route, options: Options, credential: str | None, account: str | None, betas: str | None, trial: str | None
) -> Keying:
    """A request's scope, its settings, and the hashes of them that a cache is keyed on."""
    rules = route.rules
    known = {"host": route.host, "cache key": options.cache_key, "user": options.user}
    for name, private in (("credential", credential), ("account", account)):
        known[name] = private and xxh3_64_hexdigest(private.encode())
    scope = {name: str(value) for name in rules.scope if (value := known.get(name))}
    if trial:  # replayed trials are kept from warming each other, so none is another's baseline
        scope["trial"] = trial
    settings = {name: value for name, value in options.settings.items() if value != rules.defaults.get(name)}
    if betas:
        settings["betas"] = ",".join(sorted(beta.strip() for beta in betas.split(",")))
    home = hash((route.model, *scope.items()))
    keyed = sorted((name, value) for name, value in settings.items() if name in rules.keyed)
    tools, system, history = (
        hash((home, *(setting for setting in keyed if rules.keyed[setting[0]] in sections)))
        for sections in (("tools",), ("tools", "system"), ("tools", "system", "history"))
    )
    return scope, settings, home, (tools, system, history)
