"""The rules of UNO, compiled. One record (`state.State`) holds one game.

A game is a sequence of decisions. `decisions.apply_action` takes one and runs the rules until the
next is due. A played card passes through these stages, each of which may stop to ask:

    play_card -> color -> target -> effects on hands -> UNO calls and catches -> jump-in
              -> Draw Two, Wild Draw Four or Skip -> the next turn

A kernel is a function compiled with Numba. Kernels check no bounds: callers validate every action
and array first. "Rule N" in a docstring refers to the numbered rules in `docs/rules.md`.
"""
