"""A small language model from Hugging Face, on this machine. It needs `pip install transformers`.

uno evaluate smol=examples/local_model.py:player casual --games 6 --set hand_size=3 --record 6
"""

import transformers

import uno_agents

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def player(rules):
    generate = transformers.pipeline("text-generation", MODEL)

    def ask(prompt):
        # Its reply is begun for it. A model this small otherwise repeats the rules.
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "Answer:"}]
        (answer,) = generate(chat, max_new_tokens=8, do_sample=False)
        return answer["generated_text"][-1]["content"]

    return uno_agents.TextPlayer(ask, rules, concurrency=1)
