"""Sends logs through the sandbox, as an app would, with or without a plan's markers."""

from datetime import datetime

from cachescope.apis.markers import set_markers
from cachescope.engine.config import Config
from cachescope.plan.planner import make_plan
from cachescope.sandbox.provider import Sandbox
from tests.traffic import analyze_lines


def send(lines, change=lambda body: body):
    """The same lines, with changed bodies and the sandbox's answers."""
    sandbox, sent = Sandbox(Config(), latency=2), []
    for line in lines:
        sandbox.clock = datetime.fromisoformat(line["started_at"]).timestamp
        request = line["request"] | {"body": {"max_tokens": 100} | change(line["request"]["body"])}
        reply = sandbox.call(request["url"], request["body"], request["headers"])
        assert reply.status == 200, reply.body
        sent.append(line | {"request": request, "response": {"status": 200, "body": reply.body}})
    return sent


def cost(lines):
    return analyze_lines(lines).totals.cost_usd


def plan_of(lines):
    return make_plan(analyze_lines(lines))


def pasted(advice, code):
    """What an app does with a plan: it drops its own markers and runs the printed code."""
    names = {}
    exec(code or "def with_markers(request): return request", names)
    return lambda body: names["with_markers"](set_markers(body, advice.request.api, advice.request.route.rules, {}))


def scenario(plan, kind, name=""):
    return next(each for each in plan.scenarios if each.kind == kind and name in each.name)
