import numpy as np
import pytest

from benchmarks.habits import habits
from tests.players.play import TABLES, games_in_play
from tests.runs.helpers import ROLLOUT, learner_for, same, tiny_plan, tiny_run
from uno_agents import train
from uno_agents.algorithms.games import TrainingGames
from uno_agents.models.architecture import Architecture
from uno_agents.models.kernels.habits import HABITS, TRAINED_HABITS
from uno_agents.players.styles import STYLE_COUNT, OpponentModel, Styles, play_by_habit
from uno_env import Rules, ScriptedPlayer
from uno_env.actions import DRAW

pytestmark = pytest.mark.usefixtures("quick_reports")


@pytest.mark.parametrize(
    ("habit", "shows_in", "without", "with_it"),
    [
        ("draws", "draws though a colored card fits", 0, 1),
        ("bluffs", "bluffs when it could", 0, 1),
        ("challenges", "challenges", 0, 1),
        ("forgets_calls", "calls UNO", 1, 0),
        ("spares", "catches", 1, 0),
    ],
)
def test_a_habit_shows_in_play(habit, shows_in, without, with_it):
    compact, masks = games_in_play(TABLES, games=4000).observe(compact=True)
    for strength, expected in ((0, without), (1, with_it)):
        own = np.zeros((len(masks), len(HABITS)), np.float32)
        own[:, HABITS.index(habit)] = strength
        chosen = play_by_habit(own, compact, masks, np.random.default_rng(0))
        assert masks[np.arange(len(masks)), chosen].all()
        chances, taken = habits(compact, masks, chosen)[shows_in]
        if habit == "challenges":  # it would rather stack
            chances &= ~masks[:, :DRAW].any(axis=1)
        assert chances.sum() > 10
        assert taken[chances].mean() == expected


def test_some_habits_are_kept_out_of_training():
    family = Styles().habits(np.arange(STYLE_COUNT))
    assert not family[:, TRAINED_HABITS:].any()
    assert (family[:, 1:TRAINED_HABITS].std(axis=0) > 0.03).all()
    assert len(HABITS) - TRAINED_HABITS == 3


def test_a_turncoat_hands_its_seat_to_the_learner_in_the_middle_of_a_game():
    styles, rng = Styles(), np.random.default_rng(0)
    games, turned = TrainingGames([Rules()], 1000, 0, [[styles]]), 0
    for _ in range(30):
        before = games.opponent_ids.copy()
        ended = games.step(ScriptedPlayer("greedy").act(*games.batch.observe(), rng), rng)[0].ended
        assert (games.opponent_ids <= before)[~ended].all()
        assert np.isfinite(styles.switch_steps(games.batch.seeds[games.opponent_ids == 0])).all()
        assert not games.habits(np.flatnonzero(games.opponent_ids == 0)).any()
        turned += (games.opponent_ids < before).sum()
    assert 100 < turned < 400


def test_made_up_opponents_are_scripted_as_often_as_is_believed():
    believed = OpponentModel(np.zeros((1, 0)), np.array([[0.25, 0.2]])).at(
        np.zeros(STYLE_COUNT, int)
    )
    drawn = believed.sample_habits(np.arange(STYLE_COUNT))
    assert np.unique(drawn, axis=0).tolist() == [[0, 0], [1, 0.8]]
    assert drawn.mean(axis=0) == pytest.approx([0.25, 0.2])


@pytest.mark.slow
def test_a_note_taker_resumes_exactly_against_styles_and_its_past():
    mix = [Rules(players=3, hand_size=2, target_score=40), Rules(players=4, scoring="partners")]
    plan = tiny_plan(
        model=Architecture.of("note-taker"),
        mix=[each.to_dict() for each in mix],
        opponents=("self", "styles", "past"),
        keep_every=512,
    )
    whole = learner_for(plan)
    for _ in range(5):
        whole.advance(0.5)
    resumed = learner_for(plan, {name: each.clone() for name, each in whole.state_dict().items()})
    for learner in (whole, resumed):
        for _ in range(4):
            assert learner.advance(0.5)["habits_loss"] > 0
    assert whole.games > 0
    assert same(whole.state_dict(), resumed.state_dict())


@pytest.mark.slow
@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_any_learner_trains_against_styles(tmp_path, algo):
    run = train(algo=algo, opponent="Styles", steps=ROLLOUT, out=tmp_path, set={"max_turns": 20})
    assert run.steps >= ROLLOUT


def test_a_run_named_styles_is_an_opponent_only_as_a_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_run("styles")
    built_in, own = learner_for(tiny_plan(opponents=("styles", "./styles"))).opponents.entries
    assert (type(built_in[0]).__name__, own[0].file.parent.name) == ("Styles", "styles")
