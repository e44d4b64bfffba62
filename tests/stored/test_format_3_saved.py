"""A checkpoint that `save` wrote, with its player's settings and its code inside."""

import pytest

from tests.stored.samples import assert_same_outputs, working_in
from uno_agents import load
from uno_agents.models.checkpoint import PlayerSettings
from uno_agents.models.saving import save
from uno_env import UnoError

stored = working_in("format-3-saved")


def test_it_plays_by_its_settings_once_it_is_trusted():
    with pytest.raises(UnoError, match="--trust-code"):
        load("clone.safetensors")
    player = load("clone.safetensors", trust_code=True)
    assert player.settings == PlayerSettings("sample", 0.25, has_trained_heads=False)
    assert_same_outputs(player, "clone")


def test_it_may_be_saved_over():
    save(load("clone.safetensors", trust_code=True).network, "clone.safetensors", acts="argmax")
    assert load("clone.safetensors", trust_code=True).settings.acts == "argmax"
