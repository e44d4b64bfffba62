"""Two learning rates, three seeds each, and a verdict: python examples/sweep.py [STEPS]

After Ctrl-C, run it again. It goes on with the run or the tournament that it was in.
"""

import sys

from own_model import Mlp

import uno_agents

steps = int(sys.argv[1]) if sys.argv[1:] else 2_000_000
groups = {"fast": [], "slow": []}

for name, rate in [("fast", 0.008), ("slow", 0.0005)]:
    for seed in range(3):
        folder, tune = f"runs/sweep-{steps}/{name}-{seed}", {"learning_rate": rate}
        run = uno_agents.train(model=Mlp, tune=tune, steps=steps, seed=seed, out=folder)
        groups[name].append(run)

results = uno_agents.evaluate(
    ["champion", "greedy"],
    group=groups,
    games=min(10_000, steps // 100),
    latex=True,
    out=f"results/sweep-{steps}",
)
print(results)
