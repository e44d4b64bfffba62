from pathlib import Path

import uno_env


def player(rules):
    return uno_env.ScriptedPlayer(Path("style.txt").read_text().strip())
