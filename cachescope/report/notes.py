"""What a reader should know before trusting the figures."""

from collections.abc import Iterable, Iterator

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.model.display import clip, plural


def notes(analysis: Analysis) -> Iterator[tuple[str, str]]:
    """Each has a name that programs can test for, and a sentence that may hold names from the log."""
    totals, requests = analysis.totals, analysis.requests

    def some(chosen: list[Verdict]) -> str:
        count = len(chosen)
        return "every request" if count == len(requests) > 1 else plural(count, "request")

    if totals.simulated:
        simulated = some([verdict for verdict in requests if verdict.digest.exchange.simulated])
        yield "simulated", f"The usage of {simulated} is simulated. No provider reported it."
    if totals.looks_partial:
        yield (
            "partial",
            "The log looks partial: reads often exceed what its own requests explain. "
            "Calls that it lacks are warming the cache, so some baselines and losses may be missing.",
        )
    unchecked = [verdict for verdict in requests if verdict.evidence != "observed" and not verdict.failed]
    if chosen := [each for each in unchecked if each.evidence == "predicted" and not each.digest.outcome.stored]:
        yield (
            "predicted",
            f"Cache counts are missing from {some(chosen)}. Losses there are predicted from the cache rules, "
            "marked with ~, and kept apart from observed waste.",
        )
    if chosen := [verdict for verdict in unchecked if verdict.evidence == "inferred" and verdict.usage]:
        yield "inferred", f"The full prompt is missing from {some(chosen)}, so causes there are inferred from usage."
    if chosen := [verdict for verdict in requests if verdict.digest.chain_broken]:
        yield (
            "broken-chain",
            f"The log lacks the earlier history that {some(chosen)} continued, first at {chosen[0].exchange.place}. "
            "A change in that history cannot be seen.",
        )
    routes = dict.fromkeys([verdict.digest.route for verdict in requests])
    if assumed := [route.model for route in routes if route.rules.assumed]:
        yield "assumed-rules", f"The cache rules of {_names(assumed)} are assumed. `cachescope rules MODEL` shows them."
    if totals.unpriced_requests:
        chosen = [verdict for verdict in requests if verdict.usage and not verdict.bill]
        yield (
            "unpriced",
            f"No price is known for {_names(verdict.digest.route.named for verdict in chosen)}, "
            f"so the dollars leave out {some(chosen)}. You can add prices in cachescope.toml.",
        )
    if len(requests) > 1 and (chosen := [each for each in requests if each.digest.exchange.started_at is None]):
        yield "untimed", f"Times are missing from {some(chosen)}, so expiry and overlap cannot be judged."
    if totals.failed:
        first = next(verdict for verdict in requests if verdict.failed).exchange.place
        yield "failed", f"{plural(totals.failed, 'request')} failed, first at {first}. A failed call caches nothing."
    if analysis.duplicates:
        yield "duplicates", f"Left out: {plural(analysis.duplicates, 'repeated capture')} of the same calls."


def _names(models: Iterable[str]) -> str:
    names = [clip(name, 60) for name in dict.fromkeys(models)]
    if len(names) > 4:
        names[3:] = [f"{len(names) - 3:,} more models"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
