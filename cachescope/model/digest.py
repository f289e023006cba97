"""What is kept of an exchange: hashes, sizes, usage and times."""

from msgspec import Struct

from cachescope.model.exchange import Exchange
from cachescope.model.prompt import Prompt
from cachescope.model.rules import Route
from cachescope.model.usage import Outcome


class Options(Struct, frozen=True, eq=False):
    """What a request body says apart from its prompt."""

    model: str | None = None
    settings: dict[str, str] = {}
    """Parameters that some provider keys its cache on, under one name for all APIs."""
    cache_key: str | None = None
    automatic: int | None = None
    """The lifetime that a top-level marker asks for; 0 for the default."""
    ttl: int | None = None
    explicit_only: bool = False
    keeps_thinking: bool | None = None
    parent: str | None = None
    """The stored response, conversation or cache that this request continues."""
    inherits_head: bool = False
    """The tools and the system prompt come from the parent too."""
    thread: str | None = None
    """The stored conversation or cache that this request adds to or acts on."""
    session: str | None = None
    user: str | None = None
    tier: str | None = None
    """A price tier that only the request shows."""


class Digest(Struct, eq=False, gc=False):
    exchange: Exchange
    api: str
    """The name of the API shape."""
    route: Route
    options: Options
    prompt: Prompt
    """Empty where the source kept no request body."""
    outcome: Outcome
    scope: dict[str, str]
    """Fingerprints of the credential, host, cache key and so on."""
    settings: dict[str, str]
    """Those that differ from the model's defaults."""
    home: int
    """Equal for requests to the same model in the same scope."""
    partitions: tuple[int, int, int]
    """The cache that a prefix belongs to if it ends in the tools, the system prompt or the history."""
    session: str | None = None
    chain_broken: bool = False
    """The request continues something that the log does not hold."""

    @property
    def ready_at(self) -> float | None:
        """When what this request wrote could first be read, as far as the log shows."""
        return self.exchange.first_byte_at or self.exchange.started_at

    @property
    def lifetime(self) -> int | None:
        return self.options.ttl or self.route.rules.lifetime

    @property
    def ttls(self) -> tuple[int, ...]:
        """The lifetimes that it could ask for, shortest first. OpenAI's longer one is for the Responses API only."""
        rules = self.route.rules
        return rules.ttls[:1] if rules.implicit and self.api == "chat" else rules.ttls
