"""Teach a small language model UNO with TRL: supervised fine-tuning, and then GRPO.

Usage: python examples/isolated.py trl [MINUTES]

The minutes are those of training, and grading comes on top. Run it again to resume.
"""

import argparse
import json
import math
import shutil
import time
from pathlib import Path

import torch
from datasets import Dataset
from prompt_cache import PromptCache
from transformers import AutoModelForCausalLM, AutoTokenizer, TrainerCallback
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

import uno_agents

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
MOST_TOKENS, TRAINED_LAYERS, GENERATIONS = 16, 15, 8
SECONDS_BETWEEN_SAVES = 120
ROWS_A_MINUTE = 200  # of data, which is more than a CPU can train on
LEAST_STAKE = 0.05  # GRPO skips decisions whose best move gains less over the worst
# A batch has one prompt, so that `PromptCache` can serve it. A `Clock` ends each stage.
SETTINGS = {
    "gradient_accumulation_steps": 4,
    "max_steps": 10**6,
    "lr_scheduler_type": "constant",
    "bf16": False,  # many times slower on a CPU that lacks it
    "activation_checkpointing": False,
    "use_cache": True,
    "use_cpu": not torch.cuda.is_available(),
    "save_strategy": "no",
    "save_total_limit": 2,
    "disable_tqdm": True,
    "report_to": "none",
}


class Clock(TrainerCallback):
    """Lowers the learning rate to zero over some minutes, and saves a checkpoint now and then."""

    def __init__(self, minutes, file):
        self.budget, self.file = 60 * minutes, file
        self.saved = json.loads(file.read_text()) if file.exists() else {"seconds": 0}

    def spent(self):
        return time.monotonic() - self.start

    def share_left(self):
        return max(0, 1 - self.spent() / self.budget)

    def on_train_begin(self, args, state, control, **_):
        self.start = time.monotonic() - self.saved["seconds"]

    def on_step_begin(self, args, state, control, optimizer, **_):
        for group in optimizer.param_groups:
            group["lr"] = args.learning_rate * self.share_left()

    def on_step_end(self, args, state, control, **_):
        control.should_training_stop = not self.share_left()
        control.should_save = self.spent() >= self.saved["seconds"] + SECONDS_BETWEEN_SAVES

    def on_log(self, args, state, control, logs, **_):
        logs.update(minutes=self.spent() / 60, learning_rate=args.learning_rate * self.share_left())

    def on_save(self, args, state, control, **_):
        checkpoint = f"{args.output_dir}/checkpoint-{state.global_step}"
        self.saved = {"seconds": self.spent(), "checkpoint": checkpoint}
        self.file.write_text(json.dumps(self.saved))


def load(name):
    """Return a model of which only the last layers learn, and its tokenizer."""
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32).requires_grad_(False)
    model.base_model.layers[-TRAINED_LAYERS:].requires_grad_(True)
    PromptCache(model)
    return model, AutoTokenizer.from_pretrained(name)


def conversations(file, rows, **options):
    """Return decisions of `champion-2` as chats, the form in which a server asks a model."""
    if not file.exists():
        uno_agents.dataset("champion-2", file, max(round(rows), 100), **options)
    return Dataset.from_json(str(file)).map(
        lambda row: {
            "prompt": [{"role": "user", "content": row["prompt"]}],
            "completion": [{"role": "assistant", "content": row["completion"]}],
        }
    )


def imitate(model, tokenizer, minutes, work):
    """Return a trainer that teaches the moves of `champion-2`. Only the answer has a loss."""
    data = conversations(work / "moves.jsonl", ROWS_A_MINUTE * minutes, seed=1)
    config = SFTConfig(work, learning_rate=2e-4, per_device_train_batch_size=1, **SETTINGS)
    return SFTTrainer(model, config, train_dataset=data, processing_class=tokenizer)


def reinforce(model, tokenizer, minutes, work):
    """Return a trainer that rewards each of the model's own answers with the value of its move."""
    data = conversations(work / "values.jsonl", ROWS_A_MINUTE * minutes, seed=2, coach="champion-2")
    # Training on a row takes far longer than making it, so most rows can be thrown away.
    data = data.filter(lambda row: max(row["values"]) - min(row["values"]) >= LEAST_STAKE)
    config = GRPOConfig(
        work,
        learning_rate=2e-5,
        per_device_train_batch_size=GENERATIONS,
        num_generations=GENERATIONS,
        steps_per_generation=1,
        max_completion_length=MOST_TOKENS,
        scale_rewards="none",  # or a choice that hardly matters would count as much as any other
        **SETTINGS,
    )
    return GRPOTrainer(model, uno_agents.move_reward, config, data, processing_class=tokenizer)


def train(stage, start, minutes, out):
    """Train the model `start` by a stage's trainer, and save it as `out`, unless that is done."""
    work = out.with_suffix(".partial")
    if not out.exists():
        trainer, clock = stage(*load(start), minutes, work), Clock(minutes, work / "clock.json")
        trainer.callback_handler.callbacks.insert(0, clock)  # before the one that prints the logs
        trainer.train(clock.saved.get("checkpoint"))
        trainer.save_model(work / "model")
        (work / "model").rename(out)
        shutil.rmtree(work)


def text_player(name):
    """Return a player that asks the model as a server would, for its likeliest reply."""
    model, tokenizer = load(name)

    def ask(prompt):
        chat = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt"
        )
        (tokens,) = model.generate(**inputs, max_new_tokens=MOST_TOKENS, do_sample=False)
        reply = tokens[inputs["input_ids"].shape[1] :]
        is_cut_off = reply[-1] != tokenizer.eos_token_id
        return None if is_cut_off else tokenizer.decode(reply, skip_special_tokens=True)

    return uno_agents.TextPlayer(ask, concurrency=1)


def grade(label, player, share, out):
    """Print a player's share of legal answers, and its mean loss on the benchmark's positions."""
    folder = out / label / f"positions-{share:g}"  # beside the model, so its answers can be reused
    card = uno_agents.benchmark(
        {label: player}, track="positions", share=share, out=folder, reuse=label
    )
    (result,) = card.players
    print(
        f"{label}: {1 - result['no_legal_move']:.1%} legal answers in {result['positions']} "
        f"positions; mean loss {card.score:.2f} points ({card.low:.2f} to {card.high:.2f})"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", nargs="?", type=float, default=60)
    parser.add_argument("--share", type=float, default=0.1, help="of the positions, to grade on")
    minutes, share = vars(parser.parse_args()).values()
    if not 0 < minutes < math.inf or not 0 < share <= 1:
        parser.error("Give more than 0 minutes, and a share above 0 and at most 1.")
    out = Path("runs", f"{Path(MODEL).name}-{minutes:g}")

    grade("random", "random", share, out)
    grade("before", text_player(MODEL), share, out)
    train(imitate, MODEL, minutes * 2 / 3, out / "sft")
    grade("sft", text_player(out / "sft"), share, out)
    train(reinforce, out / "sft", minutes / 3, out / "grpo")
    grade("grpo", text_player(out / "grpo"), share, out)
    print(f"The model is in {out / 'grpo'}.")


if __name__ == "__main__":
    main()
