"""The trainer and the player know no particular model: a user could have written `champion-2`."""

import numpy as np
import pytest

from tests.runs.helpers import TINY, learner_for, tiny_plan, write_model
from uno_agents import win_rate
from uno_agents.analysis.search import with_search
from uno_agents.models.architecture import Architecture
from uno_agents.models.kernels.habits import TRAINED_HABITS
from uno_agents.players.neural import NetworkPlayer
from uno_env import GameBatch, Rules, ScriptedPlayer, UnoError
from uno_env.actions import DRAW

COUNTS_EVENTS = f"""
view, state_size, learns_to_catch = "raw", 1, True

def __init__(self, inputs, actions, width=24):
    super().__init__()
    self.head, self.habits = nn.Linear(inputs + 1, actions), nn.Linear(1, {TRAINED_HABITS})
    self.critic = nn.Sequential(nn.Linear(inputs + 1 + {TRAINED_HABITS}, 1))

def update_state(self, state, events):
    state[:, 0] += (events[..., 0] != 0).sum(1)

def prepare_with_state(self, observations, masks, state, device):
    return torch.cat([torch.tensor(observations), torch.tensor(state) / 100], 1)

def condition_critic(self, inputs, habits):
    return torch.cat([habits, inputs], 1)

def expected_habits(self, observations, masks, state):
    return self.habits(state / 100).sigmoid()

def forward(self, observations, masks, state):
    return self.head(observations)

def forward_with_losses(self, observations, masks, targets, state):
    error = self.expected_habits(observations, masks, state) - targets.opponent_habits
    return self(observations, masks, state), {{"habits": error.square().mean()}}
"""


@pytest.fixture
def learner(tmp_path):
    model = Architecture.of(write_model(tmp_path / "mine.py", COUNTS_EVENTS))
    return learner_for(tiny_plan(model=model, opponents=("self", "styles"), settings=TINY))


def test_a_users_model_learns_from_its_memory_and_its_opponents_habits(learner):
    network = learner.network
    before = network.head.weight[:, -1].clone(), network.critic[0].weight[0, :3].clone()
    losses = [learner.advance(0.0)["habits_loss"] for _ in range(5)]
    assert losses[-1] < losses[0]
    assert not network.head.weight[:, -1].equal(before[0])
    assert (network.critic[0].weight[0, :3] != before[1]).all()


def test_its_player_models_the_opponents_and_guides_a_search(learner):
    player, games, rows = learner.player(), GameBatch("classic", 4, 0, events=True), np.arange(4)
    memory, habits = player.opponent_model(*games.observe(), games.context(rows))
    assert memory[:, 0].tolist() == [len(games.game(r).events(games.to_move[r])) for r in rows]
    assert player.values_against(games, rows, 0 * habits) == pytest.approx(
        player.values(games, rows)
    )
    assert player.values_against(games, rows, habits) != pytest.approx(player.values(games, rows))
    rules = Rules(max_turns=6)
    assert win_rate(with_search(player, rules, "2"), ScriptedPlayer("greedy"), rules, 2).games == 2


def test_a_memory_is_kept_up_and_habits_are_read_in_any_view(tmp_path):
    more = COUNTS_EVENTS.replace('"raw"', '"canonical"')
    player = NetworkPlayer(Architecture.of(write_model(tmp_path / "mine.py", more)).build())
    games = GameBatch("classic", 2, 0, events=True)
    context = games.context(np.arange(2))
    player.probabilities(*games.observe(), context)
    memory, habits = player.opponent_model(*games.observe(), context.again())
    assert memory.all()
    assert habits.shape == (2, TRAINED_HABITS)


ALWAYS_DRAWS = """
def quick_policy(self):
    return lambda compact, masks, state: state * (torch.arange(COLUMNS) == 60).numpy()
"""


def test_a_player_takes_the_logits_of_a_models_quick_policy_if_they_fit(tmp_path):
    games, players = GameBatch("classic", 8, 0, events=True, skip_forced=True), []
    for columns in ("79", "78"):
        code = COUNTS_EVENTS + ALWAYS_DRAWS.replace("COLUMNS", columns)
        model = Architecture.of(write_model(tmp_path / f"mine_{columns}.py", code))
        players.append(NetworkPlayer(model.build()))
    seen, context = games.observe(), games.context()
    assert (players[0].probabilities(*seen, context)[:, DRAW] > 0.99).all()
    with pytest.raises(UnoError, match=r"ValueError.* in quick_policy"):
        players[1].probabilities(*seen, context)
