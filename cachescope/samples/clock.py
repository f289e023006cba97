"""A bicycle shop's support desk on Claude. Its system prompt tells the time, so nothing is ever read."""

from collections.abc import Iterator
from itertools import product, zip_longest
from random import Random

from cachescope.model.body import Json
from cachescope.samples.stage import Stage, marked, said, schema

_BRIEF = """You are the support assistant of Larkspur Cycles, an online bicycle shop.
Current time: {now:%A %d %B %Y, %H:%M:%S} UTC

# How to answer
- Be warm and brief. Answer the question first, then give the next step.
- Quote prices, sizes and delivery times from the catalogue below, never from memory.
- Offer a repair before a replacement, and a replacement before a refund.
- Hand over to the workshop when a fault could affect brakes, steering or a battery.

# Returns and warranty
- An unridden bicycle can be returned within 30 days. We collect it free of charge.
- A bicycle that has been ridden can be exchanged once for another size within 14 days.
- Frames are covered for the period in the catalogue, and other parts for two years.
- Tyres, chains, brake pads and grips wear out, and are covered only for faults in making.

# Catalogue
"""
_TOOLS = {
    "find_order": ("Look up an order, with its items and parcels.", {"order": "The order number, such as LC-20417."}),
    "check_stock": ("Count what the warehouse holds.", {"sku": "The catalogue code.", "size": "The frame size."}),
    "book_collection": ("Send a courier for a return.", {"order": "The order number.", "day": "An ISO date."}),
    "issue_refund": ("Refund all or part of an order.", {"order": "The order number.", "amount": "In euros."}),
    "call_workshop": ("Hand the chat to a mechanic.", {"summary": "The fault, in the customer's words."}),
}
_RANGES = ("Alder", "Birch", "Cedar", "Damson", "Elm", "Fir", "Hazel", "Juniper", "Linden", "Maple", "Rowan")
_STYLES = {
    "City": "upright commuting, with mudguards, a rack and dynamo lights",
    "Gravel": "mixed surfaces, with room for 45 mm tyres and mounts for three bottles",
    "Road": "long days on tarmac, with a relaxed reach and 32 mm tyres",
    "Tour": "loaded travel, with racks at both ends and 36-spoke wheels",
    "Cargo": "two children or the weekly shop, on a long tail with a wide stand",
    "Fold": "trains and small flats, folding in three moves to the size of a suitcase",
}
_TRIMS = {"One": "aluminium", "Two": "steel"}
_CHATS = {
    "returns": (
        (
            "My Hazel Gravel Two came yesterday (order LC-20417) and it feels too long for me.",
            "Sorry to hear that. You can exchange it once for another size within 14 days, even after a ride. "
            "How tall are you, and which size did you order?",
        ),
        ("I'm 171 cm and I took the L.", "At 171 cm the M will suit you better. Shall I set up an exchange?"),
        (
            "Would a shorter stem do instead? I'd rather not box it up again.",
            "A shorter stem takes off about 20 mm, but it quickens the steering, and the saddle would still be at "
            "the bottom of its range. I would take the M. The courier brings a box.",
        ),
        ("All right. What does the exchange cost?", "Nothing: both the collection and the new delivery are free."),
        (
            "I fitted my own pedals. Do I leave them on?",
            "Take them off and keep them. The left one unscrews clockwise.",
        ),
        ("Can they come on Friday?", "Friday works. The courier will text you a two-hour window that morning."),
        ("Perfect, thank you.", "You're welcome. The M leaves our warehouse as soon as the L is scanned."),
    ),
    "sales": (
        (
            "I need something for the school run with two children. What do you have?",
            "Our Cargo models carry two children on a long tail. Is your route flat or hilly?",
        ),
        (
            "Mostly flat, about four kilometres each way.",
            "Then the Birch Cargo One is plenty. Its aluminium frame is easy to move about when it is parked.",
        ),
        ("How is the Two different?", "The Two has a steel frame, which rides more softly with a full load."),
        (
            "My partner is 188 cm and I'm 165. Can we share one?",
            "Yes. Take the M and fit a quick-release seat clamp, so that you can swap in a few seconds.",
        ),
        ("Does it come assembled?", "Almost: you turn the handlebar and fit the pedals. The tools are in the box."),
        ("And if the children hate it?", "If it is unridden we collect it free within 30 days and refund you in full."),
        ("Great, I'll order tonight.", "Lovely. Write to us here if you would like help with the child seats."),
    ),
}


def story() -> Iterator[bytes]:
    stage = Stage("anthropic", "support/reply.py:48", minute=14)
    catalogue = _catalogue(stage.dice)
    tools = [
        {"name": name, "description": text, "input_schema": schema(**fields)} for name, (text, fields) in _TOOLS.items()
    ]
    histories: dict[str, list[Json]] = {queue: [] for queue in _CHATS}
    for turns in zip_longest(*_CHATS.values()):
        for (queue, history), (question, answer) in zip(histories.items(), turns, strict=True):
            history.append({"role": "user", "content": said(question)})
            system = said(_BRIEF.format(now=stage.now) + catalogue)[0] | {"cache_control": {"type": "ephemeral"}}
            body = {"model": "claude-fable-5-1", "max_tokens": 1024, "stream": True, "tools": tools, "system": [system]}
            yield stage.call(body | {"messages": marked(history)}, {"content": said(answer)}, team=queue)
            history.append({"role": "assistant", "content": said(answer)})
            stage.wait(15, 70)


def _catalogue(dice: Random) -> str:
    return "\n".join(
        f"## {name} {style} {trim} ({name[:3].upper()}-{style[:2].upper()}{dice.randrange(100, 999)})\n"
        f"Built for {use}.\n"
        f"The {metal} frame comes in sizes {dice.choice(('S to XL', 'XS to L', 'S to L'))} and is covered for "
        f"{dice.choice(('five', 'eight', 'ten'))} years. It weighs {dice.randrange(98, 190) / 10} kg in size M.\n"
        f"It has {dice.choice(('hydraulic disc', 'cable disc', 'rim'))} brakes and {dice.randrange(7, 13)} gears, in "
        f"{dice.choice(('moss green', 'slate', 'brick red', 'cream', 'midnight blue'))} or black.\n"
        f"Price: {dice.randrange(7, 32)}49 euros. Delivery takes {dice.randrange(2, 9)} working days.\n"
        f"Service: {dice.choice(('retension the spokes', 'check the headset', 'adjust the gears'))} after the first "
        f"{dice.randrange(2, 6)}00 km, free at any partner workshop.\n"
        for name, (style, use), (trim, metal) in product(_RANGES, _STYLES.items(), _TRIMS.items())
    )
