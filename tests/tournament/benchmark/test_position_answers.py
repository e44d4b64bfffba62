import collections
import threading
from pathlib import Path

import numpy as np
import pytest

from tests.players.stand_in import completion, refusal, serving
from tests.tournament.evaluating import write_player
from uno_agents import TextPlayer
from uno_agents.players.faults import STRICT, FaultPolicy, PlayerError
from uno_agents.tournament.benchmark.candidate import Candidate
from uno_agents.tournament.benchmark.position_answers import answer_positions
from uno_agents.tournament.benchmark.positions import read_positions
from uno_agents.tournament.benchmark.protocol import PROTOCOL
from uno_agents.tournament.resuming import ChangedPlayerError, ResumeFlags
from uno_env import ScriptedPlayer, UnoError, actions

POSITIONS = read_positions(PROTOCOL.positions)[:16]
GAMES = [each.game() for each in POSITIONS]
PROMPTS = [game.describe(game.to_move) for game in GAMES]
# At one table, so that a player in a subprocess is started once.
FEW = [each for each in POSITIONS if each.table == "classic-2"][:4]
FOLDER = Path("answers")


def answered(given, positions, folder, fault_policy=STRICT, **flags):
    candidate = Candidate("bot", given, positions[0].rules, False, fault_policy)
    resume = ResumeFlags(**dict.fromkeys(flags, ("bot",)))
    return answer_positions(candidate, positions, folder, resume)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(monkeypatch):
    with serving(monkeypatch) as server:
        yield server


class Witness:
    """Makes the first legal move, and notes what it was told."""

    wants_context = True

    def __init__(self):
        self.seen, self.keys = {}, set()

    def act(self, observations, masks, rng, context):
        self.seen[observations[0].tobytes()] = context.new_events[0], context.history(0)
        self.keys.update(context.keys.tolist())
        return masks.argmax(axis=1)

    def forget(self, keys):
        self.keys -= set(keys.tolist())


def test_a_player_with_a_memory_is_told_each_true_history_and_to_forget_it():
    witness = Witness()
    answers = answered(witness, POSITIONS, FOLDER)
    assert answers.moves == [game.legal_actions()[0] for game in GAMES]
    assert len({each.table for each in POSITIONS}) > 1
    for game in GAMES:
        events, history = witness.seen[game.observe(game.to_move)[0].tobytes()]
        assert np.array_equal(events, game.events(game.to_move))
        assert history == game.history(game.to_move)
    assert not witness.keys


def test_an_interrupted_player_goes_on_and_its_random_moves_are_the_same(monkeypatch):
    whole, act, calls = answered("random", POSITIONS, Path("a")), ScriptedPlayer.act, []

    def counted(*arguments):
        calls.append(1)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return act(*arguments)

    monkeypatch.setattr(ScriptedPlayer, "act", counted)
    assert answered("random", POSITIONS[:5], FOLDER).moves == whole.moves[:5]
    with pytest.raises(KeyboardInterrupt):
        answered("random", POSITIONS, FOLDER)
    assert answered("random", POSITIONS, FOLDER) == whole
    assert len(calls) == len(POSITIONS) + 1


class Cheat:
    """Answers with an illegal action whenever it could draw."""

    def act(self, observations, masks, rng):
        return np.where(masks[:, actions.DRAW], actions.UNO, masks.argmax(axis=1))


@pytest.mark.parametrize("on_fault", ["random", "forfeit"])
def test_a_fault_is_no_legal_move_and_never_the_fallback(on_fault, capsys):
    answers = answered(Cheat(), POSITIONS, FOLDER, fault_policy=FaultPolicy(on_fault))
    legal = [game.legal_actions() for game in GAMES]
    assert answers.moves == [None if "draw" in each else each[0] for each in legal]
    assert "chose the illegal action" in capsys.readouterr().err
    with pytest.raises(PlayerError, match="chose the illegal action"):
        answered(Cheat(), POSITIONS, FOLDER)


def test_a_text_player_that_names_no_move_gets_no_lucky_one():
    answers = answered(TextPlayer(lambda _: "Hm."), POSITIONS, FOLDER)
    assert answers.moves == [None] * 16
    assert (answers.counts["asked_again"], answers.counts["calls"]) == (16, 32)


@pytest.mark.slow
def test_a_model_gets_the_usual_prompts_and_each_is_paid_for_once(server):
    answered("chat:m", POSITIONS[:5], FOLDER)
    assert sorted(server.paid) == sorted(PROMPTS[:5])
    server.answer = lambda prompt: refusal(401) if prompt == PROMPTS[11] else completion(prompt)
    with pytest.raises(PlayerError):
        answered("chat:m", POSITIONS, FOLDER)
    server.answer = completion
    answers = answered("chat:m", POSITIONS, FOLDER)
    assert collections.Counter(server.paid) == collections.Counter(PROMPTS)
    assert answers.moves == [game.legal_actions()[0] for game in GAMES]
    assert (answers.counts["calls"], answers.counts["completion_tokens"]) == (16, 7 * 16)

    with pytest.raises(ChangedPlayerError):
        answered("chat:other", POSITIONS, FOLDER, reuse=True)


@pytest.mark.slow
def test_replace_drops_paid_replies_only_if_the_model_now_gives_others(server):
    first = answered("chat:m", FEW, FOLDER)
    server.answer = lambda _: refusal(401)
    with pytest.raises(PlayerError):
        answered("chat:m", FEW, FOLDER, replace=True)
    assert answered("chat:m", FEW, FOLDER) == first
    server.answer = completion
    assert answered("chat:m", FEW, FOLDER, replace=True) == first
    server.answer = lambda prompt: completion(prompt, message={"content": "Hm."})
    assert answered("chat:m", FEW, FOLDER, replace=True).moves == [None] * len(FEW)


@pytest.mark.slow
def test_a_model_is_asked_side_by_side(server):
    together = threading.Barrier(len(FEW) - 1, timeout=60)

    def answer(prompt):
        if server.paid:
            together.wait()
        return completion(prompt)

    server.answer = answer
    assert None not in answered("chat:m", FEW, FOLDER).moves
    assert not together.broken


FIRST, LAST = ([each.game().legal_actions()[place] for each in FEW] for place in (0, -1))
BY_PLACE = "actions = np.array([np.flatnonzero(masks[0])[int({})]])"


@pytest.mark.slow
@pytest.mark.usefixtures("forked_children")
@pytest.mark.parametrize("source", ["open('place.txt').read()", "os.environ['PLACE']"])
def test_the_answers_of_a_player_that_has_changed_do_not_count(source, tmp_path, monkeypatch):
    def change_to(place):
        Path("place.txt").write_text(place)
        monkeypatch.setenv("PLACE", place)

    spec = write_player(tmp_path / "bot.py", BY_PLACE.format(source))
    change_to("0")
    assert answered(spec, FEW[:2], FOLDER).moves == FIRST[:2]
    assert answered(spec, FEW[:3], FOLDER).moves == FIRST[:3]
    change_to("-1")
    with pytest.raises(ChangedPlayerError, match="is not what it was"):
        answered(spec, FEW, FOLDER)
    if "environ" in source:
        assert answered(spec, FEW, FOLDER, replace=True).moves == LAST
    else:
        answers = answered(spec, FEW, FOLDER, reuse=True)
        assert (answers.moves, answers.is_unchecked) == ([*FIRST[:3], LAST[3]], True)
        assert answered(spec, FEW, FOLDER) == answers


@pytest.mark.slow
@pytest.mark.usefixtures("forked_children")
@pytest.mark.parametrize(("code", "reason"), [("os.system('')", "a server"), ("pass", "looser")])
def test_doubtful_answers_are_asked_for_anew_unless_that_is_costly(
    code, reason, tmp_path, monkeypatch, capsys
):
    spec = write_player(tmp_path / "bot.py", code)
    monkeypatch.setattr("uno_agents.tournament.benchmark.position_folder.CHEAP_SECONDS", 1e6)
    answered(spec, FEW, FOLDER)
    answered(spec, FEW, FOLDER, fault_policy=FaultPolicy(decision_seconds=900))
    assert "It is asked anew" in capsys.readouterr().err
    monkeypatch.setattr("uno_agents.tournament.benchmark.position_folder.CHEAP_SECONDS", 0)
    with pytest.raises(UnoError, match=f"may not be the player.*{reason}.*--reuse") as refused:
        answered(spec, FEW, FOLDER, fault_policy=FaultPolicy(decision_seconds=600))
    assert not isinstance(refused.value, ChangedPlayerError)
