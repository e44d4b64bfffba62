"""The architecture of `champion-2`: the move scorer, with notes on how its neighbors play.

Weights depend on the notes and the features, so they never change.
"""
