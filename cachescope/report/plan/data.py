"""A plan as JSON. docs/plan.md describes it."""

from cachescope.model.body import Json
from cachescope.model.display import ttl_name
from cachescope.plan.basis import DAY
from cachescope.plan.planner import Advice, Plan, Scenario
from cachescope.plan.search import Choice, Trial
from cachescope.plan.simulation import Cost


def plan(made: Plan) -> Json:
    basis, saving = made.basis, made.saving(made.recommended)
    return {
        "cost_usd": made.as_is.usd,
        "planned_cost_usd": made.recommended.usd,
        "saving_usd": saving,
        "monthly_saving_usd": basis.monthly(saving),
        "no_monthly_figure": basis.doubt(DAY),
        "mend": [
            {"cause": each.cause, "path": each.path, "summary": each.summary, "fix": each.fix} for each in made.defects
        ],
        "models": [_advice(each) for each in made.advice],
        "scenarios": [_scenario(each, made) for each in made.scenarios],
        "basis": {
            "calls": basis.calls,
            "skipped": basis.skipped,
            "unpriced_requests": basis.unpriced,
            "requests_without_usage": basis.unanswered,
            "span_seconds": basis.span,
            "billed_usd": basis.billed and basis.billed.usd,
            "simulated_usd": basis.simulated and basis.simulated.usd,
            "prompt_cost_error": basis.error,
            "looks_partial": basis.partial,
            "starts_warm": basis.warm_start,
            "usage_is_simulated": basis.sandboxed,
        },
    }


def _cost(cost: Cost | None) -> Json:
    tokens = cost and {"uncached": cost.uncached, "cache_read": cost.read, "cache_write": cost.write}
    return {"cost_usd": cost and cost.usd, "hit_rate": cost and cost.hit_rate, "usage": tokens}


def _scenario(scenario: Scenario, made: Plan) -> Json:
    return {
        "kind": scenario.kind,
        "name": scenario.name,
        "cause": scenario.finding and scenario.finding.cause,
        **_cost(scenario.cost),
        "saving_usd": scenario.cost and made.saving(scenario.cost),
        "note": scenario.note or None,
    }


def _advice(advice: Advice) -> Json:
    request = advice.request
    return {
        "provider": request.route.provider,
        "model": request.route.model,
        "api": request.api,
        "calls": advice.calls,
        "cost_usd": advice.own.usd,
        "uncached_cost_usd": advice.uncached.usd,
        "no_ttl_advice": advice.ttl_doubt,
        "best": _choice(advice.choice, advice.code),
        "best_once_mended": _choice(advice.mended_choice, advice.mended_code),
    }


def _choice(choice: Choice | None, code: str | None) -> Json | None:
    if choice is None:
        return None
    tried = [_trial(each) for each in choice.tried]
    return _trial(choice.best) | {"code": code, "policies_compared": choice.searched, "tried": tried}


def _trial(trial: Trial) -> Json:
    policy = trial.policy
    markers = policy and [
        {"place": spot.kind, "count": spot.count, "ttl": ttl_name(ttl)} for spot, ttl in policy.markers
    ]
    return {"policy": str(policy) if policy else "the log's own markers", "markers": markers, **_cost(trial.cost)}
