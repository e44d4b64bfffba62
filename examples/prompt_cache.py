"""A hook that lets a CPU train a language model on long prompts with short answers.

A prompt has about 500 tokens. It starts with the same rules as the one before, and GRPO repeats it
for each answer. The hook lets the model read such shared tokens only once. The loss stays the same,
but only the last tokens get gradients, as in truncated backpropagation through time.
"""

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import DynamicCache

NO_LOSS = -100
TRAINED_TOKENS = 12  # of the prompt, before those of the answer


def leading(flags):
    """Return how many of the first flags are true."""
    return int(flags.cumprod(0).sum())


class PromptCache:
    """Keeps the keys and values of the latest prompt, and hooks them into the model's calls."""

    def __init__(self, model):
        self.forget()
        model.register_forward_pre_hook(self.shorten, with_kwargs=True)
        register_optimizer_step_post_hook(self.forget)  # new weights read the prompt differently

    def forget(self, *_):
        self.tokens, self.cache = torch.zeros(0), DynamicCache()

    def shorten(self, model, args, inputs):
        """Replace the start of the model's inputs by its cached keys and values."""
        names = ("input_ids", "attention_mask", "labels", "cache")
        tokens, mask, labels, cache = map(inputs.get, names)
        if tokens.shape[1] == 1:  # a step of generation after the first
            return None
        is_shared = (tokens == tokens[0]) & (True if mask is None else mask.bool())
        start = leading(is_shared.all(0)[:-1])  # the last token must be read to predict the next
        if labels is not None:
            start = min(start, leading((labels == NO_LOSS).all(0)) - TRAINED_TOKENS)
        if start <= 0:
            return None
        self.read(model, tokens[0, :start])
        cache = DynamicCache() if cache is None else cache
        for layer, (keys, values, _) in enumerate(self.cache):
            cache.update(*(each.expand(len(tokens), -1, -1, -1) for each in (keys, values)), layer)
        # The attention mask stays whole, since it also covers the cached tokens.
        names = [e for e in ("input_ids", "labels", "position_ids") if inputs.get(e) is not None]
        return args, inputs | {name: inputs[name][:, start:] for name in names} | {"cache": cache}

    @torch.no_grad()
    def read(self, model, tokens):
        """Make the cache that of `tokens`, keeping what it has of their start."""
        common = min(len(tokens), len(self.tokens))
        known = leading(tokens[:common].cpu() == self.tokens[:common])
        self.cache.crop(known - len(self.tokens))  # a negative number drops so many from the end
        if known < len(tokens):
            model.base_model(tokens[None, known:], cache=self.cache, use_cache=True)
        self.tokens = tokens.cpu()
