"""One game with a person in one seat, whether they sit at the terminal or in the browser."""

import collections
import itertools
import time
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from uno_env import Game, GameBatch, Rules, UnoError
from uno_env.support.errors import whole_number

from ..analysis.advice import Advice, advise, consult
from ..players.faults import STRICT, FaultPolicy, describe_fallbacks
from ..players.loader import load_player
from ..players.player import Player
from ..players.runner import PlayerRunner
from ..players.spec import split_label
from ..records.record import Record, Transcript, forfeit, record_game, with_policy_outputs
from ..support.terminal import notify, printable
from .words import may_pause, seat_names

PERSON = "you"
MAX_PAUSE = 10
HINT_DEALS = 500
_LONGEST_COVER = 2.0


class Pace:
    """Delays every public event equally, so that timing does not reveal a private decision."""

    def __init__(self, seconds: float):
        if not 0 <= seconds <= MAX_PAUSE:
            raise UnoError(f"--pause must be from 0 to {MAX_PAUSE} seconds, not {seconds}.")
        self._seconds = seconds
        self._thinking = collections.deque([0.0, 0.0], maxlen=16)
        self._since = time.monotonic()

    def restart(self) -> None:
        self._since = time.monotonic()

    def note_thinking(self, seconds: float) -> None:
        self._thinking.append(seconds)

    def wait(self) -> None:
        """Sleep until the delay has passed since the last restart, and restart."""
        # An event may hide a second decision, such as keeping a drawn card. The slowest decision
        # is left out, since a player's first may include compiling.
        beat = max(self._seconds, min(2 * sorted(self._thinking)[-2], _LONGEST_COVER))
        time.sleep(max(0.0, self._since + beat - time.monotonic()))
        self.restart()


def seat_opponents(
    rules: Rules,
    seat: int,
    specs: Sequence[str],
    trust_code: bool = False,
    fault_policy: FaultPolicy = STRICT,
) -> dict[int, Player]:
    """Load a player for each seat clockwise from the person's `seat`. One spec fills them all."""
    whole_number("--seat", seat, 0, rules.players - 1)
    if len(specs) not in (1, rules.players - 1):
        raise UnoError(
            f"{len(specs)} opponents do not fit a table of {rules.players}. Name one for all "
            "seats, or one for each."
        )
    loaded = {}
    for text in dict.fromkeys(specs):
        label, spec = split_label(text)
        loaded[text] = load_player(spec, rules, trust_code, fault_policy, label=label)
    others = [(seat + step) % rules.players for step in range(1, rules.players)]
    return {other: loaded[text] for other, text in zip(others, itertools.cycle(specs))}


class SeatedGame:
    """A game between a person and `opponents` by seat. The person has the seat left free."""

    def __init__(self, rules: Rules, seed: int | None, opponents: Mapping[int, Player], pace: Pace):
        self.game, self.opponents, self._pace = Game(rules, seed), opponents, pace
        (self.seat,) = set(range(rules.players)) - set(opponents)
        # Players are asked through a batch, which follows the game step by step.
        self._batch = GameBatch.from_games([self.game], auto_reset=False, events=True)
        self._runners = {player: PlayerRunner(player, self._batch) for player in opponents.values()}
        self._labels = [
            opponents[e].label if e in opponents else PERSON for e in range(rules.players)
        ]
        self.names = [printable(name) for name in seat_names(self._labels)]
        self._transcript = Transcript()
        # Hints have a stream of their own, so that asking for one changes nothing.
        self._rng, self._hint_rng = np.random.default_rng(self.game.seed).spawn(2)

    def take(self, action: str) -> bool:
        """Make the person's move, and return whether they may be shown the game now."""
        self._pace.restart()
        self._step(self.game.rules.action_id(action))
        # Under `jump_in`, another's private decision may follow the person's own move.
        return self._paused(self.game.rules.jump_in)

    def let_opponent_move(self) -> bool:
        """Let the opponent to move decide, and return whether the person may be shown the game."""
        player, started = self.opponents[self.game.to_move], time.monotonic()
        rivals = [e for e in range(len(self._labels)) if self.opponents.get(e) is not player]
        (action,) = self._runners[player].choose(np.zeros(1, np.int64), self._rng, lambda _: rivals)
        self._pace.note_thinking(time.monotonic() - started)
        self._step(int(action), self._runners[player])
        return self._paused(True)

    def hint(self, coach: Player) -> Advice:
        (rng,) = self._hint_rng.spawn(1)
        return consult(coach, advise, self.game, rng, HINT_DEALS)

    def let_players_forget(self) -> None:
        """Tell the opponents that have a memory to drop this game."""
        for runner in self._runners.values():
            runner.forget_all()

    def fault_notes(self) -> Iterator[str]:
        """Yield sentences on the opponents' faults, forfeits, random moves and second questions.

        Show them only after the game: a fault's position reveals a hand, and its timing may too.
        """
        for player, runner in self._runners.items():
            if fallbacks := describe_fallbacks(runner.stats.counts):
                yield f"{player.label} {fallbacks}."
            if runner.stats.first_fault is not None:
                yield f"The first fault: {runner.stats.first_fault}"

    def record(self) -> Record:
        """Return the finished game's record, with the opponents' probabilities if they give any."""
        record = record_game(self.game.rules, self.game.seed, self._labels, self._transcript)
        try:
            return with_policy_outputs(record, [*map(self.opponents.get, range(len(self._labels)))])
        except UnoError as error:  # the person's game must not be lost to that
            notify(f"Warning: {error} The record lacks the players' probabilities.")
            return record

    def _step(self, action: int, runner: PlayerRunner | None = None) -> None:
        self._transcript.add(action, runner)
        self._batch.step([action])
        if self._transcript.forfeited_to is None:
            self.game.step(action)
        else:
            forfeit(self.game, self._transcript.forfeited_to)

    def _paused(self, waits: bool) -> bool:
        """Return whether the person may be shown this moment. If so, and `waits`, delay first."""
        if (is_public := may_pause(self.game, self.seat)) and waits:
            self._pace.wait()
        return is_public
