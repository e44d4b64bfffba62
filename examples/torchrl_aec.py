"""Self-play PPO in TorchRL, on the PettingZoo environment.

Usage: python examples/isolated.py torchrl [STEPS]
"""

import sys

import torch
from small_model import Actor, Critic
from tensordict import TensorDict
from tensordict.nn import TensorDictModule
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import uno_agents
import uno_env

GAMES_PER_UPDATE, EPOCHS, LEARNING_RATE = 8, 4, 0.01
OBSERVATION = ("observation", "observation")


def own_decisions(game):
    """Split play into a trajectory for each seat, with the rewards between its decisions."""
    for seat in range(game["agents"].shape[1]):
        rows = game["agents"][:, seat]
        paid = game["next", "agents", "reward"][:, seat]
        latest = (rows["mask"].cumsum(0) - 1).clamp(min=0)
        rows = rows[rows["mask"]].select(OBSERVATION, "action_mask", "action", "action_log_prob")
        last = (torch.arange(len(rows)) == len(rows) - 1)[:, None]
        following = {
            OBSERVATION: rows[OBSERVATION].roll(-1, 0),
            "reward": torch.zeros(len(rows), 1).index_add(0, latest, paid),
            "done": last,
            "terminated": last,
        }
        yield rows.set("next", TensorDict(following, len(rows)))


def main(steps):
    torch.manual_seed(0)
    env = PettingZooWrapper(
        uno_env.env("classic", players=2, view="canonical", reward="shaped", max_turns=200),
        group_map=MarlGroupMapType.ALL_IN_ONE_GROUP,
        use_mask=True,  # ("agents", "mask") then says whose turn it is
        seed=0,
    )
    actor, casual = Actor(), uno_agents.load("casual")
    player = uno_env.CanonicalPlayer(actor)
    print("before training:", uno_agents.win_rate(player, casual, games=2000))
    policy = ProbabilisticActor(
        TensorDictModule(actor, [OBSERVATION], ["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        default_interaction_type="random",
        return_log_prob=True,
    )
    critic = ValueOperator(Critic(), in_keys=[OBSERVATION])
    estimate = GAE(gamma=1.0, lmbda=0.3, value_network=critic, average_gae=True)
    objective = ClipPPOLoss(policy, critic, entropy_bonus=False, loss_critic_type="l2")
    optimizer = torch.optim.Adam(objective.parameters())

    def every_seat(step):
        return step.set("agents", policy(step["agents"]))

    done = 0
    while done < steps:
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / steps)
        with torch.no_grad():
            games = [
                env.rollout(100_000, every_seat, trust_policy=True) for _ in range(GAMES_PER_UPDATE)
            ]
            batch = torch.cat([rows for game in games for rows in own_decisions(game)])
        for _ in range(EPOCHS):
            with torch.no_grad():
                estimate(batch)
            losses = objective(batch)
            optimizer.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            optimizer.step()
        done += len(batch)
        print(f"\r{done:,} of {steps:,} steps", end="", file=sys.stderr)
    print(file=sys.stderr)
    print("against casual:", uno_agents.win_rate(player, casual))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30_000)
