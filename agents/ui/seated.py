from .human_game import HINT_DEALS  # noqa: F401
