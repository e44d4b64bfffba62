"""Adapters for PettingZoo and Gymnasium, and the names under which those find them."""

import gymnasium
import pettingzoo

from ..layout import VERSION

_DEFAULTS: dict[str, dict[str, object]] = {
    "Uno": {},
    "UnoCanonical": {"view": "canonical", "reward": "shaped", "skip_forced": True},
}


def register() -> None:
    for name, defaults in _DEFAULTS.items():
        gymnasium.register(
            f"uno_env/{name}-v{VERSION}",
            entry_point="uno_env.envs.single:UnoEnv",
            vector_entry_point="uno_env.envs.vector:UnoVectorEnv",
            kwargs=defaults,
        )
    if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
        pettingzoo.register(
            "aec", f"uno_env/uno-v{VERSION}", entry_point="uno_env.envs.aec:UnoAECEnv"
        )
