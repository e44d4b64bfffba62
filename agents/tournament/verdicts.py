"""Deciding which of two players is better. A verdict and its interval come from the same test."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from .places import Place, seats_held, share_against
from .statistics import BETTER, ERROR_RATE, NOT_DISTINGUISHABLE, Interval, SequentialTest, holm

# By (player, opponent): the player's results in each line-up where it faces that opponent.
Pairs = Mapping[tuple[str, str], Sequence[Place]]


def pair_interval(
    against: Pairs, player: str, opponent: str, test: SequentialTest | None
) -> Interval:
    """Return the 95% interval of the player's head-to-head score, where 0.5 is even.

    `test` is the sequential test that stopped the games, if any. In a tournament of two players,
    the interval contains 0.5 unless the verdict is "better".
    """
    share = share_against(against[player, opponent], against[opponent, player])
    return test.interval(share) if test else share.interval()


def verdicts(
    against: Pairs, ranking: Sequence[str], test: SequentialTest | None
) -> list[dict[str, Any]]:
    """Return an entry of `results.json`'s `verdicts` for each pair that met, in `ranking`'s order.

    `player` is the one that won more. `edge`, from `low` to `high`, is its head-to-head score less
    0.5, for each seat that it holds. A sequential `test`, if there is one, gives the verdict.
    """
    entries = []
    for first, second in itertools.combinations(ranking, 2):
        if against[first, second]:
            share = share_against(against[first, second], against[second, first])
            pair = (first, second) if share.rate >= 0.5 else (second, first)
            edge = [
                (e - 0.5) / seats_held(against[pair]) for e in pair_interval(against, *pair, test)
            ]
            entries.append(
                dict(
                    zip(("player", "opponent", "edge", "low", "high"), (*pair, *edge), strict=True)
                )
                | {"p_value": share.p_value(0.5)}
            )
    judge(entries)
    if test:  # a p-value is not valid for games that stopped on their own result
        verdict = BETTER if test.found_difference else NOT_DISTINGUISHABLE
        entries[0] |= {"verdict": verdict, "p_value": None, "p_holm": None}
    return entries


def judge(entries: Sequence[dict[str, Any]]) -> None:
    """Add `p_holm` (the Holm-adjusted `p_value`) and `verdict` to each entry, in place."""
    for entry, adjusted in zip(entries, holm([each["p_value"] for each in entries]), strict=True):
        verdict = BETTER if adjusted < ERROR_RATE else NOT_DISTINGUISHABLE
        entry |= {"p_holm": float(adjusted), "verdict": verdict}
