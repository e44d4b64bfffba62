"""On every interface, a seed and the same actions give what they gave in the release."""

import gymnasium
import numpy as np
import pytest

import uno_env
from tests.release import interfaces, views_and_events
from tests.release.interfaces import ID
from tests.release.pins import TABLES, Checksums, released
from uno_env import Game, GameBatch

PINNED = {
    interfaces: released("checksums"),
    views_and_events: released("views-and-events")["checksums"],
}
CASES = [
    pytest.param(module, name, run, settings, id=name)
    for module in PINNED
    for name, run, settings in module.cases()
]


@pytest.mark.slow
@pytest.mark.parametrize(("module", "name", "run", "settings"), CASES)
def test_a_seeded_run_gives_what_the_release_gave(
    module, name, run, settings, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    if module is views_and_events:  # the others include runs at all of `TABLES`
        for table, rules in views_and_events.MORE_TABLES.items():
            monkeypatch.setitem(TABLES, table, rules)
    sums = Checksums()
    run(sums, np.random.default_rng(0), **settings)
    assert sums.result() == PINNED[module][name]


@pytest.mark.parametrize("module", PINNED, ids=lambda module: module.__name__)
def test_no_pinned_case_is_dropped(module):
    assert {name for name, *_ in module.cases()} == set(PINNED[module])


def test_a_seeded_aec_reset_fixes_the_deals_after_it():
    # No checksum, since this stream is numpy's to change.
    env, rng = uno_env.env(), np.random.default_rng(3)
    env.reset(seed=3)
    for _ in range(3):
        env.reset()
        assert env.game.seed == rng.integers(2**63)


def test_an_illegal_action_raises_where_it_did():
    turns, one = uno_env.env(), gymnasium.make(ID, on_illegal="raise")
    turns.reset(seed=0)
    one.reset(seed=0)
    for target in (Game(seed=0), turns, one):
        with pytest.raises(uno_env.IllegalActionError):
            target.step(uno_env.actions.CATCH)
    with pytest.raises(uno_env.IllegalActionError):
        GameBatch(games=1, seed=0).step([uno_env.actions.CATCH])
