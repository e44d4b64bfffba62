"""UNO as a reinforcement-learning environment.

Where to start:

- `gymnasium.make("uno_env/Uno-v0")`: one learner against given opponents. Importing registers it.
- `gymnasium.make("uno_env/UnoText-v0")`: the same for a language model, on prompts and replies.
- `env()`: a PettingZoo environment, in which every seat is an agent.
- `openspiel()`: an OpenSpiel game with explicit chance nodes.
- `Game`: one game, played by the names of cards. `GameBatch`: thousands of games, as arrays.
- `Rules`: the presets and options that all of these take.
"""

from . import actions, cards, events, layout
from .batch import GameBatch
from .determinize import determinize
from .engine.scripted import SCRIPTED_PLAYERS
from .envs import openspiel
from .envs import register as _register
from .envs.aec import UnoAECEnv
from .envs.canonical import FIELDS as CANONICAL_FIELDS
from .envs.canonical import CanonicalPlayer
from .envs.conversion import to_canonical
from .game import Game
from .history import Event
from .observations import decode_observation
from .policy import Policy, ScriptedPlayer
from .rules import Rules
from .support.errors import IllegalActionError, UnoError
from .text.replies import parse_action

__version__ = "0.1.0"

env = UnoAECEnv
_register()

__all__ = [
    "CANONICAL_FIELDS",
    "SCRIPTED_PLAYERS",
    "CanonicalPlayer",
    "Event",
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
    "determinize",
    "env",
    "events",
    "layout",
    "openspiel",
    "parse_action",
    "to_canonical",
]
