"""A game with a person in one seat: the part that the terminal and the browser share.

The person must not learn of another seat's *private decision*, such as whether to play a card just
drawn, since having one reveals a card. So the game is not shown at one, and `Pace` hides its time.
"""

import collections
import dataclasses
import functools
import itertools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent import futures

import numpy as np

from uno_env import Game, GameBatch, Rules, UnoError
from uno_env.support.arrays import Array
from uno_env.support.errors import whole_number

from ..analysis.advice import Advice, advise
from ..players.faults import FaultPolicy, describe_fallbacks
from ..players.loader import load_player
from ..players.player import Player
from ..players.runner import PlayerRunner
from ..players.spec import split_label
from ..players.subprocess_player import SubprocessPlayer
from ..records.record import Record, Transcript, forfeit, record_game, with_policy_outputs
from ..support.terminal import notify, printable, say
from .descriptions import seat_names
from .frames import may_show

MAX_PAUSE = 10
HINT_DEALS = 500
_MOST_SECONDS_HIDDEN = 2.0  # of an opponent's thinking
_POLL_SECONDS = 0.1


class Pace:
    """Delays every public event equally, by at least `seconds`."""

    def __init__(self, seconds: float):
        if not 0 <= seconds <= MAX_PAUSE:
            raise UnoError(f"--pause must be from 0 to {MAX_PAUSE} seconds, not {seconds}.")
        self._seconds = seconds
        self._thinking = collections.deque([0.0, 0.0], maxlen=16)
        self._since = time.monotonic()

    def restart(self) -> None:
        self._since = time.monotonic()

    def note_thinking(self, seconds: float) -> None:
        """Note how long an opponent took over a decision, so that the delay can cover that."""
        self._thinking.append(seconds)

    def wait(self) -> None:
        """Sleep until the delay has passed since the last restart, and restart."""
        # An event may hide a second decision, such as keeping a drawn card. The slowest decision
        # is left out, since a player's first may include compiling.
        delay = max(self._seconds, min(2 * sorted(self._thinking)[-2], _MOST_SECONDS_HIDDEN))
        time.sleep(max(0.0, self._since + delay - time.monotonic()))
        self.restart()


@dataclasses.dataclass
class Setup:
    """The options of `uno play`, and the players that are loaded for them. Close it after use."""

    rules: Rules
    specs: Sequence[str]  # one opponent for all other seats, or one for each
    coach: str  # the spec of the player that gives hints and reviews
    seat: int
    seed: int | None
    pace: Pace
    trust_code: bool
    fault_policy: FaultPolicy

    def __post_init__(self) -> None:
        whole_number("--seat", self.seat, 0, self.rules.players - 1)
        if len(self.specs) not in (1, self.rules.players - 1):
            raise UnoError(
                f"{len(self.specs)} opponents do not fit a table of {self.rules.players}. Name one "
                "for all seats, or one for each."
            )
        self._loaded_for: tuple[Rules, list[str]] | None = None
        self._opponents: dict[str, Player] = {}
        self._coaches: dict[Rules, Player] = {}
        self._stop_request: threading.Event | None = None

    def load_opponents(self, rules: Rules, specs: Sequence[str]) -> list[Player]:
        """Return a player for each seat clockwise from the person's, repeating `specs` as needed.

        The last game's players are used again if the table is the same, and are closed if not.
        """
        specs = list(itertools.islice(itertools.cycle(specs), rules.players - 1))
        if self._loaded_for != (rules, specs):
            loaded = {each: self._load(rules, *split_label(each)) for each in dict.fromkeys(specs)}
            for player in self._opponents.values():
                player.close()
            self._opponents, self._loaded_for = loaded, (rules, specs)
        return [self._opponents[each] for each in specs]

    def load_coach(self, rules: Rules) -> Player:
        """Return the coach, loading it at first use so that scripted games need no torch."""
        if rules not in self._coaches:
            self._coaches[rules] = self._load(rules, self.coach, self.coach)
        return self._coaches[rules]

    def stop_on(self, request: threading.Event | None) -> None:
        """Let `request` interrupt every player's long calls, by `KeyboardInterrupt`."""
        self._stop_request = request
        for player in (*self._opponents.values(), *self._coaches.values()):
            player.stop_request = request

    def close(self) -> None:
        for player in (*self._opponents.values(), *self._coaches.values()):
            player.close()

    def _load(self, rules: Rules, label: str, spec: str) -> Player:
        player = load_player(spec, rules, self.trust_code, self.fault_policy, label=label)
        player.stop_request = self._stop_request
        return player


class HumanGame:
    """A game between a person and the players in `specs`. `number` counts the games from 1."""

    def __init__(self, setup: Setup, rules: Rules, specs: Sequence[str], number: int = 1):
        self.setup, self.number, self.seat = setup, number, setup.seat % rules.players
        self.game = Game(rules, None if setup.seed is None else setup.seed + number - 1)
        self.opponents = {
            (self.seat + step) % rules.players: player
            for step, player in enumerate(setup.load_opponents(rules, specs), start=1)
        }
        self._players = [self.opponents.get(seat) for seat in range(rules.players)]
        self.labels = [player.label if player else "you" for player in self._players]
        self.names = [printable(name) for name in seat_names(self.labels)]
        # Players are asked through a batch, which follows the game step by step.
        self._batch = GameBatch.from_games([self.game], auto_reset=False, events=True)
        self._runners = {each: PlayerRunner(each, self._batch) for each in self.opponents.values()}
        self._transcript = Transcript()
        # Hints have a stream of their own, so that asking for one changes nothing.
        self._rng, self._hint_rng = np.random.default_rng(self.game.seed).spawn(2)
        setup.pace.restart()

    def take(self, action: str) -> bool:
        """Make the person's move, and return whether they may be shown the game now."""
        self.setup.pace.restart()
        return self._step(self.game.rules.action_id(action), None)

    def let_opponent_move(self) -> bool:
        """Let the opponent to move decide, and return whether the person may be shown the game."""
        player, started = self.opponents[self.game.to_move], time.monotonic()
        rivals = [seat for seat, other in enumerate(self._players) if other is not player]
        choose = functools.partial(
            self._runners[player].choose, np.zeros(1, np.int64), self._rng, lambda _: rivals
        )
        # A subprocess heeds the request to stop by itself, but a call to a model's server cannot.
        may_hang_here = player.info.reads_text and not isinstance(player, SubprocessPlayer)
        stop = player.stop_request
        (action,) = _call_until(stop, choose) if stop and may_hang_here else choose()
        self.setup.pace.note_thinking(time.monotonic() - started)
        return self._step(int(action), self._runners[player])

    def advice(self) -> Advice:
        """Return the coach's advice on the person's decision."""
        coach, (rng,) = self.setup.load_coach(self.game.rules), self._hint_rng.spawn(1)
        return advise(coach, self.game, rng, HINT_DEALS, self.names)

    def let_players_forget(self) -> None:
        """Tell the opponents that have a memory to drop this game."""
        for runner in self._runners.values():
            runner.forget_all()

    def print_faults(self) -> None:
        """Print the opponents' faults, forfeits and random moves.

        Call it only after the game: a fault's position reveals a hand, and its timing may too.
        """
        for player, runner in self._runners.items():
            if fallbacks := describe_fallbacks(runner.stats.counts):
                say(f"{player.label} {fallbacks}.")
            if runner.stats.first_fault is not None:
                say(f"The first fault: {runner.stats.first_fault}")

    def record(self) -> Record:
        """Return the finished game's record, with the opponents' probabilities if they give any."""
        record = record_game(self.game.rules, self.game.seed, self.labels, self._transcript)
        try:
            return with_policy_outputs(record, self._players)
        except UnoError as error:  # the person's game must not be lost to that
            notify(f"Warning: {error} The record lacks the players' probabilities.")
            return record

    def _step(self, action: int, runner: PlayerRunner | None) -> bool:
        """Take the action of `runner`, or of the person. Return whether the game may be shown."""
        self._transcript.add(action, runner)
        self._batch.step([action])
        if self._transcript.forfeited_to is None:
            self.game.step(action)
        else:
            forfeit(self.game, self._transcript.forfeited_to)
        is_public = may_show(self.game, self.seat)
        # Only under `jump_in` can another's private decision follow the person's own move.
        if is_public and (runner is not None or self.game.rules.jump_in):
            self.setup.pace.wait()
        return is_public


def _call_until(stop: threading.Event, function: Callable[[], Array]) -> Array:
    """Return `function()`, or leave it running in its thread and raise once `stop` is set."""
    answer = futures.Future[Array]()

    def work() -> None:
        try:
            answer.set_result(function())
        except BaseException as error:
            answer.set_exception(error)

    threading.Thread(target=work, daemon=True).start()  # a pool's thread would hold up the exit
    while not futures.wait([answer], _POLL_SECONDS).done:
        if stop.is_set():
            raise KeyboardInterrupt
    return answer.result()
