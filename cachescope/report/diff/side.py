"""One request of a comparison."""

from collections.abc import Sequence

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine import texts
from cachescope.model.prompt import Part, Prompt
from cachescope.model.usage import Usage


def shown_usage(verdict: Verdict) -> Usage | None:
    """What the provider reported, or else what the cache rules predict."""
    return verdict.usage or (None if verdict.failed else verdict.predicted)


class Side:
    """The text of each block, and where it lies in the prompt. Text that is no prompt has no verdict."""

    def __init__(self, parts: Sequence[Part] = (), verdict: Verdict | None = None) -> None:
        self.parts, self.verdict = parts, verdict
        self.prompt = verdict.digest.prompt if verdict else Prompt()
        self.ruler = verdict.ruler() if verdict else None
        self.points = {point.position: (number, point) for number, point in enumerate(self.prompt.breakpoints, 1)}

    @classmethod
    def read(cls, verdict: Verdict | None) -> "Side":
        """Raises LogError if the log has changed."""
        return cls(texts.parts(verdict.digest), verdict) if verdict else cls()

    def text(self, index: int | None) -> str:
        return "" if index is None else self.parts[index].text

    def tokens(self, start: int, stop: int) -> str:
        """The size of some blocks, marked with `~` unless usage measured it."""
        if self.ruler is None:
            return ""
        exact = self.ruler.exact(start) and self.ruler.exact(stop)
        return f"{'' if exact else '~'}{self.ruler.at(stop) - self.ruler.at(start):,}"

    def token_at(self, index: int, offset: int) -> int:
        return self.ruler.at(index, min(offset, self.prompt.blocks[index].size)) if self.ruler else 0

    def billed_as(self, index: int, offset: int = 0) -> str | None:
        """`read`, `written` or `uncached`, where that is known."""
        usage = shown_usage(self.verdict) if self.verdict else None
        if not (usage and usage.cache_known):
            return None
        token = self.token_at(index, max(offset - 4, 0))  # the last few characters of a block round to its end
        if token < usage.cache_read:
            return "read"
        return "written" if token < usage.cache_read + usage.cache_write else "uncached"
