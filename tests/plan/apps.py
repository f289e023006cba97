"""Small applications, each with a different best policy."""

from tests.traffic import Block, Traffic


def chat(provider="anthropic", pause=20, turns=6, users=2, **markers):
    traffic = Traffic(provider)
    first = traffic.agent(**markers)
    for _ in range(users):
        agent = traffic.agent(system=first.system, tools=first.tools, **markers)
        for _ in range(turns):
            traffic.ask(agent, after=pause)
    return traffic


def unmarked_chat(provider="anthropic"):
    return chat(provider, mark_system=False, mark_newest=False)


def slow_chat(provider="anthropic"):
    return chat(provider, pause=600)


def rare_visitors(provider="anthropic"):
    """Quick conversations, a quarter of an hour apart."""
    traffic = Traffic(provider)
    first = traffic.agent()
    for _ in range(6):
        agent = traffic.agent(system=first.system, tools=first.tools)
        for turn in range(4):
            traffic.ask(agent, after=10 if turn else 900)
    return traffic


def questions(provider="anthropic", pause=20, document=0, count=12):
    """Single questions, after a shared document if there is one."""
    traffic = Traffic(provider)
    agent = traffic.agent()
    opening = [Block("user", traffic.text(document))] if document else []
    for _ in range(count):
        agent.history = list(opening)
        traffic.ask(agent, after=pause)
    return traffic


def about_a_document(provider="anthropic"):
    return questions(provider, document=2000)


def rare_questions(provider="anthropic"):
    return questions(provider, pause=50_000)


def reminded(provider="anthropic"):
    """Each call ends with a reminder that the next one drops."""
    traffic = Traffic(provider)
    agent = traffic.agent()
    for _ in range(8):
        agent.history.append(Block("user", traffic.text(350)))
        traffic.ask(agent, traffic.text(30))
        del agent.history[-2]
    return traffic


def long_turns(provider="anthropic"):
    """Each turn adds more blocks than a marker looks back."""
    traffic = Traffic(provider)
    agent = traffic.agent()
    for _ in range(6):
        agent.history += [Block("user", traffic.text(20)) for _ in range(24)]
        traffic.ask(agent)
    return traffic


def many_tenants(provider="anthropic"):
    """The same large tools, and a system prompt for each call."""
    traffic = Traffic(provider)
    tools = [traffic.tool(f"tool_{number}") for number in range(20)]
    for _ in range(8):
        traffic.ask(traffic.agent(tools=tools))
    return traffic


def clocked(provider="anthropic", clock=True, pause=20):
    traffic = Traffic(provider)
    agent = traffic.agent()
    system = agent.system
    for turn in range(12):
        agent.system = f"The time is 14:{10 + turn * clock}:00.\n{system}"
        traffic.ask(agent, after=pause)
    return traffic
