"""A coding agent on OpenAI Responses that only ever appends, so each call reads all that the last one sent."""

from collections.abc import Iterator
from itertools import product

from cachescope.model.body import Json, compact
from cachescope.samples.stage import Stage, schema

_BRIEF = """You are a coding agent in the repository of a parcel shop's shipping service.
Read the code before you change it. Make the smallest change that mends the fault, and add a test for it.
Run the tests before you say that you are done, and report what you saw."""
_TOOLS = {
    "shell": ("Run a command in the repository.", {"command": "The command line."}),
    "read_file": ("Read a text file.", {"path": "Relative to the repository."}),
    "apply_patch": ("Change files.", {"patch": "A unified diff."}),
}
_COUNTRIES = (
    *("austria", "belgium", "croatia", "denmark", "estonia", "finland", "france", "germany", "greece", "hungary"),
    *("ireland", "italy", "latvia", "norway", "poland", "portugal", "romania", "slovakia", "spain", "sweden"),
)
_SERVICES, _LIMITS = ("economy", "standard", "express"), (1, 2, 5, 10, 20)
_PRICING = '''"""The price of sending a parcel."""

from shipping.tariffs import TARIFFS


def price(country: str, service: str, kilograms: float) -> int:
    """In cents, from the lightest band that takes the parcel."""
    for band in TARIFFS[country, service]:
        if kilograms < band.limit:
            return band.cents
    raise TooHeavy(kilograms)
'''
_FIX = """--- a/shipping/pricing.py
+++ b/shipping/pricing.py
-        if kilograms < band.limit:
+        if kilograms <= band.limit:
"""
_TEST = """--- a/tests/test_pricing.py
+++ b/tests/test_pricing.py
+def test_a_parcel_at_the_limit_stays_in_its_band():
+    assert price("france", "standard", 2.0) == price("france", "standard", 1.9)
"""


def story() -> Iterator[bytes]:
    stage = Stage("responses", "agent/loop.py:77", minute=4)
    tools = [
        {"type": "function", "name": name, "description": text, "parameters": schema(**fields)}
        for name, (text, fields) in _TOOLS.items()
    ]
    items: list[Json] = [{"role": "user", "content": "A parcel of exactly 2 kg is charged as 5 kg. Find out why."}]
    body = {"model": "gpt-5.6-terra", "store": False, "instructions": _BRIEF, "tools": tools, "input": items}
    for tool, argument, output in _steps(stage):
        arguments = compact({next(iter(_TOOLS[tool][1])): argument})
        call = {"type": "function_call", "call_id": stage.name("call_"), "name": tool, "arguments": arguments}
        yield stage.call(body, {"output": [call]}, team="shipping")
        items += [call, {"type": "function_call_output", "call_id": call["call_id"], "output": output}]
        stage.wait(10, 50)
    text = "The band test used < where the tariff means “up to and including”. It is mended, and all 62 tests pass."
    answer = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}
    yield stage.call(body, {"output": [answer]}, team="shipping")


def _steps(stage: Stage) -> list[tuple[str, str, str]]:
    routes = list(product(_COUNTRIES, _SERVICES))
    tariffs = "".join(
        f'    ("{country}", "{service}"): [\n'
        + "".join(
            f"        Band(limit={limit}, cents={stage.dice.randrange(40, 60) * 10 + limit * 85}, tracked=True),\n"
            for limit in _LIMITS
        )
        + "    ],\n"
        for country, service in routes
    )
    passed = "".join(f"tests/test_pricing.py::test_route[{country}-{service}] PASSED\n" for country, service in routes)
    probe = (
        "python -c \"from shipping.pricing import price; print([price('france', 'standard', w) for w in (1.9, 2)])\""
    )
    return [
        ("read_file", "shipping/tariffs.py", f"# Each limit is in kilograms, inclusive.\nTARIFFS = {{\n{tariffs}}}\n"),
        ("shell", "git grep -l TARIFFS", "shipping/pricing.py\nshipping/tariffs.py\ntests/test_pricing.py\n"),
        ("read_file", "shipping/pricing.py", _PRICING),
        ("shell", "pytest -v", f"{passed}tests/test_pricing.py::test_too_heavy PASSED\n61 passed\n"),
        ("shell", probe, "[680, 935]\n"),
        ("shell", "git log --oneline -- shipping/pricing.py", "8c1f2ab Look bands up in a loop\n31d09e4 Add prices\n"),
        ("apply_patch", _TEST, "Patched tests/test_pricing.py"),
        (
            "shell",
            "pytest -q",
            "FAILED test_a_parcel_at_the_limit_stays_in_its_band: 935 != 680\n1 failed, 61 passed\n",
        ),
        ("apply_patch", _FIX, "Patched shipping/pricing.py"),
        ("shell", probe, "[680, 680]\n"),
        ("shell", "pytest -q", "62 passed\n"),
        ("shell", "git diff --stat", " shipping/pricing.py   | 2 +-\n tests/test_pricing.py | 2 ++\n"),
    ]
