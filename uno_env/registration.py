"""The names under which Gymnasium and PettingZoo find the environments."""

import gymnasium
import pettingzoo

from .layout import VERSION


def register() -> None:
    gymnasium.register(
        f"uno_env/Uno-v{VERSION}",
        entry_point="uno_env.single:UnoEnv",
        vector_entry_point="uno_env.vector:UnoVectorEnv",
    )
    if hasattr(pettingzoo, "register"):  # from PettingZoo 1.27
        pettingzoo.register("aec", f"uno_env/uno-v{VERSION}", entry_point="uno_env.aec:UnoAECEnv")
