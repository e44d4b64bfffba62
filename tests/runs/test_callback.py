"""What `train` does when its callback ends the run."""

import threading

import pytest
import torch

import uno_agents
from tests.runs.helpers import ROLLOUT, same, saved_steps, tiny_run, weights
from uno_agents.runs.callback import GuardedCallback
from uno_agents.runs.ranks import Ranks
from uno_env import UnoError


@pytest.fixture(autouse=True)
def a_report_for_each_rollout(monkeypatch, quick_reports):
    monkeypatch.setattr("uno_agents.runs.loop.next_mark", lambda steps: steps + 1)


def test_a_run_that_its_callback_ends_is_returned_and_goes_on_with_any_other(tmp_path):
    run = tiny_run(tmp_path / "run", 3, callback=lambda row: False)
    assert run.steps == saved_steps(run.folder) == ROLLOUT
    assert "callback=" not in (run.folder / "run.json").read_text()
    assert uno_agents.train(resume=run.folder, callback=lambda row: False).steps == 2 * ROLLOUT
    assert tiny_run(run.folder, 3).steps == 3 * ROLLOUT
    assert same(weights(run.folder), weights(tiny_run(tmp_path / "whole", 3).folder))


@pytest.mark.parametrize(
    "error", [MemoryError(), torch.cuda.OutOfMemoryError("CUDA error"), KeyboardInterrupt()]
)
def test_a_callbacks_exception_comes_out_as_it_is_after_saving(tmp_path, capsys, error):
    def fail(row):
        raise error

    with pytest.raises(type(error)) as caught:
        tiny_run(tmp_path, 3, callback=fail)
    assert caught.value is error
    assert saved_steps(tmp_path) == ROLLOUT
    assert "Stopped at once" not in capsys.readouterr().err


def test_a_callback_must_be_a_function(tmp_path):
    with pytest.raises(UnoError, match="callback must be a function"):
        tiny_run(tmp_path, callback=[print])


@pytest.mark.parametrize(
    ("error", "received"), [(KeyError(1), KeyError), (KeyError(threading.Lock()), UnoError)]
)
def test_every_rank_gets_the_leaders_exception(monkeypatch, error, received):
    sent = []
    monkeypatch.setattr(Ranks, "send", lambda ranks, value, rank: sent.append(value))
    monkeypatch.setattr(Ranks, "receive", lambda ranks, rank: sent.pop())
    leader, follower = GuardedCallback(None), GuardedCallback(None)
    leader.error = error
    leader.share_error(Ranks(0, 2))
    follower.share_error(Ranks(1, 2))
    assert (leader.error, type(follower.error)) == (error, received)
