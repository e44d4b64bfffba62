import numpy as np
import pytest

from tests.records.games import played
from uno_agents import load
from uno_agents.analysis.grades import choices, decision_losses, mean_losses
from uno_agents.analysis.mean_loss import Losses
from uno_agents.players.player import Player
from uno_env import Rules

SHORT = Rules(hand_size=3, max_turns=40)


def test_only_the_chosen_unforced_moves_are_graded_and_the_same_however_they_are_split():
    records, coach = [played(SHORT, seed) for seed in range(3)], Player(load("champion-2"))
    whole = decision_losses(coach, records, 4)
    for record, losses in zip(records, whole, strict=True):
        steps = [step for step, _ in choices(record)]
        assert np.flatnonzero(~np.isnan(losses)).tolist() == steps
        (part,) = decision_losses(coach, [record], 4, [steps[1::2]])
        assert part[~np.isnan(part)] == pytest.approx(losses[steps[1::2]], abs=1e-5)
    assert np.nanmax(np.concatenate(whole)) > 0


@pytest.mark.slow
def test_noise_gives_a_coach_no_loss_on_its_own_games_and_slips_do():
    coach = Player(load("casual"))
    own, careless = (
        np.nanmean(
            np.hstack(
                decision_losses(coach, [played(SHORT, s, slips=slips) for s in range(25)], 16)
            )
        )
        for slips in (0, 1)
    )
    assert abs(own) < 0.012 < careless


def test_mean_losses_go_by_player_with_a_round_as_one_observation():
    records = [played(seed=seed, labels=["moody", "steady"]) for seed in (1, 2)]
    losses = [
        np.array([(mood, 0.01)[move.seat] for move in record.moves])
        for record, mood in zip(records, (0.02, 0.06), strict=True)
    ]
    steady, moody = mean_losses(records, losses)
    first, second = (len(list(choices(each, [0]))) for each in records)
    assert (steady.player, steady.games, steady.loss) == ("steady", 2, pytest.approx(0.01))
    assert moody.decisions == first + second
    assert moody.loss == pytest.approx((0.02 * first + 0.06 * second) / (first + second))
    rounds, values = (np.repeat(each, [first, second]) for each in ([0, 1], [0.02, 0.06]))
    by_round = Losses(rounds, values, np.ones(len(values))).mean()
    assert (moody.low, moody.high) == pytest.approx((by_round.low, by_round.high))
    assert mean_losses(records[:1], losses[:1])[0].low is None
