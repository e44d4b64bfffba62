"""A language model behind any OpenAI-compatible endpoint. It needs `pip install openai`.

    export OPENAI_BASE_URL=http://localhost:8000/v1 OPENAI_API_KEY=none UNO_MODEL=my-model
    uno evaluate llm=examples/language_model.py:player casual --games 20 --record 20

A game takes some 25 calls, so mind the cost of the default of 10,000 games.
"""

import os

import openai

import uno_agents


def player(rules):
    model, seconds = os.environ["UNO_MODEL"], float(os.environ.get("UNO_TIMEOUT", "600"))
    # TextPlayer waits for a busy server and asks again, so the client need not.
    client = openai.OpenAI(timeout=seconds, max_retries=0)

    def ask(prompt):
        messages = [{"role": "user", "content": prompt}]
        choice = client.chat.completions.create(model=model, messages=messages).choices[0]
        if choice.finish_reason in ("error", "abort"):
            raise ConnectionError("The server broke off its reply.")
        is_cut_off = choice.finish_reason in ("length", "content_filter")
        return None if is_cut_off else choice.message.content

    return uno_agents.TextPlayer(ask, rules, concurrency=8)
