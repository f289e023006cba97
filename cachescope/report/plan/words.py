"""What a plan says, in print and on the screen. Every string here is safe to show."""

from collections.abc import Iterator
from dataclasses import dataclass

from cachescope.model.display import percent, plural, ttl_name, usd, visible
from cachescope.plan.basis import DAY, FEWEST_CALLS, Basis
from cachescope.plan.planner import Advice, Plan, Scenario
from cachescope.plan.search import Choice
from cachescope.plan.simulation import Cost


@dataclass(frozen=True)
class Step:
    """One thing to do, or to leave alone."""

    label: str
    title: str
    detail: str = ""
    code: str | None = None


def headline(plan: Plan) -> tuple[str, str]:
    """What can be saved, and the figures behind that."""
    before, after, saving = plan.as_is.usd, plan.recommended.usd, plan.saving(plan.recommended)
    if saving <= 0:
        cheaper = _alternatives(plan)
        if not cheaper:
            return "Nothing to change", "No alternative would have cost less."
        best, saved = cheaper[0]
        if _about_time(best) and (doubt := _time_doubt(plan)):
            return "Too little to go on", f"“{name(best)}” would have saved {usd(saved)}, but {doubt}."
        return "A trade-off to weigh", f"“{name(best)}” would have saved {usd(saved)} of {usd(before)}."
    monthly = plan.basis.monthly(saving)
    figures = f"{usd(before)} → {usd(after)} on this log, net of write premiums."
    return f"Save {usd(saving)} ({percent(saving / before)})", figures + (
        f" About {usd(monthly)} in 30 days at this rate." if monthly else ""
    )


def name(scenario: Scenario) -> str:
    summary = visible(scenario.name)
    return f"Mend: {summary}" if scenario.finding else summary


def change(before: float, after: float) -> tuple[str, str]:
    """In dollars and as a share, signed."""
    difference = round(after - before, 9)
    if not difference:
        return "same", ""
    sign, share = "+" if difference > 0 else "−", abs(difference) / before if before else None
    return sign + usd(abs(difference)), "" if share is None or share < 0.005 else sign + percent(share)


def steps(plan: Plan) -> Iterator[Step]:
    for finding in plan.defects:
        where = f"At {finding.path}. " if finding.path else ""
        yield Step("Mend", visible(finding.summary), visible(where + finding.fix))
    for reason in dict.fromkeys(map(_no_markers, plan.advice)) if not _placed(plan) else ():
        yield Step("Markers", *reason)
    for advice in plan.advice:
        model = f"{_model(advice, plan)}: " if len(plan.advice) > 1 else ""
        choice, after = advice.choice, advice.mended_choice
        if choice is None:
            continue
        title, detail = verdict(after or choice, advice.uncached)
        if after and after.best.policy:
            detail = f"Once mended: {detail}"
        elif after and any(each.example.shared_chars for each in plan.defects):
            title = "no further change"
        yield Step("Markers", _sentence(model, title), detail, advice.mended_code if after else advice.code)
        if after and choice.best.policy and choice.best.policy != after.best.policy:
            title, detail = verdict(choice, advice.uncached)
            yield Step("Until then", _sentence(model, title), detail)
    for scenario, saved in _alternatives(plan)[:3]:
        if not (_about_time(scenario) and _time_doubt(plan)):
            how = visible(scenario.finding.fix) if scenario.finding else scenario.note
            yield Step("Consider", name(scenario), f"By itself it saves {usd(saved)}. {how}")


def _alternatives(plan: Plan) -> list[tuple[Scenario, float]]:
    """What the advice leaves out though it would save something, with the saving, largest first."""
    advised = plan.saving(plan.recommended)
    placed = _placed(plan) and not _time_doubt(plan)  # then lifetimes have been chosen already
    found = []
    for scenario in plan.scenarios:
        finding, saved = scenario.finding, plan.saving(scenario.cost or plan.as_is)
        trade_off = finding and finding.kind == "trade-off" and finding.cause != "expired"
        rival = scenario.kind == "keep-alive" or (scenario.kind == "ttl" and not placed)
        if saved > plan.as_is.usd / 100 and (trade_off or (rival and saved > advised * 1.05)):
            found.append((scenario, saved))
    return sorted(found, key=lambda pair: -pair[1])


def _about_time(scenario: Scenario) -> bool:
    return scenario.kind in ("ttl", "keep-alive")


def _time_doubt(plan: Plan) -> str | None:
    return next((advice.ttl_doubt for advice in plan.advice if advice.ttl_doubt), plan.basis.doubt(3600))


def verdict(choice: Choice, uncached: Cost) -> tuple[str, str]:
    """Which markers to use, and why."""
    policy, cost, own = choice.best.policy, choice.best.cost, choice.own.cost
    compared = f"{choice.searched:,} {'policy' if choice.searched == 1 else 'policies'}"
    if policy is None:
        if not (own.read or own.write):
            return "leave caching off", "No marker would pay here: too little is sent again while it is cached."
        if own.usd > uncached.usd + 1e-9 and not own.read:
            return "keep your markers", "One call cannot show whether they pay."
        return "keep your markers", f"Of {compared} compared, none costs less."
    if not policy.markers:
        dearer = usd(own.usd - uncached.usd)
        return "turn caching off", f"It costs {dearer} more than it saves here: too little of what is written is read."
    return str(policy), f"{usd(cost.usd)} against {usd(own.usd)} with your markers, and the cheapest of {compared}."


def notes(plan: Plan) -> Iterator[str]:
    basis = plan.basis
    yield fidelity(basis)
    if basis.warm_start:
        yield "Some calls read what no call in the log wrote. The simulation takes that to be cached as well."
    if basis.calls < FEWEST_CALLS and any(advice.choice and advice.choice.best.policy for advice in plan.advice):
        yield f"The log has only {plural(basis.calls, 'call')}, so confirm these markers on a longer one."
    if basis.unanswered:
        yield f"{plural(basis.unanswered, 'request')} with no usage: sizes there are estimates, and output is left out."
    if basis.unpriced:
        yield f"{plural(basis.unpriced, 'request')} with no known price or size: left out of every figure."
    if basis.skipped:
        yield f"{basis.skipped:,} of the log's lines or files could not be read; `cachescope report` says why."
    doubts = dict.fromkeys(advice.ttl_doubt for advice in plan.advice if advice.ttl_doubt)
    for doubt in doubts:
        yield f"No advice on lifetimes: {doubt}."
    if not doubts:
        yield from _lifetime_advice(plan)
    if plan.saving(plan.recommended) > 0 and (why := basis.doubt(DAY)):
        yield f"No monthly figure: {why}."


def fidelity(basis: Basis) -> str:
    if not (basis.billed and basis.simulated):
        return "The log has no usage, so there is no bill to check the simulation against."
    error, bill = basis.error or 0.0, "sandbox's bill" if basis.sandboxed else "real bill"
    figures = f"The unchanged log simulates to {usd(basis.simulated.usd)}; the {bill} was {usd(basis.billed.usd)}"
    if abs(error) < 0.0005:
        return f"{figures}."
    reasons = {
        "the provider read more than its rules foresee": basis.provider_read_more and error > 0.01,
        "the provider missed where the simulation hits": basis.provider_missed and error < -0.01,
    }
    why = "".join(f", as {reason}" for reason, holds in reasons.items() if holds)
    return f"{figures}. Its prompts cost {abs(error):.1%} {'more' if error > 0 else 'less'}{why}."


def _lifetime_advice(plan: Plan) -> Iterator[str]:
    rows = [(each.name, each.cost) for each in plan.scenarios if each.kind == "ttl" and each.cost]
    choices = [choice for advice in plan.advice if (choice := advice.mended_choice or advice.choice)]
    advised = {ttl_name(ttl) for each in choices if each.best.policy for _, ttl in each.best.policy.markers}
    if len(rows) == 2 and rows[1][0].split()[0] not in advised and not plan.defects:
        (short, shorter), (long, longer) = rows
        if (extra := round(longer.usd - shorter.usd, 9)) > 0:
            yield f"A longer lifetime costs more here: {long} is {usd(extra)} dearer than {short.split()[0]}."


def _placed(plan: Plan) -> bool:
    return any(advice.choice for advice in plan.advice)


def _no_markers(advice: Advice) -> tuple[str, str]:
    if advice.request.route.rules.matcher == "prefix":
        return "None to place", "The provider caches any repeated prefix by itself."
    return "Not planned", "The log has no request bodies to place them in. Record some with `cachescope run`."


def _model(advice: Advice, plan: Plan) -> str:
    request = advice.request
    twins = sum(other.request.route.model == request.route.model for other in plan.advice) > 1
    return visible(request.route.model + (f" ({request.route.provider}, {request.api})" if twins else ""))


def _sentence(model: str, title: str) -> str:
    return model + title if model else title[0].upper() + title[1:]
