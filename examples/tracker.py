"""Log a run's metrics to another tracker: python examples/tracker.py [STEPS]

Needs `pip install trackio`, which keeps its data on this machine. See the charts with
`trackio show --project uno`. Weights & Biases has the same `init`, `log` and `finish`.
"""

import sys

import trackio

import uno_agents

flags = {"algo": "ppo", "steps": int(sys.argv[1]) if sys.argv[1:] else 2_000_000, "seed": 0}
tracker = trackio.init(project="uno", config=flags)


def on_report(row):
    tracker.log(row, step=row["steps"])


try:
    uno_agents.train(**flags, callback=on_report)
finally:
    tracker.finish()
