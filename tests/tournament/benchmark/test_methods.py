import numpy as np
import pytest
from scipy import stats

from benchmarks import method_coverage
from uno_agents.tournament.benchmark.methods import (
    chance_of_improvement,
    interquartile_mean,
    mean_score,
    performance_profile,
)
from uno_env import UnoError

T_1, T_2 = 12.7062, 4.30265  # Student's quantiles at 97.5%, by degrees of freedom


def test_the_mean_has_students_interval_over_the_seeds():
    scores = np.array([[0, 20], [30, 10], [30, 30]])  # seeds of 10, 20 and 30
    reach = T_2 * 10 / 3**0.5
    assert mean_score(scores) == pytest.approx((20, 20 - reach, 20 + reach), abs=1e-3)


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    # The middle of all is 2, 3, 4 and 5. The seeds alone have 3 and 4, so the error is a half.
    scores = np.array([[-50, 2, 4, 6], [1, 3, 5, 90]])
    assert interquartile_mean(scores) == pytest.approx((3.5, 3.5 - T_1 / 2, 3.5 + T_1 / 2), 1e-4)


def test_a_score_on_a_quartile_counts_in_part():
    value = interquartile_mean(np.array([[0, 1, 2], [4, 9, 99]])).value
    assert value == pytest.approx((1 / 2 + 2 + 4 + 9 / 2) / 3)


def test_the_chance_of_improvement_compares_every_pair_of_runs_task_by_task():
    first, second = np.array([[1, 5], [3, 7]]), np.array([[2, 5], [0, 9], [4, 6]])
    chance, low, high = chance_of_improvement(first, second)
    assert chance == pytest.approx((3 / 6 + 2.5 / 6) / 2)
    assert chance_of_improvement(second, first) == pytest.approx((1 - chance, 1 - high, 1 - low))


@pytest.mark.parametrize(("seeds", "rival_seeds"), [(5, 5), (5, 1), (5, 9), (6, 6)])
def test_a_clean_sweep_is_only_as_sure_as_the_seeds_are_many(seeds, rival_seeds):
    sweep = chance_of_improvement(np.ones((seeds, 10)), np.zeros((rival_seeds, 10)))
    assert sweep == pytest.approx((1, 0.025 ** (1 / seeds), 1))


def test_the_profile_counts_scores_above_each_threshold():
    scores = np.array([[10, 10], [30, 40], [30, 50]])
    everything, two_seeds, one_score, nothing = performance_profile(scores, [0, 10, 45, 50])
    assert (everything.value, one_score.value, nothing.value) == pytest.approx((1, 1 / 6, 0))
    assert two_seeds == pytest.approx((2 / 3, *stats.binomtest(2, 3).proportion_ci()))


def test_repeating_the_tasks_narrows_no_interval():
    def intervals(scores, rival):
        means = mean_score(scores), interquartile_mean(scores)
        return [*means, chance_of_improvement(scores, rival), *performance_profile(scores, [0])]

    both = np.random.default_rng(0).normal(size=(2, 4, 3))
    assert np.allclose(intervals(*both), intervals(*np.tile(both, 5)))


def test_one_seed_is_refused():
    one = np.ones((1, 4))
    for function, *more in (
        (mean_score,),
        (interquartile_mean,),
        (chance_of_improvement, one),
        (performance_profile, [0]),
    ):
        with pytest.raises(UnoError, match="Add runs with other seeds"):
            function(one, *more)


@pytest.mark.slow
def test_the_intervals_cover_with_three_seeds_where_the_stratified_bootstrap_does_not():
    method = method_coverage.METHODS["seed and task alike"]
    *ours, bootstrap = method_coverage.simulate(method, 3, 500, np.random.default_rng(0))
    assert min(ours) > 0.92
    assert bootstrap < 0.6
