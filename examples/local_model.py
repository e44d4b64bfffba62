"""A small language model from Hugging Face, on this machine. It needs `pip install transformers`.

uno evaluate smol=examples/local_model.py:player casual --rules small --games 4 --record 4
"""

import transformers

import uno_agents

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TOKENS = 24


def player(rules):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForCausalLM.from_pretrained(MODEL)

    def ask(prompt):
        # Begin the reply for the model, since one this small would otherwise repeat the rules.
        chat = [{"role": "user", "content": prompt}, {"role": "assistant", "content": "Answer:"}]
        inputs = tokenizer.apply_chat_template(
            chat, continue_final_message=True, return_dict=True, return_tensors="pt"
        )
        (tokens,) = model.generate(
            **inputs,
            max_new_tokens=MOST_TOKENS,
            do_sample=False,
            stop_strings=[".", "\n"],  # the answer is one sentence
            tokenizer=tokenizer,
        )
        new_tokens = tokens[inputs["input_ids"].shape[1] :]
        if len(new_tokens) == MOST_TOKENS:
            return None  # cut off
        return "Answer:" + tokenizer.decode(new_tokens, skip_special_tokens=True)

    return uno_agents.TextPlayer(ask, rules, concurrency=1)
