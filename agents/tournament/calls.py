"""How many calls a tournament's language models will get, said before any is paid for."""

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


def announce_calls(*folders: Folder) -> None:
    """Say how many calls each text player can expect in the games that the folders lack."""
    calls = collections.Counter[str]()
    for folder in folders:
        calls.update(expected_calls(folder))
    about = "at most about" if any(folder.plan.margin for folder in folders) else "about"
    for label, count in calls.items():
        notify(
            f"Expect {about} {counted(round(float(f'{count:.2g}')), 'call')} to {label}, and more "
            "if its games last long or its replies must be asked for again."
        )


def expected_calls(folder: Folder) -> dict[str, int]:
    """Return by label the calls that each text player still needs, if any.

    This counts the choices of `casual` at the same table, less the replies that are stored.
    """
    plan, calls = folder.plan, collections.defaultdict[str, float](float)
    readers = {each.label for each in plan.entrants if each.info.reads_text}
    if not readers or not next(folder.missing_chunks(), None):
        return {}
    per_deal = _choices_per_game(plan.rules)  # a seat plays each deal from every place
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


def _choices_per_game(rules: Rules) -> float:
    """Return the mean number of unforced decisions in a game among `casual` players."""
    casual = Player(ScriptedPlayer("casual"))
    counts = play_duel(casual, casual, rules, _SAMPLE_GAMES, seed=0)
    return int(counts.decisions.sum()) / counts.games
