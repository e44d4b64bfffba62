"""The architecture of `champion-2`: the move scorer, with notes on how its neighbors play.

The notes are a memory without weights, computed from the events: see `features/notes.py`.
"""
