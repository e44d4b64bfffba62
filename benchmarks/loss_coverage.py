"""Whether the intervals and verdicts of `--coach` hold, on samples from a pool of graded deals."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from uno_agents.analysis.grades import decision_losses
from uno_agents.analysis.mean_loss import Losses
from uno_agents.players.loader import load_player
from uno_agents.players.spec import CHAMPION_2
from uno_env import Rules
from uno_env.support.arrays import Array

from .harness import Table
from .review import QUICK_RULES, played

PAIRS = (("champion", "greedy"), ("greedy", "casual"))  # the better one first
SEED, POOL, TRIALS = 32_452_843, 150, 2000


def graded_deals(rules: Rules, pair: Sequence[str], deals: int) -> list[list[Array]]:
    """Each player's losses on each deal, which it plays from both seats."""
    coach, seeds = load_player(CHAMPION_2, rules), range(SEED, SEED + deals)
    pools: list[list[list[float]]] = [[[] for _ in seeds] for _ in pair]
    for turn, labels in enumerate((pair, pair[::-1])):
        records = played(rules, labels, seeds)
        for deal, losses in enumerate(decision_losses(coach, records)):
            for step in np.flatnonzero(~np.isnan(losses)):
                pools[(records[deal].moves[step].seat + turn) % 2][deal].append(losses[step])
    return [[np.array(deal) for deal in pool] for pool in pools]


def sample(pool: Sequence[Array], picks: Array) -> Losses:
    units = np.repeat(np.arange(len(picks)), [len(pool[pick]) for pick in picks])
    return Losses(units, np.concatenate([pool[pick] for pick in picks]), np.ones(len(units)))


def trial(pools: Sequence[Sequence[Array]], deals: int, rng: np.random.Generator) -> list[bool]:
    """Whether each interval covers, the second player differs from itself, and the first wins."""
    picks, others = rng.integers(len(pools[0]), size=(2, deals))
    better, worse = samples = [sample(pool, picks) for pool in pools]
    covers = []
    for pool, losses in zip(pools, samples, strict=True):
        _, low, high, _ = losses.mean()
        covers.append(low <= np.concatenate(pool).mean() <= high)
    gap = worse.minus(better)
    differs = worse.minus(sample(pools[1], others)).p_value < 0.05
    return [*covers, differs, gap.value > 0 and gap.p_value < 0.05]


def run(quick: bool) -> Iterator[Table]:
    torch.set_num_threads(1)
    rules, size, trials = (QUICK_RULES, 2, 1) if quick else (Rules(), POOL, TRIALS)
    rng, rows = np.random.default_rng(0), []
    for pair in PAIRS:
        pools = graded_deals(rules, pair, size)
        for deals in (2, 5, 25):
            shares = np.mean([trial(pools, deals, rng) for _ in range(trials)], axis=0)
            rows.append([" v ".join(pair), str(2 * deals), *(f"{each:.1%}" for each in shares)])
    columns = ["players", "games", "covers the first's", "covers the second's", "false verdicts"]
    note = f"{trials:,} samples each, from {size} deals whose mean loss stands for the truth."
    yield Table("Intervals of a mean loss", [*columns, "tells them apart"], rows, note)
