"""What one request shows by itself. These are warnings: no loss has been seen."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from cachescope.diagnosis import faults
from cachescope.diagnosis.divergence import ReadPart
from cachescope.diagnosis.findings import Finding
from cachescope.diagnosis.verdict import Fault, Verdict
from cachescope.model.display import ttl_name
from cachescope.model.prompt import size_of

_LIKELY_VOLATILE = re.compile(
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d)?|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?i:\b(?:now|time|timestamp)\b)[^\n\d]{1,12}(?:\d{1,2}:\d\d:\d\d|1[5-9]\d{8}\b)"
)
_SEARCHED = 1 << 20
"""Characters of prompt that are searched for clocks, in all."""


def warnings(verdicts: Sequence[Verdict], read: ReadPart) -> list[Finding]:
    compared = {verdict.baseline for verdict in verdicts}
    groups: dict[str, Finding] = {}
    budget = _SEARCHED
    for verdict in verdicts:
        found = list(_invalid_markers(verdict)) if len(verdict.digest.prompt.breakpoints) > 1 else []
        # Where two requests could be compared, their usage has already said what matters.
        if verdict.baseline is None and verdict not in compared and verdict.predicted:
            found += _too_short(verdict)
            if budget > 0:
                budget -= size_of(verdict.digest.prompt.blocks[: verdict.digest.prompt.head])
                found += _likely_volatile(verdict, read)
        for fault in found:
            groups.setdefault(fault.cause, Finding(fault, verdict)).requests.append(verdict)
    return list(groups.values())


def _invalid_markers(verdict: Verdict) -> Iterator[Fault]:
    prompt, rules = verdict.digest.prompt, verdict.digest.route.rules
    points = prompt.markers
    if len(points) > rules.max_markers:
        effect = f"writes only the last {rules.max_markers}" if rules.implicit else "rejects that"
        detail = f"It has {len(points)}, and the provider {effect}"
        fix = f"Keep {rules.max_markers} at most. A top-level cache_control counts as one."
        path = prompt.path(points[rules.max_markers].position - 1)
        yield Fault("too-many-markers", f"A request has more than {rules.max_markers} markers", detail, fix, path)
    for first, second in pairwise(points):
        if first.ttl < second.ttl and not rules.implicit:
            detail = (
                f"A {ttl_name(second.ttl)} marker follows a {ttl_name(first.ttl)} one, and the provider rejects that"
            )
            fix = "Put the markers with the longer lifetime first."
            yield Fault(
                "ttl-order", "Markers' lifetimes are in the wrong order", detail, fix, prompt.path(second.position - 1)
            )
            break


def _too_short(verdict: Verdict) -> Iterator[Fault]:
    request = verdict.digest
    points = request.prompt.markers
    if points and verdict.fate(points[-1]) == "too short":
        fault = faults.below_minimum(request, verdict.ruler().at(points[-1].position))
        fault.path = request.prompt.path(points[-1].position - 1)
        yield fault


def _likely_volatile(verdict: Verdict, read: ReadPart) -> Iterator[Fault]:
    request, prompt = verdict.digest, verdict.digest.prompt
    end = prompt.last_breakpoint if request.route.rules.matcher == "breakpoints" else len(prompt.blocks)
    if verdict.ruler().at(end) < request.route.rules.minimum:
        return
    for index in prompt.system:
        if verdict.read_position <= index < end and (found := _LIKELY_VOLATILE.search(read(request, index).text)):
            fix = "If it differs from call to call, move it to the newest user message: nothing after it can be read."
            summary = "The cached prefix holds what looks like a clock or an id"
            yield Fault("likely-volatile", summary, f"“{found[0]}”", fix, prompt.path(index))
            return
