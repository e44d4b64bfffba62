"""Tune PPO with Optuna, which ends poor trials early: python examples/optuna_search.py [STEPS]

Needs `pip install optuna`. Runs with a budget of steps report at the same steps, so the pruner
compares like with like.
"""

import sys

import optuna

import uno_agents

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
TRIALS = 12


def objective(trial):
    def on_report(row):
        trial.report(row["champion_win_rate"], row["steps"])
        if row["steps"] < STEPS and trial.should_prune():
            raise optuna.TrialPruned  # the run is saved first

    tune = {
        "learning_rate": trial.suggest_float("learning_rate", 1e-4, 3e-2, log=True),
        "entropy": trial.suggest_float("entropy", 3e-3, 0.3, log=True),
    }
    run = uno_agents.train(tune=tune, steps=STEPS, seed=trial.number, callback=on_report)
    trial.set_user_attr("folder", str(run.folder))
    return run.metrics[-1]["champion_win_rate"]


study = optuna.create_study(
    direction="maximize",
    sampler=optuna.samplers.TPESampler(seed=0, n_startup_trials=5),
    pruner=optuna.pruners.MedianPruner(n_startup_trials=3),
)
study.optimize(objective, n_trials=TRIALS)

# The best of many noisy scores is too high, so the winner is measured again on other deals.
folder = study.best_trial.user_attrs["folder"]
result = uno_agents.win_rate(uno_agents.load(folder), uno_agents.load("champion"), seed=1)
print(f"{folder}, with {study.best_params}, against champion: {result}")
