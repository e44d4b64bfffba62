from typing import Any

from .policy import Adapter
from .runner import PolicyRunner, Rivals, concede, context_for, copy_games

__all__ = ["Rivals", "Seating", "concede", "context_for", "copy_games"]


class _Adapter(Adapter):
    def __getattr__(self, name: str) -> Any:
        return getattr(self.policy, name)


class Seating(PolicyRunner):
    def __init__(self, player: Any, games: Any):
        super().__init__(_Adapter(player), games)
        self.wants_context = self.player.wants_context
