from typing import Any

from .player import Player


class Guest(Player):
    def __init__(self, label: str, policy: Any):
        super().__init__(policy, label)
