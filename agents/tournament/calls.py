"""How many calls a language model will get, said before any is paid for."""

import collections
import itertools

from uno_env import Rules, ScriptedPlayer
from uno_env.text.words import counted

from ..players import journal
from ..players.player import Player
from ..support.terminal import notify
from .duel import play_duel
from .folder import Folder

_SAMPLE_GAMES = 200
# Only chunks that were under way have replies, and those are the first of the missing ones.
_MOST_UNDER_WAY = 1000


def announce(label: str, calls: float, at_most: bool = False) -> None:
    """Say how many calls a language model can expect, to two digits, unless there are none."""
    if calls >= 1:
        rounded = counted(round(float(f"{calls:.2g}")), "call")
        notify(
            f"Expect {'at most ' if at_most else ''}about {rounded} to {label}, and more if its "
            "games last long or its replies must be asked for again."
        )


def announce_calls(folder: Folder) -> None:
    """Say how many calls each text player can expect in the games that the folder lacks."""
    for label, calls in expected_calls(folder).items():
        announce(label, calls, at_most=folder.plan.margin is not None)


def expected_calls(folder: Folder) -> dict[str, int]:
    """Return by label the calls that each text player still needs, if any.

    This counts the choices of `casual` at the same table, less the replies that are stored.
    """
    plan, calls = folder.plan, collections.defaultdict[str, float](float)
    readers = {each.label for each in plan.entrants if each.info.reads_text}
    if not readers or not next(folder.missing_chunks(), None):
        return {}
    per_deal = choices_per_game(plan.rules)  # a seat plays each deal from every place
    for lineup, tally in folder.tallies.items():
        if (goal := folder.goal(lineup)) > tally.deals:
            deals = goal - (tally.whole.total_deals if tally.whole else 0)
            for label, seats in lineup.table().items():
                calls[label] += deals * seats * per_deal
    for chunk in itertools.islice(folder.missing_chunks(), _MOST_UNDER_WAY):
        for side, file in chunk.journals.items():
            label, stored = chunk.lineup.sides[side], journal.count(file)
            if chunk.deals.stop > folder.tallies[chunk.lineup].deals:
                calls[label] -= stored
            elif not stored:  # it is played again for its moves, and no replies were kept
                calls[label] += len(chunk.deals) * chunk.lineup.held[side] * per_deal
    return {label: round(n) for label, n in calls.items() if label in readers and n >= 1}


def choices_per_game(rules: Rules) -> float:
    """Return the mean number of unforced decisions in a game among `casual` players."""
    casual = Player(ScriptedPlayer("casual"))
    counts = play_duel(casual, casual, rules, _SAMPLE_GAMES, seed=0)
    return int(counts.decisions.sum()) / counts.games
