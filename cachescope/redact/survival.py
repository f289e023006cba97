"""How much of a diagnosis is left after redaction."""

from collections.abc import Iterator

from cachescope.diagnosis.verdict import Verdict
from cachescope.engine.analysis import Analysis
from cachescope.model.display import plural
from cachescope.model.usage import NOISE
from cachescope.redact import in_log_order


def differences(original: Analysis, redacted: Analysis) -> Iterator[str]:
    """A sentence for each way in which the redacted log reads differently."""
    after = {verdict.exchange.line: verdict for verdict in redacted.requests}
    changed: dict[str, list[int]] = {}
    for line, before in enumerate(in_log_order(original), 1):
        if difference := _difference(before, after.get(line)):
            changed.setdefault(difference, []).append(line)
    for difference, lines in changed.items():
        yield f"In {plural(len(lines), 'request')}, first on line {lines[0]}, {difference}."


def _difference(before: Verdict, after: Verdict | None) -> str | None:
    if after is None or after.usage != before.usage:
        return "the usage could not be kept"
    if abs(after.lost_tokens - before.lost_tokens) > max(NOISE, before.lost_tokens / 50):
        return "the lost tokens differ"
    if after.cause != before.cause:
        return f"the cause {before.cause or 'none'} now reads as {after.cause or 'none'}"
    if before.bill and not after.bill:
        return "the price is no longer known"
    return None
