"""The encoder's packed sort keys give the order that plain tuples and `sorted` give."""

import numpy as np
import pytest

from tests.players.play import TABLES, games_in_play
from uno_env import Rules, layout
from uno_env.actions import FIRST_COLOR, PHASE_COLOR
from uno_env.envs.canonical import canonical_view

RULES = [*TABLES, Rules(seven_zero=True, target_score=100), Rules(players=3, hand_size=2)]


def by_color(cards):
    return cards[:52].reshape(4, 13).astype(int)


def free_numbers(seen):
    return [number for number in range(10) if not (seen["seven_zero"] and number in (0, 7))]


def color_key(seen, mask, color):
    hand = by_color(seen["hand"])
    numbers, own = hand[:, :10], hand[color, :10]
    is_current = seen["color"] * (1 - seen["phase"][PHASE_COLOR])
    faces = [n for n in range(10) if seen["target_score"] or n not in free_numbers(seen)]
    key = [
        is_current[color], hand[color].sum(), *hand[color, 10:],
        own @ seen["top"][:10], own @ (is_current @ numbers),
        own @ ((1024 + hand.sum(1)) @ numbers), own @ own, sum(own[n] * 4**n for n in faces),
        by_color(seen["unseen"])[color].sum(), seen["previous_color"] == color + 1,
        by_color(mask)[color].sum(),
    ]  # fmt: skip
    rows = [1, 0] if seen["counterclockwise"] else [0, 1]
    for row in rows[: seen["players"] - 1]:
        seat = [1, seen["players"] - 1][row]
        key += [seen["lacks_color"][seat, color], by_color(seen["known"][row])[color].sum()]
        key += [seen[f"{how}_colors"][seat] == color + 1 for how in ("named", "played", "left")]
    return key


def plain_orders(raw, mask):
    seen = {name: field.of(raw.astype(int)) for name, field in layout.FIELDS.items()}
    colors = sorted(range(4), key=lambda color: color_key(seen, mask, color), reverse=True)
    hand, legal = by_color(seen["hand"])[colors], by_color(mask)[colors]

    def number_key(n):
        return -seen["top"][n], hand[0, n] > 0, hand[:, n].sum(), *hand[:, n], *legal[:, n], n

    ranks, free = np.arange(13), free_numbers(seen)
    ranks[free] = sorted(free, key=number_key, reverse=True)
    return colors, ranks.tolist()


def check_orders(compact, masks):
    ids = canonical_view(compact, masks).action_ids
    colors, ranks = ids[:, FIRST_COLOR : FIRST_COLOR + 4] - FIRST_COLOR, ids[:, :13] % 13
    orders = list(zip(colors.tolist(), ranks.tolist(), strict=True))
    assert orders == list(map(plain_orders, compact, masks))


def test_positions_from_play_are_in_the_plain_order():
    check_orders(*games_in_play(RULES, 600).observe(compact=True))


@pytest.mark.parametrize("varied", ["hand", "unseen", "lacks_color", "known"])
def test_no_part_of_a_key_overflows_at_the_highest_entries(varied):
    compact, masks = games_in_play(RULES, 240).observe(compact=True)
    for name in ("hand", "unseen", "lacks_color", "known"):
        layout.FIELDS[name].of(compact)[:] = layout.FIELDS[name].most
    rng, field = np.random.default_rng(0), layout.FIELDS[varied]
    entries = field.of(compact)
    is_lowered = rng.random(entries.shape) < 0.15
    entries[is_lowered] = rng.integers(field.most, size=is_lowered.sum())
    check_orders(compact, masks)
