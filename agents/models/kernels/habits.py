"""The numbers from 0 to 1, or "habits", that define a scripted opponent. Models predict them."""

HABITS = (
    "is_scripted",  # always 1, which sets it apart from a network's zeros
    # Chances: to draw though a card fits, to draw rather than spend a wild card early, and so on.
    "draws", "hoards", "bluffs", "challenges", "forgets_calls", "spares", "names_blindly",
    # Tastes among the cards that fit, and the noise that blurs them.
    "likes_wilds", "likes_actions", "likes_own_color", "presses_voids", "attacks", "is_careless",
    # No training opponent has these.
    "dumps_points", "switches", "keeps_color",
)  # fmt: skip
TRAINED_HABITS = HABITS.index("dumps_points")
