"""How near some cards are to going out. `hand` is a summary of `held`, a count of each card."""

from uno_env import layout
from uno_env.cards import COLOR_COUNT, DRAW_TWO, RANK_COUNT, REVERSE, SKIP
from uno_env.support.arrays import Array
from uno_env.support.jit import inlined, kernel

from ...move_scorer.features.counting import BY_COLOR, TOTAL, WILDS, reverse_skips
from ...move_scorer.features.declared import flag, scarcity
from ...move_scorer.features.hands import (
    ALL_RANKS,
    DRAW_FOURS,
    IN_COLOR,
    RANKS,
    SIZE,
    joined_colors,
)
from .declared import Outlook, Shape


@inlined
def turn_keepers(observation: Array) -> int:
    """Return a bit mask of the ranks after which the same seat plays again."""
    keepers = 1 << SKIP | 1 << DRAW_TWO | reverse_skips(observation) << REVERSE
    return keepers if observation[layout.PLAYERS] == 2 else 0


@inlined
def top_rank(observation: Array) -> int:
    """Return the top card's rank as a bit mask, or 0 for a wild card."""
    rank = 0
    for each in range(RANK_COUNT):
        rank |= observation[layout.TOP + each] << each
    return rank


@inlined
def current_color(observation: Array) -> int:
    """Return the current color as a bit mask, or 0 for none."""
    color = 0
    for each in range(COLOR_COUNT):
        color |= observation[layout.COLOR + each] << each
    return color


@kernel
def study_run(held: Array, hand: Array, colors: int, ranks: int, keepers: int) -> tuple[int, int]:
    """Return the length of the hand's run of turn-keeping cards, and how many colors it misses.

    The run starts on the bit masks `colors` and `ranks`. The order of play is ignored.
    """
    reached, run, stranded = joined_colors(hand, colors, ranks, keepers), 0, 0
    for color in range(COLOR_COUNT):
        if reached >> color & 1:
            for rank in range(SKIP, RANK_COUNT):
                run += held[color * RANK_COUNT + rank] * (keepers >> rank & 1)
        else:
            stranded += hand[color] & ~ranks != 0
    return run + (hand[DRAW_FOURS] if keepers else 0), stranded


@inlined
def goes_within(hand: Array, run: int, stranded: int, cards: int) -> float:
    """Return 1.0 if the hand could go out with its run and at most `cards` more, or else 0.0."""
    return flag(hand[SIZE] - run <= cards and stranded < min(run, hand[DRAW_FOURS]) + cards)


@kernel
def write_outlook(
    held: Array, hand: Array, colors: int, ranks: int, keepers: int, out: Outlook
) -> None:
    fitting = 0
    for color in range(COLOR_COUNT):
        fitting += hand[IN_COLOR + color] if colors >> color & 1 else hand[color] & ranks != 0
    run, stranded = study_run(held, hand, colors, ranks, keepers)
    out.fitting = min(fitting, 6) / 2
    out.has_fit = flag(fitting)
    out.run = min(run, 12) / 2
    out.scarcity_after_run = scarcity(hand[SIZE] - run)
    out.goes_out = goes_within(hand, run, stranded, 1)
    out.nearly_goes_out = goes_within(hand, run, stranded, 2)
    out.stranded_colors = stranded / 2


@kernel
def write_shape(held: Array, hand: Array, pool: Array, keepers: int, out: Shape) -> None:
    """Write how well a hand holds together. `pool` counts the unseen cards, with their sums."""
    groups = seen = best = unanswered = 0
    out.could_go_out = 0.0
    for color in range(COLOR_COUNT):
        if not hand[color]:
            unanswered += unmatched(pool, color, hand[RANKS])
            continue
        if not seen >> color & 1:
            groups, seen = groups + 1, seen | joined_colors(hand, 1 << color, 0, ALL_RANKS)
        if hand[color] & keepers or hand[SIZE] - hand[DRAW_FOURS] == 1:
            run, stranded = study_run(held, hand, 1 << color, 0, keepers)
            best = max(best, run)
            out.could_go_out = max(out.could_go_out, goes_within(hand, run, stranded, 1))
    out.groups = groups / 2
    out.is_one_group = flag(groups <= 1)
    out.best_run = min(best, 12) / 2
    out.scarcity_after_best_run = scarcity(hand[SIZE] - best)
    out.coverage = 2 - 4 * unanswered / max(pool[TOTAL] - pool[WILDS], 1)


@inlined
def unmatched(pool: Array, color: int, ranks: int) -> int:
    """Count the pool's cards of this color whose rank is not in the bit mask `ranks`."""
    count = 0
    for rank in range(RANK_COUNT):
        count += pool[color * RANK_COUNT + rank] * (~ranks >> rank & 1)
    return count


@kernel
def count_replies(pool: Array, hand: Array, colors: int, ranks: int) -> tuple[int, int]:
    """Count the pool's colored cards that fit, and those of them that the hand cannot follow."""
    fitting = unanswered = 0
    for color in range(COLOR_COUNT):
        if colors >> color & 1:
            fitting += pool[BY_COLOR + color]
            unanswered += 0 if hand[color] else unmatched(pool, color, hand[RANKS])
        elif ranks:
            copies = unmatched(pool, color, ~ranks)
            fitting += copies
            unanswered += 0 if hand[color] or hand[RANKS] & ranks else copies
    return fitting, unanswered
