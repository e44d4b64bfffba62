import functools

import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space

import uno_env
from uno_env.rules import PRESETS

# The suites advise against any observation that is a dict, as one with a mask must be.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo")


@pytest.mark.parametrize("players", [2, 4, 10])
@pytest.mark.parametrize("preset", PRESETS)
def test_pettingzoo_suites_pass(preset, players):
    make = functools.partial(
        uno_env.env, preset, players=players, on_illegal="forfeit", max_turns=30
    )
    api_test(make(), num_cycles=20)
    seed_test(make, num_cycles=20)
    check_state_space(make())
    check_state(make(), num_cycles=10)


@pytest.mark.parametrize(("preset", "players"), list(zip(PRESETS, [2, 4, 10, 2], strict=True)))
def test_pettingzoo_render_suite_passes(preset, players):
    render_test(functools.partial(uno_env.env, preset, players=players, on_illegal="forfeit"))


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="the registry came with 1.27")
def test_the_registry_makes_the_environment():
    env = pettingzoo.make("aec", "uno_env/uno-v0", rules="barbie", players=3)
    assert env.rules == uno_env.Rules.preset("barbie", players=3)
