import numpy as np
import pytest
from scipy import stats

from uno_agents.analysis.mean_loss import Losses


def by_unit(*units):
    numbers = np.repeat(np.arange(len(units)), [len(each) for each in units])
    return Losses(numbers, np.concatenate(units), np.ones(len(numbers)))


def skewed(rng, deals, rate, size):
    """Deals of unequal length and difficulty, with blunders whose mean is `rate * size`."""
    units = []
    for decisions, scale in zip(
        rng.geometric(1 / 30, deals) + 8, rng.gamma(8, 1 / 8, deals), strict=True
    ):
        blunders = (rng.random(decisions) < rate) * rng.exponential(size * scale, decisions)
        units.append(blunders + rng.normal(0, 0.002, decisions))
    return by_unit(*units)


def test_units_that_differ_much_give_students_interval():
    means = [0.0, 0.1, 0.3, 0.4]
    found = by_unit(*([mean] * 50 for mean in means)).mean()
    expected = stats.ttest_1samp(means, 0)
    low, high = expected.confidence_interval()
    assert found == pytest.approx((0.2, low, high + 0.4 / 200, expected.pvalue))


def test_units_of_the_same_number_are_paired():
    first, second = [0.0, 0.2, 0.4, 0.6], [0.05, 0.21, 0.5, 0.62]
    a, b = (by_unit(*([mean] * 5000 for mean in means)) for means in (first, second))
    assert b.minus(a).p_value == pytest.approx(stats.ttest_rel(second, first).pvalue)


def test_a_sampled_decision_counts_for_those_that_it_stands_for():
    assert Losses(np.array([0, 1]), np.array([0.1, 0.5]), np.array([3, 1])).mean().value == 0.2


def test_one_unit_gives_no_interval_and_no_losses_give_one_of_some_width():
    alone, flawless = by_unit([0.1, 0.3]), by_unit([0.0] * 20, [0.0] * 20)
    assert alone.mean() == (0.2, None, None, 1)
    assert alone.minus(flawless) == (0.2, None, None, 1)
    assert flawless.mean().high == pytest.approx(stats.t.ppf(0.975, 39) * 0.15 / 40)


@pytest.mark.slow
@pytest.mark.parametrize("deals", [2, 5, 30])
@pytest.mark.parametrize(("rate", "size"), [(0.3, 0.05), (0.05, 0.05), (0.01, 0.15)])
def test_intervals_cover_the_truth_and_equal_players_are_not_told_apart(deals, rate, size):
    rng = np.random.default_rng(0)
    samples = [skewed(rng, deals, rate, size) for _ in range(400)]
    covers = [low < rate * size < high for _, low, high, _ in map(Losses.mean, samples)]
    differs = [a.minus(b).p_value < 0.05 for a, b in zip(samples[::2], samples[1::2], strict=True)]
    assert np.mean(covers) > 0.93
    assert np.mean(differs) < 0.07
