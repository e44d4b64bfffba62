"""An object's hash follows its code, and not the random names of its private modules."""

from tests.support.user_code.test_imports import write_player
from uno_agents import load
from uno_agents.support.user_code.fingerprint import fingerprint


def test_a_player_from_a_file_has_the_same_hash_at_each_load_until_a_helper_changes(tmp_path):
    spec = write_player(tmp_path / "ann", "plain")
    first = fingerprint(load(spec))
    assert fingerprint(load(spec)) == first
    (tmp_path / "ann/utils.py").write_text("OWNER = 'bob'")
    assert fingerprint(load(spec)) != first
