"""Our DQN, DMC and NFSP beside RLCard's own: speed, and wins against its rule agent."""

from collections.abc import Iterator, Sequence

from scipy import stats

from uno_agents import load
from uno_agents.runs.learner import Learner
from uno_agents.runs.plan import RunPlan
from uno_env import Policy

from . import rlcard_agents
from .harness import Rate, Table, Target, Work, figure, interleaved, target_table
from .jobs import kept_results, version_of
from .learning import SEEDS, cores, new_learner, training
from .peers import peer
from .rlcard_seat import NEAREST_RULES, SeatedPlayer

SPEED_GOALS = {"dqn": 20, "dmc": 1, "nfsp": 20}  # times RLCard's steps a second
SECONDS, GAMES = 120, 4000
# After the warm-up, both sides' replay buffers are full enough for every kind of update.
WARM_UP_SECONDS, TURN_SECONDS, ROUNDS = 10, 4, 3
QUICK_SECONDS = 0.01
REFERENCES = ("casual", "greedy", "champion")


def our_learner(algo: str, seed: int) -> Learner:
    return new_learner(RunPlan(algo=algo, rules=NEAREST_RULES.to_dict(), seed=seed))


def wins_of(player: Policy, games: int, seed: int) -> int:
    """Count the wins of one of our players against `uno-rule-v1`, in RLCard's own UNO."""
    env = rlcard_agents.evaluation_env(seed)
    agent = SeatedPlayer(player, env, seed)
    return rlcard_agents.wins_against_rule_agent(env, [agent, agent], games, seed)


def trained(algo: str, seed: int, seconds: float, games: int) -> tuple[int, int]:
    """Train one of our algorithms, and return its steps and its wins against `uno-rule-v1`."""
    learner = our_learner(algo, seed)
    list(training(learner, seconds))
    return learner.steps, wins_of(learner.player(), games, seed)


def speeds(algo: str, quick: bool) -> tuple[Rate, Rate]:
    """Return our steps a second and RLCard's, as both train in turns on one core."""
    warm_up, turn = (QUICK_SECONDS,) * 2 if quick else (WARM_UP_SECONDS, TURN_SECONDS)
    with cores(1):
        learner, trainer = our_learner(algo, seed=0), rlcard_agents.new_trainer(algo, seed=0)
        list(training(learner, warm_up))
        trainer.train(warm_up)

        def ours() -> int:
            before = learner.steps
            learner.advance(0.5)
            return learner.steps - before

        contenders: dict[str, Work] = {"ours": ours, "RLCard": lambda: trainer.train(turn)}
        rates = interleaved(contenders, quick, ROUNDS, turn)
    return rates["ours"], rates["RLCard"]


def share(wins: int, games: int) -> str:
    """Describe a win rate with its exact 95% interval."""
    low, high = stats.binomtest(wins, games).proportion_ci()
    return f"{wins / games:.1%} of {games:,} games ({low:.1%} to {high:.1%})"


def strength_row(name: str, runs: Sequence[Sequence[int]], games: int) -> list[str]:
    """Describe the runs of one algorithm, given each seed's steps and wins."""
    steps, wins = zip(*runs, strict=True)
    by_seed = ", ".join(f"{won / games:.1%}" for won in wins)
    return [name, share(min(wins), games), by_seed, ", ".join(map(figure, steps))]


def run(quick: bool) -> Iterator[Table]:
    seeds, seconds, games = (SEEDS[:1], QUICK_SECONDS, 2) if quick else (SEEDS, SECONDS, GAMES)
    jobs = [(algo, seed, seconds, games) for algo in SPEED_GOALS for seed in seeds]
    theirs = kept_results(rlcard_agents.trained, jobs, peer("rlcard").__version__, quick)
    ours = kept_results(trained, jobs, version_of, quick)

    rows, targets = [], []
    for number, algo in enumerate(SPEED_GOALS):
        runs = slice(number * len(seeds), (number + 1) * len(seeds))
        rows.append(strength_row(f"our `{algo}`", ours[runs], games))
        rows.append(strength_row(f"RLCard's `{algo}`", theirs[runs], games))
        lead = min(wins for _, wins in ours[runs]) - max(wins for _, wins in theirs[runs])
        measure = f"`{algo}`: points of our worst seed over RLCard's best"
        targets.append(Target(measure, 100 * lead / games, 100 / games))  # at least one more win
    for name in REFERENCES:
        wins = wins_of(load(name, NEAREST_RULES), games, seed=0)
        rows.append([f"`{name}`, for scale", share(wins, games), "", ""])
    yield Table(
        "Against RLCard's `uno-rule-v1`, in RLCard's own UNO",
        ["player", "worst seed", "by seed", "steps by seed"],
        rows,
        f"{SECONDS} seconds of training on one core, then games in alternate seats. RLCard's "
        "agents have the settings of its examples, where DQN and NFSP train against random play. "
        "Ours have their defaults, and train in self-play under our nearest rules. Each side has "
        "its own network and observation; RLCard's holds only the hand and the top card.",
    )

    rows = []
    for algo, goal in SPEED_GOALS.items():
        our_speed, their_speed = speeds(algo, quick)
        ratio = our_speed / their_speed
        rows.append([f"`{algo}`", str(our_speed), str(their_speed), str(ratio)])
        targets.append(Target(f"`{algo}`: steps a second, times RLCard's", ratio, goal))
    yield Table(
        "Steps a second while training on one core",
        ["algorithm", "ours", "RLCard's", "ratio"],
        rows,
        "A step is one decision of a learning agent. RLCard's steps include those with a single "
        "legal action; ours do not, but count a wild card's color as a step. RLCard's DQN and NFSP "
        "update after every step, and ours after a batch of steps. RLCard's DMC runs one actor in "
        "turns with its learner.",
    )
    yield target_table("Targets beside RLCard", targets)
