import re
import subprocess
import sys
from pathlib import Path

import pettingzoo
import pytest

import uno_env


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="the registry came with 1.27")
def test_the_registry_makes_the_environment():
    env = pettingzoo.make("aec", "uno_env/uno-v0", rules="barbie", players=3, max_cycles=9)
    assert env.rules == uno_env.Rules.preset("barbie", players=3)


@pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="the registry came with 1.27")
def test_the_manuals_line_runs_in_a_new_process():
    page = (Path(__file__).parents[2] / "docs/frameworks.md").read_text("utf-8")
    (line,) = re.findall(r"`([^`]*pettingzoo\.make[^`]*)`", page)
    subprocess.run([sys.executable, "-c", line], check=True)
