import pettingzoo
import pytest

import uno_env


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="the registry came with 1.27")
def test_the_registry_makes_the_environment():
    env = pettingzoo.make("aec", "uno_env/uno-v0", rules="barbie", players=3)
    assert env.rules == uno_env.Rules.preset("barbie", players=3)
