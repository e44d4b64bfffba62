"""OpenSpiel's `python_uno`. Importing this registers it."""

import pyspiel

from .game import GAME_TYPE, UnoGame

pyspiel.register_game(GAME_TYPE, UnoGame)
