"""A chat that is told the time: at the top of its system prompt, or, when mended, in each new message."""

import os
import sys
from datetime import datetime, timedelta

import openai

model, mended = sys.argv[1], "--mended" in sys.argv
rules = (
    f"You work for shop {os.getpid()}. " + "Answer politely, and look an order up before you promise anything. " * 100
)
client, history = openai.OpenAI(), []
for turn in range(4):
    clock = f"The time is {datetime(2027, 1, 2, 14) + timedelta(seconds=67 * turn)}.\n"
    history.append({"role": "user", "content": f"{clock * mended}Where is order {turn}?"})
    system = {"role": "system", "content": clock * (not mended) + rules}
    reply = client.chat.completions.create(model=model, messages=[system, *history], max_tokens=8)
    history.append({"role": "assistant", "content": reply.choices[0].message.content})
    print(reply.usage.prompt_tokens_details.cached_tokens)
