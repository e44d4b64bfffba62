"""The names under which Gymnasium and PettingZoo find the environments."""

import gymnasium
import pettingzoo

from .layout import VERSION

_DEFAULTS: dict[str, dict[str, object]] = {
    "Uno": {},
    "UnoCanonical": {"view": "canonical", "reward": "shaped", "skip_forced": True},
}


def register() -> None:
    for name, defaults in _DEFAULTS.items():
        gymnasium.register(
            f"uno_env/{name}-v{VERSION}",
            entry_point="uno_env.single:UnoEnv",
            vector_entry_point="uno_env.vector:UnoVectorEnv",
            kwargs=defaults,
        )
    if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
        pettingzoo.register("aec", f"uno_env/uno-v{VERSION}", entry_point="uno_env.aec:UnoAECEnv")
