"""The rules of UNO, compiled with Numba. Start reading at `state.py`, then `decisions.py`.

A game is a sequence of decisions. `decisions.apply_action` takes one and runs the rules until the
next is due. A played card passes through these stages, each of which may stop for a decision:

    play_card -> color -> target -> effects on hands -> UNO calls and catches -> jump-in
              -> Draw Two, Wild Draw Four or Skip -> the next turn

Conventions:

- A *kernel* is a compiled function. It checks no bounds, so callers validate every input first.
- A *record* is one game's fixed-size block of bytes. `games` is an array with a record per row.
- A set of cards, actions or seats is an integer with a bit for each.
- `np.uint64(i)` tells Numba that an index is not negative, which saves a test.
- "Rule N" refers to the numbered rules in `docs/rules.md`.
"""
