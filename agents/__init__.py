"""Players, trainers and tournaments for uno-env. Torch is imported only when a player needs it."""

from .players.loader import load

__all__ = ["load"]
