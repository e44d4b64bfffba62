"""Seeded tables, a player for them, and what release 0.1.0 gave.

The stored values are never made anew: if one differs, the product has broken its promise. This
folder uses only names that the release documented, so no reorganization needs to touch it.
"""

import collections
import functools
import hashlib
import json
from pathlib import Path

import numpy as np

DRAW, PASS = 60, 61


def effect(name, who=None, count=None):
    fields = {"effect": name, "who": who, "count": count}
    return {key: value for key, value in fields.items() if value is not None}


def table(players, preset="classic", **options):
    return {"preset": preset, "players": players, **options}


HOUSE_RULES = {
    "stacking": "any",
    "draw_until_playable": True,
    "forced_play": True,
    "seven_zero": True,
    "jump_in": True,
    "finish_on_number": True,
}
TABLES = {
    "classic-2": table(2),
    "classic-3": table(3),
    "classic-10": table(10),
    "classic-swap-4": table(4, "classic-swap"),
    "classic-shuffle-5": table(5, "classic-shuffle"),
    "barbie-2": table(2, "barbie"),
    "barbie-6": table(6, "barbie"),
    "match-winner": table(3, target_score=120, hand_size=4),
    "match-lowest": table(4, target_score=75, scoring="lowest", hand_size=4),
    "match-10": table(10, target_score=60, scoring="lowest", hand_size=2),
    "round-lowest": table(3, scoring="lowest"),
    "stacking-same": table(3, stacking="same"),
    "stacking-any": table(4, stacking="any"),
    "draw-until-playable": table(2, draw_until_playable=True),
    "forced-play": table(3, forced_play=True),
    "seven-zero": table(10, seven_zero=True, hand_size=4),
    "jump-in": table(5, jump_in=True),
    "finish-on-number": table(2, finish_on_number=True, hand_size=3),
    "all-house-rules": table(4, "barbie", target_score=100, hand_size=4, **HOUSE_RULES),
    "strict-draw-four": table(2, wild_draw_four="strict", two_player_reverse_skips=False),
    "free-draw-four": table(3, wild_draw_four="free", uno_call="auto", first_player=2),
    "openings": table(7, opening_wild="reshuffle", first_player="random", hand_size=2),
    "all-wild-cards": table(8, swap_hands=4, shuffle_hands=4, played_with_too_much=4, hand_size=3),
    "empty-piles": table(9, hand_size=9, uno_penalty=30, draw_until_playable=True),
    "custom-draws": table(
        4,
        custom_cards=[
            [effect("draw", "next", 3), effect("skip")],
            [effect("draw", "others", 1), effect("reverse"), effect("draw", "chosen", 2)],
            [effect("draw", "fewest", 4), effect("draw", "most", 1)],
        ],
    ),
    "custom-hands": table(
        5,
        "classic-swap",
        custom_cards=[
            [effect("reveal", who) for who in ("chosen", "next", "fewest", "most")],
            [effect("replace-color", who) for who in ("chosen", "next", "fewest", "most")],
            [
                effect("reveal", "others"),
                effect("rotate-hands"),
                effect("replace-color", "others"),
                effect("skip"),
            ],
        ],
    ),
    "cut-off-round": table(3, max_turns=20),
    "cut-off-match": table(2, max_turns=20, target_score=200, hand_size=3),
}
# For the settings that only change how an interface wraps the same games.
FEW_TABLES = ["classic-2", "match-lowest", "all-house-rules", "cut-off-match"]


class Wanderer:
    """Takes any legal action, but draws seldom enough for games to end.

    It uses only `rng.random`, as numpy may change its other streams between versions.
    """

    def act(self, observations, masks, rng):
        weights = np.full(masks.shape[1], 16)
        weights[[DRAW, PASS]] = 1, 8
        totals = (weights * masks).cumsum(axis=1)
        return (totals > rng.random((len(masks), 1)) * totals[:, -1:]).argmax(axis=1)


def wander(masks, rng):
    return Wanderer().act(None, np.asarray(masks), rng)


class Checksums:
    """One for each part of what an interface returns, so that a failure names the part."""

    def __init__(self):
        self._parts = collections.defaultdict(hashlib.sha256)

    def add(self, **parts):
        for name, value in parts.items():
            self._parts[name].update(_as_bytes(value))

    def result(self):
        return {name: part.hexdigest()[:8] for name, part in self._parts.items()}


def _as_bytes(value):
    # Adding zero turns -0.0 into 0.0, which no program tells apart.
    if isinstance(value, np.ndarray) and value.dtype.kind in "bif":
        numbers = value + 0 if value.dtype.kind == "f" else value
        return f"{value.dtype.name}{value.shape}".encode() + numbers.tobytes()
    if isinstance(value, np.ndarray | np.generic):
        return _as_bytes(value.tolist())
    if isinstance(value, list | tuple):
        return b"[" + b",".join(map(_as_bytes, value)) + b"]"
    return json.dumps(value + 0.0 if isinstance(value, float) else value).encode()


@functools.cache
def released(name):
    return json.loads(Path(__file__).with_name(f"{name}.json").read_text())
