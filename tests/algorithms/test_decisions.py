import numpy as np
import pytest
import torch

from tests.runs.helpers import write_model
from uno_agents import load
from uno_agents.algorithms.games import TrainingGames
from uno_agents.models.architecture import Architecture
from uno_agents.players.neural import NetworkPlayer
from uno_env import Rules, UnoError, to_canonical


@pytest.fixture
def canonical(tmp_path):
    return Architecture.of(write_model(tmp_path / "mine.py")).build()


def test_decisions_are_in_the_models_view(canonical):
    games = TrainingGames([Rules()], 40, 0)
    observations, masks, _ = to_canonical(*games.batch.observe())
    decisions = games.decisions(canonical)
    assert np.array_equal(decisions.observations, observations)
    assert np.array_equal(decisions.masks, masks != 0)
    assert decisions[decisions.seats == 1].observations.equal(
        decisions.observations[decisions.seats == 1]
    )


@torch.no_grad()
def test_a_network_of_another_view_is_renumbered(canonical):
    games, champion = TrainingGames([Rules()], 40, 0), load("champion")
    seen = games.batch.observe()
    ids = to_canonical(*seen)[2].astype(int)
    as_canonical = np.take_along_axis(champion.probabilities(*seen), ids, 1)
    found = games.decisions(canonical).logits_of(champion).softmax(1)
    assert found.numpy() == pytest.approx(as_canonical, abs=1e-5)
    found = games.decisions(champion.network).logits_of(canonical).softmax(1)
    assert found.numpy() == pytest.approx(NetworkPlayer(canonical).probabilities(*seen), abs=1e-5)


def test_a_model_that_writes_in_its_input_does_not_change_that_of_the_next_call(canonical):
    decisions = TrainingGames([Rules()], 40, 0).decisions(canonical)
    before = decisions.logits_of(canonical)
    with canonical.register_forward_pre_hook(lambda _, given: tuple(e.zero_() for e in given)):
        assert not decisions.logits_of(canonical).equal(before)
    assert decisions.logits_of(canonical).equal(before)


def test_a_network_that_lacks_its_memory_is_refused(canonical):
    with pytest.raises(UnoError, match=r"NoteTaker .* lack its memory"):
        TrainingGames([Rules()], 4, 0).decisions(canonical).logits_of(load("champion-2"))
