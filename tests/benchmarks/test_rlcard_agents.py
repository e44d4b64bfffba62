import pytest
import torch

from benchmarks import rlcard_agents

rlcard = pytest.importorskip("rlcard")
pytestmark = pytest.mark.slow


@pytest.fixture
def ticking_clock(monkeypatch):
    """Make each look at the trainers' clock take a second, so that their work is fixed."""
    seconds = iter(range(10**6))
    monkeypatch.setattr(rlcard_agents, "process_time", lambda: next(seconds))


def test_dqn_counts_the_learners_decisions_and_updates_after_each(ticking_clock, capsys):
    trainer = rlcard_agents.new_trainer("dqn", seed=0)
    steps = trainer.train(4) + trainer.train(4)
    assert steps == pytest.approx(trainer.env.timestep / 2, rel=0.2)
    assert trainer.agents[0].train_t == steps - 99 > 0  # it starts with its hundredth
    assert not capsys.readouterr().out


def test_dmc_updates_both_seats_after_each_full_batch(ticking_clock):
    pytest.importorskip("git")
    trainer = rlcard_agents.MonteCarloTrainer(seed=0, batch_size=2, unroll_length=10)
    before = [next(agent.parameters()).clone() for agent in trainer.agents]
    assert trainer.train(12) >= 12 * 10  # the clock is read once for each unroll
    updates = [int(next(iter(each.state.values()))["step"]) for each in trainer.optimizers]
    assert sum(updates) in (5, 6)
    for agent, weights in zip(trainer.agents, before, strict=True):
        assert not torch.equal(next(agent.parameters()), weights)


def test_wins_are_counted_for_the_agent_in_each_seat(monkeypatch):
    env, agents, lineups = rlcard.make("uno"), ["first", "second"], []
    monkeypatch.setattr(rlcard_agents, "rule_agent", lambda: "rule")

    def run(is_training):
        lineups.append(env.agents)
        return None, [-1, 1]

    monkeypatch.setattr(env, "run", run)
    assert rlcard_agents.wins_against_rule_agent(env, agents, games=3, seed=0) == 1
    assert lineups == [["first", "rule"], ["rule", "second"], ["first", "rule"]]
