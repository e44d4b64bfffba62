import numpy as np
import pytest
import torch

import uno_agents
from tests.players.remembering import Remembers
from tests.runs.helpers import TINY, learner_for, same, tiny_plan, tiny_run, write_model
from uno_agents.models.architecture import Architecture
from uno_env import Game, Rules, UnoError

pytestmark = pytest.mark.usefixtures("quick_reports", "forked_children")

GRU = """
state_size = 8

def __init__(self, inputs, actions, width=24):
    super().__init__()
    self.kinds = nn.Embedding(64, 4)
    self.cell = nn.GRU(4, self.state_size, batch_first=True)
    self.head = nn.Linear(inputs + self.state_size, actions)

def remember(self, state, events):
    return self.cell(self.kinds(events[..., 0]), state[None])[0]

def forward(self, observations, masks, state):
    return self.head(torch.cat([observations, state], 1))
"""


def recurrent_plan(**changes):
    rules = Rules(players=3, hand_size=2, target_score=40).to_dict()
    return tiny_plan(model=Architecture.of("recurrent"), rules=rules, **changes)


@pytest.mark.slow
@pytest.mark.parametrize("opponents", [("self",), ("past", "greedy"), (Remembers(),)])
def test_it_resumes_exactly(opponents):
    plan = recurrent_plan(opponents=opponents, keep_every=512)
    whole = learner_for(plan)
    for _ in range(5):
        whole.advance(0.5)
    saved = {name: each.clone() for name, each in whole.state_dict().items()}
    resumed = learner_for(plan, saved)
    for learner in (whole, resumed):
        for _ in range(4):
            learner.advance(0.5)
    assert whole.games > 0
    assert same(whole.state_dict(), resumed.state_dict())


@pytest.mark.slow
def test_an_update_sees_the_states_that_the_moves_were_made_with():
    learner = learner_for(recurrent_plan(settings=TINY | {"learning_rate": 0, "horizon": 24}))
    with torch.no_grad():
        for weight in learner.network.parameters():
            weight += torch.randn(weight.shape, generator=torch.Generator().manual_seed(0)) / 8
    for _ in range(3):
        assert learner.advance(0)["approximate_kl"] == pytest.approx(0, abs=1e-7)
    assert learner.games > 0


@pytest.fixture(params=["recurrent", "own"])
def run(request, tmp_path):
    model = write_model(tmp_path / "mine.py", GRU) if request.param == "own" else "recurrent"
    return tiny_run(tmp_path / "run", 3, model=model)


@pytest.mark.slow
def test_its_state_is_carried_through_a_match_whenever_it_is_asked(run):
    game, player = Game("classic", 0, hand_size=2, target_score=500), run.player
    while game.rounds < 2 or len(game.legal_actions()) < 2:
        player.probabilities(*(each[None] for each in game.observe(game.to_move)), game.context())
        game.step(game.legal_actions()[0])
    seen = [each[None] for each in game.observe(game.to_move)]
    contexts = game.context(), game.copy().context(), game.copy().context().again()
    for context in contexts:
        player.probabilities(*seen, context)
    in_steps, at_once, blank = (player.memory.recall(each.keys) for each in contexts)
    assert in_steps == pytest.approx(at_once, abs=1e-5)
    assert in_steps.any()
    assert not blank.any()
    with pytest.raises(UnoError, match=r"game.context\(\)"):
        player.act(*seen, np.random.default_rng(0))


@pytest.mark.slow
def test_it_plays_in_tournaments_and_coaches(run, uno):
    entrants = {"mine": run.folder, "searching": f"search@2:{run.folder}"}
    results = uno_agents.evaluate(
        entrants, set={"max_turns": 8}, games=2, record=1, out="out", trust_code=True, threads=1
    )
    assert not results.faults
    records = f"out/{results.recordings[0]['records']}"
    assert any(move.probabilities for move in uno_agents.read_records(records)[0].moves)
    coach = f"--coach {run.folder} --trust-code"
    assert uno(f"replay {records} {coach}")[0] == 0
    assert uno(f"advise --hand R1,W --top R5 --opponents 3 --deals 4 {coach}")[0] == 0
