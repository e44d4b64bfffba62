"""A language model behind any OpenAI-compatible endpoint. It needs `pip install openai`.

    export OPENAI_BASE_URL=http://localhost:8000/v1 OPENAI_API_KEY=none UNO_MODEL=my-model
    uno evaluate llm=examples/language_model.py:player casual --games 20 --record 20

A game takes some 25 calls, so mind the cost of the default of 10,000 games.
"""

import os

import openai

import uno_agents


def player(rules):
    model, seconds = os.environ["UNO_MODEL"], float(os.environ.get("UNO_TIMEOUT", "60"))
    # The client retries a busy server. What it then raises counts as a reply without a move.
    client = openai.OpenAI(timeout=seconds, max_retries=1)

    def ask(prompt):
        messages = [{"role": "user", "content": prompt}]
        answer = client.chat.completions.create(model=model, messages=messages)
        return answer.choices[0].message.content or ""

    return uno_agents.TextPlayer(ask, rules, concurrency=8)
