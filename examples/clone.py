"""Clone `champion-2` from a dataset of its decisions, and fine-tune the clone by self-play.

Usage: python examples/clone.py [DECISIONS]
"""

import sys
from pathlib import Path

import numpy as np
import torch
from own_model import Mlp

import uno_agents
from uno_env import CANONICAL_FIELDS
from uno_env.actions import ACTION_COUNT

EPOCHS, MINIBATCH, LEARNING_RATE = 3, 1024, 3e-3
GAMES = 40_000


def clone(model, file, seed=0):
    """Train the model to predict the actions of a dataset that is in the model's view."""
    with np.load(file) as data:
        observations, masks, actions = data["observations"], data["masks"], data["actions"]
    rng, cpu = np.random.default_rng(seed), torch.device("cpu")
    minibatches = max(1, len(actions) // MINIBATCH)
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, EPOCHS * minibatches)
    for _ in range(EPOCHS):
        for rows in np.array_split(rng.permutation(len(actions)), minibatches):
            legal, taken = torch.from_numpy(masks[rows] != 0), torch.from_numpy(actions[rows])
            logits = model(model.prepare(observations[rows], masks[rows], cpu), legal)
            loss = torch.nn.functional.cross_entropy(logits.masked_fill(~legal, -1e9), taken)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()


def main(decisions):
    folder = Path("runs", f"clone-{decisions}")
    file = folder / "champion-2.npz"
    if not file.exists():
        uno_agents.dataset("champion-2", file, decisions, view=Mlp.view)

    torch.manual_seed(0)
    model, champion = Mlp(CANONICAL_FIELDS.size, ACTION_COUNT), uno_agents.load("champion")
    clone(model, file)
    saved = uno_agents.save(model, folder / "clone.safetensors")
    player = uno_agents.load(saved, trust_code=True)
    print("the clone against champion:", uno_agents.win_rate(player, champion, games=GAMES))

    run = uno_agents.train(init=model, steps=2 * decisions, out=folder / "fine-tuned")
    print("fine-tuned against champion:", uno_agents.win_rate(run.player, champion, games=GAMES))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
