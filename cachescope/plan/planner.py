"""Prices a log under each alternative, and chooses its markers."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from msgspec import Struct

from cachescope.diagnosis.findings import Finding
from cachescope.engine.analysis import Analysis
from cachescope.model.digest import Digest
from cachescope.model.display import plural, ttl_name
from cachescope.model.exchange import LogError
from cachescope.model.usage import Usage
from cachescope.plan import simulation
from cachescope.plan.basis import Basis, basis
from cachescope.plan.calls import Call, prepare
from cachescope.plan.code import code
from cachescope.plan.estimate import unpriced
from cachescope.plan.keepalive import MARGIN, keep_alive
from cachescope.plan.mending import mend, obstacle, only_markers, remedy
from cachescope.plan.policy import with_ttl
from cachescope.plan.search import EFFORT, Choice, Workload, effort
from cachescope.plan.simulation import Cost, price, simulate, total, usages

Progress = Callable[[int, int], None]
ScenarioKind = Literal[
    "as-is", "no-caching", "mended", "all-mended", "ttl", "keep-alive", "best-markers", "recommended", "floor"
]
_STAGES, _FEWEST_MENDS = 6, 4


class Scenario(Struct, frozen=True):
    kind: ScenarioKind
    name: str
    cost: Cost | None
    """None where there is nothing to simulate. The note says why."""
    note: str = ""
    finding: Finding | None = None


class Advice(Struct, frozen=True):
    """For the calls to one model through one API."""

    request: Digest
    """One of them."""
    calls: int
    uncached: Cost
    own: Cost
    choice: Choice | None
    """For the requests as they are. None where there are no markers to place, or no bodies to place them in."""
    code: str | None
    mended_choice: Choice | None
    """For the requests once their defects are mended, if they have any."""
    mended_code: str | None
    ttl_doubt: str | None
    """Why the lifetimes were left as they are."""


class Plan(Struct, frozen=True):
    basis: Basis
    scenarios: list[Scenario]
    advice: list[Advice]
    """Dearest first."""
    defects: list[Finding]
    """Those that the recommendation takes to be mended. Faults in markers are not among them: a policy covers those."""
    as_is: Cost
    recommended: Cost

    @property
    def chosen(self) -> Scenario:
        """The row that the advice leads to."""
        rows = reversed(self.scenarios[:-1]) if self.saving(self.recommended) > 0 else self.scenarios
        return next(row for row in rows if row.cost and self.saving(row.cost) == self.saving(self.recommended))

    def saving(self, cost: Cost) -> float:
        """Against the simulation of the unchanged log, and so net of write premiums."""
        return round(self.as_is.usd - cost.usd, 9)


def make_plan(analysis: Analysis, progress: Progress | None = None) -> Plan:
    """Raises LogError if no request has a price. `progress` is called often, and may raise to stop the work."""
    calls = prepare(analysis.requests)
    if not calls:
        raise _nothing_priced(analysis)
    return _Planner(analysis, calls, progress).plan()


def _nothing_priced(analysis: Analysis) -> LogError:
    models = sorted({v.digest.route.named for v in analysis.requests if not v.failed and (v.usage or v.predicted)})
    if not models:
        return LogError("There is no request to plan for: none was selected, or all of them failed.")
    return unpriced(models)


class _Planner:
    def __init__(self, analysis: Analysis, calls: list[Call], progress: Progress | None) -> None:
        self._analysis, self._calls, self._progress = analysis, calls, progress
        self._stage = self._ticks = 0
        self._tick()
        self._usages: dict[Call, Usage] = dict(zip(calls, usages(calls), strict=True))
        self._basis = basis(analysis, calls, list(self._usages.values()))
        self._workloads = {
            key: Workload(group, self._tick, price(group, map(self._usages.__getitem__, group)))
            for key, group in _by_model(calls).items()
        }
        self._mends: dict[tuple[Finding, ...], tuple[list[Call], Cost]] = {}

    def plan(self) -> Plan:
        calls, findings = self._calls, self._analysis.findings
        as_is = price(calls, self._usages.values())
        defects = [each for each in findings if each.kind == "defect" and not only_markers(each)]
        self._next()
        mends = list(self._mended(findings))
        self._next()
        choices = {key: self._choose(workload) for key, workload in self._workloads.items()}
        self._next()
        advice, recommended = self._advise(choices, defects)
        best = total(each.choice.best.cost if each.choice else each.own for each in advice)
        if recommended.usd >= best.usd:  # mending can lengthen the prompts by more than it saves
            advice, recommended = self._advise(choices, defects := [])
        self._next()
        lifetimes = list(self._lifetimes(choices))
        self._next()
        scenarios = [
            Scenario("as-is", "As it was", as_is, "The same requests with the same markers."),
            Scenario("no-caching", "No caching", simulation.uncached(calls), "Every prompt token at the input price."),
            *mends,
            *lifetimes,
            self._kept_alive(),
        ]
        if any(choices.values()):
            note = "The cheapest markers, with the requests otherwise unchanged."
            scenarios.append(Scenario("best-markers", "Best markers", best, note))
        if defects and not any(each.cost == recommended for each in mends if not any(choices.values())):
            name = "Defects mended, best markers" if any(choices.values()) else "Defects mended"
            scenarios.append(Scenario("recommended", name, recommended, "What following the advice would cost."))
        note = "Every repeated token is read, and writes carry no premium. No policy does better."
        scenarios.append(Scenario("floor", "Floor", simulation.floor(calls), note))
        return Plan(self._basis, scenarios, advice, defects, as_is, recommended)

    def _mended(self, findings: Sequence[Finding]) -> Iterator[Scenario]:
        mendable = [finding for finding in findings if not obstacle(finding)]
        affordable = mendable[: max(EFFORT // effort(self._calls), _FEWEST_MENDS)]
        for finding in findings:
            if finding in affordable:
                hidden = "" if finding.requests else "It lies behind another fault, and saves nothing by itself."
                yield Scenario("mended", finding.summary, self._mend([finding])[1], hidden or remedy(finding), finding)
            else:
                note = obstacle(finding) or "In a log this large, only the dearest findings are simulated one by one."
                yield Scenario("mended", finding.summary, None, note, finding)
        if len(mendable) > 1:
            yield Scenario("all-mended", "All findings mended", self._mend(mendable)[1])

    def _mend(self, findings: Sequence[Finding]) -> tuple[list[Call], Cost]:
        key = tuple(findings)
        if key not in self._mends:
            self._tick()
            calls = mend(self._calls, findings)
            self._mends = {key: (calls, simulate(calls))}  # only the latest: each holds a copy of every call
        return self._mends[key]

    def _choose(self, workload: Workload) -> Choice | None:
        request = workload.calls[0].verdict.digest
        if request.route.rules.matcher != "breakpoints" or not request.prompt.blocks:
            return None
        allowance = EFFORT * len(workload.calls) // len(self._calls)
        return workload.choose(any_ttl=not self._ttl_doubt(request), allowance=allowance)

    def _ttl_doubt(self, request: Digest) -> str | None:
        ttls = request.ttls
        return self._basis.doubt(max(ttls)) if len(ttls) > 1 else None

    def _advise(self, choices: dict[object, Choice | None], defects: Sequence[Finding]) -> tuple[list[Advice], Cost]:
        mended, cost = self._mend(defects) if defects else ([], None)
        groups, advice, costs = _by_model(mended), [], []
        for key, workload in self._workloads.items():
            calls, choice, own = workload.calls, choices[key], workload.cost(workload.calls)
            after, last = None, choice.best.cost if choice else own
            if groups.get(key, calls) != calls:
                repaired = Workload(groups[key], self._tick, cost if len(groups) == 1 else None)
                after = self._choose(repaired)
                last = after.best.cost if after else repaired.cost(repaired.calls)
            request, codes = calls[0].verdict.digest, [_code(each, calls) for each in (choice, after)]
            uncached, doubt = simulation.uncached(calls), self._ttl_doubt(request)
            advice.append(Advice(request, len(calls), uncached, own, choice, codes[0], after, codes[1], doubt))
            costs.append(last)
        return sorted(advice, key=lambda each: -each.own.usd), total(costs)

    def _lifetimes(self, choices: dict[object, Choice | None]) -> Iterator[Scenario]:
        """Each lifetime on the log's own markers, or on the best ones where it has none."""
        marked: dict[Workload, list[Call]] = {}
        for key, workload in self._workloads.items():
            choice = choices[key]
            if any(call.prompt.breakpoints for call in workload.calls):
                marked[workload] = workload.calls
            elif choice and choice.best.policy:
                marked[workload] = choice.best.policy.apply(workload.calls)
        offers = {workload: workload.calls[0].request.ttls for workload in marked}
        for ttl in sorted({ttl for ttls in offers.values() if len(ttls) > 1 for ttl in ttls}):
            takers = [workload for workload, ttls in offers.items() if ttl in ttls]
            cost = total(
                each.cost([with_ttl(call, ttl) for call in marked[each]] if each in takers else each.calls)
                for each in self._workloads.values()
            )
            doubt = self._ttl_doubt(takers[0].calls[0].request)
            note = f"This is no advice: {doubt}." if doubt else ""
            yield Scenario("ttl", f"{ttl_name(ttl)} on every marker", cost, note)

    def _kept_alive(self) -> Scenario:
        name = "Keep-alive calls"
        if self._basis.span is None:
            return Scenario("keep-alive", name, None, "The log has calls with no time.")
        kept = keep_alive(self._calls)
        if kept is None:
            return Scenario("keep-alive", name, None, "The log has no pause that they would bridge.")
        added = plural(kept.added, "more call")
        note = (
            f"While a conversation is idle, its last request is sent again with no output, {MARGIN} s before the cache "
            f"expires and up to {plural(kept.limit, 'time')}: {added}."
        )
        return Scenario("keep-alive", name, kept.cost, note)

    def _next(self) -> None:
        self._stage, self._ticks = self._stage + 1, 0
        self._tick()

    def _tick(self) -> None:
        """How many simulations a stage takes is not known ahead, so each one covers part of what is left of it."""
        if self._progress:
            self._progress(100 * self._stage + 100 * self._ticks // (self._ticks + 4), 100 * _STAGES)
        self._ticks += 1


def _by_model(calls: Sequence[Call]) -> dict[object, list[Call]]:
    groups: dict[object, list[Call]] = {}
    for call in calls:
        request = call.verdict.digest
        key = request.route.provider, request.route.model, request.api, not request.prompt.blocks
        groups.setdefault(key, []).append(call)
    return groups


def _code(choice: Choice | None, calls: Sequence[Call]) -> str | None:
    return code(choice.best.policy, calls) if choice and choice.best.policy else None
