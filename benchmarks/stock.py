"""What sb3-contrib's MaskablePPO learns against `casual`, with no change to the library."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import gymnasium
from sb3_contrib import MaskablePPO

from uno_agents import MoveScoringPolicy, load, sb3_vec_env, win_rate
from uno_agents.tournament.duel import WinRate

from .harness import Table, Target, target_table
from .learning import MEASURED_RULES, SEEDS, on_each_core

GAMES = 20_000
README_SETTINGS = {
    "n_steps": 16, "batch_size": 1024, "n_epochs": 3, "gamma": 1, "gae_lambda": 0.8,
    "learning_rate": 2e-3, "ent_coef": 0.02,
}  # fmt: skip


def library_defaults(seed: int) -> MaskablePPO:
    env = gymnasium.make("uno_env/UnoCanonical-v0", opponents="casual")
    return MaskablePPO("MlpPolicy", env, seed=seed)


def readme(seed: int, view: str = "canonical") -> MaskablePPO:
    env = sb3_vec_env("classic", 512, "casual", view=view, reward="shaped", skip_forced=True)
    policy = "MlpPolicy" if view == "canonical" else MoveScoringPolicy
    return MaskablePPO(policy, env, seed=seed, **README_SETTINGS)  # type: ignore[arg-type]


def move_scoring(seed: int) -> MaskablePPO:
    return readme(seed, view="raw")


# Each with its steps and its target.
LEARNERS = {
    "the library's defaults on `UnoCanonical-v0`": (library_defaults, 200_000, 63),
    "the README's snippet": (readme, 1_000_000, 66),
    "the same with `MoveScoringPolicy` on the raw view": (move_scoring, 1_000_000, 75),
}


def trained_rate(name: str, seed: int, quick: bool) -> WinRate:
    make, steps, _ = LEARNERS[name]
    with tempfile.TemporaryDirectory() as folder:
        make(seed).learn(0 if quick else steps).save(path := Path(folder, "model.zip"))
        return win_rate(load(path), load("casual"), MEASURED_RULES, 2 if quick else GAMES)


def run(quick: bool) -> Iterator[Table]:
    seeds = SEEDS[:1] if quick else SEEDS
    results = on_each_core(
        trained_rate, [(name, seed, quick) for name in LEARNERS for seed in seeds]
    )
    rows, targets = [], []
    for name, (_, steps, goal) in LEARNERS.items():
        rates = [next(results) for _ in seeds]
        worst = min(rates, key=lambda each: each.rate)
        rows.append([name, f"{steps:,}", str(worst), ", ".join(f"{r.rate:.1%}" for r in rates)])
        targets.append(Target(f"{name}: percent won", 100 * worst.rate, goal))
    columns = ["MaskablePPO with", "steps", "the worst seed wins", "by seed"]
    yield Table("Against casual; classic, 2 players", columns, rows)
    yield target_table("Targets", targets)
