"""Policy-space response oracles (Lanctot et al., 2017): python examples/psro.py [STEPS [ROUNDS]]

Each round trains a best response, for STEPS, to the Nash mixture of the population so far.
Run it again to go on: finished runs are found, and the seeded games give the same weights.
"""

import itertools
import sys

import numpy as np
from scipy.optimize import linprog

import uno_agents

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
ROUNDS = int(sys.argv[2]) if sys.argv[2:] else 6
RULES, GAMES = "classic", min(20_000, STEPS // 50)
seeds = itertools.count()  # no two runs or measurements share one


def payoff(spec, opponent):
    """Return the share of games won less the share lost. A game that is cut off is neither."""
    players = (uno_agents.load(each, RULES) for each in (spec, opponent))
    result = uno_agents.win_rate(*players, RULES, GAMES, seed=next(seeds))
    return (2 * result.wins + result.truncated - result.games) / result.games


def nash(payoffs):
    """Return a mixture that loses to no player, which in a symmetric zero-sum game is Nash."""
    zeros = np.zeros(len(payoffs))
    return linprog(zeros, A_ub=payoffs, b_ub=zeros, A_eq=[zeros + 1], b_eq=[1]).x


population, payoffs, mixture = ["casual"], np.zeros((1, 1)), {"casual": 1.0}
for number in range(1, ROUNDS + 1):
    folder = f"runs/psro-{RULES}-{STEPS}/{number}"
    start = population[-1] if number > 1 else None  # the last response has learned the game
    uno_agents.train(
        rules=RULES, opponent=mixture, init=start, steps=STEPS, seed=next(seeds), out=folder
    )

    row = np.array([payoff(folder, each) for each in population])
    gain = row @ [mixture.get(each, 0) for each in population]
    payoffs = np.block([[payoffs, -row[:, None]], [row, 0]])
    population.append(folder)

    weights = nash(payoffs).round(4).tolist()
    mixture = {spec: weight for spec, weight in zip(population, weights, strict=True) if weight > 0}
    print(f"Round {number}: the response gains {gain:+.3f} a game. The next mixture: {mixture}")

print("Payoffs of each row against each column:", *population, payoffs.round(3), sep="\n")
