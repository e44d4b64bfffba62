import csv
import re
import threading
import time

import numpy as np
import pytest

import uno_agents
from uno_agents import TextPlayer, load, read_records, win_rate
from uno_env import Game, GameBatch, UnoError


def first_move(prompt):
    return "I think...\nAnswer: " + re.findall(r"legal moves:\n- (.*)", prompt)[-1]


def decide(*replies):
    """The action, the prompts and the note, for one decision."""
    game = Game.from_position("classic", [["red-1", "red-2"], ["blue-1"]], "red-5")
    prompts, context = [], game.context()

    def ask(prompt):
        prompts.append(prompt)
        return replies[len(prompts) - 1]

    observed = (each[None] for each in game.observe(0))
    (action,) = TextPlayer(ask).act(*observed, np.random.default_rng(0), context)
    assert prompts[0] == game.describe(0)
    assert game.rules.actions[action] in game.legal_actions()
    return game.rules.actions[action], prompts, context.notes[0]


def test_it_is_asked_once_more_with_what_was_wrong_and_then_moves_at_random():
    assert decide("red 2")[::2] == ("red-2", (("red 2",), False, False))
    action, prompts, note = decide("red 1 or red 2", "draw")
    assert (action, note.was_asked_again, note.is_random) == ("draw", True, False)
    assert "could mean red-1 or red-2" in prompts[1]
    assert decide("hm", "well")[2] == (("hm", "well"), True, True)


def test_a_reply_that_was_cut_off_is_no_reply_and_is_counted():
    action, prompts, note = decide(None, "draw")
    assert (action, note) == ("draw", (("[no reply: cut off]", "draw"), True, False))
    assert "Your reply was cut off." in prompts[1]
    assert decide(None, None)[2] == (("[no reply: cut off]",) * 2, True, True)


def test_calls_run_side_by_side_up_to_the_limit():
    running, most, lock = [0], [0], threading.Lock()

    def ask(prompt):
        with lock:
            running[0] += 1
            most[0] = max(most[0], running[0])
        time.sleep(0.02)
        with lock:
            running[0] -= 1
        return first_move(prompt)

    TextPlayer(ask, concurrency=3).act(
        *GameBatch(games=40, seed=0).observe(), np.random.default_rng(0)
    )
    assert most[0] == 3


def test_an_ask_that_raises_is_not_scored():
    with pytest.raises(UnoError, match="ZeroDivisionError"):
        win_rate(TextPlayer(lambda prompt: 1 / 0), load("casual"), games=20)


@pytest.mark.slow
def test_reports_count_its_fallbacks_and_records_keep_its_replies_as_text(tmp_path):
    def ask(prompt):
        return (
            "</script><b>\ud800\x1b"
            if "Wild" in prompt.rpartition("Your hand")[2]
            else first_move(prompt)
        )

    entrants = {"reader": TextPlayer(ask, "barbie"), "casual": "casual"}
    results = uno_agents.evaluate(
        entrants, rules="barbie", players=3, games=6, record=6, latex=True, out=tmp_path
    )
    moves = [
        move
        for entry in results.recordings
        for record in read_records(tmp_path / entry["records"])
        for move in record.moves
    ]
    (lapses,) = (each for each in results.lapses if each["player"] == "reader")
    assert lapses["random_moves"] == sum(move.is_random for move in moves) > 0
    assert lapses["asked_again"] == sum(len(move.replies) == 2 for move in moves)
    assert any(move.replies == ("</script><b>?\x1b",) * 2 for move in moves)
    assert "</script><b>" not in (tmp_path / results.recordings[0]["replay"]).read_text()

    words = f"moved at random in {lapses['random_moves']} of {lapses['decisions']} decisions"
    for shown in ("report.html", "latex/win_rates.tex", "latex/ratings.tex"):
        assert words in (tmp_path / shown).read_text()
    assert words in str(results)
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    counted = int(rows[0]["random_moves"]) + int(rows[1]["opponent_random_moves"])
    assert counted == lapses["random_moves"]
