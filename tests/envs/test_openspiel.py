import copy
import pickle
import random
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import uno_agents
import uno_env
from tests.players.remembering import Remembers
from tests.referee import mixes
from uno_env import Rules, UnoError
from uno_env.rules import PRESETS

pyspiel = pytest.importorskip("pyspiel")
from open_spiel.python.algorithms import cfr, evaluate_bots, exploitability, generate_playthrough  # noqa: E402
from open_spiel.python.observation import make_observation  # noqa: E402

FIVE = Rules.preset("tiny", hand_size=1, deck={"r0": 2, "y0": 1, "y1": 1, "+4": 1})


def play_at_random(game, rng):
    state = game.new_initial_state()
    while not state.is_terminal():
        if state.is_chance_node():
            actions, chances = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(rng.choices(actions, chances)[0])
        else:
            yield state
            state.apply_action(rng.choice(state.legal_actions()))


def all_decisions(state, chance=1.0):
    if not state.is_terminal() and not state.is_chance_node():
        yield state, chance
    for action in state.legal_actions():
        share = dict(state.chance_outcomes())[action] if state.is_chance_node() else 1
        yield from all_decisions(state.child(action), chance * share)


@pytest.mark.slow
@pytest.mark.parametrize(
    "rules",
    [
        *(Rules.preset(name, max_turns=80) for name in PRESETS),
        Rules(
            players=4,
            scoring="partners",
            first_player="random",
            hand_size=1,
            target_score=30,
            max_turns=80,
        ),
    ],
    ids=str,
)
def test_it_passes_openspiels_own_test(rules):
    game = uno_env.openspiel(rules)
    pyspiel.random_sim_test(game, num_sims=2, serialize=True, verbose=False)
    assert pyspiel.load_game(str(game)).rules == rules


def test_it_is_registered():
    assert pyspiel.load_game("python_uno").rules == Rules()
    assert pyspiel.load_game("python_uno(rules=barbie,players=3)").num_players() == 3


@pytest.mark.slow
def test_at_a_small_table_the_tensor_tells_as_much_as_the_string():
    rng, game, pairs = random.Random(0), uno_env.openspiel("small"), set()
    for _ in range(300):
        for state in play_at_random(game, rng):
            pairs.add((state.information_state_string(), tuple(state.information_state_tensor())))
            rows = len(state.node.game.events(state.current_player()))
            assert rows <= 4 * sum(game.rules.deck)
    assert len({text for text, _ in pairs}) == len({tensor for _, tensor in pairs}) > 500


def test_a_resampled_state_has_the_same_information_state_under_any_rules():
    changed = Counter()
    for number in range(15):
        rng = random.Random(number)
        game = uno_env.openspiel(mixes.random_rules(rng), max_turns=12)
        for state in (each for each in play_at_random(game, rng) if rng.random() < 0.1):
            seat = state.current_player()
            other = state.resample_from_infostate(seat, rng.random)
            assert other.current_player() == seat
            assert other.information_state_string() == state.information_state_string()
            assert other.legal_actions() == state.legal_actions()
            changed[
                other.node.game.hand(seat - 1 if seat else 1)
                != state.node.game.hand(seat - 1 if seat else 1)
            ] += 1
    assert changed[True] > 3 * changed[False]


@pytest.mark.slow
def test_resampling_draws_each_history_by_its_chance():
    alike = {}
    for state, chance in all_decisions(uno_env.openspiel(FIVE).new_initial_state()):
        alike.setdefault(state.information_state_string(), []).append((state, chance))
    rng = random.Random(0)
    for states in sorted(alike.values(), key=len)[-3:]:
        total, first = sum(chance for _, chance in states), states[0][0]
        drawn = Counter(
            tuple(first.resample_from_infostate(first.current_player(), rng.random).history())
            for _ in range(600)
        )
        expected = {tuple(state.history()): chance / total for state, chance in states}
        assert {key: count / 600 for key, count in drawn.items()} == pytest.approx(
            expected, abs=0.07
        )


@pytest.mark.slow
def test_its_exploitability_of_our_player_is_ours():
    game, greedy = uno_env.openspiel(FIVE), uno_agents.load("greedy")
    theirs = exploitability.exploitability(game, game.as_policy(greedy))
    assert theirs == pytest.approx(2 * uno_agents.exploitability(greedy, FIVE), abs=1e-9)


@pytest.mark.slow
def test_its_policy_enters_our_tournaments_and_has_the_same_exploitability(tmp_path):
    game = uno_env.openspiel(FIVE)
    solver = cfr.CFRSolver(game)
    solver.evaluate_and_update_policy()
    solver.evaluate_and_update_policy()
    player = game.as_player(solver.average_policy())
    theirs = exploitability.exploitability(game, solver.average_policy())
    assert 0 < theirs == pytest.approx(2 * uno_agents.exploitability(player, FIVE), abs=1e-9)
    results = uno_agents.evaluate(
        {"cfr": player, "b": "random"}, rules=FIVE, games=200, record=1, out=tmp_path
    )
    assert not results.faults


def test_a_policy_gets_the_same_tensor_in_our_games_and_cannot_search():
    class Spy:
        def action_probabilities(self, state):
            seen.append((state.information_state_string(), state.information_state_tensor()))
            with pytest.raises(UnoError, match="as_bot"):
                state.clone()
            return {state.legal_actions()[0]: 1}

    game, seen = uno_env.openspiel("barbie", players=3, max_turns=20), []
    for state in play_at_random(game, random.Random(0)):
        game.as_bot(game.as_player(Spy()), state.current_player()).step(state)
        assert seen.pop() == (state.information_state_string(), state.information_state_tensor())


def test_our_players_are_its_bots():
    game = uno_env.openspiel("classic")
    bots = [
        game.as_bot(each, seat, 0)
        for seat, each in enumerate([uno_agents.load("champion"), Remembers()])
    ]
    returns = evaluate_bots.evaluate_bots(game.new_initial_state(), bots, np.random.RandomState(0))
    assert sorted(returns) == [-1, 1]


@pytest.mark.parametrize(
    "again", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_the_game_and_its_states_pickle_and_copy(again):
    game = uno_env.openspiel("barbie", players=3, stacking="any", max_turns=30)
    assert again(game).rules == game.rules
    assert str(again(game).new_initial_state()) == str(game.new_initial_state())
    state = next(play_at_random(game, random.Random(0)))
    other, action = again(state), state.legal_actions()[0]
    assert other.information_state_tensor() == state.information_state_tensor()
    other.apply_action(action)
    assert (str(other), other.history()) == (str(state.child(action)), [*state.history(), action])


@pytest.mark.slow
def test_its_policy_plays_the_same_in_another_process():
    game = uno_env.openspiel(FIVE)
    solver = cfr.CFRSolver(game)
    solver.evaluate_and_update_policy()
    player = game.as_player(solver.average_policy())
    program = (
        "import pickle, sys, uno_agents; player, rules = pickle.load(sys.stdin.buffer);"
        "print(uno_agents.win_rate(player, uno_agents.load('random'), rules, games=100))"
    )
    there = subprocess.check_output(
        [sys.executable, "-c", program], input=pickle.dumps((player, FIVE))
    )
    here = uno_agents.win_rate(player, uno_agents.load("random"), FIVE, games=100)
    assert there.decode().strip() == str(here)


def test_an_observer_that_it_lacks_is_none_so_a_playthrough_can_be_made():
    public = pyspiel.IIGObservationType(
        perfect_recall=False, private_info=pyspiel.PrivateInfoType.NONE
    )
    assert make_observation(uno_env.openspiel(FIVE), public) is None
    playthrough = generate_playthrough.playthrough(str(uno_env.openspiel(FIVE)), None, seed=0)
    assert "IsTerminal() = True" in playthrough


def test_a_policy_that_reads_the_whole_state_is_refused_in_our_games():
    game, greedy = uno_env.openspiel(FIVE), uno_agents.load("greedy")
    with pytest.raises(UnoError, match="only its own information state"):
        uno_agents.win_rate(game.as_player(game.as_policy(greedy)), greedy, FIVE, games=20)
