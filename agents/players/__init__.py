"""Players: from the text that names one to its checked moves.

Read `loader` first (a spec becomes a policy, and that a `Player`), then `player` (the one
interface), then `runner` (a player moves in a batch of games, and its faults are handled).
"""
