"""The module under which stored MaskablePPO models look for `MoveScoringPolicy`."""

from ..integrations.sb3.policy import MoveScoringPolicy

__all__ = ["MoveScoringPolicy"]
