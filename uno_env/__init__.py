"""UNO as a reinforcement-learning environment."""

from . import actions, cards, layout
from .aec import UnoAECEnv
from .batch import GameBatch
from .canonical import FIELDS as CANONICAL_FIELDS
from .canonical import CanonicalPlayer
from .engine.scripted import SCRIPTED_PLAYERS
from .errors import IllegalActionError, UnoError
from .game import Game
from .policy import Policy, ScriptedPlayer
from .registration import register as _register
from .rules import Rules
from .view import decode_observation

__version__ = "0.1.0"

env = UnoAECEnv
_register()

__all__ = [
    "CANONICAL_FIELDS",
    "SCRIPTED_PLAYERS",
    "CanonicalPlayer",
    "Game",
    "GameBatch",
    "IllegalActionError",
    "Policy",
    "Rules",
    "ScriptedPlayer",
    "UnoError",
    "actions",
    "cards",
    "decode_observation",
    "env",
    "layout",
]
