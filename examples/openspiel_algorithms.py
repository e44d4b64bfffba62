"""OpenSpiel's own CFR, NFSP and IS-MCTS on `tiny`, judged by our tools. It takes some minutes.

pip install ".[openspiel]" dm-tree
python examples/openspiel_algorithms.py [EFFORT]
"""

import sys

import numpy as np
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import cfr, evaluate_bots, ismcts, mcts
from open_spiel.python.pytorch import nfsp

import uno_agents
import uno_env

RULES = "tiny"
EFFORT = int(sys.argv[1]) if sys.argv[1:] else 2
game = uno_env.openspiel(RULES)

solver = cfr.CFRPlusSolver(game)
for _ in range(EFFORT):
    solver.evaluate_and_update_policy()
player = game.as_player(solver.average_policy())
# OpenSpiel's own `exploitability` gives twice this, since it pays 1 and -1, and takes minutes.
print(f"CFR+: exploitability {uno_agents.exploitability(player, RULES):.4f}")


class Averaged:
    """NFSP's agents as one policy."""

    def action_probabilities(self, state):
        seat, legal = state.current_player(), state.legal_actions()
        seen = {
            "info_state": {seat: state.information_state_tensor()},
            "legal_actions": {seat: legal},
        }
        with agents[seat].temp_mode_as(nfsp.MODE.AVERAGE_POLICY):
            step = rl_environment.TimeStep(seen, None, None, rl_environment.StepType.MID)
            chances = agents[seat].step(step, is_evaluation=True).probs
        return {action: chances[action] for action in legal}


env = rl_environment.Environment(game)
env.seed(0)
sizes = game.information_state_tensor_size(), game.num_distinct_actions(), [64]
settings = {"optimizer_str": "adam", "rl_learning_rate": 1e-3, "sl_learning_rate": 1e-3}
agents = [nfsp.NFSP(seat, *sizes, 20_000, 0.3, **settings) for seat in range(2)]
for _ in range(3000 * EFFORT):
    step = env.reset()
    while not step.last():
        step = env.step([agents[step.current_player()].step(step).action])
    for agent in agents:
        agent.step(step)
greedy = uno_agents.load("greedy")
print("NFSP against greedy:", uno_agents.win_rate(game.as_player(Averaged()), greedy, RULES, 2000))


class Searcher(ismcts.ISMCTSBot):
    def restart_at(self, state):
        """`evaluate_bots` calls this, and OpenSpiel's bot lacks it."""


rng, games = np.random.RandomState(0), 40 * EFFORT
searcher = Searcher(game, mcts.RandomRolloutEvaluator(1, rng), 2, 50, random_state=rng)
searcher.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.random))
wins = 0
for number in range(games):
    seat = number % 2
    bots = [searcher, game.as_bot(greedy, 1 - seat, number)][:: 1 - 2 * seat]
    wins += evaluate_bots.evaluate_bots(game.new_initial_state(), bots, rng)[seat] > 0
rate = wins / games
reach = 1.96 * (rate * (1 - rate) / games) ** 0.5
print(f"IS-MCTS against greedy: {rate:.0%} of {games} games, give or take {reach:.0%}")
