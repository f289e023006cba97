"""How one provider caches one model."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from cachescope.model.prompt import Section


class Rules(Struct, frozen=True, eq=False, forbid_unknown_fields=True):
    matcher: Literal["breakpoints", "prefix"] = "prefix"
    """Entries exist only at breakpoints, or any prefix can be read."""
    minimum: int = 0
    step: Annotated[int, Meta(gt=0)] = 1
    """Reads are rounded down to a multiple of this."""
    lag: int = 0
    """How far the read of an unchanged prompt may trail it on a best-effort cache."""
    best_effort: bool = False
    lifetime: int | None = None
    """In seconds, unless the request asks for another. None where entries do not expire with time."""
    ttls: tuple[int, ...] = ()
    """The lifetimes that a marker can ask for."""
    refresh: int | None = None
    """The life that a read grants. None is the entry's own."""
    max_markers: int = 4
    lookback: int = 20
    lookback_unit: Literal["block", "run", "message"] = "block"
    implicit: bool = False
    """The provider places breakpoints of its own."""
    whole_units: bool = False
    """A prefix is stored only once two requests have shown it, or one has ended there."""
    system_first: bool = False
    """The system prompt is rendered ahead of the tools."""
    strips_thinking: bool = False
    """A new user turn removes earlier reasoning from the prompt."""
    binds_thinking: bool = False
    """An edit ahead of a replayed thinking block is rejected."""
    strips_billing: bool = False
    keyed: dict[str, Section] = {}
    """Settings that are part of the cache key, with the first section that a change loses."""
    suspects: tuple[str, ...] = ()
    """Settings that may be. They are blamed only when nothing else explains a miss."""
    defaults: dict[str, str] = {}
    """The value that an absent setting has."""
    suspects_key: bool = False
    """A credential may be a signature or a plain key, so a new one is blamed only as a last resort."""
    scope: tuple[str, ...] = ("host", "credential")
    """What separates one cache from another."""
    chars_per_token: Annotated[float, Meta(gt=0)] = 4.0
    assumed: bool = True
    """The model is not listed, so these are the rules of its family."""
    unconfirmed: tuple[str, ...] = ()
    """Fields on which the sources conflict or are silent."""
    source: str = ""
    date: str = ""


class Route(Struct, frozen=True, eq=False):
    """Who serves a request, and as which model."""

    provider: str
    vendor: str | None
    """Who makes the model."""
    model: str
    """The model's plain name, with no vendor, region or version wrapped around it."""
    named: str
    """The model as the request named it, or as the user's configuration maps that name."""
    host: str
    rules: Rules

    @property
    def seller(self) -> str:
        """Whose prices apply. LiteLLM's name for a model says where it sends the call."""
        return "bedrock" if self.provider == "gateway" and self.named.startswith("bedrock/") else self.provider
