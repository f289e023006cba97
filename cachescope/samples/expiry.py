"""A lease review on Claude. The reader stops to think, and four times the five minutes run out."""

from collections.abc import Iterator
from random import Random

from cachescope.model.body import Json
from cachescope.samples.stage import Stage, marked, said

_BRIEF = """You help a property manager to review the leases of Quayside Works, a block of small workshops.
Answer from the schedule below and name the unit for every fact. Say so when the schedule is silent.
You give no legal advice: mark anything that needs a solicitor.

# Schedule of leases
"""
_TRADES = ("pottery", "print studio", "bakery", "joinery", "bookbindery", "coffee roastery", "upholsterer's shop")
_REPAIRS = (
    "The tenant keeps the interior in repair, and the landlord the roof, walls and drains.",
    "The tenant bears all repairs, but need not put the unit in a better state than at the start.",
    "The landlord carries out all repairs and recovers their cost through the service charge.",
)
_REVIEWS = ("follows the consumer price index each year", "is reviewed to market every third year", "is fixed")
# The minutes that pass before each question.
_QUESTIONS = (
    (
        0,
        "What kinds of rent review are there in this block?",
        "Three: indexed yearly, to market every third year, and fixed.",
    ),
    (
        1,
        "Which is the worst for us if costs keep rising?",
        "The fixed rents, above all on the longer terms with no break.",
    ),
    (
        2,
        "Who pays if the roof fails?",
        "It depends on the repairing clause. In one of its three forms the landlord bears the cost alone.",
    ),
    (
        9,
        "I've been through the roofer's quote. Can any of it go on the service charge?",
        "Only for units whose clause lets the landlord recover repairs, and only up to each unit's share.",
    ),
    (
        1,
        "Is there a cap on that?",
        "The schedule gives each unit's share and is silent on a cap. Check the leases themselves.",
    ),
    (
        17,
        "Back from a call. Could tenants leave rather than pay?",
        "Those with a break clause could, on the notice that the schedule gives for their unit.",
    ),
    (
        2,
        "Can they sublet instead?",
        "Where subletting is allowed it needs your written consent. The rest may not sublet at all.",
    ),
    (
        12,
        "May we refuse consent because of arrears?",
        "The schedule does not say on what grounds you may refuse. That one needs a solicitor.",
    ),
    (3, "When is the rent due?", "Every unit pays quarterly in advance."),
    (
        22,
        "The owners ask whether the roof could go on the rent instead.",
        "Only at a review to market. Indexed rents follow prices, and fixed rents do not move at all.",
    ),
    (2, "How often do those come round?", "Every third year, counted from the start of each lease."),
    (
        1,
        "Sum that up for the owners in two lines.",
        "Part of the roof can be recovered through the service charge, and the rest falls on us.\n"
        "Tenants with a break may leave, so take advice before we send the demands.",
    ),
)


def story() -> Iterator[bytes]:
    stage = Stage("anthropic", "leases/ask.py:31", minute=0)
    system = said(_BRIEF + _schedule(stage.dice))[0] | {"cache_control": {"type": "ephemeral"}}
    body = {"model": "claude-sonnet-5-5", "max_tokens": 2048, "stream": True, "system": [system]}
    history: list[Json] = []
    for minutes, question, answer in _QUESTIONS:
        stage.wait(minutes * 60, minutes * 60 + 30)
        history.append({"role": "user", "content": said(question)})
        yield stage.call(body | {"messages": marked(history)}, {"content": said(answer)}, team="property")
        history.append({"role": "assistant", "content": said(answer)})


def _schedule(dice: Random) -> str:
    return "\n".join(
        f"## Unit {floor}.{door:02}\n"
        f"Let as a {dice.choice(_TRADES)} of {dice.randrange(28, 140)} square metres, for {dice.randrange(3, 16)} "
        f"years from {dice.choice(('March', 'June', 'September', 'December'))} {dice.randrange(2024, 2027)}.\n"
        f"The rent is {dice.randrange(6, 30)},{dice.randrange(10)}00 euros a year, paid quarterly in advance, and "
        f"{dice.choice(_REVIEWS)}.\n{dice.choice(_REPAIRS)}\n"
        f"Its share of the service charge is 0.{dice.randrange(30, 75)} per cent. "
        + dice.choice(("There is no break clause.", f"The tenant may leave on {dice.randrange(3, 10)} months' notice."))
        + dice.choice((" Subletting needs the landlord's written consent.\n", " Subletting is not allowed.\n"))
        for floor in range(1, 7)
        for door in range(1, 31)
    )
