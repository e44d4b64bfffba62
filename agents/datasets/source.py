"""`Source`, which plays the games of a dataset's next part and makes its rows."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from uno_env import Game, Rules, UnoError

from ..analysis.move_values import appraise
from ..players import journal
from ..players.player import Player
from ..players.spec import Spec
from ..support.terminal import notify
from ..tournament.calls import announce
from .npz import arrays_part
from .participant import Participant
from .play import Played, play
from .rows import origin, text_row
from .writer import Part, Progress, lines_part

# The decisions in a part, which bound the memory in use and the work that an interruption loses.
# Changing any of these numbers changes the file that a seed gives.
_PART_OF_ARRAYS, _PART_OF_LINES, _SLOW_PART = 32_768, 2048, 256
_PART_OF_REPLIES = 1024  # some twenty games, so that a language model's calls run side by side
# A part has at most so many times the games before it, since few games tell little of their length.
_GROWTH = 8
_MOST_GAMES = 4096
_POSITIONS_AT_ONCE = 256
# A player without one choice of its own in so many games, or so many tries, is given up. One that
# has made choices before gets more tries, since a weak model often fails for a whole game.
_HOPELESS_GAMES, _HOPELESS_TRIES, _HOPELESS_TRIES_LATER = 500, 10, 1000


@dataclass
class Source:
    """The rows of one dataset. A part depends only on these fields and the progress before it."""

    cast: Mapping[str, Participant]  # by role: "player", and perhaps "opponent" and "coach"
    rules: Rules
    seed: int
    rows: int
    reward: str
    deals: int
    _has_begun: bool = False
    _has_warned: bool = False
    _tries_in_vain: int = 0

    @property
    def origin(self) -> str:
        """The words that say which players made the labels."""
        coach = self.cast.get("coach")
        return origin(self.cast["player"].player.label, coach.player.label if coach else None)

    def next_arrays(self, done: Progress) -> Part:
        """Return the next part of a `.npz` file."""
        played = self._play(done, _PART_OF_ARRAYS)
        arrays = played.transitions(self.reward)
        return arrays_part(arrays, self.rows - done.rows, len(played.numbers))

    def next_lines(self, done: Progress) -> Part:
        """Return the next part of a `.jsonl` file."""
        played = self._play(done, _PART_OF_LINES)
        return lines_part(self._text_rows(played, self.rows - done.rows), len(played.numbers))

    def _text_rows(self, played: Played, most: int) -> Iterator[dict[str, Any]]:
        """Yield the rows of at most `most` decisions, with the coach's values if there is one."""
        positions = itertools.islice(played.positions(), most)
        while some := list(itertools.islice(positions, _POSITIONS_AT_ONCE)):
            games = [game for _, game, _ in some]
            for (number, game, action), values in zip(some, self._values(games), strict=True):
                yield text_row(game, action, values, number, self.origin)

    def _values(self, games: Sequence[Game]) -> Sequence[dict[str, float] | None]:
        if (coach := self.cast.get("coach")) is None:
            return [None] * len(games)
        return [each.values() for each in appraise(coach.player, games, self.deals, self.seed)]

    def _play(self, done: Progress, size: int) -> Played:
        """Play about enough games for `size` decisions, or for those that the file still lacks."""
        players = [each.player for each in self.cast.values()]
        if any(each.info.reads_text for each in players):
            size = _PART_OF_REPLIES
        elif any(map(_is_search, players)) or "coach" in self.cast:
            size = _SLOW_PART
        enough = math.ceil(min(size, self.rows - done.rows) * done.games / max(done.rows, 1))
        games = max(1, min(enough, _GROWTH * done.games, _MOST_GAMES))
        seated = [each for each in self.cast.values() if each.role != "coach"]
        if not self._has_begun:
            self._has_begun = True
            for each in self.cast.values():
                each.check(has_rows=done.parts > 0)
                each.save()  # the replies of an interrupted first game need an owner too
            self._announce_calls(done)
        played = play(
            [each.player for each in seated],
            [each.journal(done.parts) for each in seated],
            self.rules,
            self.seed,
            range(done.games, done.games + games),
            [each.player for each in seated if each.entrant.runs_user_code],
        )
        for each in self.cast.values():
            each.save()
        self._check_choices(played, done)
        return played

    def _announce_calls(self, done: Progress) -> None:
        """Say how often each language model will be asked, since the calls may cost money."""
        for each in self.cast.values():
            if each.player.info.reads_text:
                a_row = self.rules.teams - 1 if each.role == "opponent" else 1
                kept = journal.count(each.journal(done.parts))
                announce(each.player.label, a_row * (self.rows - done.rows) - kept)

    def _check_choices(self, played: Played, done: Progress) -> None:
        """Raise if the player makes no choices, since the file would then never be full."""
        label, has_chosen = self.cast["player"].player.label, played.moves.is_kept.any()
        self._tries_in_vain = 0 if has_chosen else self._tries_in_vain + played.random_moves
        if self._tries_in_vain >= (_HOPELESS_TRIES_LATER if done.rows else _HOPELESS_TRIES):
            keep = f" --decisions {done.rows} writes the rows so far." if done.rows else ""
            raise UnoError(
                f"{label} named no legal move in {self._tries_in_vain:,} decisions. Read its "
                f"replies in {self.cast['player'].folder}, and allow it more tokens or try another."
                f"{keep}"
            )
        if not has_chosen and not done.rows and played.numbers.stop >= _HOPELESS_GAMES:
            raise UnoError(
                f"{label} never had a choice in {played.numbers.stop:,} games. Change the rules."
            )
        if played.random_moves and not self._has_warned:
            self._has_warned = True
            notify(f"{label} sometimes names no legal move. Those decisions are left out.")


def _is_search(player: Player) -> bool:
    return player.spec is not None and Spec.parse(player.spec).is_search
